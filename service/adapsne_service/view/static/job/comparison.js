// The exemplars beside a stratified random subset of the same size.
import { bar, card, h, tile } from "./dom.js";
import { counted, percent } from "./format.js";

export function comparisonTile(coverage, evaluation) {
  if (!evaluation) return tile("Against random", coverageChange(coverage), "from row to nearest pick");
  const { gain, verdict } = evaluation;
  const points = `${gain < 0 ? "−" : "+"}${Math.abs(100 * gain).toFixed(1)} points`;
  return tile(
    "Against random",
    points,
    verdict === "no_clear_gain" ? "of accuracy: no clear gain" : "of probe accuracy",
  );
}

function coverageChange({ exemplars, random }) {
  const change = random ? exemplars / random - 1 : 0;
  if (Math.abs(change) < 0.0005) return "Level";
  return `${percent(Math.abs(change), 2)} ${change < 0 ? "closer" : "farther"}`;
}

export function comparison({ overview: { coverage, evaluation, labelled } }) {
  const distances = [
    ["exemplar", "Exemplars", coverage.exemplars],
    ["row", "Random", coverage.random],
  ];
  return card(
    "Against random",
    h("span.note", "A stratified subset of the same size"),
    h(
      "div.halves",
      h(
        "div",
        h("h3", "Distance to the nearest pick"),
        bars(distances, Math.max(coverage.exemplars, coverage.random), (value) => value.toFixed(3)),
        h("p.note", "The mean over rows, in units of their class's spread. Lower is better, but it is not accuracy."),
      ),
      h("div", h("h3", "Accuracy of a linear probe"), evaluation ? accuracy(evaluation) : notEvaluated(labelled)),
    ),
  );
}

function accuracy({ exemplars, random, all_rows, summary, held_out_rows }) {
  const scores = [
    ["exemplar", "Exemplars", exemplars.accuracy],
    ["row", "Random", random.accuracy],
    ["all", "All rows", all_rows.accuracy],
  ];
  return [
    bars(scores, 1, (value) => `${(100 * value).toFixed(1)}%`),
    h("p.note", `${summary} Scored on ${counted(held_out_rows, "held-out row")}.`),
  ];
}

const notEvaluated = (labelled) =>
  h(
    "p.note",
    labelled
      ? ["Not measured. Ask for it with ", h("code", "--evaluate"), ", or with “Score against random” in the console."]
      : "It needs labels.",
  );

const bars = (entries, most, format) =>
  h(
    "div.bars",
    entries.map(([kind, label, value]) => [h("span", label), bar([[kind, value]], most), h("strong", format(value))]),
  );
