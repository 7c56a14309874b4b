import { button, fill, h, swatch } from "./dom.js";
import { thumbnail } from "./marks.js";
import { Plot, colour } from "./plot.js";
import { layOut } from "./points.js";

const KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const MARKED = ["exemplar", "suspect", "copy"];
// With less room than this for each row, the dots shrink.
const ROOMY_PX2 = 500;
const HAS_MOUSE = matchMedia("(pointer: fine)");

/** One sheet of maps at a time, with a legend that switches its layers, and any pictures of its exemplars. */
export class MapPlot {
  #hidden = new Set();
  #strip = h("div.strip", { onmouseleave: () => this.#plot.hideTip() });
  #layers;
  #chosen;
  #stop;
  #onChoose;
  #source;
  #plot;

  /** `onChoose` is given a sheet's first map, and then each one whose row is clicked or stepped to. */
  constructor(context, onChoose) {
    const { lengths } = context.overview;
    this.#onChoose = onChoose;
    this.#source = context.source;
    this.#plot = new Plot(context, "map", "Map. The arrow keys step through its marked rows.");
    const plot = this.#plot.element;
    // In any other role, a screen reader keeps the arrow keys for itself.
    Object.assign(plot, { role: "application", tabIndex: 0 });
    plot.addEventListener("keydown", (event) => this.#step(event));
    plot.addEventListener("blur", () => this.#plot.hideTip());
    const legend = h(
      "div.legend",
      this.#switch("exemplar", "Exemplars"),
      this.#switch("row", "Other rows"),
      lengths.copies > 0 && this.#switch("copy", "Near copies"),
      lengths.suspects > 0 && this.#switch("suspect", "Suspect labels"),
      this.#switch("wall", "Cells"),
    );
    this.element = h("div", plot, legend, this.#strip);
  }

  show(sheet) {
    const layers = (this.#layers = layOut(sheet, this.#source));
    this.#stop = undefined;
    this.#onChoose((this.#chosen = sheet[0]));
    const pictures = layers.exemplar.map((point) => {
      const picture = thumbnail(this.#source, point.exemplar.id);
      picture?.addEventListener("mouseenter", () => this.#pointAt(point));
      return picture;
    });
    fill(this.#strip, pictures);
    this.#plot.element.classList.toggle("several", sheet.length > 1);
    // Zoom survives a redraw while the revision stays the same.
    const uirevision = Math.random();
    this.#plot.draw((areaPx2) => ({
      traces: [
        ...lines(layers, sheet.indexOf(this.#chosen)),
        ...dots(layers, areaPx2, ({ map }) => this.#choose(map)),
      ].map((trace) => ({ ...trace, visible: !this.#hidden.has(trace.name) })),
      layout: { ...axes(sheet), uirevision },
    }));
  }

  #choose(map) {
    if (map === this.#chosen) return;
    this.#onChoose((this.#chosen = map));
    this.#plot.redraw();
  }

  #switch(kind, label) {
    const toggle = ({ currentTarget }) => {
      if (!this.#hidden.delete(kind)) this.#hidden.add(kind);
      currentTarget.setAttribute("aria-pressed", !this.#hidden.has(kind));
      this.#plot.redraw();
    };
    return button(".layer", [swatch(kind), label], toggle, { "aria-pressed": "true" });
  }

  #step(event) {
    if (event.key === "Escape") this.#plot.hideTip();
    const by = KEY_STEPS[event.key];
    const tour = [...new Set(MARKED.flatMap((kind) => (this.#hidden.has(kind) ? [] : this.#layers[kind])))];
    if (!by || !tour.length) return;
    event.preventDefault();
    this.#stop = tour.at(Math.max(tour.indexOf(this.#stop) + by, -1) % tour.length);
    this.#choose(this.#stop.map);
    this.#pointAt(this.#stop);
  }

  #pointAt({ x, y, describe }) {
    this.#plot.showTip(x, y, describe());
  }
}

function axes(sheet) {
  const axis = (index) => ({ visible: false, range: [0, Math.max(...sheet.map(({ panel }) => panel[1][index]))] });
  // On a touch screen, a drag has to scroll the page.
  return { xaxis: axis(0), yaxis: axis(1), dragmode: HAS_MOUSE.matches && "zoom" };
}

function lines({ panel: panels, wall: walls }, chosen) {
  const path = (name, shapes, xs, ys, line) => {
    const along = (ends) => shapes.flatMap((shape) => [...ends.map((end) => shape[end]), null]);
    return { name, mode: "lines", x: along(xs), y: along(ys), line };
  };
  const outline = (name, boxes, line) => path(name, boxes, [0, 2, 2, 0, 0], [1, 1, 3, 3, 1], line);
  const cells = path("wall", walls, [0, 2], [1, 3], { color: colour("wall"), width: 1 });
  if (panels.length === 1) return [cells];
  return [
    { ...outline("panels", panels, { width: 0 }), fill: "toself", fillcolor: colour("panel") },
    cells,
    outline("chosen", [panels[chosen]], { color: colour("accent"), width: 1.5 }),
  ];
}

function dots(layers, areaPx2, choose) {
  const room = areaPx2 / (layers.row.length + layers.exemplar.length);
  const scale = Math.max(0.5, Math.min(1, (room / ROOMY_PX2) ** 0.4));
  const trace = (name, marker) => ({
    name,
    mode: "markers",
    x: layers[name].map(({ x }) => x),
    y: layers[name].map(({ y }) => y),
    marker: { color: colour(name), ...marker },
    describe: (index) => layers[name][index].describe(),
    choose: (index) => choose(layers[name][index]),
  });
  const ringSizes = layers.copy.map(({ copies }) => scale * Math.min(30, 12 + 2 * Math.log2(copies)));
  return [
    trace("row", { size: 6 * scale }),
    trace("copy", { symbol: "circle-open", size: ringSizes, opacity: 1, line: { width: 1.5 } }),
    trace("exemplar", { size: 11 * scale, line: { color: colour("card"), width: 1.5 * scale } }),
    trace("suspect", { symbol: "x", size: 8 }),
  ];
}
