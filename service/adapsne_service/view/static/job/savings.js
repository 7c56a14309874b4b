import { bar, bullets, card, facts, folded, h, legend } from "./dom.js";
import { counted, duration, joules, percent, whole } from "./format.js";

const PARTS = [
  ["exemplar", "Training", "training_on_subset"],
  ["sram", "Encoding", "encoding"],
  ["dram", "Upload", "upload"],
  ["leakage", "Sampling", "sampling"],
];
const SCHEDULES = { equal_epochs: "at equal epochs", equal_steps: "at equal steps" };

export function savings({ overview: { savings } }) {
  if (!savings) return card("Savings", null, notEstimated());
  const { schedule, epochs, energy_j, time_s, rows_spared, notes } = savings;
  return card(
    "Savings",
    h("span.note", `Estimated for ${counted(epochs, "epoch")}, ${SCHEDULES[schedule]}`),
    h("div.halves", ledger("Energy", energy_j, joules), ledger("Time", time_s, duration)),
    h("p.note", `${counted(rows_spared, "row")} need no storing or labelling. `, notes[0]),
    folded("Where the figures come from", bullets(notes.slice(1))),
  );
}

const notEstimated = () =>
  h(
    "p.note",
    "Not estimated. To see whether sampling pays, describe the training to come with ",
    h("code", "--epochs --train-device --train-model"),
    ", or under “Estimate the savings in training” in the console.",
  );

function ledger(title, account, format) {
  const { training_on_all: all, saved, break_even_epoch: epoch } = account;
  const spent = all - saved;
  const most = Math.max(all, spent);
  const verdict = saved > 0 ? `${format(saved)} saved (${percent(saved / all, 2)})` : `${format(-saved)} more`;
  return h(
    "div",
    h("h3", `${title}: ${verdict}`),
    h(
      "div.bars",
      [h("span", "All rows"), bar([["row", all]], most), h("strong", format(all))],
      [
        h("span", "Exemplars"),
        bar(
          PARTS.map(([kind, , key]) => [kind, account[key]]),
          most,
        ),
        h("strong", format(spent)),
      ],
    ),
    legend(PARTS.map(([kind, label, key]) => [kind, `${label} ${format(account[key])}`])),
    facts([["Sampling is repaid", epoch === null ? "never" : `in epoch ${whole(epoch)}`]]),
  );
}
