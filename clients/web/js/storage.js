// What the browser keeps. Where storage is blocked or full, a value lasts as long as the page does.

function stored(area, name) {
  const key = `salas:${name}`;
  let unsaved;
  return {
    get() {
      try {
        return unsaved === undefined ? JSON.parse(window[area].getItem(key)) : unsaved;
      } catch {
        return null;
      }
    },
    /** `null` removes it. Returns whether the change will outlast the page. */
    set(value) {
      try {
        if (value === null) window[area].removeItem(key);
        else window[area].setItem(key, JSON.stringify(value));
        unsaved = undefined;
      } catch {
        unsaved = value;
      }
      return unsaved === undefined;
    },
  };
}

/** A value that this browser keeps. */
export const lasting = (name) => stored("localStorage", name);

/** The browser's own key and nickname, and the token that says who is signed in. */
const CREDENTIALS = ["salas:key", "salas:name", "salas:token"];

/** Remove all that the page and the library have kept for anyone but `owner`, in this tab and in the browser. */
export function keepOnlyFor(owner) {
  for (const area of ["localStorage", "sessionStorage"]) {
    const last = stored(area, "owner");
    if (last.get() && last.get() !== owner) {
      for (const key of Object.keys(window[area])) {
        if (key.startsWith("salas:") && !CREDENTIALS.includes(key)) window[area].removeItem(key);
      }
    }
    last.set(owner);
  }
}

const notes = stored("sessionStorage", "notes");

/** A value that this tab keeps over a reload, for what the server does not keep of a room, such as its chat. */
export const forRoom = (name) => ({
  get: () => notes.get()?.[name],
  set: (value) => notes.set({ ...notes.get(), [name]: value }),
});

/** The address of the room that those values are of. */
export const notedRoom = forRoom("address");

/** The address of the last room in which this browser had a seat, even if that has ended. */
export const lastSeated = lasting("last-seated");

export const forgetRoom = () => notes.set(null);
