import { button, card, empty, h, press, table, tabs, tile, userText } from "../job/dom.js";
import { counted, quantity, sentence, whole } from "../job/format.js";
import { read } from "./api.js";
import { live } from "./live.js";
import { badge, cancelButton, jobLink, moment, progressBar, stageOf, took } from "./parts.js";
import { uploadCard } from "./upload.js";

const JOBS_SHOWN = 15;
const FILTERS = ["", "queued", "running", "failed"];

export function jobsPage(context) {
  const { isAdmin, signal } = context;
  const state = live(() => read(isAdmin ? "status" : "me", { signal }), isAdmin ? gatewayTiles : deviceTiles, signal);
  return [
    h("h1", "Jobs"),
    h("section.card", { "aria-label": "Now" }, state.element),
    uploadCard(context),
    jobList(context),
  ];
}

function gatewayTiles({ queued_jobs, running_jobs, workers, free_disk_bytes }) {
  // The workers of a host share its cores.
  const coresByHost = new Map(workers.map(({ host, cores }) => [host, cores]));
  const cores = [...coresByHost.values()].reduce((sum, count) => sum + count, 0);
  return h(
    "dl.tiles",
    tile("Queued", whole(queued_jobs), "waiting for a worker"),
    tile("Running", whole(running_jobs), "now"),
    tile("Workers", whole(workers.length), workers.length ? `with ${counted(cores, "core")}` : "so no job can run"),
    tile("Free disk", quantity(free_disk_bytes, "B"), "on the gateway"),
  );
}

const deviceTiles = ({ waiting_jobs, jobs, shards, stored_bytes, quota_bytes }) =>
  h(
    "dl.tiles",
    tile("Waiting", whole(waiting_jobs), "queued or running"),
    tile("Jobs", whole(jobs), "kept for this device"),
    tile("Shards", whole(shards), "uploaded"),
    tile("Stored", quantity(stored_bytes, "B"), `of ${quantity(quota_bytes, "B")} allowed`),
  );

function jobList(context) {
  const { isAdmin, signal } = context;
  let status = "";
  /** Where each page that was turned to starts. */
  let cursors = [];
  let next;

  function load() {
    const query = { limit: JOBS_SHOWN, ...(status && { status }), ...(cursors.length && { before: cursors.at(-1) }) };
    return read(`jobs?${new URLSearchParams(query)}`, { signal });
  }

  const turnTo = (turned) => {
    cursors = turned;
    list.refresh();
  };
  const columns = [
    ["Job", ({ id, fleet }) => [jobLink(id), fleet && h("span.count", "fleet")]],
    ["Status", (job) => (job.status === "running" ? running(job) : badge(job)), ".status"],
    isAdmin && ["Device", ({ device }) => userText(device), ".optional"],
    ["Rows", ({ rows }) => rows !== null && whole(rows), ".number"],
    ["Took", took, ".number.optional"],
    ["Sent", ({ created_at }) => moment(created_at), ".number.optional"],
    ["", (job) => cancelButton(job, context, () => list.refresh()), ".number"],
  ].filter(Boolean);

  function draw(page) {
    ({ next } = page);
    const none = status ? `No job is ${status}.` : "No jobs yet. Drop a file above, or send rows with the SDK.";
    const pager = h(
      "div.stepper",
      button("", "Newer", () => turnTo(cursors.slice(0, -1)), { disabled: !cursors.length }),
      button("", "Older", () => turnTo([...new Set([...cursors, next])]), { disabled: next === null }),
    );
    return [
      h("div.paged", page.jobs.length ? table(columns, page.jobs) : empty(none)),
      (cursors.length > 0 || next !== null) && pager,
    ];
  }

  const list = live(load, draw, signal);
  const filter = (name) => {
    const choose = ({ currentTarget }) => {
      press(currentTarget);
      status = name;
      turnTo([]);
    };
    return button("", sentence(name || "all"), choose, { "aria-pressed": String(!name) });
  };
  return card("Recent jobs", tabs("Status", FILTERS.map(filter)), list.element);
}

const running = (job) => h("div.running", progressBar(job.progress?.fraction ?? 0), h("span.note", stageOf(job)));
