// Calls to the gateway. The token is kept for this tab alone, and only this script sends it.

const KEY = "salas:console-token";
const READ_MILLISECONDS = 10_000;
const ACT_MILLISECONDS = 30_000;

export const session = {
  get token() {
    return sessionStorage.getItem(KEY);
  },
  begin: (token) => sessionStorage.setItem(KEY, token),
  end() {
    sessionStorage.removeItem(KEY);
    dispatchEvent(new Event("signout"));
  },
};

export const read = (name, parameters = {}, token = session.token) =>
  call(`${name}?${new URLSearchParams(parameters)}`, token, READ_MILLISECONDS);

export const post = (name, body) =>
  call(name, session.token, ACT_MILLISECONDS, { method: "POST", body: JSON.stringify(body) });

async function call(path, token, milliseconds, options) {
  let response, body;
  try {
    const headers = { Authorization: `Bearer ${token}` };
    const signal = AbortSignal.timeout(milliseconds);
    response = await fetch(`/console/api/${path}`, { ...options, headers, signal });
    body = await response.json();
  } catch {
    const advice = options ? "Look under Actions in the console of another." : "Try the console of another.";
    throw Object.assign(new Error(`This gateway does not answer. ${advice}`), { isUnknown: Boolean(options) });
  }
  if (response.ok) return body;
  if (response.status === 401 && token === session.token) session.end();
  const { code, message } = body.error;
  const error = new Error(`${message[0].toUpperCase()}${message.slice(1)}.`);
  throw Object.assign(error, { status: response.status, isUnknown: code === "unknown_outcome" });
}

/** Keep calling `load`, a pause after each answer, and hand on what it returns or throws. */
export async function poll({ load, show, fail, signal, pause = 1000 }) {
  while (!signal.aborted) {
    await load().then(
      (data) => signal.aborted || show(data),
      (error) => signal.aborted || fail(error),
    );
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
