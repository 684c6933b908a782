// Requests to the server. A failure throws an Error with a message for the user.
import { make, one, openForm } from "./dom.js";

export const about = {};
export const UNREACHABLE = "The server does not answer. Start it again, and this page goes on.";

export async function send(method, path, body, signal) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  let response;
  try {
    response = await fetch(`page/${path}`, { method, headers, signal, body: isJson ? JSON.stringify(body) : body });
  } catch (error) {
    throw signal?.aborted ? error : new Error(UNREACHABLE);
  }
  if (response.ok) return response;
  if (response.status === 401) return signIn().then(() => send(method, path, body, signal));
  const answer = await response.json().catch(() => ({}));
  const message = sentence(answer.error ?? `the server answered with status ${response.status}.`);
  throw Object.assign(new Error(message), { status: response.status, answer });
}

// For a page that is closing, and cannot read the answer.
export function sendAndLeave(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  fetch(`page/${path}`, { method, headers, body: JSON.stringify(body), keepalive: true }).catch(() => {});
}

export const call = async (...request) => (await send(...request)).json();

// The server's messages start in lower case, and some with a file's name, which must stay as it is.
export const sentence = (text) => text.replace(/^\p{Ll}+ /u, (word) => word[0].toUpperCase() + word.slice(1));

export async function download(path) {
  const response = await send("GET", path);
  const [, encoded, plain] = /filename(?:\*=utf-8''(.+)|="(.+)")/.exec(response.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

let signingIn;
function signIn() {
  const dialog = one("#key-dialog");
  return (signingIn ??= new Promise((resolve) => {
    dialog.onclose = () => {
      signingIn = undefined;
      resolve();
    };
    openForm(dialog, ({ key }) => send("POST", "sign-in", { key: key.value }));
  }));
}
