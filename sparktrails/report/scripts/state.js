// All that the reader has chosen is in the address, and each view is a function of it.

/** Each view's script adds `{needs, draw}`, and `list` if it shows one row of another view. */
const VIEWS = {};
const SCOPE = ["site", "console", "unit", "from", "to"];
// These belong to one row of a list, or to one choice of rows, and go when the scope changes.
const OF_A_SELECTION = ["at", "incident", "episode", "alarm", "cell", "group", "as", "note", "name", "hidden", "states", "off"];

let address = new URLSearchParams();
/** The address, checked. `site` is null for all sites, `from` and `to` are days, and `problems` are in words. */
let view = {};

const chosen = (name) => address.get(name) ?? "";

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function readPeriod(problems) {
  if (report.month) return report.month;
  const { first, last } = report.days;
  const day = (name, otherwise) => {
    const number = /^\d{4}-\d\d-\d\d$/.test(chosen(name)) ? dayNumber(Date.parse(chosen(name))) : NaN;
    if (chosen(name) && Number.isNaN(number)) problems.push(`“${chosen(name)}” is no date.`);
    return Number.isNaN(number) ? otherwise : number;
  };
  const [from, to] = [Math.max(day("from", first), first), Math.min(day("to", last), last)];
  if (from <= to) return [spanAround(from)[0], spanAround(to)[1]];
  problems.push(`That period has no days: the data runs from ${dayText(first)} to ${dayText(last)}. All days are shown.`);
  return [first, last];
}

function readAddress() {
  const hash = location.hash.slice(1);
  address = new URLSearchParams(Object.hasOwn(VIEWS, hash) ? { view: hash } : hash.includes("=") ? hash : "");
  const problems = [];
  const among = (name, known) => {
    if (chosen(name) && !known.includes(chosen(name))) problems.push(`This file has no ${name} “${chosen(name)}”, so all are shown.`);
    return known.includes(chosen(name)) ? chosen(name) : null;
  };
  const site = among("site", report.sites) ?? (report.sites.length === 1 ? report.sites[0] : null);
  const units = report.tables.units.filter((row) => row.site === site);
  const [from, to] = readPeriod(problems);
  const unit = among("unit", units.map((row) => row.unit)) ?? "";
  const wanted = ["episode", "incident"].find((name) => address.has(name)) ?? chosen("view");
  view = {
    name: Object.hasOwn(VIEWS, wanted) ? wanted : "incidents",
    ...{ site, from, to, unit, problems },
    console: unit ? "" : (among("console", units.map((row) => row.console)) ?? ""),
    consoles: new Map(units.map((row) => [row.unit, row.console])),
  };
}

/** The address after some changes. An empty value removes that part. */
function addressWith(changes) {
  const next = new URLSearchParams(address);
  const leaves = ["view", "incident", "episode", ...SCOPE].some((part) => part in changes);
  if (leaves) for (const part of OF_A_SELECTION) if ("view" in changes || SCOPE.some((own) => own in changes) || !["cell", "group"].includes(part)) next.delete(part);
  if ("site" in changes) ["console", "unit", "family"].forEach((part) => next.delete(part));
  if (leaves && VIEWS[view.name].list && !next.has("view")) next.set("view", VIEWS[view.name].list);
  for (const [part, value] of Object.entries(changes)) value ? next.set(part, value) : next.delete(part);
  return `#${String(next) || "all"}`;
}

/** A small change, such as a sort or a letter typed, is no step for Back to undo. */
const go = (changes) => visit(addressWith(changes));
const adjust = (changes) => visit(addressWith(changes), "replaceState");

function visit(hash, method = "pushState") {
  if (hash !== location.hash) history[method](null, "", hash);
  return draw();
}

const viewLink = (changes, ...children) => el("a", { href: addressWith(changes) }, children);

const hourOf = (row) => row.hour ?? 24 * row.span;
const atSite = (name, site = view.site) => (report.tables[name] ?? []).filter((row) => site === null || row.site === site);
const inPeriod = (rows, from = view.from, to = view.to) => rows.filter((row) => hourOf(row) >= 24 * from && hourOf(row) < 24 * (to + 1));
const inView = (name) => inPeriod(atSite(name));
/** Whether a unit is in the chosen console or unit. */
const isInPart = (unit) => (view.unit ? unit === view.unit : !view.console || view.consoles.get(unit) === view.console);

const partWords = () => (view.unit ? `unit ${view.unit}` : view.console && `console ${view.console}`);
const periodWords = (from = view.from, to = view.to) => (from === to ? dayText(from) : `${dayText(from)} to ${dayText(to)}`);
const scopeWords = () => present([view.site ?? "All sites", partWords(), periodWords()]).join(", ");
/** For a view whose figures cannot follow the console or the unit. */
const wholeSiteNote = () => partWords() && notice(`This view is of the whole site, and not only of the ${partWords()}.`);
