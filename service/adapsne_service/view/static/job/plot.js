// Plotly reads HTML in any text that it is given, so it is given only numbers and our own words.
// Hovers are drawn here instead, as text nodes.
import { alertOf, fill, h } from "./dom.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };
const NO_MARGIN = { l: 0, r: 0, t: 0, b: 0 };

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export const axis = (title, more = {}) => ({
  title: { text: title, standoff: 8 },
  gridcolor: colour("line"),
  ticklabelstandoff: 4,
  zeroline: false,
  fixedrange: true,
  ...more,
});

/** A chart that follows its box and the colour scheme until `signal` ends it. */
export class Plot {
  #canvas = h("div.canvas", { "aria-hidden": "true" });
  #tip = h("div.tip", { hidden: true });
  #problem = h("div");
  #library;
  #signal;
  #figure;

  constructor({ plotly, signal }, kind, label) {
    this.#library = plotly;
    this.#signal = signal;
    // A screen reader misses changes to a region that is itself hidden between them.
    const spoken = h("div", { role: "status" }, this.#tip);
    this.element = h(`div.plot.${kind}`, { role: "group", "aria-label": label }, this.#canvas, spoken, this.#problem);
    const observer = new ResizeObserver(() => this.redraw());
    observer.observe(this.element);
    DARK.addEventListener("change", () => this.redraw(), { signal });
    signal?.addEventListener("abort", () => {
      observer.disconnect();
      window.Plotly?.purge(this.#canvas);
    });
  }

  /** `figure(areaPx2)` returns {traces, layout}. A trace may have `describe(index)` and `choose(index)`. */
  draw(figure) {
    this.#figure = figure;
    this.hideTip();
    this.redraw();
  }

  async redraw() {
    try {
      await this.#library();
    } catch (error) {
      return fill(this.#problem, alertOf(error));
    }
    fill(this.#problem);
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#figure || !width || this.#signal?.aborted) return;
    const { traces, layout } = this.#figure(width * height);
    const isNew = !this.#canvas.on;
    Plotly.react(
      this.#canvas,
      traces.map((trace) => ({ type: "scatter", hoverinfo: trace.describe ? "none" : "skip", ...trace })),
      { ...baseLayout(), width, height, ...layout },
      CONFIG,
    );
    if (isNew) this.#listen();
  }

  showTip(x, y, content) {
    if (!this.#canvas.layout) return;
    const { xaxis, yaxis, margin, width, height } = this.#canvas.layout;
    const share = (value, { range: [low, high] }) => Math.max(0, Math.min(1, (value - low) / (high - low)));
    const left = margin.l + share(x, xaxis) * (width - margin.l - margin.r);
    const top = margin.t + (1 - share(y, yaxis)) * (height - margin.t - margin.b);
    const tip = fill(this.#tip, content);
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(width - tip.offsetWidth, left - tip.offsetWidth / 2))}px`;
    tip.style.top = `${top > tip.offsetHeight + 16 ? top - tip.offsetHeight - 14 : top + 14}px`;
    this.element.classList.add("pointing");
    this.element.style.setProperty("--left", `${left}px`);
    this.element.style.setProperty("--top", `${top}px`);
  }

  hideTip() {
    this.#tip.hidden = true;
    this.element.classList.remove("pointing");
  }

  #listen() {
    // With the mouse events that a browser makes up for a tap, Plotly would see a double click.
    this.#canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault(), { capture: true });
    const show = ({ points: [{ x, y, data, pointIndex }] }) => this.showTip(x, y, data.describe(pointIndex));
    // A touch screen has clicks and no hovers.
    for (const event of ["plotly_hover", "plotly_click"]) this.#canvas.on(event, show);
    this.#canvas.on("plotly_click", ({ points: [{ data, pointIndex }] }) => data.choose?.(pointIndex));
    for (const event of ["plotly_unhover", "plotly_relayout"]) this.#canvas.on(event, () => this.hideTip());
  }
}

function baseLayout() {
  return {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    margin: NO_MARGIN,
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
  };
}
