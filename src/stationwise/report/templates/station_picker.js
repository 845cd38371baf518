// Draws the chosen station. Temperatures come in hundredths of a degree, and texts are only ever set as text.
const picker = document.getElementById("picker");
const series = JSON.parse(picker.querySelector("script").textContent);
const [choice, chart, about, rows] = ["select", "svg", "[aria-live]", "tbody"].map((x) => picker.querySelector(x));
const [previous, next] = picker.querySelectorAll("button");
const LEFT = 48, RIGHT = 985, HEIGHT = 180, BREAK = "#777";
const LINES = { Neighbours: ["#c8c8c8", 4], Observed: ["#e69f00", 1.6], Homogenised: ["#0072b2", 1.6] };

function draw(tag, attributes, text = "") {
  const shape = document.createElementNS(chart.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  chart.append(shape);
}

function line(d, stroke, width, dashes = "none") {
  draw("path", { d, stroke, "stroke-dasharray": dashes, style: `stroke-width: ${width}` });
}

function ticks(low, high, most) {
  const unit = 10 ** Math.max(Math.floor(Math.log10((high - low) / most)), 0);
  const step = [1, 2, 5, 10].map((n) => n * unit).find((n) => (high - low) / n <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

function panel(title, top, one, lines) {
  const known = Object.values(lines).flat().filter((value) => value !== null);
  const low = Math.min(-30, ...known) - 10, high = Math.max(30, ...known) + 10;
  const end = one.first + one.before.length;
  const x = (year) => LEFT + ((RIGHT - LEFT) * (year - one.first)) / (end - one.first);
  const y = (value) => top + (HEIGHT * (high - value)) / (high - low);
  draw("text", { x: LEFT, y: top - 14, "font-size": 14 }, title);
  for (const value of ticks(low, high, 6)) {
    line(`M${LEFT} ${y(value)}H${RIGHT}`, value ? "#eee" : "#aaa", 1);
    draw("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, (value / 100).toFixed(1).replace("-", "−"));
  }
  for (const year of ticks(one.first, end, 14)) {
    draw("text", { x: x(year), y: top + HEIGHT + 18, "text-anchor": "middle" }, year);
  }
  one.breaks.forEach(({ at }, number) => {
    line(`M${x(at)} ${top}v${HEIGHT}`, BREAK, 1, "4 4");
    draw("text", { x: x(at) + 3, y: top + 10, fill: BREAK }, number + 1);
  });
  for (const [name, values] of Object.entries(lines)) {
    // A year between two gaps is a line of no length, which its round ends make a dot.
    const steps = values.map((value, n) =>
      value === null ? "" : `${(values[n - 1] ?? null) === null ? "M" : "L"}${x(one.first + n + 0.5)} ${y(value)}h0`);
    line(steps.join(""), ...LINES[name]);
  }
}

function show(number) {
  const one = series[number];
  const less = (values) => values.map((value, n) =>
    value === null || one.reference[n] === null ? null : value - one.reference[n]);
  chart.replaceChildren();
  panel("Annual anomaly, °C", 32, one, { Neighbours: one.reference, Observed: one.before, Homogenised: one.after });
  panel("Difference from the neighbours, °C", 276, one, { Observed: less(one.before), Homogenised: less(one.after) });
  Object.entries(LINES).forEach(([name, style], n) => {
    line(`M${625 + 125 * n} 14h18`, ...style);
    draw("text", { x: 649 + 125 * n, y: 18 }, name);
  });
  about.textContent = one.about;
  rows.replaceChildren();
  one.breaks.forEach(({ cells }, n) => {
    const row = rows.insertRow();
    for (const text of [n + 1, ...cells]) row.insertCell().textContent = text;
  });
  rows.parentElement.hidden = !one.breaks.length;
  [choice.selectedIndex, previous.disabled, next.disabled] = [number, number === 0, number === series.length - 1];
}

for (const one of series) choice.add(new Option(one.label));
choice.onchange = () => show(choice.selectedIndex);
previous.onclick = () => show(choice.selectedIndex - 1);
next.onclick = () => show(choice.selectedIndex + 1);
show(series.reduce((best, one, n) => (one.change > series[best].change ? n : best), 0));
