// Numbers and names as people read them.

const whole = d3.format(",.0f");
const decimal = d3.format(",.1f");
/** One decimal, or as many as it takes not to look like zero. */
const small = (value) => (value > 0 && value < 0.05 ? d3.format(".1~r")(value) : decimal(value));
const signed = (value) => d3.format(Math.abs(value) < 100 ? "+,.1f" : "+,.0f")(value);
const some = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const pValue = d3.format(".2~r");

function percent(share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  return d3.format(share < 0.1 || share > 0.99 ? ".1~%" : ".0%")(share);
}

function duration(seconds) {
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${d3.format(seconds < 10 * size ? ",.1~f" : ",.0f")(seconds / size)} ${unit}`;
}

const NOT_ALARMS = new Map([
  ["return", "Return to normal"],
  ["acknowledgement", "Acknowledgement"],
  ["action", "Operator action"],
  ["shelved", "Shelved, so no operator saw it"],
  ["suppressed", "Suppressed, so no operator saw it"],
  ["system", "System notice"],
  ["message", "Message, not an alarm"],
  ["journal", "For the journal only"],
  ["other", "Not an alarm"],
]);

const FILTERS = new Map([
  ["status", "a status message"],
  ["simultaneous", "a status that changed again at once"],
  ["consecutive", "a repeat of the alarm before"],
  ["morning_evening", "came in dim light"],
  ["tfidf", "routine, on most days or devices"],
  ["contextual_tfidf", "routine, and near no relevant alarm"],
  ["bm25", "routine, on most days or devices"],
  ["pattern", "part of a frequent pattern"],
  ["compression", "on a day without much repetition"],
  ["shannon", "on a day with little variety"],
  ["statistical", "unrelated to this site's outages"],
  ["fleet_statistical", "unrelated to the fleet's outages"],
  ["inverted", "not routine, and the filter is inverted"],
]);

const isFiltered = (reason) => reason !== "" && !NOT_ALARMS.has(reason);
const filterWords = (reason) => (FILTERS.has(reason) ? `${FILTERS.get(reason)} (${reason})` : reason);
