import { alertOf, button, fill, h, masthead, userText } from "../job/dom.js";
import { ADMIN_DEVICE, read, session } from "./api.js";
import { fleetPage } from "./fleet.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { shortId } from "./parts.js";
import { signInPage } from "./sign-in.js";

const menu = h("div.menu");
const main = h("main.page", { tabindex: -1 });
let leaving = new AbortController();
let me;

/** Ends the timers, streams and plots of the page in view, and gives the signal that will end the next. */
function leave() {
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

function show(title, content) {
  document.title = `${title} · AdapSNE`;
  fill(main, content);
}

function signIn(reason) {
  leave();
  me = undefined;
  fill(menu);
  show("Sign in", signInPage(reason, route));
  main.querySelector("[type=password]").focus();
}

async function route() {
  if (!session.token()) return signIn();
  const signal = leave();
  try {
    me ??= await read("me", { signal });
  } catch (error) {
    if (!signal.aborted) show("Error", [alertOf(error), h("div", button("", "Try again", route))]);
    return;
  }
  const context = { signal, isAdmin: me.name === ADMIN_DEVICE };
  const [, jobId] = location.hash.match(/^#\/jobs\/([\w-]+)$/) ?? [];
  const onFleet = context.isAdmin && location.hash === "#/fleet";
  const link = (href, label, current) => h("a", { href, "aria-current": current && "page" }, label);
  fill(
    menu,
    h(
      "nav",
      link("#/", "Jobs", !onFleet),
      context.isAdmin && link("#/fleet", "Fleet", onFleet),
      h("a.optional", { href: "docs" }, "API"),
    ),
    h("span.note.optional", userText(me.name)),
    button("", "Sign out", () => session.end()),
  );
  if (jobId) show(`Job ${shortId(jobId)}`, jobPage(jobId, context));
  else if (onFleet) show("Fleet", fleetPage(context));
  else show("Jobs", jobsPage(context));
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

document.body.append(masthead(menu), main);
session.addEventListener("end", ({ detail }) => signIn(detail));
addEventListener("hashchange", route);
// A file that misses the drop zone would otherwise replace the page.
for (const event of ["dragover", "drop"]) addEventListener(event, (dragged) => dragged.preventDefault());
route();
