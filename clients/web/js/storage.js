const stored = (storage, name) => ({
  get: () => JSON.parse(storage.getItem(`salas:${name}`)),
  set: (value) => storage.setItem(`salas:${name}`, JSON.stringify(value)),
  clear: () => storage.removeItem(`salas:${name}`),
});

/** A value that this browser keeps. */
export const lasting = (name) => stored(localStorage, name);

/** A value that this tab keeps over a reload. */
export const forTab = (name) => stored(sessionStorage, name);

const notes = forTab("room");

/** Like `forTab`, for what the server does not keep of the present room: the chat, a scratch pad. */
export const forRoom = (name) => ({
  get: () => notes.get()?.[name],
  set: (value) => notes.set({ ...notes.get(), [name]: value }),
});

export const forgetRoom = notes.clear;
