// The forms. IDs stay strings from end to end, since a JavaScript number keeps only 53 bits.

import {refresh} from "./fleet.js";
import {call, make, messageOf, nameOf, Outage, part, useToken} from "./shared.js";

/**
 * @typedef {{name: string, bits: string, value: string}} Field
 * @typedef {{input: string, error?: string, id?: string, read_as?: string, kind?: string,
 *            time?: string, unix_ms?: number, layout?: string, warning?: string, fits?: string[],
 *            fields?: Field[], also?: Inspection[],
 *            holder?: import("./shared.js").Holder, holder_unknown?: string}} Inspection
 */

/** @type {Map<string, number>} */
const turns = new Map();

/**
 * Puts what `work` makes, or its error, into an element, unless newer work for it has begun. Work
 * that changes anything else must first ask its argument whether it is still the newest.
 * @param {string} id
 * @param {(isNewest: () => boolean) => Promise<Node[]>} work
 */
async function show(id, work) {
  const turn = (turns.get(id) ?? 0) + 1;
  turns.set(id, turn);
  const isNewest = () => turns.get(id) === turn;
  const nodes = await work(isNewest).catch((failure) => [
    make("p", `notice bad${failure instanceof Outage ? " outage" : ""}`, messageOf(failure))]);
  if (!isNewest()) return;
  part(id).replaceChildren(...nodes);
  part(id).firstElementChild?.scrollIntoView({block: "nearest"});
}

/**
 * @param {string} label
 * @param {(button: HTMLElement) => void} action
 */
function button(label, action) {
  const element = make("button", "quiet", label);
  element.addEventListener("click", () => action(element));
  return element;
}

/**
 * @param {string} name
 * @param {string} text
 */
function copyable(name, text) {
  const code = make("code", "", text);
  const label = `Copy ${name}`;
  return make("span", "copyable", code, button(label, (pressed) => {
    // navigator.clipboard is missing on plain HTTP, which is how this page is often served.
    getSelection()?.selectAllChildren(code);
    pressed.textContent = document.execCommand("copy") ? "Copied" : "Selected; now copy it";
    pressed.focus();
    setTimeout(() => { pressed.textContent = label; }, 2000);
  }));
}

/** @param {Record<string, unknown>} facts Those that are undefined are left out. */
function list(facts) {
  return make("dl", "", ...Object.entries(facts).flatMap(([name, value]) => value === undefined ? [] : [
    make("dt", "", name.replace("_", " ")), make("dd", "", value instanceof Node ? value : String(value))]));
}

/** @param {Field[]} fields */
function diagram(fields) {
  const names = [...new Set(fields.map((field) => field.name).filter(Boolean))];
  return make("div", "bits", ...fields.map(({name, bits}) => make(
    "div", name ? `colour-${names.indexOf(name) % 4}` : "unused", make("code", "", bits),
    make("small", "", name && `${name}, ${bits.length} bits`))));
}

/**
 * Both forms share one layout. A range in the former layout must not stay beside the new one.
 * @param {string} name
 */
function setLayout(name) {
  part("layout").value = part("range-layout").value = name;
  show("bounds", async () => []);
}

/**
 * @param {string} name
 * @param {string} label
 */
function layoutButton(name, label) {
  return button(label, () => {
    setLayout(name);
    part("layout").focus();
    show("inspection", inspection);
  });
}

/**
 * Warnings come first, so that they are in sight on a phone.
 * @param {Inspection} reading
 */
function describe({input, error, id, warning, fits, fields, also: _, holder, holder_unknown: whyUnknown,
                   time, ...facts}) {
  if (error) return [make("p", "notice bad", `${input}: ${error}`)];
  const buttons = (fits ?? []).map((name) => layoutButton(name, `Read as ${name}`));
  return [
    ...warning ? [make("p", "notice bad", warning, make("span", "choices", ...buttons))] : [],
    list({id: copyable("ID", id ?? input),
          base32: facts.read_as === "base32" && id ? copyable("base32", input.trim()) : undefined, time,
          local_time: time && new Date(facts.unix_ms ?? 0).toLocaleString([], {dateStyle: "medium", timeStyle: "long"}),
          holder: holder ? nameOf(holder) : whyUnknown && `unknown: ${whyUnknown}`, ...facts}),
    diagram(fields ?? [])];
}

/**
 * An ID of ours has a plausible date in many layouts, so the service cannot warn of a wrong one.
 * @param {string} path
 * @param {string} layout
 */
async function foreignLayoutNotice(path, layout) {
  /** @type {Inspection | undefined} */
  const ours = await call(path, {holder: "false"}).catch(() => undefined);
  if (ours?.layout === layout) return [];
  const fits = ours?.time && !ours.fits && !ours.warning?.includes("implausible");
  return [make("p", fits ? "notice bad" : "notice",
               `This is read in the layout ${layout}, which is not this service's.`,
               fits ? ` If the ID is one of this service's, its time is ${ours.time}.` : "",
               make("span", "choices", layoutButton("", "Read in this service's layout")))];
}

/** @param {Record<string, string>} request How the ID was minted, if this page did that. */
async function inspected({text = "", kind}) {
  if (!/[^\s.]/.test(part("id").value)) return [];
  const path = `v1/ids/${encodeURIComponent(part("id").value)}`;
  const layout = part("layout").value;
  /** @type {Inspection} */
  const first = await call(path, {layout, text, bits: "true"});
  const all = [first, ...first.also ?? []];
  const known = all.find((reading) => first.also && reading.kind === kind);
  const readings = known ? [{...known, warning: undefined}] : all;
  const used = layout && readings.find((reading) => reading.layout)?.layout;
  return [...used ? await foreignLayoutNotice(path, used) : [],
          ...readings.flatMap((reading, i) => [...i > 0 ? [make("hr", "")] : [], ...describe(reading)])];
}

function inspection() {
  return inspected({});
}

/**
 * Returns the values of the fields that are in sight.
 * @param {string} form
 */
function valuesOf(form) {
  const fields = /** @type {HTMLInputElement[]} */ ([...part(form).querySelectorAll("[name]")]);
  return Object.fromEntries(
    fields.filter((field) => !field.closest("[hidden]")).map(({name, value}) => [name, value.trim()]));
}

/** @param {() => boolean} isNewest */
async function minted(isNewest) {
  const request = valuesOf("mint");
  const [id] = (await call("v1/ids", request)).ids;
  if (!isNewest()) return [];
  // A ticket holds no time and no node, so decoding it would mislead.
  part("id").value = request.counter ? "" : id;
  if (request.counter) return [list({ticket: copyable("ticket", id), counter: request.counter})];
  if (part("layout").value) setLayout("");
  return inspected(request);
}

async function bounds() {
  const request = valuesOf("range");
  const {first, last, sql, warning, from, to, zone, layout} =
    await call("v1/range", {...request, dialect: request.sql && request.dialect});
  return [list({from, up_to: to, zone, slack: /[1-9]/.test(request.slack) ? request.slack : undefined,
                layout, first: copyable("first", first), last: copyable("last", last),
                SQL: sql && copyable("SQL", sql)}),
          ...warning ? [make("p", "notice", warning)] : []];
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

/** @param {HTMLInputElement} select */
function showFieldsOfKind(select) {
  for (const label of select.form?.querySelectorAll("label") ?? []) {
    if (label.dataset.kind) label.hidden = label.dataset.kind !== select.value;
  }
}

function offerZones() {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  /** @type {string[]} */
  const all = /** @type {any} */ (Intl).supportedValuesOf("timeZone");
  part("zone").append(...[...new Set([own, ...all])].filter((name) => name?.includes("/"))
    .map((name) => make("option", "", name)));
}

async function check() {
  if (!await refresh()) return;
  for (const error of document.querySelectorAll(".outage.seen")) error.remove();
  // An error stays for at least one round, or it could vanish before it has been read.
  for (const error of document.querySelectorAll(".outage")) error.classList.add("seen");
}

onSubmit("mint", () => show("inspection", minted));
onSubmit("inspect", () => show("inspection", inspection));
onSubmit("range", () => show("bounds", bounds));
onSubmit("login", () => {
  useToken(part("token").value);
  check();
});
for (const select of [part("layout"), part("range-layout")]) {
  select.addEventListener("change", () => {
    setLayout(select.value);
    if (select.id === "layout") show("inspection", inspection);
  });
}
for (const select of [part("kind"), part("range-kind")]) {
  select.addEventListener("change", () => showFieldsOfKind(select));
  showFieldsOfKind(select);
}
part("range").addEventListener("input", () => show("bounds", async () => []));
part("id").addEventListener("paste", () => setTimeout(() => show("inspection", inspection)));
document.addEventListener("visibilitychange", () => document.hidden || check());

(async function watch() {
  if (!document.hidden) await check();
  setTimeout(watch, 2000);
})();
offerZones();
