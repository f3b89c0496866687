// The drawings of the event browser, in SVG at the screen's own size so that labels stay readable.
// Users' names enter the page only as text nodes.

const INK = "#1a1a1a";
const FAINT = "#999999";
const MOST_NAMED_ROWS = 110;
const LONGEST_LABEL = 16;

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function cleared(svg, width, height) {
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", width);
  svg.setAttribute("font-size", 12);
  svg.setAttribute("font-family", "sans-serif");
  return svg;
}

function scale(from, to, start, end) {
  return (value) => start + ((value - from) / (to - from || 1)) * (end - start);
}

/** Return at most about `n` round numbers between two limits. */
function ticks(from, to, n) {
  const rough = (to - from || 1) / n;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const first = Math.ceil(from / step);
  const count = Math.floor(to / step) - first + 1;
  return Array.from({ length: count }, (_, k) => Number(((first + k) * step).toPrecision(12)));
}

function drawTimeAxis(svg, x, from, to, y, title) {
  add(svg, "line", { x1: x(from), x2: x(to), y1: y, y2: y, stroke: INK });
  for (const tick of ticks(from, to, Math.max((x(to) - x(from)) / 70, 3))) {
    add(svg, "line", { x1: x(tick), x2: x(tick), y1: y, y2: y + 4, stroke: INK });
    add(svg, "text", { x: x(tick), y: y + 16, "text-anchor": "middle" }, tick);
  }
  add(svg, "text", { x: (x(from) + x(to)) / 2, y: y + 32, "text-anchor": "middle" }, title);
}

function drawSideTitle(svg, x, y, title) {
  const transform = `translate(${x} ${y}) rotate(-90)`;
  add(svg, "text", { transform, "text-anchor": "middle" }, title);
}

/** Draw the similarity to the task through the rests, the listed events, and the picked event. */
function drawCourse(svg, width, data, listed, picked) {
  const { rests, task } = data.course;
  const points = rests.flatMap((rest) => rest.points);
  const seconds = [...data.events.map((each) => each.start), ...task.flat(), ...points.map((p) => p[0])];
  const from = seconds.reduce((a, b) => Math.min(a, b)) / 60;
  const to = seconds.reduce((a, b) => Math.max(a, b)) / 60;
  const values = [0, ...points.map((point) => point[1])];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [top, bottom, axis] = [20, points.length ? 84 : 20, points.length ? 100 : 36];
  const x = scale(from, to, 48, width - 14);
  const y = scale(low, high, bottom, top);
  cleared(svg, width, axis + 38);

  const spans = task.map(([a, b]) => `M${x(a / 60)} ${top}H${x(b / 60)}V${axis}H${x(a / 60)}Z`);
  add(svg, "path", { d: spans.join(""), fill: "#eeeeee" });
  if (task.length) {
    const middle = x((task[0][0] + task.at(-1)[1]) / 120);
    add(svg, "text", { x: middle, y: top + 14, "text-anchor": "middle", fill: "#555555" }, "task");
  }
  for (const rest of rests) {
    const steps = rest.points.slice(1).map((point, k) => point[0] - rest.points[k][0]);
    const usualStep = [...steps].sort((a, b) => a - b)[steps.length >> 1];
    // No line is drawn across a gap between two bouts of sleep.
    const pen = (k) => (k && steps[k - 1] <= 2.5 * usualStep ? "L" : "M");
    const d = rest.points.map(([time, value], k) => `${pen(k)}${x(time / 60)} ${y(value)}`).join("");
    add(svg, "path", { d, fill: "none", stroke: rest.colour, "stroke-width": 2 });
  }
  if (points.length) {
    for (const tick of ticks(low, high, 3)) {
      add(svg, "text", { x: 42, y: y(tick) + 4, "text-anchor": "end" }, tick);
    }
    drawSideTitle(svg, 11, (top + bottom) / 2, "Similarity");
  }
  const marks = listed.map((each) => `M${x(each.start / 60).toFixed(1)} ${axis - 9}v8`);
  add(svg, "path", { d: marks.join(""), stroke: FAINT, "stroke-width": 0.6 });
  drawTimeAxis(svg, x, from, to, axis, "Time (min)");
  if (picked) {
    const at = x(picked.start / 60);
    const d = `M${at} ${axis}V14l-5 -9h10l-5 9`;
    add(svg, "path", { class: "marker", d, stroke: "#0b5fa5", fill: "#0b5fa5", "stroke-width": 2 });
  }
}

/** Return the units that fire in an event, from the last place field to the first. */
function rasterRows(data, event) {
  const fields = data.map?.fields.find(([task]) => task === event.task)[1] ?? [];
  const rows = [...new Set(event.units)].map((unit) => ({ unit, place: fields[unit] ?? -1 }));
  return rows.sort((a, b) => b.place - a.place || a.unit - b.unit);
}

/** Draw an event's spikes above its posterior, on one axis of time. */
function drawEvent(svg, width, data, event, assembly) {
  const rows = rasterRows(data, event);
  const isNamed = rows.length <= MOST_NAMED_ROWS;
  const rowHeight = isNamed ? Math.min(Math.max(230 / rows.length, 12), 22) : 500 / rows.length;
  const rasterEnd = 4 + Math.max(rowHeight * rows.length, 40);
  const [top, bottom] = [rasterEnd + 10, rasterEnd + (data.map ? 170 : 4)];
  const label = (name) => (name.length > LONGEST_LABEL ? `…${name.slice(1 - LONGEST_LABEL)}` : name);
  const longest = Math.max(...data.units.map((name) => label(name).length));
  const left = 28 + 6.8 * longest;
  const x = scale(0, event.duration, left, width - 14);
  cleared(svg, width, bottom + 38);

  rows.forEach(({ unit, place }, k) => {
    const name = data.units[unit];
    const isMember = Boolean(assembly?.units.includes(name));
    const row = add(svg, "g", { class: isMember ? "cell member" : "cell" });
    const y = 4 + k * rowHeight;
    const colour = data.map && place < 0 ? "#707070" : INK;
    add(row, "title", {}, name);
    if (isMember) {
      const band = { x: 18, y, width: width - 32, height: rowHeight - 0.5 };
      add(row, "rect", { ...band, fill: assembly.colour, opacity: 0.3 });
    }
    if (isNamed) {
      const style = { "font-size": 11, "font-weight": isMember ? 700 : 400, fill: colour };
      if (data.map && place < 0) style["font-style"] = "italic";
      add(row, "text", { x: left - 6, y: y + rowHeight / 2 + 4, "text-anchor": "end", ...style }, label(name));
    }
    for (const time of event.times.filter((_, spike) => event.units[spike] === unit)) {
      const ends = { x1: x(time), x2: x(time), y1: y + 0.1 * rowHeight, y2: y + 0.9 * rowHeight };
      add(row, "line", { ...ends, stroke: colour, "stroke-width": 2 });
    }
  });
  drawSideTitle(svg, 11, rasterEnd / 2, "Cells");
  if (data.map) drawPosterior(svg, x, top, bottom, data.map, event);
  drawTimeAxis(svg, x, 0, event.duration, bottom, "Time in the event (ms)");
}

function drawPosterior(svg, x, top, bottom, map, event) {
  const y = scale(-0.5, map.nPlaces - 0.5, bottom, top);
  const within = (time) => x(Math.min(Math.max(time, 0), event.duration));
  const [left, right] = [x(0), x(event.duration)];
  add(svg, "rect", { x: left, y: top, width: right - left, height: bottom - top, fill: "#fff5eb" });
  const cells = add(svg, "g", { class: "posterior", fill: "#b23a00", "shape-rendering": "crispEdges" });
  [...event.posterior].forEach((letter, k) => {
    const shade = (letter.charCodeAt(0) - "0".charCodeAt(0)) / map.darkestShade;
    const [time, place] = [event.firstBin + map.binWidth * Math.floor(k / map.nPlaces), k % map.nPlaces];
    const [start, stop] = [within(time - map.binWidth / 2), within(time + map.binWidth / 2)];
    if (shade > 0) {
      const box = { x: start, y: y(place + 0.5), width: stop - start, height: y(0) - y(1) };
      add(cells, "rect", { ...box, opacity: Math.min(1.4 * shade ** 1.4, 1).toFixed(3) });
    }
  });
  for (const place of map.breaks) {
    const ends = { x1: left, x2: right, y1: y(place), y2: y(place) };
    add(svg, "line", { ...ends, stroke: FAINT, "stroke-dasharray": "2 3" });
  }
  for (const tick of ticks(0, map.nPlaces - 1, 4)) {
    add(svg, "text", { x: left - 6, y: y(tick) + 2, "text-anchor": "end" }, tick);
  }
  drawSideTitle(svg, 11, (top + bottom) / 2, "Place (number)");
}

/** Draw the places of the maze, and the most probable place in each bin of an event. */
function drawMaze(svg, size, map, event) {
  const points = map.points.map(([a, b = 0]) => [a, b]);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [width, depth] = [xs, ys].map((each) => Math.max(...each) - Math.min(...each));
  const pixels = (size - 44) / (Math.max(width, depth) || 1);
  const at = points.map(([a, b]) => [
    (size - pixels * width) / 2 + pixels * (a - Math.min(...xs)),
    22 + pixels * (Math.max(...ys) - b),
  ]);
  cleared(svg, size, pixels * depth + 68);
  for (const [cx, cy] of at) add(svg, "circle", { cx, cy, r: 5, fill: "#dddddd" });
  const path = event.path.map((place) => at[place]);
  const colour = event.kind === "path" ? "#b23a00" : "#707070";
  const line = { class: "path", points: path.join(" "), fill: "none", "stroke-linejoin": "round" };
  add(svg, "polyline", { ...line, stroke: colour, "stroke-width": 2.5 });
  for (const [[cx, cy], fill, name, shift] of [[path[0], "white", "start", -10], [path.at(-1), colour, "end", 19]]) {
    add(svg, "circle", { cx, cy, r: 5, fill, stroke: colour, "stroke-width": 2 });
    add(svg, "text", { x: cx, y: cy + shift, "text-anchor": "middle" }, name);
  }
  const title = event.kind === "path" ? "The path on the maze" : "Best guess (not significant)";
  add(svg, "text", { x: size / 2, y: pixels * depth + 62, "text-anchor": "middle" }, title);
}
