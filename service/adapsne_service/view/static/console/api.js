// The gateway's REST interface. Paths are relative, so the console also works under a proxy's prefix.

export const ADMIN_DEVICE = "admin";
const TOKEN_KEY = "adapsne-token";
const UNREACHABLE = "The gateway cannot be reached.";

/** Only this tab knows the token, and forgets it on closing. It is sent in a header, never in a URL. */
export const session = Object.assign(new EventTarget(), {
  token: () => sessionStorage.getItem(TOKEN_KEY),
  begin: (token) => sessionStorage.setItem(TOKEN_KEY, token),
  end(reason) {
    sessionStorage.removeItem(TOKEN_KEY);
    this.dispatchEvent(new CustomEvent("end", { detail: reason }));
  },
});

class GatewayError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return !this.status || this.status === 429 || this.status >= 500;
  }
}

function refusal(status, body) {
  let detail;
  try {
    ({ detail } = JSON.parse(body));
  } catch {
    // A proxy's error page is no problem document.
  }
  const error = new GatewayError(`The gateway refused: ${detail ?? `status ${status}`}`, status);
  if (status === 401 && session.token()) session.end(error);
  return error;
}

export async function request(method, path, { json, signal, token = session.token() } = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(path, { method, headers, signal, body: JSON.stringify(json) }).catch(() => {
    signal?.throwIfAborted();
    throw new GatewayError(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

export const read = async (path, options) => (await request("GET", path, options)).json();

export const download = async (path) => (await request("GET", path)).blob();

/** Unlike fetch, XMLHttpRequest tells how much of a body has gone. */
export function upload(path, file, { onShare, signal }) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", path);
    call.setRequestHeader("Authorization", `Bearer ${session.token()}`);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.upload.onprogress = ({ loaded, total }) => onShare(loaded / total);
    call.onload = () =>
      call.status < 300 ? resolve(JSON.parse(call.response)) : reject(refusal(call.status, call.response));
    call.onerror = () =>
      reject(
        new GatewayError(
          "The upload was cut off. The file may be past the gateway's limit, or have changed since it was dropped.",
        ),
      );
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    call.send(file);
  });
}

/** Server-sent events. EventSource cannot send a header. */
export async function* events(path, signal) {
  const reply = await request("GET", path, { signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () =>
    reader.read().catch(() => {
      throw new GatewayError(UNREACHABLE);
    });
  let unfinished = "";
  for (let chunk = await next(); !chunk.done; chunk = await next()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
