// "New match" and "Save as a test".

import { button, form, h } from "/web/js/dom.js";
import { act } from "./notices.js";
import { ask } from "./server.js";

function open(selector, title, content) {
  const dialog = h(selector, { "aria-label": title, onclose: () => dialog.remove() }, h("h2", title));
  dialog.append(content(() => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

const field = (label, attributes) => h("label.field", h("span", label), h("input", attributes));

export function newMatch({ players, maxPlayers, seed }) {
  open("dialog.card", "New match", (close) =>
    form(
      ".stack",
      (typed) => act("Restart", { players: Number(typed.players), seed: Number(typed.seed) }).then(close),
      field("Players", { name: "players", type: "number", min: 1, max: maxPlayers, value: players, required: true }),
      field("Seed of room.random", { name: "seed", type: "number", min: 0, max: 1e15, value: seed, required: true }),
      h("div.row", button("", close, "Cancel"), h("button.primary", "Start")),
    ),
  );
}

export function saveTest() {
  const code = h("pre.value", { tabindex: 0, role: "group", "aria-label": "The test" });
  const note = h("p", { role: "status" });
  const submit = h("button.primary", "Save");

  async function write(name, save) {
    // Until the name changes, a second click could only say that the file exists.
    if (save) submit.disabled = true;
    const { test, file, folder, declined } = await ask("WriteTest", { name, save });
    if (test) code.textContent = test;
    note.className = declined ? "error" : save ? "saved" : "muted";
    note.textContent = declined ?? (save ? `Saved in ${folder}. Run it there with: pytest ${file}` : `It will be saved in ${folder}`);
  }
  async function copy() {
    await navigator.clipboard.writeText(code.textContent);
    note.textContent = "Copied.";
  }
  open("dialog.card.wide", "Save as a test", (close) =>
    form(
      ".stack",
      ({ name }) => write(name, true),
      field("What it shows", {
        name: "name",
        maxlength: 100,
        placeholder: "a late player loses the round",
        oninput: () => (submit.disabled = false),
      }),
      code,
      note,
      h("div.row", button("", close, "Close"), button("", copy, "Copy"), submit),
    ),
  );
  write("", false);
}
