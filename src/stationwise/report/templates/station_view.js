// Draws the chosen station. station_view.py describes the data.
const MOST_OPTIONS = 300, MISSING = -32768, LEFT = 40, HEIGHT = 170;
const LINES = { Neighbours: ["#c8c8c8", 4], Observed: ["#e69f00", 1.6], Adjusted: ["#0072b2", 1.6] };

function ticks(low, high, most) {
  const unit = 10 ** Math.max(Math.floor(Math.log10((high - low) / most)), 0);
  const step = [1, 2, 5, 10].map((n) => n * unit).find((n) => (high - low) / n <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

// Two panels, drawn at the chart's own width so that their text keeps its size on a phone.
function drawStation(chart, first, { before, after, reference }, breaks) {
  const width = chart.clientWidth, right = width - 16, end = first + before.length;
  const x = (year) => LEFT + ((right - LEFT) * (year - first)) / (end - first);
  const less = (values) => values.map((value, n) => value - reference[n]);

  function draw(tag, attributes, text = "") {
    const shape = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
    chart.append(shape);
  }

  function line(d, stroke, thickness, dashes = "none") {
    draw("path", { d, stroke, "stroke-width": thickness, "stroke-dasharray": dashes });
  }

  function panel(title, top, lines) {
    const known = Object.values(lines).flat().filter(Number.isFinite);
    const low = Math.min(-30, ...known) - 10, high = Math.max(30, ...known) + 10;
    const y = (value) => top + (HEIGHT * (high - value)) / (high - low);
    draw("text", { x: LEFT, y: top - 10, "font-size": 14 }, title);
    for (const value of ticks(low, high, 6)) {
      line(`M${LEFT} ${y(value)}H${right}`, value ? "#eee" : "#aaa", 1);
      draw("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, (value / 100).toFixed(1).replace("-", "−"));
    }
    for (const year of ticks(first, end, width / 70)) {
      draw("text", { x: x(year), y: top + HEIGHT + 18, "text-anchor": "middle" }, year);
    }
    breaks.forEach((at, n) => {
      line(`M${x(at)} ${top}v${HEIGHT}`, "#777", 1, "4 4");
      draw("text", { x: x(at) + 3, y: top + 10, fill: "#595959" }, n + 1);
    });
    for (const [name, values] of Object.entries(lines)) {
      // A year between two gaps is a line of no length, which its round ends make a dot.
      const steps = values.map((value, n) =>
        isNaN(value) ? "" : `${isNaN(values[n - 1]) ? "M" : "L"}${x(first + n + 0.5)} ${y(value)}h0`);
      line(steps.join(""), ...LINES[name]);
    }
  }

  chart.replaceChildren();
  chart.setAttribute("viewBox", `0 0 ${width} 470`);
  Object.entries(LINES).forEach(([name, style], n) => {
    line(`M${LEFT + 104 * n} 10h14`, ...style);
    draw("text", { x: LEFT + 20 + 104 * n, y: 14 }, name);
  });
  panel("Annual anomaly (°C)", 50, { Neighbours: reference, Observed: before, Adjusted: after });
  panel("Difference from the neighbours (°C)", 276, { Observed: less(before), Adjusted: less(after) });
}

async function inflated(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function hundredths(bytes, at) {
  const steps = (((bytes[bytes.length / 2 + at] << 8) | bytes[at]) << 16) >> 16;
  return steps === MISSING ? NaN : 2 * steps;
}

function viewStations(section) {
  const data = stored(section), all = [...data.first_year.keys()], packed = inflated(data.curves);
  const named = (columns, name) => columns.find((column) => column.name === name);
  const [station, label, about] = ["station", "label", "about"].map((name) => named(data.series, name));
  const [search, choice, previous, next] = section.querySelector(".controls").children;
  const [chart, heading, remark, body] = ["svg", "strong", "span", "tbody"].map((x) => section.querySelector(x));
  const known = new Set(station.texts);
  let found = all, current = data.opening;

  async function show(series) {
    const place = found.indexOf((current = series));
    const listed = found.slice(Math.max(place - MOST_OPTIONS / 2, 0)).slice(0, MOST_OPTIONS);
    choice.replaceChildren(...listed.map((one) => new Option(textAt(label, one), one, false, one === series)));
    if (!found.length) choice.add(new Option("No station matches"));
    [previous.disabled, next.disabled] = [place <= 0, place === found.length - 1];

    const bytes = await packed, [start, stop] = data.years.slice(series, series + 2);
    const [before, shift, apart] = [0, 1, 2].map((row) =>
      Array.from({ length: stop - start }, (_, n) => hundredths(bytes, row * data.years.at(-1) + start + n)));
    const after = before.map((value, n) => value + shift[n]), reference = after.map((value, n) => value + apart[n]);
    const [from, to] = data.break_rows.slice(series, series + 2), dates = data.break_at.slice(from, to);
    drawStation(chart, data.first_year[series], { before, after, reference }, dates);
    heading.textContent = `${textAt(label, series)}.`;
    remark.textContent = `${dates.length ? "" : "No break is listed. "}${textAt(about, series)}`;
    body.replaceChildren();
    dates.forEach((_, n) => {
      const texts = [n + 1, ...data.breaks.map((column) => textAt(column, from + n))];
      body.insertRow().append(...texts.map((textContent) => element("td", { textContent })));
    });
    body.parentElement.hidden = !dates.length;
  }

  search.oninput = () => {
    found = matching([label], all, search.value);
    show(found.includes(current) ? current : (found[0] ?? current));
  };
  choice.onchange = () => found.length && show(Number(choice.value));
  previous.onclick = () => show(found[found.indexOf(current) - 1]);
  next.onclick = () => show(found[found.indexOf(current) + 1]);
  addEventListener("resize", () => show(current));
  show(current);

  // A link from a table's row to its station here, and to its element if it names one.
  function link(columns, row) {
    const id = textAt(named(columns, "station"), row), elements = named(columns, "element");
    const onclick = () => {
      const own = all.filter((one) => textAt(station, one) === id);
      [search.value, found] = ["", all];
      show(own.find((one) => elements && textAt(label, one).endsWith(textAt(elements, row))) ?? own[0]);
    };
    return known.has(id) && element("a", { href: "#station-view", textContent: id, onclick });
  }
  return { link };
}

const [stationView] = [...document.querySelectorAll("#station-view")].map(viewStations);
