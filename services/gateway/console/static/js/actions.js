// What an operator can do, and what each action asks first.

import { findPerson } from "./people.js";
import { act } from "./ui.js";

export const closeRoom = (room) =>
  act("close", { room }, {
    title: `Close ${room}?`,
    text: "Its players are told. A match in progress gets no result. This cannot be undone.",
    label: "Close the room",
    done: "The room is closed.",
  });

export const releaseRoom = (room) =>
  act("release", { room }, {
    title: `Release ${room}?`,
    text: "It goes back to the main queue, and its failures are forgotten. If it fails again, it is set aside again.",
    label: "Release",
    done: "The room is released.",
  });

/** For an account that was typed, and so may be mistyped. */
export async function banTyped(account) {
  const person = await findPerson(account);
  if (person !== null) return ban(account, person?.name || account);
  return act("ban", { account }, {
    title: `Nobody is known as ${account}`,
    text: "No player with a seat or a recorded match has this id or subject. Check it for a mistake.",
    label: "Ban it anyway",
    done: "Nobody is known by it. Whoever comes with it will be refused.",
  });
}

export const ban = (account, name) =>
  act("ban", { account }, {
    title: `Ban ${name}?`,
    text: "They are disconnected, lose the seats that they are in, and cannot connect until the ban is lifted.",
    label: "Ban",
    done: `${name} is banned.`,
  });

export const liftBan = (account, name = account) =>
  act("unban", { account }, {
    title: `Lift the ban on ${name}?`,
    text: "They can connect again.",
    label: "Lift the ban",
    done: "The ban is lifted.",
  });

export const retryWebhook = (webhook = "") =>
  act("retry", { webhook }, {
    title: webhook ? `Retry ${webhook}?` : "Retry all webhooks?",
    text: "The next attempt is made now, under the same id.",
    label: "Retry",
    done: "The next attempt is due now.",
  });

export const switchMaintenance = (to) =>
  act("maintenance", { switch: to }, {
    title: `Switch maintenance ${to}?`,
    text: to === "on" ? "No new room opens, on any gateway. Running games go on." : "New rooms can open again.",
    label: `Switch ${to}`,
    done: `Maintenance is ${to}.`,
  });
