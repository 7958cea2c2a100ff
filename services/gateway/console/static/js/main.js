// Signs the operator in, and shows the page that the address names.

import { poll, read, session } from "./api.js";
import { button, fill, form, h } from "./dom.js";
import { healthPage, verdictOf } from "./health.js";
import { actionsPage, bansPage, failuresPage, roomsPage, webhooksPage } from "./lists.js";
import { roomPage } from "./room.js";
import { badge } from "./ui.js";

const PAGES = {
  "": healthPage,
  rooms: roomsPage,
  room: roomPage,
  failures: failuresPage,
  webhooks: webhooksPage,
  bans: bansPage,
  actions: actionsPage,
};
const REMEMBER_SECONDS = 600;
const TABS = { "": "Health", rooms: "Rooms", failures: "Failures", webhooks: "Webhooks", bans: "Bans", actions: "Actions" };
const WRONG_TOKEN = "That is not this deployment's SALAS_CONSOLE_TOKEN.";

const main = document.querySelector("main");
const logo = () => h("img", { src: "/console/img/salas.svg", alt: "", width: 32, height: 32 });

function showSignIn() {
  const problem = h("div", { role: "alert" });
  async function signIn(fields) {
    const token = fields.token.trim();
    try {
      // A header cannot carry other characters, so no token has them.
      if (!/^[ -~]+$/.test(token)) throw new Error(WRONG_TOKEN);
      await read("overview", {}, token);
    } catch (error) {
      return fill(problem, h("p.finding.down", error.message));
    }
    session.begin(token);
    showConsole();
  }
  const input = h("input", { type: "password", name: "token", required: true, autocomplete: "current-password" });
  const field = h("label.field", h("span", "Token"), input);
  document.title = "Salas console";
  fill(main, form(".card.notice", signIn, h("h1", "Salas console"), field, problem, h("button.primary", "Sign in")));
  input.focus();
}

function showConsole() {
  const signedIn = new AbortController();
  const { signal } = signedIn;
  const [nav, verdict, page] = [h("nav"), h("a", { href: "#/" }), h("div.page")];
  let visit, overview, onOverview, heardAt;

  function navigate() {
    const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
    const tab = name === "room" ? "rooms" : name;
    const link = ([path, text]) => h("a", { href: `#/${path}`, "aria-current": path === tab && "page" }, text);
    visit?.abort();
    visit = new AbortController();
    onOverview = undefined;
    const context = {
      parameters: new URLSearchParams(query),
      signal: AbortSignal.any([signal, visit.signal]),
      onOverview: (listener) => (onOverview = listener),
    };
    fill(nav, Object.entries(TABS).map(link));
    fill(page, (Object.hasOwn(PAGES, name) ? PAGES[name] : healthPage)(context));
    page.querySelector("input")?.focus();
    if (overview) onOverview?.(overview);
  }

  /** A gateway that has just started has never heard of those that died before it, but this page has. */
  function withDead(latest) {
    const idOf = ({ host, pid }) => `${host} ${pid}`;
    const listed = new Set(latest.processes.map(idOf));
    const seconds = (performance.now() - heardAt) / 1000;
    heardAt = performance.now();
    const dead = (overview?.processes ?? [])
      .filter((each) => !listed.has(idOf(each)) && each.state !== "stopping")
      .map((each) => ({ ...each, state: "gone", heartbeatSeconds: each.heartbeatSeconds + seconds }))
      .filter((each) => each.heartbeatSeconds < REMEMBER_SECONDS);
    return { ...latest, processes: [...latest.processes, ...dead] };
  }

  function show(latest) {
    const { level, text } = verdictOf((overview = latest));
    document.title = `${text} · Salas console`;
    fill(verdict, badge(level, text));
    onOverview?.(overview);
  }

  function fail(error) {
    const finding = { level: "unheard", title: error.message, advice: "What follows is the last that it said." };
    if (overview) show({ ...overview, findings: [finding] });
    else fill(verdict, badge("down", error.message));
  }

  function signOut() {
    signedIn.abort();
    showSignIn();
  }

  const leave = button(".small.quiet", session.end, "Sign out");
  fill(main, h("header.top", h("h1", logo(), h("span.if-wide", "Salas console")), nav, verdict, leave), page);
  addEventListener("hashchange", navigate, { signal });
  addEventListener("signout", signOut, { signal });
  navigate();
  poll({ load: () => read("overview"), show: (latest) => show(withDead(latest)), fail, signal });
}

if (session.token) showConsole();
else showSignIn();
