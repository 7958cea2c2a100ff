// One client's column: what it can send, its view, and its events.

import { button, fill, h, region } from "/web/js/dom.js";
import { eventForm } from "./forms.js";
import { act, problem } from "./notices.js";
import { inline, valueBox } from "./values.js";

const ANSWER = "(ack)";

const badge = (kind, text) => h(`span.badge${kind}`, text);

function heading(name, ...badges) {
  const avatar = h("span.avatar", { "--hue": (name.codePointAt(0) * 137) % 360, "aria-hidden": "true" }, name[0]);
  return [avatar, h("h2", name), badges];
}

export function seatCard({ id, name }) {
  const hints = h("datalist", { id: `hints-${id}` });
  const change = (to) => () => act("Connection", { sender: id, change: to });
  const handOver = ({ target }) => act("HandOver", { sender: id, to_bot: target.checked });
  const send = (event, payload) => act("Send", { sender: id, event, payload });

  const header = region("header", (seat, showsCode) =>
    heading(
      name,
      seat.isOnTurn && badge(".accent", "on turn"),
      seat.isAway && badge(".warning", seat.missed ? `away, missed ${seat.missed}` : "away"),
      seat.team !== null && badge("", `team ${seat.team}`),
      seat.code ? showsCode && badge("", seat.code) : badge("", seat.isQueued ? "queued" : "in no room"),
    ),
  );
  const actions = region("div.actions", (code, isAway, hasBot, isBot) => [
    code && button(".small", change(isAway ? "come_back" : "drop"), isAway ? "Return" : "Drop"),
    code && !isAway && button(".small", change("leave"), "Leave"),
    code && !isAway && hasBot && button(".small", () => act("AskBot", { sender: id }), "Bot's move"),
    code && hasBot && h("label.check", h("input", { type: "checkbox", checked: isBot, onchange: handOver }), "Bot plays"),
  ]);
  // The game's own forms are apart from those that come and go with the match, so that what is typed stays.
  const [own, staged] = [0, 1].map(() => region("div", (forms) => forms.map((form) => eventForm(form, hints.id, send))));
  const forms = h("fieldset.forms", own.element, staged.element);
  const view = viewBox(`${name}'s view`);
  const events = region("ol.events", (list) => (list.length ? list.map(eventLine) : h("li.muted", "None yet")));
  Object.assign(events.element, { ariaLabel: `${name}'s events`, tabIndex: 0 });

  const element = h(
    "section.card.seat",
    { "aria-label": name },
    header.element,
    actions.element,
    h("div", forms, hints),
    view.element,
    h("div.part", h("h3.caption", "Events"), events.element),
  );

  function update(seat, snapshot, at) {
    const { code, team, isAway, isOnTurn, isQueued, missed } = seat;
    const formsFor = (place) => snapshot.forms.filter((form) => form.place === place && !seat.isSpectator);
    header.update({ code, team, isAway, isOnTurn, isQueued, missed }, snapshot.rooms.length > 1);
    actions.update(code, isAway, snapshot.hasBot && !seat.isSpectator, snapshot.botSeats.includes(id));
    own.update(formsFor(code ? "room" : "outside"));
    staged.update(formsFor(seat.stage));
    forms.disabled = isAway;
    const suggested = [...seat.hints, ...snapshot.rooms.flatMap((room) => (code ? room.players : room.code))];
    fill(hints, [...new Set(suggested)].map((value) => h("option", { value })));
    view.update(seat, snapshot.hasView, at);
    if (events.update(seat.events)) events.element.scrollTop = events.element.scrollHeight;
    element.classList.toggle("on-turn", isOnTurn);
  }
  return { element, update };
}

/** For a game that lets nobody watch. Its view for no player is still what an operator is shown. */
export function publicCard() {
  const view = viewBox("The public view");
  const note = h("small.muted", "Nobody is watching. This is the view for no player, which an operator also sees.");
  const header = h("header", heading("Spectator"));
  const element = h("section.card.seat", { "aria-label": "Spectator" }, header, note, h("div"), view.element);
  return { element, update: (seen, snapshot, at) => view.update(seen, snapshot.hasView, at) };
}

function viewBox(label) {
  const [box, note] = [valueBox(label), h("div")];
  function update({ state, problem: raised }, hasView, at) {
    const reason = state === undefined ? "No room, so no view" : !hasView && "The game has no view";
    fill(note, raised ? problem("The view raised", raised) : reason && h("small.muted", reason));
    box.element.hidden = Boolean(reason);
    if (!reason) box.update(state, at);
  }
  return { element: h("div.part", h("h3.caption", "View"), box.element, note), update };
}

function eventLine({ name, payload, isNew }) {
  const isRefusal = name === "salas:error" || (name === ANSWER && payload[0]?.success === false);
  const classes = `${isNew ? ".changed" : ""}${isRefusal ? ".refusal" : ""}`;
  if (isRefusal) return h(`li${classes}`, h("b", "refused"), " ", String(payload[0]?.message));
  return h(`li${classes}`, h("b", name === ANSWER ? "answer" : name), " ", payload.map(inline));
}
