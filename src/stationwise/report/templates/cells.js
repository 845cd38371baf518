// What the tables and the station view share. A column holds its distinct `texts`, and each row's
// place among them in `codes`. Texts are only ever set as text.
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const stored = (section) => JSON.parse(section.querySelector("script").textContent);
const textAt = (column, row) => column.texts[column.codes[row]];
const counted = (number) => number.toLocaleString("en");

// A text as it would be typed: no case, accents, underscores, typographic minus or thousands' commas.
function plain(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]|(?<=\d),(?=\d{3})/g, "")
    .replace(/[−–]/g, "-").replaceAll("_", " ");
}

// A word matches where a word begins, and a number where a number begins, so "1C" is not in "0.1C".
// The digits of an identifier such as GM000010962 are no number, and match anywhere.
function pattern(word) {
  const start = /^[\d.]/.test(word) ? "(?<!(?:^|[^a-z\\d.])[\\d.]+)" : /^[a-z]/.test(word) ? "(?<![a-z])" : "";
  return new RegExp(start + word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
}

// Those of the rows that have every word of the query, each in any column.
function matching(columns, rows, query) {
  for (const word of plain(query).split(/[\s,]+/).filter(Boolean).map(pattern)) {
    const hits = columns.map((column) => (column.plain ??= column.texts.map(plain)).map((text) => word.test(text)));
    rows = rows.filter((row) => columns.some((column, at) => hits[at][column.codes[row]]));
  }
  return rows;
}
