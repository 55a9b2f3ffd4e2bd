// Plant time. A Date here is never a moment: its UTC fields are what the plant's clocks showed.

const HOUR = 3_600_000;
const ofHour = (hour) => new Date(hour * HOUR);
const ofDay = (day) => ofHour(24 * day);
const dayText = (day) => d3.utcFormat("%Y-%m-%d")(ofDay(day));
const dayNumber = (date) => Math.floor(date / HOUR / 24);

// A month is its first day.
const monthsOf = (from, to) => d3.utcMonths(d3.utcMonth(ofDay(from)), ofDay(to + 1)).map(dayNumber);
const monthEnd = (day) => dayNumber(d3.utcMonth.offset(d3.utcMonth(ofDay(day)))) - 1;
const monthText = (day) => d3.utcFormat("%B %Y")(ofDay(day));
const monthsWords = (months) => (months.length > 1 ? `${monthText(months[0])} to ${monthText(months.at(-1))}` : `all of ${monthText(months[0])}`);

function plantClock(micros) {
  const moment = Math.floor(micros / 1000);
  return new Date(moment + (report.offsets.findLast(([since]) => since <= moment) ?? report.offsets[0])[1]);
}

const weekdayText = (micros) => d3.utcFormat("%A")(plantClock(micros));
const toMinute = (micros) => plantClock(micros).toISOString().slice(0, 16).replace("T", " ");
const toSecond = (micros) => plantClock(micros).toISOString().slice(0, 19).replace("T", " ");
const toMillisecond = (micros) => plantClock(micros).toISOString().slice(0, 23).replace("T", " ");

// `since` names the first day from which the file is fine enough for such bins.
const BINS = [
  { name: "hour", interval: d3.utcHour, tick: "%-d %b %H:%M", since: "hourly_from" },
  { name: "three hours", interval: d3.utcHour.every(3), tick: "%-d %b %H:%M", since: "hourly_from" },
  { name: "six hours", interval: d3.utcHour.every(6), tick: "%-d %b %H:%M", since: "hourly_from" },
  { name: "day", interval: d3.utcDay, tick: "%-d %b", since: "daily_from" },
  { name: "week", interval: d3.utcMonday, tick: "%-d %b %Y", since: "daily_from" },
  { name: "month", interval: d3.utcMonth, tick: "%b %Y", since: "first" },
  { name: "quarter", interval: d3.utcMonth.every(3), tick: "%b %Y", since: "first" },
  { name: "year", interval: d3.utcYear, tick: "%Y", since: "first" },
];

/** The chosen period in the finest bins of which there are at most `most`. A bin has the hours `start` up to `stop`. */
function periodBins(most, finest = "day", from = view.from, to = view.to) {
  const lastHour = Math.floor(plantClock(report.end) / HOUR);
  const [start, stop] = [ofDay(from), ofHour(Math.min(24 * (to + 1), finest === "hour" ? lastHour + 1 : Infinity))];
  const edgesOf = ({ interval }) => [start, ...interval.range(+start + 1, stop), stop].map((edge) => edge / HOUR);
  const allowed = BINS.slice(BINS.findIndex(({ name }) => name === finest)).filter(({ since }) => since === "first" || Math.max(from, report.days.first) >= report.days[since]);
  const kind = allowed.find((kind) => edgesOf(kind).length - 1 <= most) ?? allowed.at(-1);
  const edges = edgesOf(kind);
  const bins = d3.pairs(edges, (start, stop) => ({ start, stop, tick: d3.utcFormat(kind.tick)(ofHour(start)) }));
  return { name: kind.name, bins, placeOf: (row) => d3.bisectRight(edges, hourOf(row)) - 1 };
}

function spanText({ start, stop }) {
  const day = d3.utcFormat("%a %Y-%m-%d")(ofHour(start));
  if (stop - start < 24 && !(start % 24 === 0 && stop % 24 === 0)) {
    return `${day}, ${[start, stop].map((hour) => d3.utcFormat("%H:%M")(ofHour(hour))).join(" to ")}`;
  }
  return stop - start === 24 ? day : `${dayText(start / 24)} to ${dayText(Math.ceil(stop / 24) - 1)}`;
}

/** The first and the last day of the span in which the file keeps a day's figures. */
function spanAround(day) {
  if (day >= report.days.daily_from) return [day, day];
  return [Math.max(monthsOf(day, day)[0], report.days.first), monthEnd(day)];
}
