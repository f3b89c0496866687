// The event browser: a list that can be sorted and filtered, and the drawings of the picked event.
// report/event_browser.py makes its data.

const MAZE_SIZE = 220;
const LEAST_WIDTH = 260;
const FEWEST_MEMBERS = 3;
const PAGE_OF_ROWS = 10;

function content(event) {
  if (event.kind !== "path") return event.kind === "place" ? "one place" : "no path";
  return event.direction === "unknown" ? "path" : `${event.direction} path`;
}

function pValue(event) {
  const rounded = Number(event.p.toPrecision(2));
  return String(rounded === 0.05 ? Number(event.p.toPrecision(4)) : rounded); // the threshold itself
}

/** Return the heading of each column of the list, its class, and the function that fills it. */
function listColumns(data) {
  const columns = [
    ["Event", "n", (event) => event.label],
    ["Time (min)", "n", (event) => (event.start / 60).toFixed(2)],
    ["Epoch", "", (event) => event.epoch],
  ];
  if (!data.map) return [...columns, ["Score", "n", (event) => event.score.toFixed(2)]];
  const route = ["Route", "", (event) => (event.kind === "path" ? event.route : "")];
  const routes = data.map.fields.length > 1 ? [route] : [];
  const brief = (event) => content(event).replace(/(forward|reverse) path/, "$1");
  return [...columns, ["Content", "", brief], ...routes, ["p", "n", pValue]];
}

/** Return how many of an assembly's cells fire in an event. */
function nMembersFiring(data, event, assembly) {
  const firing = new Set(event.units.map((unit) => data.units[unit]));
  return assembly.units.filter((name) => firing.has(name)).length;
}

function summaryOf(data, event, assembly) {
  const route = event.kind === "path" && data.map.fields.length > 1 ? ` (route: ${event.route})` : "";
  const evidence = data.map ? `${content(event)}${route}, p = ${pValue(event)}` : `score ${event.score}`;
  let text = `Event ${event.label} in ${event.epoch}: ${evidence}. `;
  text += `It starts at ${event.start.toFixed(2)} s, and ${new Set(event.units).size} cells fire.`;
  if (assembly) {
    const n = nMembersFiring(data, event, assembly);
    text += ` They include ${n} of the assembly's ${assembly.units.length} cells.`;
  }
  return text;
}

function offerDownload(link, svg, label) {
  URL.revokeObjectURL(link.href);
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  link.href = URL.createObjectURL(file);
  link.download = `${link.dataset.name}-${label}.svg`;
}

function startBrowser(root, data) {
  const part = (name) => root.querySelector(`#event-${name}`);
  const [list, table, columns] = [part("list"), part("list").querySelector("table"), listColumns(data)];
  const rows = new Map();
  let [listed, picked] = [[], undefined];

  // A filter's values are positions in its list of tests, since names may be any text.
  const paths = data.events.filter((event) => event.kind === "path");
  const distinct = (events, key) => [...new Set(events.map(key))];
  const filters = {
    epoch: distinct(data.events, (e) => e.epoch).map((name) => [name, (e) => e.epoch === name]),
    direction: distinct(paths, content).sort().map((name) => [`${name}s`, (e) => content(e) === name]),
    route: distinct(data.map?.fields.length > 1 ? paths : [], (e) => e.route).map((name) => [
      name,
      (e) => e.kind === "path" && e.route === name,
    ]),
  };
  for (const [name, options] of Object.entries(filters)) {
    options.forEach(([label], k) => part(name).add(new Option(label, k)));
    part(name).parentElement.hidden = !options.length;
  }
  data.assemblies.forEach((_, k) => part("assembly").add(new Option(`Assembly ${k + 1}`, k)));
  part("assembly").parentElement.hidden = !data.assemblies.length;

  for (const [heading, className] of columns) {
    const cell = Object.assign(document.createElement("th"), { textContent: heading, className });
    table.tHead.rows[0].append(cell);
  }
  for (const event of data.events) {
    const row = Object.assign(document.createElement("tr"), { id: `event-number-${event.label}` });
    for (const [, className, cell] of columns) {
      Object.assign(row.insertCell(), { textContent: cell(event), className });
    }
    row.addEventListener("click", () => pick(event));
    rows.set(event, row);
  }

  function draw() {
    const assembly = data.assemblies[part("assembly").value];
    drawCourse(part("course"), Math.max(root.clientWidth, LEAST_WIDTH), data, listed, picked);
    part("summary").textContent = picked ? summaryOf(data, picked, assembly) : "No event matches.";
    const width = Math.max(part("summary").parentElement.clientWidth, LEAST_WIDTH);
    const hasMaze = Boolean(picked && data.map?.points);
    const isMazeBeside = hasMaze && width > 2.6 * MAZE_SIZE;
    part("spikes").style.display = picked ? "" : "none";
    part("maze").style.display = hasMaze ? "" : "none";
    if (picked) drawEvent(part("spikes"), width - (isMazeBeside ? MAZE_SIZE + 10 : 0), data, picked, assembly);
    if (hasMaze) drawMaze(part("maze"), MAZE_SIZE, data.map, picked);
    part("save").parentElement.hidden = !picked;
    if (picked) offerDownload(part("save"), part("spikes"), picked.label);
  }

  function pick(event) {
    rows.get(picked)?.removeAttribute("aria-selected");
    picked = event;
    const row = rows.get(event);
    if (row) {
      row.setAttribute("aria-selected", "true");
      list.setAttribute("aria-activedescendant", row.id);
      // Only the list scrolls, and never the page.
      const latest = row.offsetTop - table.tHead.offsetHeight;
      const earliest = row.offsetTop + row.offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, earliest), latest);
    }
    draw();
  }

  function relist() {
    const tests = Object.entries(filters).map(([name, options]) => options[part(name).value]?.[1]);
    const byEvidence = (a, b) => (a.p ?? 0) - (b.p ?? 0) || b.score - a.score;
    listed = data.events.filter((event) => tests.every((test) => !test || test(event)));
    listed.sort(part("order").value === "time" ? (a, b) => a.start - b.start : byEvidence);
    const assembly = data.assemblies[part("assembly").value];
    const isOfAssembly = part("order").value === "assembly" && assembly;
    if (isOfAssembly) {
      const counts = new Map(listed.map((event) => [event, nMembersFiring(data, event, assembly)]));
      listed = listed.filter((event) => counts.get(event) >= FEWEST_MEMBERS);
      listed.sort((a, b) => counts.get(b) - counts.get(a)); // ties stay in the order of evidence
    }
    table.tBodies[0].replaceChildren();
    for (const event of listed) table.tBodies[0].append(rows.get(event));
    part("count").textContent = `${listed.length} of ${data.events.length} ${data.kind}s`;
    if (isOfAssembly) part("count").textContent += ` have ${FEWEST_MEMBERS} or more of the assembly's cells`;
    pick(listed[0]);
  }

  list.addEventListener("keydown", (press) => {
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_OF_ROWS, PageUp: -PAGE_OF_ROWS };
    const step = { ...steps, End: listed.length, Home: -listed.length }[press.key];
    if (!step) return;
    press.preventDefault();
    pick(listed[Math.min(Math.max(listed.indexOf(picked) + step, 0), listed.length - 1)]);
  });
  for (const name of ["order", ...Object.keys(filters)]) part(name).addEventListener("change", relist);
  part("assembly").addEventListener("change", () => (part("order").value === "assembly" ? relist() : draw()));
  for (const button of document.querySelectorAll("button[data-assembly]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      part("assembly").value = button.dataset.assembly;
      part("order").value = "assembly";
      relist();
      root.scrollIntoView();
      list.focus({ preventScroll: true });
    });
  }
  addEventListener("resize", draw);
  root.hidden = false;
  relist();
}

const browser = document.querySelector("#browser");
if (browser) {
  unpacked(browser.dataset.events, "application/json").json().then((data) => startBrowser(browser, data));
}
