// The plant's own words for its alarms, and the search by them.

const alarmName = ({ source, code }) => `${source} | ${code.replaceAll("¦", "¦¦").replaceAll("| ", "¦ ")}`;

/** The description and the priority of an alarm, or of a state that is a code or a source, if all its alarms agree on them. */
function meaningOf(site, name) {
  report.meanings ??= d3.group(
    report.tables.alarms.flatMap((alarm) => present([alarmName(alarm), { code: alarm.code, source: alarm.source }[report.states]]).map((name) => ({ name, alarm }))),
    ({ name, alarm }) => keyOf(alarm.site, name),
  );
  const alarms = (report.meanings.get(keyOf(site, name)) ?? []).map(({ alarm }) => alarm);
  const agreed = (part) => alarms.every((alarm) => alarm[part] === alarms[0][part]) && alarms[0]?.[part];
  return meaning({ message: agreed("message"), priority: agreed("priority") });
}

const meaning = ({ message, priority }) => present([message, priority && `priority ${priority}`]).join(", ");
const withMeaning = (name, words) => (words ? `${name} (${words})` : name);
const alarmCell = (name, words) => [el("span.name", name), words && el("div", el("small", words))];

/** A reason has words and names in turn. Names are set apart, since sources and codes are often numbers too. */
function reasonText(site, parts) {
  const meant = (name) => meaningOf(site, name) && el("small", ` (${meaningOf(site, name)})`);
  return parts.map((part, at) => (at % 2 ? [el("span.name", part), meant(part)] : part));
}

/** A test for a text. Whole words go first, so that `LI-401` does not find `LI-4011` if there is such a tag. */
function matcher(query, texts) {
  const spelt = query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
  const [exact, words, part] = [`^${spelt}$`, `(?<![\\p{L}\\p{N}])${spelt}(?![\\p{L}\\p{N}])`, spelt].map((pattern) => new RegExp(pattern, "iu"));
  const pattern = [query.includes("|") && exact, words].find((pattern) => pattern && texts.some((text) => pattern.test(text))) ?? part;
  return (text) => Boolean(text) && pattern.test(text);
}

/**
 * Those of some incidents or episodes that have an alarm that the search names, or that began on the day that it names.
 * `kind` has each one's `time`, its `id`, its own `words`, and where its rows begin in `holdings`.
 */
function searched(rows, kind) {
  const query = chosen("q").trim().replace(/\s*\|\s*/, " | ");
  if (!query) return { found: rows, unsearched: 0 };
  if (/^\d{4}-\d\d(-\d\d( [\d:]*)?)?$/.test(query)) return { found: rows.filter((row) => toSecond(kind.time(row)).startsWith(query)), unsearched: 0 };
  const alarms = atSite("alarms");
  const textsOf = (alarm) => [query.includes("|") ? alarmName(alarm) : alarm.source, alarm.code, alarm.message];
  const matches = matcher(query, [...alarms.flatMap(textsOf), ...present(rows.map(kind.words))]);
  const wanted = new Set(alarms.filter((alarm) => textsOf(alarm).some(matches)).map((alarm) => alarm.place));
  const held = (row) => report.tables.holdings[kind.offset + row.place].alarms;
  const isFound = (row) => kind.id(row) === query || held(row)?.some((place) => wanted.has(place)) || kind.words(row).some(matches);
  return { found: rows.filter(isFound), unsearched: rows.filter((row) => !held(row)).length };
}

/** In words, also for a print, which has no controls. `only` names the ticked box. */
function matchesNote(found, held, noun, only) {
  const choices = present([chosen("q").trim() && `the search for “${chosen("q").trim()}”`, only && `only ${only}`]);
  const words = `${found ? whole(found) : "None"} of ${some(held, noun)} ${found > 1 ? "match" : "matches"}${choices.length ? `: ${choices.join(", and ")}` : ""}.`;
  return held > 0 && (found < held || choices.length > 0) && el(`p.matches.${found ? "" : "notice"}`, words);
}

const searchNeeds = () => (chosen("q") ? ["alarms", "holdings", "incidents"] : []);
const unsearchedNote = (count, noun) =>
  count > 0 && [caption(`This file does not hold the alarms of ${some(count, noun)} of these, so the search may miss them. For all:`), periodCommand(view.site, view.from, view.to)];
