import { send } from "../../actions.js";
import { form, h } from "../../dom.js";
import { icon } from "../../ui/icons.js";
import { log } from "../../ui/log.js";
import { nameOf } from "../../ui/parts.js";
import { readNotice, t } from "./texts.js";

/** No player can have this name: the server gives them a suffix. */
const SYSTEM = "System";

function line({ name, message }) {
  if (name !== SYSTEM) return h("p", h("bdi.speaker", nameOf({ name })), " ", h("bdi", message));
  const { text, tone } = readNotice(message);
  return h("p.system", { "data-tone": tone }, text);
}

export function chat() {
  const lines = log(t.chat, line);
  const input = h("input", { name: "message", maxlength: 200, autocapitalize: "off", enterkeyhint: "send" });
  const composer = form(
    ".composer",
    say,
    input,
    h("button.square.primary", { "aria-label": t.send }, icon("send")),
  );

  function say({ message }) {
    if (message.trim()) send("message", { message });
    input.value = "";
    input.focus();
    lines.showLatest();
  }

  return {
    element: h("section.card.chat", h("h2.caption", t.chat), lines.element, composer),
    input,
    add: lines.add,
    update({ mayTalk, guessing }) {
      composer.hidden = !mayTalk;
      input.placeholder = input.ariaLabel = guessing ? t.typeGuess : t.typeMessage;
    },
  };
}
