// What keeps happening?

/** A bar for each bin, on the same scale in every row. */
function familyTrend(members, { bins, placeOf }, most) {
  const counts = d3.rollup(members, (alike) => alike.length, placeOf);
  const bar = (bin, place) => el("span", { "data-tip": `${spanText(bin)}\n${some(counts.get(place) ?? 0, "incident")}`, style: `height: ${4 + (96 * (counts.get(place) ?? 0)) / most}%` });
  return el("span.trend", { role: "img", "aria-label": bins.map((_, place) => counts.get(place) ?? 0).join(", ") }, bins.map(bar));
}

VIEWS.families = {
  needs: ["incidents", "incident_counts"],
  draw() {
    const groups = Array.from(d3.group(incidentsInView(), familyOf), ([family, members]) => ({ family, members, ...d3.greatest(members, (row) => row.score), key: family }));
    const families = d3.sort(groups.filter(({ members, name }) => members.length > 1 || name), ({ members }) => -total(members, "score"));
    const alone = `${some(groups.length - families.length, "incident")} had no like one in ${periodWords()}.`;
    const cut = inView("incidents").length < total(inView("incident_counts"), "incidents") && caption("These count only the incidents that this file lists.");
    if (!families.length) return fill("families-body", notice(`No incident came twice. ${alone}`), cut);
    const time = periodBins(26);
    const most = d3.max(families, ({ members }) => d3.max(d3.rollup(members, (alike) => alike.length, time.placeOf).values()));
    const named = (words, row) => [viewLink({ view: "incidents", family: row.key, q: "", alerts: "" }, words), el("div", el("small", row.name ? withMeaning(row.first_alarm, firstOutWords(row)) : firstOutWords(row)))];
    fill(
      "families-body",
      answer(`${whole(families.length)} ${families.length === 1 ? "family" : "families"}, with ${some(d3.sum(families, ({ members }) => members.length), "incident")}. `, el("small", alone)),
      cut,
      table("families", [
        wideColumn("Family", (row) => row.name || `Unnamed; one began with ${row.first_alarm}`, named),
        siteColumn(),
        numberColumn("Incidents", ({ members }) => members.length),
        numberColumn("Alerts", ({ members }) => total(members, "alert")),
        numberColumn("Highest score", "score"),
        timeColumn("Last", ({ members }) => d3.max(members, (row) => row.onset), (text, { members }) => incidentLink(d3.greatest(members, (row) => row.onset), text), toMinute),
        column(`By ${time.name}`, ({ members }) => time.bins.map((_, place) => members.filter((row) => time.placeOf(row) === place).length).join(" "), (_, { members }) => familyTrend(members, time, most)),
      ], families, { first: 20 }),
    );
  },
};
