// The pages that are one list each: rooms, failures, webhooks, bans, and what operators have done.

import { banTyped, liftBan, retryWebhook } from "./actions.js";
import { read } from "./api.js";
import { button, form, h } from "./dom.js";
import { named, personCell } from "./people.js";
import { badge, card, duration, number, roomLink, table, typed, UNKNOWN, watch } from "./ui.js";

const field = (label, attributes) => h("label.field", h("span", label), h("input", { spellcheck: "false", ...attributes }));
const more = (shown, total) => total > shown && h("p.muted", `These are ${number(shown)} of ${number(total)}.`);

const searchForm = (page, label, text) =>
  form(
    ".entry-form",
    (fields) => (location.hash = `#/${page}?${new URLSearchParams(fields)}`),
    field(label, { name: "text", value: text, maxlength: 500 }),
    h("button.primary", "Find"),
  );

export function roomsPage({ parameters, signal }) {
  const text = parameters.get("text") ?? "";
  function draw({ items, hasMore }) {
    const rows = items.map(({ room, phase, players }) => [
      roomLink(room),
      phase ? badge("accent", phase) : UNKNOWN,
      h("span.wrap", players.map((name, n) => [n > 0 && ", ", name ? h("bdi", name) : h("span.muted", "no name")])),
    ]);
    const empty = text.trim() ? "No open room has that code or that player." : "No room is open.";
    return [table(["Room", "Phase", "Players"], rows, empty), hasMore && h("p.muted", "There are more. Type more to narrow it down.")];
  }
  return card(
    "Rooms",
    searchForm("rooms", "A room's code, a game, or a player's name, subject or id", text),
    watch({ load: () => read("search", { text }), draw, signal, pause: 3000 }),
  );
}

export function failuresPage({ parameters, signal }) {
  const text = parameters.get("text") ?? "";
  const problem = h("div", { role: "alert" });
  async function save(id) {
    try {
      const href = URL.createObjectURL(new Blob([JSON.stringify(await read("failure", { id }))]));
      h("a", { href, download: `failure-${id}.json` }).click();
      URL.revokeObjectURL(href);
      problem.replaceChildren();
    } catch (error) {
      problem.replaceChildren(h("p.finding.down", error.message));
    }
  }
  function draw(items) {
    const rows = items.map(({ id, at, room, rule, error, user }) => [
      h("code", id),
      new Date(at).toLocaleString(),
      roomLink(room),
      typed(rule),
      typed(error),
      user ? h("code", user) : UNKNOWN,
      button(".small", () => save(id), "Save"),
    ]);
    const empty = text.trim() ? "No failure matches that." : "No rule has failed in the last week.";
    return table(["Id", "First seen", "Room", "Rule", "Error", "User", ""], rows, empty);
  }
  return card(
    "Failures",
    searchForm("failures", "An error id, a room or a user", text),
    h("p.muted", "A saved file holds the room's secrets. ", h("code", "salas replay FILE --test"), " makes it a test."),
    problem,
    watch({ load: () => read("failures", { text }), draw, signal, pause: 3000 }),
  );
}

export function webhooksPage({ signal }) {
  function draw({ total, items }) {
    const rows = items.map((each) => [
      h("code", each.id),
      each.type,
      roomLink(each.room),
      duration(each.ageSeconds),
      each.secondsLeft ? `in ${duration(each.secondsLeft)}` : "now",
      button(".small", () => retryWebhook(each.id), "Retry"),
    ]);
    const retryAll = h("div.end", button(".small", () => retryWebhook(), "Retry all"));
    return [
      total > 0 && h("div.heading", h("p", `${number(total)} waiting.`), retryAll),
      table(["Id", "Type", "Room", "Age", "Next attempt", ""], rows, "None is waiting."),
      more(items.length, total),
    ];
  }
  return card("Webhooks", watch({ load: () => read("webhooks"), draw, signal, pause: 2000 }));
}

export function bansPage({ signal }) {
  function draw({ total, items }) {
    const lift = ({ account, name }) => button(".small", () => liftBan(account, name || account), "Lift ban");
    const rows = items.map((person) => [personCell(person), lift(person)]);
    return [table(["User", ""], rows, "Nobody is banned."), more(items.length, total)];
  }
  async function load() {
    const { total, items } = await read("bans");
    return { total, items: await named(items) };
  }
  return card(
    "Bans",
    form(
      ".entry-form",
      ({ account, action }) => (action === "lift" ? liftBan : banTyped)(account.trim()),
      field("A user's id, or sub: and a subject", { name: "account", required: true }),
      h("button.danger", "Ban"),
      h("button", { name: "action", value: "lift" }, "Lift"),
    ),
    watch({ load, draw, signal }),
  );
}

export function actionsPage({ signal }) {
  function draw(actions) {
    const rows = actions.map(({ at, action, target, person, operator }) => [
      new Date(at).toLocaleString(),
      h("strong", action),
      person ? personCell(person) : typed(target),
      operator,
    ]);
    return table(["When", "Action", "On", "By"], rows, "No operator has done anything yet.");
  }
  async function load() {
    const actions = await read("actions");
    const onPeople = actions.filter(({ action }) => action === "ban" || action === "unban");
    (await named(onPeople.map(({ target }) => target))).forEach((person, n) => (onPeople[n].person = person));
    return actions;
  }
  return card("Actions", watch({ load, draw, signal, pause: 2000 }));
}
