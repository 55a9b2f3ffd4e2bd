// Is the data complete, and up to when?

/** The days of the chosen period on which a site should have had data. */
const daysDue = (site, start = 24 * view.from, stop = 24 * (view.to + 1)) => Math.max(stop / 24 - Math.max(start / 24, site.first_day), 0);

function siteCoverage() {
  const loads = d3.group(inView("load"), (row) => row.site);
  const sites = atSite("coverage").map((site) => {
    // Earlier spans have only lone rows.
    const spans = (loads.get(site.site) ?? []).filter(({ span }) => spanAround(span)[1] >= site.first_day);
    return { ...site, spans, silent: report.silent.includes(site.site), missing: daysDue(site) - total(spans, "days") };
  });
  return d3.sort(sites, (site) => !site.silent, (site) => -site.missing);
}

const silence = (site) => duration((report.end - site.last_row) / 1e6);

/** Written out, as runs of days. Where the file keeps only months, as the month. */
function missingDays(site) {
  const [spans, runs] = [d3.index(site.spans, (row) => row.span), []];
  for (let day = Math.max(view.from, site.first_day); day <= view.to; day = spanAround(day)[1] + 1) {
    const [first, last] = spanAround(day);
    const [found, due] = [spans.get(first)?.days ?? 0, last + 1 - day];
    if (found && found < due) runs.push({ words: `${some(due - found, "day")} in ${monthText(day)}` });
    else if (!found && runs.at(-1)?.last === day - 1) runs.at(-1).last = last;
    else if (!found) runs.push({ first: day, last });
  }
  return runs.map(({ words, first, last }) => words ?? periodWords(first, last)).join("; ");
}

function coverageGrid(sites) {
  const { bins, placeOf } = periodBins(gridWidth() / 5);
  const days = sites.map(({ spans }) => d3.rollup(spans, (rows) => total(rows, "days"), placeOf));
  const cellAt = (row, place) => {
    const [found, due] = [days[row].get(place) ?? 0, daysDue(sites[row], bins[place].start, bins[place].stop)];
    const [kind, words] = !due ? ["", "before its first data"] : !found ? ["gap", "no data"] : found < due ? ["partial", `data on ${found} of ${due} days`] : ["full", "data"];
    return { kind, tip: `${sites[row].site}\n${spanText(bins[place])}: ${words}` };
  };
  const keys = [["full", "Data"], ["partial", "Some days lack data"], ["gap", "No data, which is no sign of calm"]];
  return [timeGrid("Days with data", bins, sites.map(({ site }) => site), cellAt, 5), legend(keys.map(([kind, text]) => ({ mark: swatch(kind), text })))];
}

function coverageTable(sites) {
  return table("sites", [
    siteColumn(),
    column("First day", (site) => dayText(site.first_day)),
    timeColumn("Last row", "last_row", (text, site) => [text, " ", site.silent && badge("alert", `silent for ${silence(site)}`)]),
    numberColumn("Days without data", "missing"),
    wideColumn("Which", missingDays),
    numberColumn("Alarms", (site) => total(site.spans, "alarms")),
  ], sites, { first: 5 });
}

function rejectedRows() {
  const [{ rows, files }] = report.tables.reject_counts;
  if (!rows && !files) return null;
  const examples = d3.sort(report.tables.rejects, (reject) => reject.line !== null, (reject) => reject.file, (reject) => reject.line);
  const columns = [wideColumn("File", "file"), column("Line", "line", (line) => line ?? "whole file", "number"), wideColumn("Reason", "reason")];
  const rest = examples.length < rows + files && ` This file has ${whole(examples.length)} of them; “sparktrails export rejects” lists all${report.has_store ? "" : ", after a run"}.`;
  return folded("What could not be read", files > 0, caption("Of all journals: such a row has no site or time to go by.", rest), table("rejects", columns, examples, { first: 5 }));
}

function loneRows() {
  const rows = atSite("lone_rows");
  if (!rows.length) return null;
  const columns = [timeColumn("Time", "time"), column("Site", "site"), column("Source", "source"), column("Code", "code"), wideColumn("File", "file"), column("Line", "line", undefined, "number")];
  const held = report.tables.lone_rows.length;
  const rest = held < report.lone_count && ` This file has the latest ${whole(held)} of ${whole(report.lone_count)}.`;
  const day = dayNumber(plantClock(rows[0].time));
  return folded(
    "Rows far from all others",
    true,
    caption("Their dates may be wrong. They are kept and scored, but the nightly report's periods begin and end without them.", rest),
    table("lone-rows", columns, rows, { first: 5 }),
    caption("This renders the day of the latest:"),
    periodCommand(rows[0].site, day, day),
  );
}

function drawCompleteness() {
  const sites = siteCoverage();
  const [silent, missing] = [sites.filter((site) => site.silent), total(sites, "missing")];
  const [{ rows, files }] = report.tables.reject_counts;
  const faults = present([
    silent.length > 0 && (sites.length > 1 ? `${whole(silent.length)} of ${some(sites.length, "site")} silent, for up to ${silence(d3.least(silent, (site) => site.last_row))}` : `silent for ${silence(silent[0])}`),
    isStale() && `the data ends ${duration(dataAge())} ago`,
    missing > 0 && `${some(missing, sites.length > 1 ? "site-day" : "day")} without data`,
    files > 0 && `${some(files, "file")} not read`,
    rows > 0 && `${some(rows, "row")} rejected`,
  ]);
  const verdict = faults.length ? [badge("alert", faults.length === 1 && isStale() ? "Old" : "Gaps"), ` ${capital(faults.join("; "))}.`] : [badge("calm", "Complete"), " Every day has data, and no row was rejected."];
  fill(
    "completeness-body",
    wholeSiteNote(),
    answer(verdict, ` The last row is from ${toMinute(d3.max(sites, (site) => site.last_row))}.`),
    folded("When there was data", true, coverageGrid(sites), coverageTable(sites)),
    loneRows(),
    rejectedRows(),
  );
}

VIEWS.completeness = { needs: ["load", "rejects", "reject_counts", "lone_rows"], draw: drawCompleteness };
