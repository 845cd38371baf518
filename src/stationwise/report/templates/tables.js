// Sorts, filters and pages each table. Only the rows on show are in the document, so length is cheap.
// DataTables takes ten times as long to open the stations of all land, and would still need this
// filter and this printing.
const MOST_PRINTED = 200;
const collator = new Intl.Collator("en", { numeric: true });

// By the values behind the texts, with the empty cells last.
function sorted(rows, { texts, codes, alphabetic }, sign) {
  const order = [...texts.keys()], rank = [];
  if (alphabetic) order.sort((a, b) => collator.compare(texts[a], texts[b]));
  order.forEach((code, place) => (rank[code] = texts[code] ? sign * place : texts.length));
  return [...rows].sort((a, b) => rank[codes[a]] - rank[codes[b]]);
}

function enliven(section) {
  const columns = stored(section), table = section.querySelector("table");
  const body = table.tBodies[0], headings = [...table.tHead.rows[0].cells], size = body.rows.length;
  const [search, status, back, next] = section.querySelector(".controls")?.children ?? [];
  let rows = [...columns[0].codes.keys()], found = rows, first = 0;

  function cell(row, at) {
    const text = textAt(columns[at], row), made = element("td", { className: headings[at].className });
    made.append((columns[at].name === "station" && stationView?.link(columns, row)) || text);
    return made;
  }

  function draw(start, count, remark = "") {
    const shown = found.slice(start, start + count);
    body.replaceChildren();
    for (const row of shown) body.insertRow().append(...columns.map((_, at) => cell(row, at)));
    if (!search) return;
    const query = search.value.trim(), range = `${counted(start + 1)}–${counted(start + shown.length)}`;
    status.value = found.length ? `Rows ${range} of ${counted(found.length)}` : "No rows";
    status.value += (query && ` with “${query}”`) + remark;
  }

  function show(start) {
    draw((first = start), size);
    if (search) [back.disabled, next.disabled] = [start === 0, start + size >= found.length];
  }

  function refresh() {
    found = matching(columns, rows, search?.value ?? "");
    show(0);
  }

  if (size > 1) headings.forEach((heading, at) => {
    const onclick = () => {
      const ascending = heading.ariaSort !== "ascending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = ascending ? "ascending" : "descending";
      rows = sorted(rows, columns[at], ascending ? 1 : -1);
      refresh();
    };
    heading.replaceChildren(element("button", { textContent: heading.textContent, onclick }));
  });
  show(0);
  if (!search) return;
  // Fewer rows must not shorten the page, or it would scroll and take the buttons with it.
  const holdHeight = () => (table.parentElement.style.minHeight = `${table.parentElement.offsetHeight}px`);
  search.oninput = () => (holdHeight(), refresh());
  back.onclick = () => (holdHeight(), show(first - size));
  next.onclick = () => (holdHeight(), show(first + size));
  const cut = ". The others are not printed: filter or sort the table to choose them.";
  addEventListener("beforeprint", () => draw(0, MOST_PRINTED, found.length > MOST_PRINTED ? cut : ""));
  addEventListener("afterprint", () => show(first));
}

document.querySelectorAll("section.table").forEach(enliven);
