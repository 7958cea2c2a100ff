// Hooks for React 18 and later. ../react.d.ts describes them.

import { useCallback, useEffect, useRef, useSyncExternalStore } from "react";

const nothing = () => null;

export function useRoom(client) {
  const subscribe = useCallback((changed) => follow(client, changed), [client]);
  const useValue = (read) => useSyncExternalStore(subscribe, read, nothing);
  return {
    status: useValue(() => client.status) ?? "connecting",
    room: useValue(() => client.room),
    view: useValue(() => client.room?.view ?? null),
  };
}

export function useRoomEvent(client, event, listener) {
  const latest = useRef(listener);
  useEffect(() => void (latest.current = listener));
  // It follows the client, since a room's first events come before React has rendered that room.
  useEffect(() => eachRoom(client, (room, options) => room.on(event, (payload) => latest.current(payload), options)), [client, event]);
}

function follow(client, changed) {
  return eachRoom(client, (room, options) => (room.onView(changed, options), room.onEnd(changed, options)), changed);
}

/** Call `listen` with the present room and each later one. Returns a function that removes all the listeners. */
function eachRoom(client, listen, onStatus) {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  if (client.room) listen(client.room, options);
  client.onRoom((room) => listen(room, options), options);
  if (onStatus) client.onStatus(onStatus, options);
  return () => listening.abort();
}
