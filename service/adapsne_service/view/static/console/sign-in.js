import { alertOf, attempt, h } from "../job/dom.js";
import { read, session } from "./api.js";

export function signInPage(reason, onSignedIn) {
  // A header can carry only visible ASCII.
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });

  function submit(event) {
    event.preventDefault();
    attempt(event.currentTarget, async () => {
      const token = input.value.trim();
      await read("me", { token });
      session.begin(token);
      onSignedIn();
    });
  }

  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    // Password managers file a secret under a user name.
    h("input", { hidden: true, autocomplete: "username", value: "AdapSNE token" }),
    h("label.field", "Token", input),
    h("button.primary", "Sign in"),
    h(
      "p.note",
      "Use a device's token, or the admin's: ",
      h("code", "ADAPSNE_ADMIN_TOKEN"),
      ", or else the one in the gateway's data folder. It is kept until you close this tab.",
    ),
    reason && alertOf(reason),
  );
}
