// Commands to paste into a POSIX shell.

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** With `=`, a value that starts with a dash is not taken for an option. */
const option = (name, value) => `--${name}${value.startsWith("-") ? "=" : " "}${quoted(value)}`;

function command(...words) {
  const code = el("code", present(["sparktrails", words]).join(" "));
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    // A mail program may forbid the clipboard. The text is then selected, at least.
    target.textContent = await navigator.clipboard?.writeText(code.textContent).then(() => "Copied", () => null) ?? "Selected";
  };
  return el("div.command", code, el("button.screen", { onclick: copy }, "Copy"));
}

const needsStore = (what) => [notice(`${what} needs a store. This makes one from the same journals:`), command("run INPUT... --store DIR")];

const reportCommand = (site, ...words) =>
  command(report.has_store ? "report --store DIR" : "report INPUT...", site !== null && option("site", site), words, "--output full.html");
const periodCommand = (site, from, to) => reportCommand(site, option("from", dayText(from)), option("to", dayText(to)));
const episodeCommand = ({ site, episode }) => reportCommand(site, option("episode", episode));

const MARKS = { real: "A real problem", maintenance: "Maintenance", normal: "Normal" };

function markCommand({ site, id }, { as, name, note }) {
  const words = [option("as", as), "--store DIR", option("site", site), name && option("name", name), note && option("note", note)];
  return id.startsWith("-") ? command("mark", words, "--", quoted(id)) : command("mark", quoted(id), words);
}

/** For an incident or an episode. It opens on the mark that this has, and keeps what is typed in the address. */
function markForm(row) {
  if (!report.has_store) return needsStore("A mark");
  const own = { as: row.mark ?? "real", name: row.name ?? "", note: (row.mark && row.note) || "" };
  const values = Object.fromEntries(Object.entries(own).map(([part, value]) => [part, address.get(part) ?? value]));
  if (!Object.hasOwn(MARKS, values.as)) values.as = own.as;
  const holder = el("div", markCommand(row, values));
  const oninput = ({ target }) => {
    address.set(target.name, (values[target.name] = target.value));
    history.replaceState(null, "", `#${address}`);
    fill(holder, markCommand(row, values));
  };
  const box = (name, words) => el("input", { id: `${view.name}-${name}`, name, type: "text", value: values[name], placeholder: words, "aria-label": words, oninput });
  const choice = el("select", { id: `${view.name}-as`, name: "as", "aria-label": "What it was", oninput }, options(Object.entries(MARKS), values.as));
  return [el("div.tools", choice, box("name", "A name for its kind"), box("note", "A note")), holder, caption("Run this with your store's folder for DIR. The next report shows the mark, and gives the name to like ones.")];
}
