// The admin's page: workers, devices and tokens.
import { attempt, bar, card, empty, fill, h, table, userText } from "../job/dom.js";
import { quantity, whole } from "../job/format.js";
import { ADMIN_DEVICE, read, request } from "./api.js";
import { action, live } from "./live.js";
import { jobLink, moment } from "./parts.js";

const RECORDS_SHOWN = 25;

export function fleetPage({ signal }) {
  const refresh = () => Promise.all([devices.refresh(), tokens.refresh()]);
  const remove = (path) => () => request("DELETE", path).then(refresh);
  const search = h("input", {
    type: "search",
    placeholder: "Find a device",
    "aria-label": "Find a device",
    oninput: refresh,
  });

  /** The first few records whose device matches the search. */
  const matching = (records, device, columns, none) => {
    const found = records.filter((record) => device(record).toLowerCase().includes(search.value.toLowerCase()));
    if (!found.length) return empty(records.length ? "No device has that name." : none);
    const more =
      found.length > RECORDS_SHOWN && `The first ${RECORDS_SHOWN} of ${whole(found.length)}. Search for the others.`;
    return [table(columns, found.slice(0, RECORDS_SHOWN)), more && h("p.note", more)];
  };
  const watch = (path, draw) => live(() => read(path, { signal }), draw, signal);
  const workers = watch("status", workerTable);
  const devices = watch("devices", (list) =>
    matching(list.devices, ({ name }) => name, deviceColumns(remove), "No devices yet."),
  );
  const tokens = watch("tokens", (list) =>
    matching(list.tokens, ({ device }) => device, tokenColumns(remove), "No device has a token yet."),
  );
  const made = h("div.problem");
  return [
    h("header.heading", h("h1", "Fleet"), search),
    card("Workers", null, workers.element),
    card("Devices", null, devices.element),
    card("Tokens", tokenForm(made, refresh), made, tokens.element),
  ];
}

function workerTable({ workers }) {
  if (!workers.length) return empty("No worker is running. Start one with ", h("code", "adapsne worker"), ".");
  const columns = [
    ["Host", ({ host }) => userText(host)],
    ["Name", ({ name }) => userText(name), ".note.optional"],
    ["Job", ({ job }) => (job ? jobLink(job) : h("span.note", "Idle"))],
    ["Cores", ({ cores }) => whole(cores), ".number"],
    ["Memory", ({ memory_bytes }) => quantity(memory_bytes, "B"), ".number.optional"],
  ];
  return table(columns, workers);
}

const deviceColumns = (remove) => [
  ["Device", ({ name }) => userText(name)],
  ["Waiting", ({ waiting_jobs }) => whole(waiting_jobs), ".number.optional"],
  ["Jobs", ({ jobs }) => whole(jobs), ".number"],
  ["Shards", ({ shards }) => whole(shards), ".number.optional"],
  ["Stored", ({ stored_bytes }) => quantity(stored_bytes, "B"), ".number"],
  ["Quota", ({ stored_bytes, quota_bytes }) => bar([["exemplar", stored_bytes]], quota_bytes), ".quota.optional"],
  [
    "",
    ({ name }) =>
      name !== ADMIN_DEVICE &&
      action("Delete", name, remove(`devices/${name}`), `Delete ${name}, with its tokens, shards and jobs?`),
    ".number",
  ],
];

const tokenColumns = (remove) => [
  ["Device", ({ device }) => userText(device)],
  ["Token ID", ({ id }) => h("code", id)],
  ["Made", ({ created_at }) => moment(created_at), ".number.optional"],
  [
    "",
    ({ id, device }) => action("Revoke", `token ${id}`, remove(`tokens/${id}`), `Revoke this token of ${device}?`),
    ".number",
  ],
];

function tokenForm(made, onMade) {
  const name = h("input", { required: true, placeholder: "Device name", "aria-label": "Device name", maxlength: 64 });

  function submit(event) {
    event.preventDefault();
    attempt(event.currentTarget, async () => {
      const reply = await request("POST", "tokens", { json: { device: name.value.trim() } });
      const { device, token } = await reply.json();
      const secret = h("input.secret", { readonly: true, value: token, "aria-label": "New token" });
      fill(
        made,
        h("div.notice", h("p", "Copy the token of ", h("strong", device), " now. It is shown only this once."), secret),
      );
      secret.select();
      name.value = "";
      await onMade();
    });
  }

  return h("form.actions", { onsubmit: submit }, name, h("button.primary", "Make token"));
}
