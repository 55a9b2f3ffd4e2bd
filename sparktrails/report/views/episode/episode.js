// What happened in this episode?

/** A bar for each term. An episode of one alarm has no order, so all that its terms say is which alarm it is. */
function aspectBars(episode) {
  const aspects = aspectsOf(episode);
  const longest = Math.max(...aspects.map(({ value }) => value), 4);
  return el("ul.aspects", aspects.map(({ name, value }) => el("li", el("span", capital(name)), meter(value / longest, value >= FAR ? "high" : ""), decimal(value))));
}

function episodeSummary(episode) {
  const facts = {
    "First alarm": alarmCell(episode.first_alarm, meaningOf(episode.site, episode.first_alarm)),
    Alarms: whole(episode.events),
    Lasted: duration((episode.end - episode.start) / 1e6) + (episode.cut ? ", cut at the limit" : ""),
    Score: decimal(episode.score),
  };
  const title = answer(episode.name && [el("b", episode.name), ": "], `${weekdayText(episode.start)} ${toSecond(episode.start)}, ${episode.site} `, flags(episode), " ", el("small", episode.episode));
  const incidents = atSite("incidents", episode.site).filter((row) => storyOf(row).episodes.includes(episode.episode));
  const reasons = episode.reasons?.length > 0 && el("ul.reasons", episode.reasons.map((parts) => el("li", reasonText(episode.site, parts))));
  return [
    el("div.titled", title, neighbourLinks(sorted("episodes", episodeColumns(), listedEpisodes().found), episode, episodeLink)),
    episode.note && el("p.chip", `Note: ${episode.note}`),
    incidents.map((row) => el("p.chip", "It holds the incident of ", incidentLink(row, toSecond(row.onset)), `, which began with ${withMeaning(row.first_alarm, firstOutWords(row))}.`)),
    factList(facts),
    el(
      "div.pair",
      el("div", el("h3", "Does it agree with normal behaviour?"), el("p", { id: "agreement" }, verdictOf(episode).words), aspectBars(episode), caption("How far from normal, in standard deviations; up to 2 is common.")),
      el("div", reasons && [el("h3", episode.anomalous ? "Why it stands out" : "What there is to note"), reasons]),
    ),
  ];
}

function episodeEvidence(episode) {
  if (episode.events < 2) return notice("It has one alarm, and so no order to compare.");
  const gains = (name) => atSite("evidence", episode.site).filter((row) => row.hypothesis === name).map((row, _, [none]) => row.log_evidence - none.log_evidence);
  const apart = (other) => Math.abs(Math.log(other.events / episode.events));
  // A longer episode has more of the usual steps whatever it is like, so only one of about this length is a fair yardstick.
  const ordinary = d3.least(atSite("episodes", episode.site).filter((other) => other !== episode && other.p_value > 0.2 && other.events > 1 && apart(other) < Math.log(1.5)), apart);
  const curves = present([
    { ...BELIEFS.get("data"), values: gains("data") },
    { ...BELIEFS.get("random"), values: gains("random") },
    ordinary && { name: `An ordinary episode of ${some(ordinary.events, "alarm")}`, values: ordinary.gains, colour: BLUE, dash: "8 3" },
    { name: "This episode", values: episode.gains, colour: VERMILION },
  ]);
  return [
    evidenceChart("The evidence for this episode against k", curves, { axis: "↑ Gain in log evidence", squeezed: true }),
    !ordinary && caption("No ordinary episode in this file is of about this length, so none is drawn beside it."),
    episode.in_reference && caption("This episode is from the period taken as normal, so here it partly explains itself."),
  ];
}

function similarEpisodes(episode) {
  if (!episode.similar) return notice("These are looked up only for anomalous episodes, and for each site's highest scores.");
  if (!episode.similar.length) return notice("No earlier episode has much the same alarms.");
  const rows = episode.similar.map((id, at) => ({ id, shared: episode.similarity[at], other: findEpisode(episode.site, id) }));
  const shown = (id, { other }) => (other ? [episodeLink(other, toSecond(other.start)), " ", flags(other), " ", ownName(other), other.note && el("div", el("small", other.note))] : id);
  return table("similar-episodes", [
    column("Episode", "id", shown),
    shareColumn("Alike", "shared"),
    numberColumn("Alarms", ({ other }) => other?.events),
    numberColumn("Score", ({ other }) => other?.score, decimal),
  ], rows, { about: episode.episode });
}

/** Without a site, the first that has such an id. */
function findEpisode(site, id) {
  const { episodes, precedents } = report.tables;
  return [...episodes, ...precedents].find((row) => row.episode === id && (!site || row.site === site));
}

VIEWS.episode = {
  list: "unusual",
  needs: ["episodes", "precedents", "heat", "references", "evidence", "alarms", "incidents", "stories", "subgroups", "ranks"],
  async prepare() {
    const own = view;
    own.episode = findEpisode(chosen("at") || view.site, chosen("episode")) ?? findEpisode(chosen("at"), chosen("episode"));
    own.details = own.episode && (await detailsOf(own.episode));
  },
  draw() {
    const { episode, details } = view;
    byId("episode-judgement").hidden = !episode;
    byId("episode-details").hidden = !details;
    if (!episode) return fill("episode-summary", notice("That episode is not in this file. This renders it:"), episodeCommand({ site: chosen("at") || view.site, episode: chosen("episode") }));
    fill("episode-summary", episodeSummary(episode), !details && [notice("Its rows and its network are left out, to keep this file small. This renders them:"), episodeCommand(episode)]);
    fill("episode-evidence", episodeEvidence(episode));
    fill("episode-similar", similarEpisodes(episode));
    fill("episode-mark", markForm({ ...episode, id: episode.episode }));
    if (!details) return;
    fill("episode-rows", episodeRows(episode, details));
    fill("episode-network", episodeNetwork(episode, details));
  },
};
