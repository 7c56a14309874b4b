import { button, empty, fill, h, loader } from "./dom.js";
import { whole } from "./format.js";

const MOST_WITHOUT_SLIDER = 20;

export const leftOut = () => empty("This part is left out of the report, to keep the file small.");

/** Steps through positions from 0. Its buttons outlive each step, so that they keep the keyboard's focus. */
export class Stepper {
  #label = h("span.note", { role: "status" });
  #slider;
  #back;
  #ahead;

  constructor(noun, onStep) {
    const step = (by) => () => {
      const position = this.position + by;
      if (position >= 0 && position < this.count) onStep(position);
    };
    const slide = ({ target }) => onStep(target.valueAsNumber);
    this.#slider = h("input", { type: "range", "aria-label": `Go to a ${noun}`, onchange: slide });
    this.#back = button(".step", "‹", step(-1), { "aria-label": `Previous ${noun}` });
    this.#ahead = button(".step", "›", step(1), { "aria-label": `Next ${noun}` });
    this.element = h("div.stepper", { hidden: true }, this.#label, this.#slider, this.#back, this.#ahead);
  }

  set(position, count, label) {
    Object.assign(this, { position, count });
    Object.assign(this.#slider, { max: count - 1, value: position, hidden: count <= MOST_WITHOUT_SLIDER });
    fill(this.#label, label);
    this.#slider.setAttribute("aria-valuetext", label);
    this.#back.setAttribute("aria-disabled", position === 0);
    this.#ahead.setAttribute("aria-disabled", position >= count - 1);
    this.element.hidden = count < 2;
  }
}

/** One of the job's lists, of which only the pages in view are fetched. */
export function remoteList({ source, overview }, name) {
  const { page_records: size, lengths } = overview;
  let held = {};
  return {
    length: lengths[name],
    /** A slice must lie within one page. It is undefined where a report left that page out. */
    async slice(start, stop) {
      const number = Math.floor(start / size);
      if (held.number !== number) held = { number, page: await source.read(`${name}/${number}`) };
      return held.page?.slice(start - number * size, stop - number * size);
    },
    async all() {
      const records = [];
      for (let start = 0; start < this.length; start += size)
        records.push(...((await this.slice(start, start + size)) ?? []));
      return records;
    },
  };
}

/** Shows `size` records of a list at a time. */
export function paged(list, size, draw) {
  const body = h("div.paged");
  const load = loader(body);
  const stepper = new Stepper("page", show);

  function show(position) {
    const [start, stop] = [position * size, Math.min(list.length, (position + 1) * size)];
    stepper.set(position, Math.ceil(list.length / size), `${whole(start + 1)}–${whole(stop)} of ${whole(list.length)}`);
    load(
      () => list.slice(start, stop),
      (records) => (records ? draw(records) : leftOut()),
    );
  }

  show(0);
  return [body, stepper.element];
}
