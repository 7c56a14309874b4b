// Every element is made here. Strings become text nodes, so nothing that a user wrote is ever parsed as HTML.

export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (attributes?.constructor !== Object) return fill(element, attributes, ...children);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (isShown(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** A label or ID. It is isolated, so that right-to-left marks in it cannot reorder its surroundings. */
export const userText = (text) => h("bdi.user-text", { title: text }, text);

export const button = (selector, label, onclick, attributes = {}) =>
  h(`button${selector}`, { type: "button", onclick, ...attributes }, label);

export const card = (title, aside, ...body) =>
  h("section.card", { "aria-label": title }, h("header", h("h2", title), aside), body);

export const empty = (...message) => h("p.empty", message);

export const alertOf = ({ message }) => h("p.notice.bad", { role: "alert" }, message);

export const tile = (label, value, note) => h("div.tile", h("dt", label), h("dd.figure", value), h("dd.note", note));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );

export const bullets = (items) =>
  h(
    "ul",
    items.map((item) => h("li", item)),
  );

export const folded = (summary, content) => h("details", h("summary", summary), content);

export const swatch = (kind) => h(`span.swatch.${kind}`);

export const legend = (entries) =>
  h(
    "ul.legend",
    entries.map(([kind, label]) => h("li", swatch(kind), label)),
  );

/** Parts are [kind, amount], drawn end to end on a scale that ends at `whole`. */
export const bar = (parts, whole) =>
  h(
    "span.bar",
    parts.map(([kind, amount]) => amount > 0 && h(`span.${kind}`, { style: { width: `${(100 * amount) / whole}%` } })),
  );

/** A column is [heading, what to show for a record, the classes of its cells]. */
export function table(columns, records) {
  const headings = columns.map(([heading, , kind = ""]) => h(`${heading ? "th" : "td"}${kind}`, heading));
  const row = (record) =>
    h(
      "tr",
      columns.map(([, show, kind = ""]) => h(`td${kind}`, show(record))),
    );
  return h("div.scroller", h("table", h("thead", h("tr", headings)), h("tbody", records.map(row))));
}

export const tabs = (label, buttons) => h("div.tabs", { role: "group", "aria-label": label }, buttons);

/** Marks one of several buttons as the chosen one. */
export function press(chosen) {
  for (const each of chosen.parentElement.children) each.setAttribute("aria-pressed", each === chosen);
}

/** Returns a function that fills `element` with what a slow load gives, unless a later load has begun. */
export function loader(element) {
  let latest = 0;
  return async (load, draw, drawError = alertOf) => {
    const turn = ++latest;
    element.setAttribute("aria-busy", true);
    try {
      const loaded = await load();
      if (turn === latest) fill(element, draw(loaded));
    } catch (error) {
      if (turn === latest) fill(element, drawError(error));
    }
    if (turn === latest) element.removeAttribute("aria-busy");
  };
}

/** Runs a control's work, unless it is already at it, and shows a failure at the end of its card or heading. */
export async function attempt(control, work, drawError = alertOf) {
  if (control.hasAttribute("aria-busy")) return;
  const holder = control.closest(".card, .heading");
  holder.querySelector(":scope > [role=alert]")?.remove();
  control.setAttribute("aria-busy", true);
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") holder.appendChild(drawError(error)).scrollIntoView({ block: "nearest" });
  }
  control.removeAttribute("aria-busy");
}

export function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const masthead = (...rest) =>
  h("header.masthead", h("div.page", h("span.brand", h("span.logo"), "AdapSNE"), rest));
