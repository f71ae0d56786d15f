// Ask for a token.

import { get, token } from "../api.js";
import { h } from "../dom.js";
import { Mistake, field, form, submit } from "../parts/form.js";

export function signIn(onSignedIn) {
  async function check(values) {
    const typed = values.token.trim();
    token.forget();
    if (!/^[ -~]+$/.test(typed)) throw new Mistake("A token has only ASCII characters.");
    token.set(typed, "keep" in values);
    if ((await get("v1/access")).can_read) return void onSignedIn();
    token.forget();
    throw new Mistake("The service does not know this token.");
  }

  document.title = "Sign in · Ferrosight";
  return h(
    "section.panel.sign-in",
    h("h1", "Sign in"),
    form(
      check,
      h("p.note", "The read token shows everything. The write token also allows changes."),
      field("Token", "token", { type: "password", required: true, autocomplete: "current-password" }),
      h("label", h("input", { type: "checkbox", name: "keep" }), " Stay signed in on this device"),
      submit("Sign in"),
    ),
  );
}
