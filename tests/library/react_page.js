// A page on the hooks, which prints what it has shown once its room has ended.
import { createElement as h, StrictMode, useState } from "react";
import { create } from "react-test-renderer";
import { connect } from "salas-client";
import { useRoom, useRoomEvent } from "salas-client/react";

const [url, code] = process.argv.slice(2);
const client = connect({ url });

function Page() {
  const { status, view } = useRoom(client);
  const [pinned, setPinned] = useState([]);
  useRoomEvent(client, "pinned", (text) => setPinned((earlier) => [...earlier, text]));
  return `${status} ${JSON.stringify(view?.state)} ${pinned}`;
}

globalThis.IS_REACT_NATIVE_TEST_ENVIRONMENT = true; // Or the renderer prints that it is deprecated.
const page = create(h(StrictMode, null, h(Page)), { unstable_isConcurrent: true });

async function shows(text) {
  while (page.toJSON() !== text) await new Promise((resolve) => setImmediate(resolve));
  console.log(text);
}

await shows("online undefined ");
const room = await client.watch("tally", code);
await shows("online [] a stroke");
await shows("online [7] a stroke");
await room.leave();
await shows("online undefined a stroke");
await client.close();
await shows("closed undefined a stroke");
