// Where each row of a sheet's maps is drawn, and what its hover says.
import { h, userText } from "./dom.js";
import { copiesNote, copyNames, exemplarNote, suspectNote, thumbnail } from "./marks.js";

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const SUSPECT_OFFSET = 0.03;
// On a sheet of several maps: around each panel, and within it.
const [GUTTER, PADDING] = [0.003, 0.008];

/** The points of each layer, as {x, y, map, describe}, and the lines and boxes, as [left, bottom, right, top]. */
export function layOut(sheet, source) {
  const parts = sheet.map((map) => layOutMap(map, sheet.length === 1, source));
  return Object.fromEntries(Object.keys(parts[0]).map((kind) => [kind, parts.flatMap((part) => part[kind])]));
}

function layOutMap(map, isAlone, source) {
  const [low, high] = map.panel;
  const inset = (by) => [...low.map((edge) => edge + by), ...high.map((edge) => edge - by)];
  const box = inset(isAlone ? 0 : GUTTER + PADDING);
  const onSheet = (values) => values.map((value, index) => rescale(value, map.frame, box, index % 2));
  const point = ([x, y], id, notes) => ({ x, y, map, describe: () => hover(source, id, notes) });

  const notes = map.ids.map(() => []);
  const rows = map.places.map((place, row) => point(onSheet(place), map.ids[row], notes[row]));
  for (const exemplar of map.exemplars) {
    notes[exemplar.row].push(() => exemplarNote(exemplar));
    rows[exemplar.row].exemplar = exemplar;
  }
  for (const burst of map.copies) {
    notes[burst.row].push(() => [copiesNote(burst), ": ", copyNames(burst)]);
    rows[burst.row].copies = burst.copies;
  }
  const crowds = map.ids.map(() => 0);
  const suspect = (each) =>
    point(beside(rows[each.row], crowds[each.row]++, box), each.id, [
      () => suspectNote(each),
      () => "Drawn beside a like exemplar",
    ]);
  return {
    panel: [inset(GUTTER)],
    wall: map.walls.map(onSheet),
    row: rows.filter(({ exemplar }) => !exemplar),
    exemplar: map.exemplars.map(({ row }) => rows[row]),
    copy: map.copies.map(({ row }) => rows[row]),
    suspect: map.suspects.map(suspect),
  };
}

const rescale = (value, [low, high], box, axis) =>
  box[axis] + ((value - low[axis]) / (high[axis] - low[axis])) * (box[axis + 2] - box[axis]);

const hover = (source, id, notes) => [
  thumbnail(source, id),
  h(
    "div",
    h("strong", userText(id)),
    notes.map((note) => h("p", note())),
  ),
];

/** Suspects that share an exemplar spiral out from it, so that each can be hovered. */
function beside({ x, y }, turn, [left, bottom, right, top]) {
  const [radius, angle] = [SUSPECT_OFFSET * Math.sqrt(1 + turn / 6), 1 + turn * GOLDEN_ANGLE];
  const moved = (value, by, low, high) => Math.max(low, Math.min(high, value + by * radius * (high - low)));
  return [moved(x, Math.cos(angle), left, right), moved(y, Math.sin(angle), bottom, top)];
}
