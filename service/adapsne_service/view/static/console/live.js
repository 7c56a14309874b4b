// Parts of a page that keep themselves up to date.
import { alertOf, attempt, button, fill, h } from "../job/dom.js";

const POLL_MS = 1500;

export const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

/** Draws what `load` gives, again and again until `signal` ends it. An error leaves the last drawing in place. */
export function live(load, draw, signal) {
  const [problem, content] = [h("div.problem"), h("div")];
  let latest = 0;

  async function refresh() {
    const turn = ++latest;
    try {
      const loaded = await load();
      if (turn !== latest) return;
      update(content, draw(loaded));
      update(problem);
    } catch (error) {
      if (turn === latest) update(problem, alertOf(error));
    }
  }

  (async () => {
    await refresh();
    for (await pause(); !signal.aborted; await pause()) if (!document.hidden) await refresh();
  })();
  return { element: h("div", problem, content), refresh };
}

/** Like `fill`, but what has not changed stays, and so keeps its focus, its selection and a click in progress. */
export function update(element, ...children) {
  const focused = document.activeElement;
  patch(element, fill(element.cloneNode(), ...children));
  // A new record above it moves a control to another row.
  if (!focused.isConnected)
    [...element.querySelectorAll("a, button")]
      .find((each) => each.isEqualNode(focused))
      ?.focus({ preventScroll: true });
}

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!shown.cloneNode().isEqualNode(fresh.cloneNode())) return shown.replaceWith(fresh);
  if (shown.childNodes.length !== fresh.childNodes.length) return shown.replaceChildren(...fresh.childNodes);
  [...fresh.childNodes].forEach((child, index) => patch(shown.childNodes[index], child));
}

/** `subject` tells like buttons apart, for a screen reader and for `update`. `question` asks before acting. */
export function action(label, subject, work, question) {
  const act = ({ currentTarget }) => (!question || confirm(question)) && attempt(currentTarget, work);
  return button(".action", label, act, { "aria-label": `${label} ${subject}` });
}
