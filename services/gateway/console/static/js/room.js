// One room, as it happens.

import { ban, closeRoom, liftBan, releaseRoom } from "./actions.js";
import { poll, read } from "./api.js";
import { button, fill, h } from "./dom.js";
import { badge, bytes, card, confirm, duration, live, number, table, typed, UNKNOWN } from "./ui.js";

const MAX_MOVES = 200;
const PRESENCE = { connected: "good", away: "warning", unreachable: "down", bot: "accent", left: "" };

export function roomPage({ parameters, signal, onOverview }) {
  const name = parameters.get("room") ?? "";
  const problem = h("div", { role: "alert" });
  const parts = {
    heading: live("div.heading", drawHeading),
    seats: live("div", drawSeats),
    timers: live("div", drawTimers),
    work: live("div.page", drawWork),
    moves: live("div.scroll.tall", drawMoves),
    state: live("div", drawState),
  };
  const details = h(
    "div.columns",
    { hidden: true },
    h("div.page", card("Seats", parts.seats.element), card("Moves", parts.moves.element)),
    h("div.page", card("Timers", parts.timers.element), parts.work.element, card("State", parts.state.element)),
  );
  let report, following;
  let moves = [];
  let setAside = [];
  let showsSecrets = false;
  let isOpen = false;

  function draw() {
    const entry = setAside.find(({ room }) => room === report?.room);
    parts.heading.update(report?.room ?? name, report?.phase, isOpen, showsSecrets, entry?.reason);
    if (!report) return;
    details.hidden = false;
    parts.seats.update(report.seats, report.spectators, report.banned);
    parts.timers.update(report.timers);
    parts.work.update(report.tasks, report.funds, report.unsettled);
    parts.work.element.hidden = !parts.work.element.children.length;
    parts.moves.update(moves, showsSecrets);
    parts.state.update(report.state, report.stateBytes, report.logBytes);
  }

  /** Start again from the oldest event at hand, since those that we have are with or without secrets. */
  function follow() {
    following?.abort();
    following = new AbortController();
    let after = "";
    async function load() {
      const next = await read("room", { room: name, after, secrets: Number(showsSecrets) });
      const { items } = await read("bans", { users: next.seats.map((seat) => seat.user) });
      return { ...next, banned: items };
    }
    function show(next) {
      const kept = after && next.cursor >= after ? moves : [];
      const fresh = next.moves
        .map((move) => ({ ...move, events: next.events.filter(({ commit }) => commit === move.commit) }))
        .filter(({ acts, events }) => acts.length || events.length);
      moves = [...fresh.toReversed(), ...kept].slice(0, MAX_MOVES);
      [report, after, isOpen] = [next, next.cursor, true];
      fill(problem);
      draw();
    }
    function fail(error) {
      const hasClosed = error.status === 404 && report;
      if (error.status === 404) isOpen = false;
      fill(problem, h("p.finding.down", hasClosed ? "This room has closed. Below is how it last was." : error.message));
      draw();
    }
    poll({ load, show, fail, pause: 500, signal: AbortSignal.any([signal, following.signal]) });
  }

  async function toggleSecrets() {
    const question = {
      title: "Show this room's secrets?",
      text: "You will see all that its players hide from each other. This is logged.",
      label: "Show secrets",
    };
    if (!showsSecrets && !(await confirm(question))) return;
    showsSecrets = !showsSecrets;
    [report, moves] = [{ ...report, state: undefined, timers: [], tasks: [], funds: {} }, []];
    draw();
    follow();
  }

  function drawHeading(room, phase, isOpen, showsSecrets, reason) {
    return [
      h("h2", h("bdi", room)),
      isOpen && phase && badge("accent", phase),
      isOpen && reason && badge("warning", "set aside"),
      h(
        "div.end",
        isOpen && reason === "slow" && button(".small", () => releaseRoom(room), "Release"),
        (isOpen || showsSecrets) && button(".small", toggleSecrets, showsSecrets ? "Hide secrets" : "Show secrets"),
        isOpen && button(".small.danger", () => closeRoom(room), "Close room"),
      ),
    ];
  }

  onOverview((overview) => {
    setAside = overview.setAside;
    draw();
  });
  follow();
  draw();
  return [parts.heading.element, problem, details];
}

function drawSeats(seats, spectators, banned) {
  const rows = seats.map((seat) => {
    const { user, subject, name } = seat;
    const [label, action] = banned.includes(user) ? ["Lift ban", liftBan] : ["Ban", ban];
    return [
      String(seat.seat),
      h("strong", typed(name || UNKNOWN)),
      user ? [subject && typed(subject), h("code.muted", user)] : h("span.muted", seat.bot || "guest"),
      [
        badge(PRESENCE[seat.presence], seat.presence),
        seat.secondsLeft !== null && h("small.muted", ` ${duration(Math.max(0, seat.secondsLeft))} left`),
      ],
      user && button(".small", () => action(user, name || subject || user), label),
    ];
  });
  return [
    table(["Seat", "Name", "User", "Presence", ""], rows, "Nobody is seated."),
    spectators > 0 && h("p.muted", `Spectators: ${number(spectators)}`),
  ];
}

function drawTimers(timers) {
  const rows = timers.map(({ name, key, secondsLeft }) => [
    typed(key ? `${name} (${key})` : name),
    secondsLeft < 0 ? badge("warning", `${duration(-secondsLeft)} late`) : `in ${duration(secondsLeft)}`,
  ]);
  return table(["Timer", "Due"], rows, "None is running.");
}

function drawWork(tasks, funds, unsettled) {
  const amounts = Object.entries(funds).map(([asset, amount]) => [typed(asset), number(amount)]);
  if (unsettled) amounts.push(["Waiting for the ledger", number(unsettled)]);
  return [
    tasks.length > 0 && card("Tasks", table(["Waiting for"], tasks.map((name) => [typed(name)]))),
    amounts.length > 0 && card("Funds", table(["Asset", "Amount"], amounts)),
  ];
}

function drawMoves(moves, showsSecrets) {
  const line = (name, ...rest) => h("div", h("strong", typed(name)), " ", rest);
  const rows = moves.map(({ commit, at, acts, seen, events }) => [
    h("span.muted", new Date(at).toLocaleTimeString(), h("span.unseen", `, commit ${commit}`)),
    acts.length ? acts.map(({ player, event }) => line(player, typed(event))) : h("span.muted", "Salas"),
    showsSecrets
      ? events.map(({ name, to, payload }) => line(name, h("span.muted", `to ${to} `), h("code.wrap", payload)))
      : seen.map(({ name, payload }) => line(name, h("code.wrap", payload))),
  ]);
  const headings = ["Time", "Who", showsSecrets ? "Events" : "What every player saw"];
  return table(headings, rows, "None lately. New ones appear here, the latest first.");
}

const drawState = (state, stateBytes, logBytes) =>
  h(
    "div.stack",
    state === undefined ? h("p.muted", "Hidden, since it holds the players' secrets.") : h("pre", { tabindex: 0 }, h("code", state)),
    h("small.muted", `It takes ${bytes(stateBytes)}, and the log ${bytes(logBytes)}.`),
  );
