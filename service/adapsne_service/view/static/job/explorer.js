// The classes, and the maps of the chosen one.
import { alertOf, bar, button, card, empty, fill, h, loader, press } from "./dom.js";
import { counted, whole } from "./format.js";
import { LoopPanel } from "./loop.js";
import { MapPlot } from "./map.js";
import { className } from "./marks.js";
import { Stepper, leftOut, paged, remoteList } from "./paging.js";

const CLASSES_SHOWN = 10;

export const composition = ({ rows, exemplars, suspects, copies }) => [
  ["exemplar", exemplars],
  ["row", rows - exemplars - suspects - copies],
  ["suspect", suspects],
  ["copy", copies],
];

export function explorer(context) {
  const { lengths, method, labelled } = context.overview;
  if (!lengths.classes) return null;
  const maps = new ClassMaps(context);
  const classes = remoteList(context, "classes");
  const chooser = classChooser(classes, maps);
  const body = h("div.explorer", chooser, maps.element);
  chooser.hidden = lengths.classes === 1;
  const about = labelled ? counted(lengths.classes, "class", "classes") : "No labels";
  return card("Maps", h("span.note", `${about}, sampled by ${method}`), body);
}

function classChooser(classes, maps) {
  const holder = h("div");
  const load = loader(holder);
  let everyClass;

  function entry(report) {
    const { label, rows, exemplars, distinct_rows, suspect_rows: suspects } = report;
    const choose = ({ currentTarget }) => {
      press(currentTarget);
      maps.show(report, 0);
    };
    const parts = composition({ rows, exemplars, suspects, copies: rows - distinct_rows });
    const content = [className(label), h("span.note", `${whole(exemplars)} / ${whole(rows)}`), bar(parts, rows)];
    return button(".class", content, choose, { "aria-pressed": String(report.number === maps.report.number) });
  }

  function entries(reports) {
    if (!maps.report) maps.show(reports[0], 0);
    return h("div.classes", reports.map(entry));
  }

  async function matching(text) {
    if (!text) return classes;
    everyClass ??= await classes.all();
    return everyClass.filter(({ label }) => label?.toLowerCase().includes(text.toLowerCase()));
  }

  const list = (found) => (found.length ? paged(found, CLASSES_SHOWN, entries) : empty("No class has that name."));
  const search = ({ target }) => load(() => matching(target.value), list);
  const box = h("input", {
    type: "search",
    placeholder: "Find a class",
    "aria-label": "Find a class",
    oninput: search,
  });
  fill(holder, list(classes));
  return h("nav", { "aria-label": "Classes" }, classes.length > CLASSES_SHOWN && box, holder);
}

class ClassMaps {
  #title = h("div");
  #stepper = new Stepper("map", (number) => this.show(this.report, number));
  #caption = h("p.note.caption");
  #absent = h("div");
  #load = loader(this.#absent);
  #context;
  #map;
  #drawing;

  constructor(context) {
    this.#context = context;
    const loop = new LoopPanel(context);
    this.#map = new MapPlot(context, (map) => loop.show(map));
    const figure = h("div", this.#map.element, this.#caption);
    this.#drawing = h("div.drawing", { hidden: true }, figure, loop.element);
    this.element = h("div.maps", h("header", this.#title, this.#stepper.element), this.#absent, this.#drawing);
  }

  show(report, number) {
    const { source, overview } = this.#context;
    const sheets = overview.has_maps ? report.sheets : 0;
    const noun = report.sheets < report.maps ? "Sheet" : "Map";
    this.report = report;
    fill(
      this.#title,
      h("h3", overview.labelled ? className(report.label) : "All rows"),
      h("p.note", classSummary(report)),
    );
    this.#stepper.set(number, sheets, `${noun} ${whole(number + 1)} of ${whole(sheets)}`);
    const without = (reason) => {
      this.#drawing.hidden = true;
      return reason;
    };
    const draw = (sheet) => {
      if (!sheet) return without(sheets ? leftOut() : empty(whyNoMap(overview, report)));
      this.#drawing.hidden = false;
      this.#map.show(sheet);
      fill(this.#caption, caption(overview, report, sheet));
    };
    const read = () => sheets && source.read(`sheets/${report.number}/${number}`);
    this.#load(read, draw, (error) => without(alertOf(error)));
  }
}

function caption({ method }, { maps, mapped_rows, distinct_rows, suspect_rows }, sheet) {
  const undrawn = sheet.reduce((sum, map) => sum + map.undrawn_suspects, 0);
  return [
    maps > 1 && `The rows are cut into blocks of like rows, which gave ${whole(maps)} maps. `,
    sheet.length > 1 && "Each panel is one map: click a row to see its entropy loop. ",
    mapped_rows < distinct_rows - suspect_rows && "A block of very few rows, or with no new pick, has no map. ",
    method === "adapsne" && "Each cell starts with one pick, which may move to another cell. ",
    sheet.some(({ copies }) => copies.length) && "A ring marks the row that stands for a burst of near copies. ",
    sheet.some(({ suspects }) => suspects.length) &&
      "Suspects are not mapped: a cross is drawn beside a like exemplar. ",
    undrawn > 0 && `There is no room for ${whole(undrawn)} more, which the list below has.`,
  ];
}

function classSummary({ rows, exemplars, distinct_rows, suspect_rows }) {
  return [
    `${counted(exemplars, "exemplar")} of ${counted(rows, "row")}`,
    rows > distinct_rows && ` · ${counted(rows - distinct_rows, "near copy", "near copies")}`,
    suspect_rows > 0 && ` · ${counted(suspect_rows, "suspect label")}`,
  ];
}

function whyNoMap({ method, has_maps }, { exemplars }) {
  if (method === "random") return "Random picks need no map.";
  if (!has_maps) return "A fleet job's maps hold other devices' rows, so only the admin sees them.";
  return exemplars
    ? "There were too few rows left to choose from to need a map."
    : "This class got no exemplar, so it was not mapped.";
}
