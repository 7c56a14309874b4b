// Drop a file to sample it.
import { alertOf, attempt, button, fill, h, userText } from "../job/dom.js";
import { quantity } from "../job/format.js";
import { advice } from "./advice.js";
import { request, session, upload } from "./api.js";
import choices from "./choices.js";
import { OptionsForm } from "./options.js";
import { progressBar } from "./parts.js";

const KINDS = ["npy", "npz", ...choices.table_kind];
const KINDS_TEXT = KINDS.map((kind) => `.${kind}`).join(", ");

/**
 * The last file, as {file, kind, form}, and once it is sampled {jobId, notes}. It outlives the page, so that the user
 * can come back from the job, change an option and sample again.
 */
let dropped;
session.addEventListener("end", () => (dropped = undefined));

export function uploadCard({ signal: leaving }) {
  const [prompt, sending] = [h("span"), h("div.problem")];
  const holder = h("div.problem", { onsubmit: submit, onlayout: () => restart(readColumns) });
  const picker = h("input", { type: "file", accept: KINDS_TEXT, onchange: () => choose(picker.files[0]) });
  const zone = h("label.drop", picker, prompt, h("span.note", KINDS_TEXT));
  const explain = ({ message }) => alertOf({ message: advice(message, (...option) => dropped?.form.show(...option)) });
  let stop, running;

  /** Whatever is under way gives way to the user's latest choice. */
  async function restart(work) {
    stop?.abort();
    const signal = AbortSignal.any([leaving, (stop = new AbortController()).signal]);
    await running;
    if (!signal.aborted) running = attempt(holder, () => work(signal), explain);
  }

  async function send(path, signal) {
    const progress = progressBar(0);
    fill(sending, progress);
    // Once all is sent, the bar shows only that the gateway is at work.
    const onShare = (share) => (share < 1 ? (progress.value = share) : progress.removeAttribute("value"));
    return upload(path, dropped.file, { onShare, signal }).finally(() => fill(sending));
  }

  async function readColumns(signal) {
    const { kind, form } = dropped;
    if (!form.isTable) return;
    form.offer([]);
    form.offer((await send(`tables/${kind}/columns?${form.layoutQuery}`, signal)).columns);
  }

  function choose(file) {
    picker.value = "";
    if (!file) return;
    restart(async (signal) => {
      const kind = file.name.split(".").at(-1).toLowerCase();
      dropped = KINDS.includes(kind) ? { file, kind, form: new OptionsForm(kind) } : undefined;
      draw();
      if (!dropped)
        throw new Error(`The console reads ${KINDS_TEXT}. For other data, use the SDK or the command line.`);
      dropped.form.show();
      await readColumns(signal);
    });
  }

  function submit(event) {
    event.preventDefault();
    if (holder.hasAttribute("aria-busy")) return;
    restart(async (signal) => {
      const { kind, form } = dropped;
      const { id, notes = [] } = await send(form.isTable ? `tables/${kind}?${form.readingQuery}` : "shards", signal);
      const reply = await request("POST", "sample?wait=0", { json: { ...form.sampling, shards: [id] }, signal });
      // The body may hold the whole result of an earlier, identical job.
      reply.body.cancel();
      Object.assign(dropped, { notes, jobId: reply.headers.get("Location").split("/").at(-1) });
      location.hash = `#/jobs/${dropped.jobId}`;
    });
  }

  function draw() {
    const { file, form } = dropped ?? {};
    if (file) fill(prompt, h("strong", userText(file.name)), ` · ${quantity(file.size, "B")}`);
    else fill(prompt, h("strong", "Drop a file to sample it"), ", or choose one");
    fill(holder, form?.element);
  }

  zone.addEventListener("dragover", () => zone.classList.add("over"));
  for (const event of ["dragleave", "drop"]) zone.addEventListener(event, () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer }) => choose(dataTransfer.files[0]));
  draw();
  // Leaving the page may have cut the reading short.
  if (dropped && !dropped.form.hasColumns) restart(readColumns);
  return h("section.card", { "aria-label": "Sample a file" }, zone, holder, sending);
}

/** For the page of the dropped file's job: how the file was read, and the way back to its form. */
export function sourceNotice(jobId) {
  if (dropped?.jobId !== jobId) return null;
  const { file, form, notes } = dropped;
  const goBack = (...option) => {
    // The page's own listener was added first, so the form is back by then.
    addEventListener("hashchange", () => form.show(...option), { once: true });
    location.hash = "#/";
  };
  const again = button(".link", "Change the options", () => goBack());
  return h(
    "section.notice.plain",
    { "aria-label": "The file" },
    h("p", "From ", h("strong", userText(file.name)), ". ", again),
    notes.map((note) => h("p", advice(note, goBack))),
  );
}
