// The controls, and drawing the view that the address names.

const PERIODS = { "Last 2 days": 2, "Last 7 days": 7, "Last 30 days": 30, "Last 365 days": 365, "All days": Infinity };
// A nightly report is up to a day old, and the run takes some hours more.
const STALE_HOURS = 30;

let drawing = 0;
let shown = {};

const periodStart = (days) => spanAround(Math.max(report.days.last + 1 - days, report.days.first))[0];
const dataAge = () => (Date.now() - report.end / 1000) / 1000;
const isStale = () => report.is_current && dataAge() > 3600 * STALE_HOURS;

function periodChoices() {
  const { first, last } = report.days;
  const recent = Object.entries(PERIODS).filter(([, days]) => days === Infinity || periodStart(days) > first);
  const months = monthsOf(first, last).reverse().map((month) => [Math.max(month, first), Math.min(monthEnd(month), last), monthText(month)]);
  return [...recent.map(([text, days]) => [periodStart(days), last, text]).reverse(), ...months].map(([from, to, text]) => [`${from} ${to}`, text]);
}

function showControls() {
  fill("site", options([["", `All ${whole(report.sites.length)} sites`], ...report.sites.map((site) => [site, site])], view.site ?? ""));
  const named = (kind, names) => d3.sort(new Set(present(names))).map((name) => [JSON.stringify({ console: "", unit: "", [kind]: name }), `${capital(kind)} ${name}`]);
  const parts = [...named("console", [...view.consoles.values()]), ...named("unit", [...view.consoles.keys()])];
  fill("part", options([['{"console":"","unit":""}', "Whole site"], ...parts], JSON.stringify({ console: view.console, unit: view.unit })));
  byId("site").parentNode.hidden = report.sites.length === 1;
  byId("part").parentNode.hidden = !parts.length;
  if (!report.month) {
    const [choices, value] = [periodChoices(), `${view.from} ${view.to}`];
    fill("period", options(choices.some(([own]) => own === value) ? choices : [...choices, [value, "These days"]], value));
    byId("period").value = value;
    for (const end of ["from", "to"]) byId(end).value = dayText(view[end]);
  }
  for (const box of document.querySelectorAll("input[type=search]")) if (box.value !== chosen("q")) box.value = chosen("q");
  for (const box of document.querySelectorAll("input[data-only]")) box.checked = Boolean(chosen(box.dataset.only));
  for (const link of document.querySelectorAll("nav a")) {
    link.href = addressWith({ view: link.dataset.view, family: "" });
    link.ariaCurrent = link.dataset.view === (VIEWS[view.name].list ?? view.name) || null;
  }
  fill("problems", view.problems.map((problem) => notice(problem)));
  showScopeInPrint();
}

/** Each printed page names its site and period. The text is escaped, since it enters a style sheet. */
function showScopeInPrint() {
  const words = `${scopeWords()} (${report.timezone})`;
  fill("printed-scope", words);
  fill("page-margins", `@page { @top-left { content: "${CSS.escape(words)}"; } }`);
}

/** A review has all its views on one page. */
const viewsShown = () => (report.month && view.name !== "incident" ? Object.keys(VIEWS).filter((name) => name !== "incident") : [view.name]);

function drawViews() {
  for (const section of document.querySelectorAll("main > section")) section.hidden = !viewsShown().includes(section.id);
  byId("headline")?.toggleAttribute("hidden", view.name !== "incidents");
  viewsShown().forEach((name) => VIEWS[name].draw());
  drawOmissions();
}

/** What was clicked may be gone. Coming back to a list, the focus goes to the row that was open. */
function placeFocus(focused, before) {
  const hasMoved = before.selection !== undefined && before.selection !== shown.selection;
  const left = hasMoved && !shown.row && document.querySelector(`#${view.name} a[data-row="${CSS.escape(before.row)}"]`);
  if (left) return left.focus();
  const same = focused.isConnected && focused.checkVisibility() ? focused : focused.id && byId(focused.id);
  if (hasMoved && !["next", "previous"].includes(same?.id)) reveal(report.month && chosen("alarm") ? "actors" : view.name);
  else if (before.selection !== undefined && document.activeElement !== same) (same || byId(view.name)).focus({ preventScroll: true });
}

async function draw() {
  const [turn, focused] = [++drawing, document.activeElement];
  byId("app").setAttribute("aria-busy", true);
  readAddress();
  await need(...viewsShown().flatMap((name) => VIEWS[name].needs), ...searchNeeds());
  await VIEWS[view.name].prepare?.();
  if (turn !== drawing) return;
  byId("tooltip").hidden = true;
  showControls();
  const sticky = Math.max(...Array.from(document.querySelectorAll(".bar, nav"), (part) => part.offsetHeight));
  document.documentElement.style.setProperty("--sticky", `${sticky}px`);
  drawViews();
  const [before, row] = [shown, chosen("episode") || chosen("incident") || chosen("alarm")];
  shown = { row, selection: JSON.stringify([view.name, row]), width: pageWidth() };
  placeFocus(focused, before);
  byId("app").setAttribute("aria-busy", false);
}

/** A date counts when it is picked, or when its typing is done. Half of one may be another date. */
function watchDate(end) {
  const box = byId(end);
  let isTyped = false;
  const apply = () => {
    isTyped = false;
    if (box.value !== dayText(view[end])) go({ [end]: box.value });
  };
  box.onkeydown = ({ key }) => (key === "Enter" ? apply() : (isTyped ||= /^(\d|Arrow|Backspace|Delete)/.test(key)));
  box.onchange = () => isTyped || apply();
  box.onblur = () => isTyped && apply();
}

function watchControls() {
  byId("site").onchange = ({ target }) => go({ site: target.value });
  byId("part").onchange = ({ target }) => go(JSON.parse(target.value));
  for (const box of document.querySelectorAll("input[type=search]")) box.oninput = () => adjust({ q: box.value });
  for (const box of document.querySelectorAll("input[data-only]")) box.onchange = () => adjust({ [box.dataset.only]: box.checked && "1" });
  if (report.month) return;
  byId("period").onchange = ({ target }) => {
    const [from, to] = target.value.split(" ").map((day) => dayText(+day));
    go({ from, to });
  };
  ["from", "to"].forEach(watchDate);
}

function watchPrinting() {
  const change = (isOn) => {
    if (isOn === isPrinting) return;
    isPrinting = isOn;
    drawViews();
    for (const help of document.querySelectorAll("details.help")) help.open = isOn;
  };
  addEventListener("beforeprint", () => change(true));
  addEventListener("afterprint", () => change(false));
  matchMedia("print").addEventListener("change", ({ matches }) => change(matches));
}

function watchPage() {
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    visit(link.getAttribute("href"));
  });
  addEventListener("popstate", draw);
  let pause;
  addEventListener("resize", () => {
    clearTimeout(pause);
    pause = setTimeout(() => pageWidth() === shown.width || isPrinting || draw(), 200);
  });
}

async function start() {
  await loadReport();
  byId("plain").hidden = true;
  byId("app").hidden = false;
  if (isStale()) {
    fill("stale", `This data ends ${duration(dataAge())} ago. The page says nothing of the time since; the nightly run or the export may have stopped.`).hidden = false;
    byId("headline").classList.replace("calm", "unsure");
  }
  [watchControls, watchPage, watchPrinting, watchTooltips].forEach((watch) => watch());
  if (report.opening !== null && !location.hash) history.replaceState(null, "", `#${new URLSearchParams({ episode: report.opening })}`);
  await draw();
  if (view.name !== "incidents") reveal(view.name);
}

start();
