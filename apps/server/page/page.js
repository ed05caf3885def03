// IDs stay strings from end to end, since a JavaScript number keeps only 53 bits. All text from the
// service goes into the page as text nodes, never as markup.

/**
 * @typedef {{name: string, bits: string, value: string}} Field
 * @typedef {{host: string, pid: number, label: string, clock_offset_ms?: number}} Holder
 * @typedef {{node: number, state: string, frees_in_ms: number, holder?: Holder}} Slot
 * @typedef {{namespace: string, registry: string, layout: string, lifetime_used: number,
 *            held: number, quarantined: number, free: number, reserved: number,
 *            slots: Slot[]}} Fleet
 * @typedef {{ready: boolean, version: string, generators: {node?: number, trouble?: string}[],
 *            fleet?: Fleet, fleet_error?: string}} Status
 */

let token = "";

/** @param {string} id */
function part(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {unknown} failure */
function messageOf(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}

/**
 * @param {string} path
 * @param {Record<string, string>} parameters Empty ones are left out.
 * @returns {Promise<any>}
 */
async function call(path, parameters = {}) {
  const query = Object.entries(parameters).filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 10000);
  const reply = await fetch(`${path}?${query}`, {
    headers: token ? {Authorization: `Bearer ${encodeToken()}`} : {}, signal: abort.signal,
  }).catch(() => { throw new Error("the service does not answer"); });
  const body = await reply.json();
  part("login").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error(token ? "that token is wrong" : "a token is needed");
  if (!reply.ok) throw new Error(body.detail);
  return body;
}

/** A header must be ASCII. No valid token has other characters, so replacing them is harmless. */
function encodeToken() {
  return token.replace(/[^!-~]/g, "?");
}

/** @type {Map<string, number>} */
const turns = new Map();

/**
 * Puts what `work` makes, or its error, into an element, unless newer work for it has begun.
 * @param {string} id
 * @param {() => Promise<Node[]>} work
 */
async function show(id, work) {
  const turn = (turns.get(id) ?? 0) + 1;
  turns.set(id, turn);
  const nodes = await work().catch((failure) => [make("p", "bad", messageOf(failure))]);
  if (turns.get(id) === turn) part(id).replaceChildren(...nodes);
}

/** @param {Record<string, unknown>} facts */
function list(facts) {
  return make("dl", "", ...Object.entries(facts).flatMap(
    ([name, value]) => [make("dt", "", name), make("dd", "", String(value))]));
}

/** @param {Field[]} fields */
function diagram(fields) {
  const names = [...new Set(fields.map((field) => field.name).filter(Boolean))];
  return make("div", "bits", ...fields.map(({name, bits}) => make(
    "div", name ? `colour-${names.indexOf(name) % 4}` : "unused", make("code", "", bits),
    make("small", "", name && `${name}, ${bits.length} bits`))));
}

/** @param {Holder} holder */
function nameOf({host, pid, label}) {
  return `${host} pid ${pid} ${label}`;
}

async function inspection() {
  const text = part("id").value.trim().replace(/^["']|["']$/g, "");
  if (!text) return [];
  const {fields, input, warning, holder, holder_unknown: whyUnknown, ...facts} = await call(
    `v1/ids/${encodeURIComponent(text)}`, {layout: part("layout").value, bits: "true"});
  if (holder || whyUnknown) facts.holder = holder ? nameOf(holder) : `unknown: ${whyUnknown}`;
  return [diagram(fields), list({id: input, ...facts}), ...(warning ? [make("p", "bad", warning)] : [])];
}

async function minted() {
  part("id").value = (await call("v1/ids", {kind: part("kind").value})).ids[0];
  part("layout").value = "";
  return inspection();
}

async function bounds() {
  return [list(await call("v1/range", {
    from: part("from").value, to: part("to").value, kind: part("range-kind").value}))];
}

/**
 * @param {Slot} slot
 * @param {boolean} ours
 */
function row({node, state, frees_in_ms: left, holder}, ours) {
  const offset = holder?.clock_offset_ms;
  const cells = [
    `${node}${ours ? " (here)" : ""}`, state, `${(left / 1000).toFixed(1)} s`,
    offset === undefined ? "" : `${offset < 0 ? "" : "+"}${offset} ms`,
    holder ? nameOf(holder) : ""];
  return make("tr", ours ? "ours" : "", ...cells.map((cell) => make("td", "", cell)));
}

/**
 * @param {string} text
 * @param {boolean} good
 */
function showHealth(text, good) {
  // The text is set only when it changes, or a screen reader would repeat it every two seconds.
  if (part("health").textContent !== text) part("health").textContent = text;
  part("health").className = good ? "good" : "bad";
}

async function refresh() {
  try {
    /** @type {Status} */
    const {ready, version, generators, fleet, fleet_error: fleetError} = await call("v1/status");
    const trouble = generators.find((generator) => generator.trouble)?.trouble;
    showHealth(`${ready ? "ready" : "not ready"}, version ${version}${trouble ? `: ${trouble}` : ""}`,
               ready && !trouble);
    part("summary").textContent = fleet ?
      `Namespace ${fleet.namespace} on ${fleet.registry}: ${fleet.held} held, ` +
      `${fleet.quarantined} quarantined, ${fleet.free} free` +
      `${fleet.reserved ? `, ${fleet.reserved} reserved` : ""}. Layout ${fleet.layout}, ` +
      `${(fleet.lifetime_used * 100).toFixed(1)}% of its lifetime used.` : fleetError ?? "";
    const ours = generators.map((generator) => generator.node);
    // Held nodes come first. The rows are limited so that the browser can redraw them quickly.
    const slots = (fleet?.slots ?? []).sort((a, b) => a.state.localeCompare(b.state)).slice(0, 2048);
    part("slots").replaceChildren(...slots.map((slot) => row(slot, ours.includes(slot.node))));
  } catch (failure) {
    showHealth(messageOf(failure), false);
    part("slots").replaceChildren();
  }
}

/**
 * @param {string} id
 * @param {() => unknown} action
 */
function onSubmit(id, action) {
  part(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("mint", () => show("inspection", minted));
onSubmit("inspect", () => show("inspection", inspection));
onSubmit("range", () => show("bounds", bounds));
onSubmit("login", () => {
  token = part("token").value.trim();
  refresh();
});
part("layout").addEventListener("change", () => show("inspection", inspection));
part("id").addEventListener("paste", () => setTimeout(() => show("inspection", inspection)));

(async function watch() {
  if (!document.hidden && part("login").hidden) await refresh();
  setTimeout(watch, 2000);
})();
