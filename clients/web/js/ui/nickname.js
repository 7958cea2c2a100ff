import { reconnect } from "../connection.js";
import { h, region } from "../dom.js";
import { identity, MAX_NICKNAME, setNickname } from "../identity.js";
import { t } from "../texts.js";
import { icon } from "./icons.js";
import { avatar } from "./parts.js";

export function nicknameField() {
  const face = region("span", (name) => avatar({ name }));
  const input = h("input", {
    value: identity().name,
    maxlength: MAX_NICKNAME,
    autocomplete: "nickname",
    spellcheck: "false",
    onchange: rename,
    oninput: () => face.update(input.value.trim()),
  });

  function rename() {
    input.value = input.value.trim() || identity().name;
    face.update(input.value);
    if (input.value === identity().name) return;
    setNickname(input.value);
    reconnect();
  }

  face.update(input.value);
  return h(
    "label.nickname",
    face.element,
    h("span.entry", h("span.caption", t.nickname), input),
    icon("pencil"),
  );
}
