// Lays the page out, and hands each snapshot of the match to its parts.

import { button, h, region } from "/web/js/dom.js";
import { newMatch, saveTest } from "./dialogs.js";
import { clockCard, stateCard, stepsCard } from "./match.js";
import { act, declined, problem } from "./notices.js";
import { publicCard, seatCard } from "./seat.js";
import { watch } from "./server.js";

let latest;

const title = h("h1", "Playground");
const status = h("span.badge", { role: "status" }, "Connecting");
const problems = region("div.stack.problems", (source, loadProblem, step) => [
  loadProblem && problem(`${source} does not load, so the last good rules go on`, loadProblem),
  step && problem(`An exception in "${step.text}"`, step.problem),
]);
problems.element.role = "alert";
const seats = h("div.seats");
const playOut = button(".small", () => act("PlayOut"), "Bot plays it out");
const cards = new Map();
const side = [clockCard(), stateCard(), stepsCard()];

document.body.append(
  h(
    "header.bar",
    h("img", { src: "/web/img/salas.svg", alt: "" }),
    title,
    status,
    h(
      "div.actions",
      playOut,
      button(".small", () => act("AddPlayer"), "Add a player"),
      button(".small", () => latest && newMatch(latest), "New match"),
      button(".small.primary", saveTest, "Save as a test"),
    ),
  ),
  h("main", problems.element, h("div.bench", seats, h("div.side", side.map((part) => part.element))), declined),
);

function draw(snapshot) {
  latest = snapshot;
  const { game, source, reloads, loadProblem, steps, position } = snapshot;
  const at = `${reloads} ${position}`;
  document.title = `${game} · Salas playground`;
  title.replaceChildren(game, " ", h("span.muted", "playground"));
  if (loadProblem) setStatus("raised", "Not reloaded");
  else setStatus("good", reloads ? `Reloaded ${source}${reloads > 1 ? ` ×${reloads}` : ""}` : `Watching ${source}`);
  problems.update(source, loadProblem, steps.slice(0, position).findLast((step) => step.problem));
  playOut.hidden = !snapshot.hasBot;
  drawSeats(snapshot, at);
  for (const part of side) part.update(snapshot, at);
}

function setStatus(kind, text) {
  status.className = `badge ${kind}`;
  if (status.textContent !== text) status.textContent = text;
}

/** A card is kept for as long as its client, so that what is typed in its forms stays. */
function drawSeats(snapshot, at) {
  const wanted = new Map(snapshot.seats.map((seat) => [seat.id, seat]));
  if (snapshot.publicView) wanted.set(null, snapshot.publicView);
  for (const [id, card] of cards) {
    if (!wanted.has(id) && cards.delete(id)) card.element.remove();
  }
  [...wanted].forEach(([id, seat], index) => {
    if (!cards.has(id)) {
      cards.set(id, id === null ? publicCard() : seatCard(seat));
      seats.insertBefore(cards.get(id).element, seats.children[index] ?? null);
    }
    cards.get(id).update(seat, snapshot, at);
  });
}

watch(draw, () => setStatus("raised", "salas dev has stopped"));
