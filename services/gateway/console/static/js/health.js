// The first page: is it healthy, and if not, why?

import { releaseRoom, switchMaintenance } from "./actions.js";
import { button, h } from "./dom.js";
import { badge, bytes, card, duration, live, number, roomLink, table, typed, UNKNOWN } from "./ui.js";

const VERDICTS = {
  down: "Not healthy",
  warning: "Needs attention",
  good: "Healthy",
  waiting: "Listening…",
  unheard: "Not known",
};
const STATES = { up: "good", stopping: "", silent: "down", replaced: "", gone: "", unknown: "warning" };
const REASONS = { slow: "In the slow queue", state_mismatch: "State does not fit", quarantined: "Closed" };

export function verdictOf({ findings, isComplete }) {
  const level = findings.find(({ level }) => level !== "note")?.level ?? (isComplete ? "good" : "waiting");
  return { level, text: VERDICTS[level] };
}

export function healthPage({ onOverview }) {
  const parts = {
    verdict: live("div", drawVerdict),
    tiles: live("div.tiles", drawTiles),
    setAside: live("div", drawSetAside),
    processes: live("div", drawProcesses),
    servers: live("div", drawServers),
    rooms: live("div", drawRooms),
    refusals: live("div", drawRefusals),
    maintenance: live("div", drawMaintenance),
  };
  onOverview((overview) => {
    parts.verdict.update(verdictOf(overview), overview.findings);
    parts.tiles.update(overview);
    for (const name of ["setAside", "processes", "servers", "rooms", "refusals", "maintenance"]) {
      parts[name].update(overview[name]);
    }
  });
  const elements = (...names) => names.map((name) => parts[name].element);
  return [
    elements("verdict", "tiles", "setAside"),
    h(
      "div.columns",
      h("div.page", elements("processes", "rooms")),
      h("div.page", elements("servers", "refusals", "maintenance")),
    ),
  ];
}

const drawVerdict = ({ level, text }, findings) =>
  h(
    `section.card.verdict.${level}`,
    { "aria-label": "Health" },
    h("h2", text),
    level === "good" &&
      h("p.muted", "Every service is running and reaches its servers, and nothing is backed up. This page cannot see the edge."),
    level === "waiting" && h("p.muted", "This gateway has yet to hear from every process."),
    findings.map((each) => h(`p.finding.${each.level}`, h("strong", each.title), each.advice)),
  );

function drawTiles(overview) {
  const tile = (title, value, detail) =>
    h("section.card", { "aria-label": title }, h("span.caption", title), h("strong", value), h("small.muted", detail));
  const timing = (title, { p50, p99 }) =>
    tile(title, p99 ?? UNKNOWN, p99 ? `p99; median ${p50}` : "none measured");
  const rate = overview.movesPerSecond;
  const memory = overview.redisLimitBytes ? `of ${bytes(overview.redisLimitBytes)}` : "no limit is known";
  return [
    tile("Connections", number(overview.connections), `${rate < 10 ? rate.toFixed(1) : number(rate)} moves a second`),
    timing("Move latency", overview.moveLatency),
    timing("Queue wait", overview.queueWait),
    tile("History", number(overview.historyBacklog), "matches to record"),
    tile("Webhooks", number(overview.webhookBacklog), "waiting to be sent"),
    overview.taskBacklog > 0 && tile("Tasks", number(overview.taskBacklog), "waiting for a slot"),
    tile("Redis memory", overview.redisBytes ? bytes(overview.redisBytes) : UNKNOWN, memory),
  ];
}

function drawSetAside(entries) {
  const rows = entries.map(({ room, reason, detail }) => [
    reason === "quarantined" ? typed(room) : roomLink(room),
    badge(reason === "slow" ? "warning" : "down", REASONS[reason]),
    typed(detail || UNKNOWN),
    reason === "slow" && button(".small", () => releaseRoom(room), "Release"),
  ]);
  return rows.length > 0 && card("Rooms set aside", table(["Room", "Now", "Rule or field", ""], rows));
}

function drawProcesses(processes) {
  const rows = processes.map((each) => {
    const isHeard = each.state === "up" || each.state === "stopping";
    const failing = isHeard && each.failing[0];
    return [
      h("strong", each.service),
      failing ? badge("down", `${failing} fails`) : badge(STATES[each.state], each.state),
      h("span.wrap", `${each.host} `, h("small.muted", `pid\u00a0${each.pid}`)),
      each.version,
      `${duration(each.heartbeatSeconds)} ago`,
      isHeard ? duration(each.uptimeSeconds) : UNKNOWN,
      isHeard ? `${Math.round(each.cpu * 100)}%` : UNKNOWN,
    ];
  });
  return card("Processes", table(["Service", "State", "Host", "Version", "Heartbeat", "Up", "CPU"], rows));
}

function drawServers(servers) {
  const rows = servers.map(({ name, problems, isKnown }) => [
    h("strong", name),
    problems.length ? badge("down", "failing") : isKnown ? badge("good", "up") : badge("warning", "unknown"),
    h("span.wrap", problems.join("; ")),
  ]);
  return card("Servers", table(["Server", "State", "Cause"], rows, "None has been tried yet."));
}

function drawRooms(games) {
  const rows = Object.entries(games).map(([game, phases]) => [
    h("a", { href: `#/rooms?${new URLSearchParams({ text: game })}` }, game),
    number(Object.values(phases).reduce((sum, count) => sum + count, 0)),
    h(
      "span.wrap.muted",
      Object.entries(phases)
        .filter(([, count]) => count)
        .map(([phase, count]) => `${number(count)} ${phase}`)
        .join(", "),
    ),
  ]);
  return card("Rooms", table(["Game", "Open", "By phase"], rows, "No timer is heard, and timers count them."));
}

function drawRefusals(refusals) {
  const rows = Object.entries(refusals).map(([limit, count]) => [h("code", limit), number(count)]);
  return card("Refusals", table(["Limit", "Last minute"], rows, "None in the last minute."));
}

function drawMaintenance(isOn) {
  const switchTo = (to) => button(".small", () => switchMaintenance(to), `Switch ${to}`);
  const text = { true: "On: no new room opens.", false: "Off: new rooms can open.", null: "Not known." }[isOn];
  const buttons = [isOn !== true && switchTo("on"), isOn !== false && switchTo("off")];
  return card("Maintenance", h("div.heading", h("p.muted", text), h("div.end", buttons)));
}
