// The latest view, as the server's `salas:changes` leave it. The application gets copies, which are its own to alter.

export class LatestView {
  #view = null;

  set(view) {
    this.#view = copy(view);
    return view;
  }

  change(steps) {
    for (const [kind, path, ...rest] of steps) {
      const parent = path.slice(0, -1).reduce((value, key) => value[key], this.#view);
      const key = path.at(-1);
      if (kind === "set") put(parent, key, rest[0]);
      else if (kind === "delete") delete parent[key];
      else if (kind === "append") put(parent, key, parent[key] + rest[0]);
      else put(parent, key, splice(parent[key], ...rest));
    }
    return copy(this.#view);
  }
}

const splice = (list, start, count, items) => list.slice(0, start).concat(items, list.slice(start + count));

/** A key may be a player's text, such as `__proto__`. */
function put(parent, key, value) {
  Object.defineProperty(parent, key, { value, writable: true, enumerable: true, configurable: true });
}

function copy(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value;
  const result = { ...value };
  for (const key of Object.keys(result)) if (typeof result[key] === "object") result[key] = copy(result[key]);
  return result;
}
