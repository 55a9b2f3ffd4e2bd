// Coloured cells: the heatmap, the data's coverage and the matrices. A grid is one tab stop, and arrows move within it.

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Home: [0, -Infinity], End: [0, Infinity] };

/** `cellAt(row, column)` gives `{tip, kind, colour, text, pick, isChosen}`; all but `tip` are optional. */
function grid(label, head, names, width, cellAt) {
  const cells = names.map((_, row) =>
    d3.range(width).map((place) => {
      const { tip, kind = "", colour, text, pick, isChosen } = cellAt(row, place);
      const style = colour && `background-color: ${colour}; color: ${d3.lab(colour).l < 55 ? "white" : "black"}`;
      const attributes = { id: `${label}.${row}.${place}`, tabindex: -1, "aria-selected": isChosen && "true", "data-tip": tip, "aria-label": tip, style, onclick: pick };
      return el(`td.${kind}.${pick ? "pickable" : ""}`, attributes, text);
    }),
  );
  let current = cells.flat().find((cell) => cell.ariaSelected) ?? cells[0][0];
  current.tabIndex = 0;
  const onkeydown = (event) => {
    const cell = event.target.closest("td");
    if (!cell || !(event.key in MOVES || ["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    if (!(event.key in MOVES)) return cell.click();
    const [down, right] = MOVES[event.key];
    const within = (place, size) => Math.max(0, Math.min(place, size - 1));
    current.tabIndex = -1;
    current = cells[within(cell.parentNode.sectionRowIndex + down, names.length)][within(cell.cellIndex - 1 + right, width)];
    current.tabIndex = 0;
    current.focus();
  };
  const rows = names.map((name, row) => el("tr", el("th", { scope: "row" }, name), cells[row]));
  return el("table.grid", { role: "grid", "aria-label": label, onkeydown }, el("thead", el("tr", el("th.corner"), head)), el("tbody", rows));
}

const gridWidth = () => pageWidth() - (innerWidth < 690 ? 84 : 150);

/** A grid with time across. It shows about its `first` rows, and the others on request. */
function timeGrid(label, bins, names, cellAt, first) {
  const every = Math.ceil(bins.length / Math.max(Math.floor(gridWidth() / 95), 1));
  const head = () =>
    d3.range(0, bins.length, every).map((at) => {
      const span = Math.min(every, bins.length - at);
      return el("th.tick", { colspan: span }, (span * gridWidth()) / bins.length > 84 && bins[at].tick);
    });
  const most = names.length > first + 3 && !chosen("lanes") && !isPrinting ? first : Infinity;
  const showAll = async () => {
    await adjust({ lanes: "all" });
    byId(`${label}.${most}.0`).focus();
  };
  const rest = names.length > most && el("div.tools", `${most} of ${whole(names.length)}`, el("button.screen", { onclick: showAll }, `Show all ${whole(names.length)} rows`));
  return el("div.timed", grid(label, head(), names.slice(0, most), bins.length, cellAt), rest);
}

const swatch = (kind, colours = []) =>
  el(`span.swatch.${kind}`, { style: colours.length > 0 && `background: linear-gradient(to right, ${[colours[0], colours.at(-1)]})` });
const legend = (...items) => el("ul.legend", present(items).map(({ mark, text }) => el("li", mark, text)));
