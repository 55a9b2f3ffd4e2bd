// What the file holds. Each table is unpacked when a view first needs it.

let report;
const unpacked = new Map();

const keyOf = (site, id) => JSON.stringify([site, id]);

async function unpack(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function unpackOnce(script, prepare = (value) => value) {
  if (!unpacked.has(script)) unpacked.set(script, unpack(script).then(prepare));
  return unpacked.get(script);
}

/** Each row also gets its `place` in the table. */
function toRows(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, place) => {
    const row = { place };
    for (const [name, cells] of entries) row[name] = cells[place];
    return row;
  });
}

/** Afterwards `report.tables` has those of these that the file has. */
async function need(...names) {
  const scripts = present(names.map((name) => document.querySelector(`script[data-table=${name}]`)));
  await Promise.all(scripts.map(async (script) => (report.tables[script.dataset.table] = await unpackOnce(script, toRows))));
}

async function loadReport() {
  report = { ...(await unpack(byId("overview"))), tables: {} };
  await need("coverage", "units", "unit_count");
  const held = report.detailed.slice(0, report.bundle * document.querySelectorAll("script.details").length);
  report.sites = report.tables.coverage.map((row) => row.site);
  report.places = new Map(held.map((key, place) => [keyOf(...key), place]));
}

async function detailsOf({ site, episode }) {
  const place = report.places.get(keyOf(site, episode));
  if (place === undefined) return null;
  return (await unpackOnce(document.querySelectorAll("script.details")[Math.floor(place / report.bundle)]))[place % report.bundle];
}

const total = (rows, name) => d3.sum(rows, (row) => row[name]);
