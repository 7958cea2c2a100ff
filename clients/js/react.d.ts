import type { Client, GameTypes, Room, SentBy, Status, View } from "./salas.js";

/** Renders again when one of these changes. Outside a room, and on a server, `room` and `view` are null. */
export function useRoom<Game extends GameTypes>(
  client: Client<Game>,
): { status: Status } & ({ room: Room<Game>; view: View<Game["state"]> } | { room: null; view: null });

/** Hear one of the game's events, in whichever room the client is, while the component is mounted. */
export function useRoomEvent<Game extends GameTypes, Event extends keyof SentBy<Game> & string>(
  client: Client<Game>,
  event: Event,
  listener: (payload: SentBy<Game>[Event]) => void,
): void;
