import { attempt, button, card, empty, fill, h, press, saveFile, table, tabs, userText } from "./dom.js";
import { counted, percent, whole } from "./format.js";
import { copyNames, exemplarNote, suspectNote, thumbnail } from "./marks.js";
import { paged, remoteList } from "./paging.js";

const [ROWS_SHOWN, PICTURES_SHOWN] = [10, 40];
const ID_COLUMN = ["ID", ({ id }) => (id === null ? h("em", "An earlier row") : userText(id)), ".id"];
const POSITIONS = "Each ID is a position in the data, counted from 0. A title, header or empty row does not count.";

const LISTS = {
  exemplars: {
    title: "Exemplars",
    about: "Best first: any prefix of this list is a good subset too.",
    columns: [
      ["Rank", ({ rank }) => whole(rank), ".rank"],
      ID_COLUMN,
      ["Stands for", ({ represents }) => counted(represents, "row"), ".number"],
    ],
    caption: exemplarNote,
  },
  suspects: {
    title: "Suspect labels",
    about: "The most suspect first. These rows are picked last.",
    columns: [
      ID_COLUMN,
      ["Label", ({ label }) => userText(label)],
      ["Looks like", ({ likely_label }) => userText(likely_label)],
      ["Confidence", ({ confidence }) => percent(confidence, 2), ".number"],
    ],
    caption: (suspect) => ["Labelled ", userText(suspect.label), h("br"), suspectNote(suspect)],
  },
  copies: {
    title: "Near copies",
    about: "The largest burst first. Each burst counts as one row.",
    columns: [ID_COLUMN, ["Its copies", copyNames, ".wrap"], ["Copies", ({ copies }) => whole(copies), ".number"]],
  },
};

export function lists(context) {
  const { lengths, labelled, ids_are_positions } = context.overview;
  const body = h("div");
  const names = Object.keys(LISTS).filter((name) => labelled || name !== "suspects");
  const buttons = names.map((name) =>
    button("", [LISTS[name].title, h("span.count", whole(lengths[name]))], ({ currentTarget }) => {
      press(currentTarget);
      fill(body, listPanel(context, name));
    }),
  );
  const element = card("Rows", tabs("List", buttons), body, ids_are_positions && h("p.note", POSITIONS));
  buttons[0].click();
  return element;
}

function listPanel(context, name) {
  const { source } = context;
  const { about, columns, caption } = LISTS[name];
  const list = remoteList(context, name);
  if (!list.length) return empty("This job reported none.");
  const picture = (record) =>
    h(
      "figure",
      thumbnail(source, record.id) ?? h("span.thumbnail"),
      h("figcaption", userText(record.id), h("p.note", caption(record))),
    );
  const pictured = caption && source.thumbnails?.size > 0;
  const draw = (records) => (pictured ? h("div.gallery", records.map(picture)) : table(columns, records));
  return [
    h("div.toolbar", h("p.note", about), h("div.actions", idButtons(source, name))),
    paged(list, pictured ? PICTURES_SHOWN : ROWS_SHOWN, draw),
  ];
}

export function idButtons(source, name, prefix = "") {
  return ["json", "csv"].map((kind) =>
    downloadButton(prefix + kind.toUpperCase(), `${name}.${kind}`, () => source.ids(`${name}.${kind}`)),
  );
}

export function downloadButton(label, fileName, fetchBlob) {
  const download = ({ currentTarget }) => attempt(currentTarget, async () => saveFile(fileName, await fetchBlob()));
  return button(".download", label, download, { title: `Download ${fileName}` });
}
