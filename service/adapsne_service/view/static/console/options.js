// The form that says how to read a dropped file, and how to sample it.
import { fill, folded, h, userText } from "../job/dom.js";
import choices from "./choices.js";

export const LABELS = {
  label_column: "Label column",
  id_column: "ID column",
  columns: "Only these columns",
  ignore_columns: "Ignore these columns",
  fill_missing: "Fill in missing numbers",
  header: "First row",
  encoding: "Encoding",
  decimal: "Numbers",
  keep: "Keep, in percent",
  method: "Method",
  evaluate: "Score against random",
  epochs: "Epochs",
  train_device: "Training device",
  train_model: "Model",
};
const DELIMITED = ["csv", "tsv"];
const LAYOUT = ["header", "encoding"];
const READING = ["label_column", "id_column", "columns", "ignore_columns", "fill_missing", "decimal", ...LAYOUT];
const SAVINGS = ["epochs", "train_device", "train_model"];
const HEADERS = [
  ["", "Automatic"],
  ["true", "Names the columns"],
  ["false", "Is data"],
];
const DECIMALS = [
  ["", "Automatic"],
  [".", "1,234.5"],
  [",", "1.234,5"],
];

const fields = (...controls) => h("div.fields", controls);

const tick = (name, value, label) => h("label.check", h("input", { name, value, type: "checkbox" }), label);

const check = (name) => tick(name, "true", LABELS[name]);

const field = (name, tag, attributes, ...options) =>
  h("label.field", LABELS[name], h(tag, { name, ...attributes }, options));

const number = (name, attributes) => field(name, "input", { type: "number", ...attributes });

const option = ([value, label]) => h("option", { value }, label);

const optionsOf = (values, none) => [none && option(["", none]), values.map((value) => option([value, value]))];

const select = (name, values, none) => field(name, "select", {}, optionsOf(values, none));

export class OptionsForm {
  #lists = { columns: h("div"), ignore_columns: h("div") };

  /** Beside "submit", the element sends "layout" when a choice is made that changes a table's columns. */
  constructor(kind) {
    const isTable = (this.isTable = choices.table_kind.includes(kind));
    const list = ([name, ticks]) => h("fieldset.ticks", h("legend", LABELS[name]), ticks);
    const layout = [
      field("header", "select", {}, HEADERS.map(option)),
      select("encoding", choices.encoding),
      field("decimal", "select", {}, DECIMALS.map(option)),
    ];
    const onchange = ({ target }) => {
      if (LAYOUT.includes(target.name)) target.dispatchEvent(new Event("layout", { bubbles: true }));
      const isAsked = this.#given(SAVINGS).length > 0;
      for (const name of SAVINGS) this.element.elements[name].required = isAsked;
    };
    this.element = h(
      "form.stack",
      { onchange },
      fields(
        isTable && [select("label_column", []), select("id_column", [])],
        number("keep", { value: 10, min: 0.0001, max: 100, step: "any", required: true }),
        select("method", choices.method),
        check("evaluate"),
        h("button.primary", "Sample"),
      ),
      isTable &&
        folded("Choose how the table is read", [
          h("div.halves", Object.entries(this.#lists).map(list)),
          fields(DELIMITED.includes(kind) && layout, check("fill_missing")),
        ]),
      folded(
        "Estimate the savings in training",
        fields(
          number("epochs", { min: 1 }),
          select("train_device", choices.train_device, "None"),
          select("train_model", choices.train_model, "None"),
        ),
      ),
    );
    // A browser cannot point at a faulty control that is folded away.
    this.element.addEventListener("invalid", ({ target }) => unfold(target), { capture: true });
  }

  offer(columns) {
    this.hasColumns = columns.length > 0;
    fill(this.element.elements.label_column, optionsOf(columns, "Automatic"));
    fill(this.element.elements.id_column, optionsOf(columns, "Row number"));
    for (const [name, ticks] of Object.entries(this.#lists))
      fill(
        ticks,
        columns.map((column) => tick(name, column, userText(column))),
      );
  }

  get layoutQuery() {
    return new URLSearchParams(this.#given(LAYOUT));
  }

  get readingQuery() {
    return new URLSearchParams(this.#given(READING));
  }

  get sampling() {
    const { keep, ...rest } = Object.fromEntries(this.#given(["keep", "method", "evaluate", ...SAVINGS]));
    // 0.7 / 100 is not 0.007, and the budget is rounded from this.
    return { ...rest, keep: Number((keep / 100).toPrecision(12)) };
  }

  /** Puts the keyboard on an option's control, or on the button that submits. */
  show(name, value) {
    const controls = [...this.element.querySelectorAll(name ? `[name=${name}]` : "button")];
    const control = controls.find((each) => each.value === value) ?? controls[0];
    unfold(control);
    control?.focus({ focusVisible: Boolean(name) });
  }

  #given(names) {
    return [...new FormData(this.element)].filter(([name, value]) => names.includes(name) && value !== "");
  }
}

const unfold = (control) => control?.closest("details")?.setAttribute("open", "");
