// Calls to the service, and the making of elements. All text from the service goes into the page as
// text nodes, never as markup.

/** @typedef {{host: string, pid: number, label: string, since: string, released: boolean,
 *             clock_offset_ms?: number}} Holder */

/** A failure that says nothing about the request, and so ends when the service is back. */
export class Outage extends Error {}

let token = "";

/** @param {string} text */
export function useToken(text) {
  // A header must be ASCII. No valid token has other characters, so replacing them is harmless.
  token = text.trim().replace(/[^!-~]/g, "?");
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {unknown} failure */
export function messageOf(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}

/** @param {Holder} holder */
export function nameOf({host, pid, label, released}) {
  return `${host} pid ${pid} ${label}`.trim() + (released ? " (released)" : "");
}

/**
 * @param {string} path
 * @param {Record<string, string>} parameters Empty ones are left out.
 * @returns {Promise<any>}
 */
export async function call(path, parameters = {}) {
  const query = Object.entries(parameters).filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const abort = new AbortController();
  // The service itself waits for at most 5 s.
  setTimeout(() => abort.abort(), 7000);
  const reply = await fetch(`${path}?${query}`, {
    headers: token ? {Authorization: `Bearer ${token}`} : {}, signal: abort.signal,
  }).catch(() => { throw new Outage("the service does not answer"); });
  const body = await reply.json().catch(() => null);
  if (!body || (!reply.ok && !body.code)) {
    throw new Outage(
      `the service does not answer; a proxy or a login page replied in its place (HTTP ${reply.status})`);
  }
  part("login").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Outage(token ? "that token is wrong" : "a token is needed");
  if (!reply.ok) throw new (reply.status >= 500 ? Outage : Error)(body.detail);
  return body;
}
