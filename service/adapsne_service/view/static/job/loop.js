import { facts, fill, h, legend } from "./dom.js";
import { significant, whole } from "./format.js";
import { Plot, axis, colour } from "./plot.js";

const STOP_REASONS = {
  threshold: "The map reached the threshold.",
  plateau: "The loop stopped when a round gained little or no entropy.",
  round_limit: "The loop stopped at its limit of rounds.",
  time_limit: "The loop stopped at the job's time limit.",
  fixed_perplexity: "This method makes one map, with no loop.",
};

/** The entropy loop of one map. */
export class LoopPanel {
  #about = h("div");
  #plot;

  constructor(context) {
    this.#plot = new Plot(context, "loop", "Entropy in each round, against the threshold");
    const key = legend([
      ["exemplar", "Map kept"],
      ["threshold", "Threshold"],
    ]);
    this.element = h("aside.loop", h("h3", "Entropy loop"), this.#plot.element, key, this.#about);
  }

  show({ loop, ids, cells, exemplars }) {
    const best = loop.rounds[loop.best_round];
    const figures = facts([
      ["Entropy", `${best.entropy.toFixed(3)} nats`],
      ["Threshold", `${loop.threshold.toFixed(3)} nats`],
      ["Perplexity", significant(best.perplexity)],
      ["Entropy grid", `${loop.grid} × ${loop.grid}`],
      ["Rows on this map", whole(ids.length)],
      ["Cells", whole(cells)],
      ["Exemplars", whole(exemplars.length)],
    ]);
    fill(this.#about, h("p.note", STOP_REASONS[loop.stop_reason]), figures);
    this.#plot.draw(() => figure(loop));
  }
}

function figure({ rounds, threshold, best_round: best }) {
  const span = [0.6, rounds.length + 0.4];
  const entropies = rounds.map(({ entropy }) => entropy);
  const [low, high] = [Math.min(threshold, ...entropies), Math.max(threshold, ...entropies)];
  const room = 0.2 * (high - low) || 0.1;
  return {
    traces: [
      { mode: "lines", x: span, y: [threshold, threshold], line: { color: colour("muted"), width: 1.5, dash: "4,4" } },
      {
        mode: "lines+markers",
        x: rounds.map((_, round) => round + 1),
        y: entropies,
        line: { color: colour("exemplar"), width: 2 },
        marker: {
          size: 9,
          color: rounds.map((_, round) => colour(round === best ? "exemplar" : "card")),
          line: { color: colour("exemplar"), width: 2 },
        },
        describe: (round) =>
          `${entropies[round].toFixed(3)} nats at perplexity ${significant(rounds[round].perplexity)}`,
      },
    ],
    layout: {
      margin: { l: 40, r: 4, t: 4, b: 36 },
      xaxis: axis("Round", { range: span, dtick: Math.ceil(rounds.length / 8), showgrid: false }),
      yaxis: axis("", { range: [low - room, high + room], nticks: 5 }),
    },
  };
}
