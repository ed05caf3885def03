// The service's health and the fleet. Elements are changed in place, so that a refresh takes away
// neither the focus nor a selection, and a screen reader does not repeat them.

import {call, make, messageOf, nameOf, part} from "./shared.js";

/**
 * @typedef {{node: number, state: string, frees_in_ms: number, missed_renewal?: boolean,
 *            holder?: import("./shared.js").Holder}} Slot
 * @typedef {{namespace: string, registry: string, layout: string, lifetime_used: number,
 *            held: number, quarantined: number, free: number, reserved: number, slots: Slot[],
 *            counters: {name: string, frozen: boolean}[], errors: string[]}} Fleet
 * @typedef {{ready: boolean, version: string, generators: {node?: number, trouble?: string}[],
 *            fleet?: Fleet, fleet_error?: string}} Status
 */

// These limits let the browser redraw quickly.
const MOST_ROWS = 2048;
const MOST_PROBLEMS = 10;

/** @type {Map<number, {element: HTMLElement, slot: Slot}>} */
const rows = new Map();
/** @type {Slot | undefined} */
let chosen;
/** @type {Date | undefined} */
let readAt;
let latestRefresh = 0;

/**
 * @param {Element} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {string} className
 * @param {string[]} texts
 */
function setChildren(parent, tag, className, texts) {
  if ([...parent.children].map((child) => child.textContent).join("\n") === texts.join("\n")) return;
  parent.replaceChildren(...texts.map((text) => make(tag, className, text)));
}

/** @param {Slot} slot */
function stateOf({state, missed_renewal: missed}) {
  return missed ? `${state}, missed a renewal` : state;
}

function showChosen() {
  if (!chosen) return;
  const current = rows.get(chosen.node)?.slot;
  chosen = current ?? chosen;
  const {node, holder} = chosen;
  setText(part("chosen"), `Node ${node} is ${current ? stateOf(chosen) : "no longer taken"}.` + (holder ?
    ` Its ${current ? "holder is" : "last holder was"} ${nameOf(holder)}, since ${holder.since}.` : ""));
  for (const [other, {element}] of rows) {
    element.querySelector("button")?.setAttribute("aria-pressed", String(other === node));
  }
}

/** @param {number} node */
function newRow(node) {
  const element = make("tr", "", make("td", "", make("button", "quiet")),
                       ...Array.from({length: 4}, () => make("td", "")));
  element.addEventListener("click", () => {
    chosen = rows.get(node)?.slot;
    showChosen();
    element.scrollIntoView({block: "nearest"});
  });
  return element;
}

/**
 * @param {Slot[]} slots
 * @param {(number | undefined)[]} ours
 */
function showSlots(slots, ours) {
  const shown = [...slots].sort((a, b) => a.state.localeCompare(b.state)).slice(0, MOST_ROWS);
  const nodes = new Set(shown.map((slot) => slot.node));
  for (const [node, {element}] of rows) {
    if (!nodes.has(node) && rows.delete(node)) element.remove();
  }
  /** @type {HTMLElement | null} */
  let below = null;
  for (const slot of shown.sort((a, b) => b.node - a.node)) {
    const {node, holder} = slot;
    /** @type {HTMLElement} */
    const element = rows.get(node)?.element ?? part("slots").insertBefore(newRow(node), below);
    rows.set(node, {element, slot});
    const offset = holder?.clock_offset_ms;
    const texts = [
      `${node}${ours.includes(node) ? " (here)" : ""}`, stateOf(slot),
      `${(slot.frees_in_ms / 1000).toFixed(1)} s`,
      offset === undefined ? "" : `${offset < 0 ? "" : "+"}${offset} ms`, holder ? nameOf(holder) : ""];
    texts.forEach((text, i) => setText(element.children[i].firstElementChild ?? element.children[i], text));
    element.className = slot.missed_renewal ? "bad" : "";
    below = element;
  }
  showChosen();
}

/** @param {Fleet} fleet */
function problemsOf({errors, slots, counters}) {
  return [
    ...errors,
    ...slots.flatMap(({node, holder, missed_renewal: missed}) =>
      missed && holder ? [`${nameOf(holder)} has missed a renewal of node ${node}`] : []),
    ...counters.flatMap(({name, frozen}) => frozen ? [`the counter ${name} is frozen`] : [])];
}

/**
 * @param {Fleet} fleet
 * @param {(number | undefined)[]} ours
 */
function showFleet(fleet, ours) {
  readAt = new Date();
  part("stale").hidden = true;
  part("fleet").classList.remove("stale");
  setText(part("summary"),
          `Namespace ${fleet.namespace} on ${fleet.registry}: ${fleet.held} held, ` +
          `${fleet.quarantined} quarantined, ${fleet.free} free` +
          `${fleet.reserved ? `, ${fleet.reserved} reserved` : ""}. Layout ${fleet.layout}, ` +
          `${(fleet.lifetime_used * 100).toFixed(1)}% of its lifetime used.`);
  const problems = problemsOf(fleet);
  const more = problems.splice(MOST_PROBLEMS).length;
  setChildren(part("problems"), "p", "notice bad", more ? [...problems, `and ${more} more`] : problems);
  setChildren(part("counter-values"), "option", "", fleet.counters.map(({name}) => name));
  showSlots(fleet.slots, ours);
}

/** @param {string} why */
function showStale(why) {
  part("stale").hidden = false;
  part("fleet").classList.add("stale");
  setText(part("stale"), readAt ?
    `Stale: this is the fleet as it was at ${readAt.toLocaleTimeString()}, because ${why}` :
    `The fleet is unknown, because ${why}`);
}

/**
 * @param {string} text
 * @param {boolean} good
 */
function showHealth(text, good) {
  setText(part("health"), text + (readAt && !part("stale").hidden ? "; the fleet is stale" : ""));
  part("health").className = good ? "good" : "bad";
}

/** Reads and shows the status, and returns whether the service is ready. */
export async function refresh() {
  const turn = ++latestRefresh;
  try {
    /** @type {Status} */
    const {ready, version, generators, fleet, fleet_error: fleetError} = await call("v1/status");
    if (turn !== latestRefresh) return false;
    if (fleet) {
      showFleet(fleet, generators.map((generator) => generator.node));
    } else {
      showStale(fleetError ?? "");
    }
    const problems = fleet ? problemsOf(fleet).length : 0;
    const trouble = generators.find((generator) => generator.trouble)?.trouble ??
      (problems ? `the fleet has ${problems} problem${problems > 1 ? "s" : ""}` : "");
    showHealth(`${ready ? "ready" : "not ready"}, version ${version}${trouble && `: ${trouble}`}`,
               ready && !trouble && !!fleet);
    return ready;
  } catch (failure) {
    if (turn !== latestRefresh) return false;
    showStale(messageOf(failure));
    showHealth(messageOf(failure), false);
    return false;
  }
}
