import { alertOf, card, empty, fill, h, userText } from "../job/dom.js";
import { counted } from "../job/format.js";
import { downloadButton, idButtons } from "../job/lists.js";
import { jobView } from "../job/view.js";
import { download, events, read, request } from "./api.js";
import { action, pause, update } from "./live.js";
import { badge, cancelButton, hasEnded, moment, progressBar, shortId, stageOf, took } from "./parts.js";
import { sourceNotice } from "./upload.js";

let loadingPlotly;

function plotly() {
  return (loadingPlotly ??= new Promise((onload, reject) => {
    const onerror = () => {
      loadingPlotly = undefined;
      reject(new Error("The plotting library did not load. Reload the page."));
    };
    document.head.append(h("script", { src: new URL("../plotly.min.js", import.meta.url), onload, onerror }));
  }));
}

export function jobPage(id, context) {
  const { signal } = context;
  const [heading, problem, body] = [h("header.heading"), h("div.problem"), h("div.stack")];
  const spoken = h("span.unseen", { role: "status" });
  const source = {
    read: (path) => read(`jobs/${id}/view/${path}`, { signal }),
    ids: (name) => download(`jobs/${id}/ids/${name}`),
  };

  async function watch() {
    let job;
    for await (job of events(`jobs/${id}/events`, signal)) {
      update(spoken, `Job ${job.status}`);
      update(problem);
      update(heading, headingOf(job, source, context));
      if (job.status !== "succeeded") update(body, stateOf(job));
    }
    if (job?.status === "succeeded") {
      fill(body, job.fleet && !context.isAdmin && fleetNotice(), await jobView({ source, plotly, signal }));
    }
    return job && hasEnded(job);
  }

  function report(error) {
    update(problem, alertOf(error));
    return !error.mayPass;
  }

  // A restart of the gateway ends the stream before the job.
  (async () => {
    while (!signal.aborted && !(await watch().catch(report))) await pause();
  })();
  return [heading, spoken, problem, sourceNotice(id), body];
}

function headingOf(job, source, context) {
  const { id, device, rows, created_at } = job;
  const name = `job ${shortId(id)}`;
  const remove = () => request("DELETE", `jobs/${id}`).then(() => context.signal.aborted || (location.hash = "#/"));
  const about = [
    userText(device),
    rows !== null && counted(rows, "row"),
    moment(created_at),
    took(job) && `took ${took(job)}`,
  ];
  return [
    h(
      "div",
      h("h1", { title: id }, "Job ", h("span.job-id", shortId(id)), badge(job)),
      h(
        "p.note",
        about.filter(Boolean).map((part, index) => [index > 0 && " · ", part]),
      ),
    ),
    h(
      "div.actions",
      job.status === "succeeded" && [
        idButtons(source, "exemplars", "IDs as "),
        downloadButton("Report", `adapsne-${shortId(id)}.html`, () => download(`jobs/${id}/report`)),
      ],
      cancelButton(job, context),
      hasEnded(job) && action("Delete", name, remove, `Delete ${name} and its result?`),
    ),
  ];
}

function stateOf(job) {
  const retry = job.attempts > 1 && h("span.note", `Attempt ${job.attempts}`);
  switch (job.status) {
    case "queued":
      return card("Waiting for a worker", retry, progressBar());
    case "running":
      return card("Sampling", retry, progressBar(job.progress?.fraction ?? 0), h("p.note", stageOf(job)));
    case "failed":
      return card("The job failed", retry, alertOf(new Error(job.error.detail)));
    default:
      return h("div.card", empty("This job was cancelled, so it has no result."));
  }
}

const fleetNotice = () =>
  h(
    "p.notice",
    "This is this device's part of a fleet job. The comparison and the accelerator's figures are for the whole job.",
  );
