import type * as Https from "node:https";

export type Json = Record<string, unknown>;

const MAX_REPLY_BYTES = 65_536;

/** Sends one request. A reply that is not a JSON object is returned with an empty body. */
export function post(
  url: string,
  members: Json,
  options: { token?: string; ca?: string | Uint8Array; timeoutMs: number; signal?: AbortSignal },
): Promise<{ status: number; body: Json }> {
  const { token, ca, timeoutMs, signal } = options;
  return new Promise((resolve, reject) => {
    // Each request has its own connection, because one that was kept may be dead after a freeze.
    const request = transport(url).request(url, {
      method: "POST",
      agent: false,
      headers: {
        "content-type": "application/json",
        ...(token && { authorization: `Bearer ${token}` }),
      },
      ca: ca instanceof Uint8Array ? Buffer.from(ca) : ca,
      signal,
    });
    const fail = (error: Error) => {
      clearInterval(timer);
      request.destroy();
      reject(error);
    };
    // The timeout is counted in ten parts, so a blocked event loop uses up only one of them. Timers
    // run before sockets are read, so setImmediate lets a reply that has already arrived win.
    let parts = 0;
    const timer = setInterval(() => {
      if (++parts === 10) setImmediate(fail, new Error(`no reply within ${timeoutMs} ms`));
    }, timeoutMs / 10).unref();

    request.on("socket", (socket) => socket.unref()).on("error", fail);
    request.on("response", (response) => {
      let data = Buffer.alloc(0);
      response.on("error", fail).on("data", (chunk: Buffer) => {
        data = Buffer.concat([data, chunk]);
        if (data.length > MAX_REPLY_BYTES) fail(new Error("the reply is larger than 64 KiB"));
      });
      response.on("end", () => {
        clearInterval(timer);
        resolve({ status: response.statusCode ?? 0, body: parse(data.toString()) });
      });
    });
    request.end(JSON.stringify(members));
  });
}

function parse(text: string): Json {
  try {
    return { ...(JSON.parse(text) as Json) };
  } catch {
    return {};
  }
}

/** Loads the module on first use, because loading it fails while a startup snapshot is built. */
function transport(url: string): typeof Https {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (url.startsWith("https:") ? require("node:https") : require("node:http")) as typeof Https;
}
