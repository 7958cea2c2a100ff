import { connect } from "./salas.js";

const GAME = "mygame";
const $ = (id) => document.getElementById(id);

// A browser is one player. With its identity kept for each tab, you can play yourself from two tabs.
// Take `storage` out before you ship, so that a player who closes the tab gets their seat back.
const client = connect({ storage: { lasting: sessionStorage } });

client.onStatus((status) => {
  if (status === "displaced") show("elsewhere");
  $("status").textContent = status === "online" || status === "displaced" ? "" : `Connection: ${status}`;
});

client.onRoom((room) => {
  room.onView(draw);
  room.onEnd(() => show("lobby"));
  show("room");
});

// The view has all that is shown, so a reload loses nothing.
function draw(view) {
  const { phase, players, state } = view;
  const titles = { waiting: `Give your friend the code ${view.code}`, playing: `Round ${state.round}`, over: "Game over" };
  $("title").textContent = titles[phase];
  const scores = players.map(({ id }) => `${nameOf(id)}: ${state.coins[id]} coins, ${state.wins[id]} won`);
  $("players").replaceChildren(...(phase === "waiting" ? [] : scores.map(item)));
  const rounds = state.revealed.map((bids) => Object.entries(bids).map(([id, coins]) => `${nameOf(id)} bid ${coins}.`));
  $("log").replaceChildren(...rounds.map((bids) => item(bids.join(" "))));
  $("outcome").textContent = outcome(view);
  $("bid").hidden = state.maxBid === null;
  // The second click of a double click must not find the last round's bid.
  if ($("bid").dataset.round !== `${state.round}`) $("bid").reset();
  $("bid").dataset.round = state.round;
  drawClock();
}

function outcome({ result, state }) {
  if (!result) return state.myBid === null ? "" : `You bid ${state.myBid}. Waiting for your rival…`;
  const [winners, losers] = [1, 2].map((rank) => result.players.filter((player) => player.rank === rank));
  if (winners.length !== 1) return "It is a draw.";
  const why = result.reason === "forfeit" ? `${nameOf(losers[0].id)} left. ` : "";
  return `${why}${nameOf(winners[0].id)} won.`;
}

function drawClock() {
  const deadline = client.room?.view.state.deadline;
  $("clock").textContent = deadline ? `${Math.max(0, Math.ceil(deadline - client.now() / 1000))} s left` : "";
}

function nameOf(id) {
  const { you, players, result } = client.room.view;
  return id === you ? "You" : (result?.players ?? players).find((player) => player.id === id)?.name || "Your rival";
}

// Text goes in through textContent, so nothing that a player types can become markup.
const item = (text) => Object.assign(document.createElement("li"), { textContent: text });

function show(screen) {
  for (const id of ["lobby", "room", "elsewhere"]) $(id).hidden = id !== screen;
}

/** Run `action` on a click or a submit, one at a time, and show the server's refusal if there is one. */
function handle(id, action) {
  let busy = false;
  $(id).addEventListener($(id).matches("form") ? "submit" : "click", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    $("error").textContent = "";
    try {
      await action(event.target.elements);
    } catch (error) {
      $("error").textContent = error.message;
    }
    busy = false;
  });
}

handle("play-bot", () => client.playBot(GAME));
handle("create", () => client.create(GAME));
handle("join", ({ code }) => client.join(GAME, code.value));
// With `expect`, a bid that is held up until a later round is refused.
handle("bid", ({ coins }) => client.room.send("bid", coins.valueAsNumber, { expect: { round: client.room.view.state.round } }));
handle("leave", () => client.room.leave());
handle("play-here", () => {
  // The seat may be gone by now. If it is not, `onRoom` shows it.
  show("lobby");
  return client.reconnect();
});
setInterval(drawClock, 250);

// After a reload, this takes the seat back.
if (!(await client.restore())) show("lobby");
