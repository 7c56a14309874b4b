// A job's result. The console and the report both draw it, each from its own source.
import { accelerator } from "./accelerator.js";
import { comparison, comparisonTile } from "./comparison.js";
import { bar, h, swatch, tile } from "./dom.js";
import { composition, explorer } from "./explorer.js";
import { counted, joules, percent, quantity, sentence, whole } from "./format.js";
import { lists } from "./lists.js";
import { savings } from "./savings.js";

/**
 * `source.read(path)` gives a document, or undefined for one that a report left out. `source.ids(name)` gives a file,
 * and `source.thumbnails`, if present, maps IDs to pictures. `plotly()` loads the library; `signal` ends the view.
 */
export async function jobView({ source, plotly, signal }) {
  const context = { source, plotly, signal, overview: await source.read("overview") };
  const warnings = context.overview.warnings.map((warning) => h("p.notice", `${sentence(warning)}.`));
  return [
    headline(context.overview),
    warnings,
    [explorer, comparison, lists, savings, accelerator].map((part) => part(context)),
  ];
}

function headline({ rows, labelled, lengths, copy_rows: copies, coverage, evaluation, accelerator }) {
  const { exemplars, suspects } = lengths;
  const parts = composition({ rows, exemplars, suspects, copies });
  return h(
    "section.card.headline",
    { "aria-label": "Summary" },
    h(
      "dl.tiles",
      tile(
        [swatch("exemplar"), "Exemplars"],
        whole(exemplars),
        `${percent(rows && exemplars / rows)} of ${counted(rows, "row")}`,
      ),
      labelled &&
        tile([swatch("suspect"), "Suspect labels"], whole(suspects), suspects ? "picked last" : "none reported"),
      tile(
        [swatch("copy"), "Near copies"],
        whole(copies),
        copies ? `in ${counted(lengths.copies, "burst")}` : "none reported",
      ),
      comparisonTile(coverage, evaluation),
      accelerator &&
        tile("Accelerator", joules(accelerator.energy_j), `in ${quantity(accelerator.latency_s, "s")}, simulated`),
    ),
    bar(
      parts,
      parts.reduce((sum, [, count]) => sum + Math.max(0, count), 0),
    ),
  );
}
