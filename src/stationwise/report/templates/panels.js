// On a phone, panels that stand side by side would be too small to read. Each gets a window of its
// own onto the same picture, and the style sheet chooses between the two.
const PHONE = matchMedia("screen and (max-width: 600px)");

function stackPanels() {
  for (const picture of document.querySelectorAll("picture:not(.stacked)")) {
    const edges = picture.dataset.edges.split(" ").map(Number);
    if (edges.length < 3) continue;
    picture.className = "stacked";
    picture.before(...edges.slice(1).map((end, n) => {
      // The last label of an axis reaches a little past the panel's end.
      const start = edges[n] && edges[n] + 0.006, width = end + 0.012 - start;
      const frame = element("div", { className: "panel" }), image = picture.lastElementChild.cloneNode();
      frame.style.maxWidth = `${1100 * width}px`;
      Object.assign(image.style, { width: `${100 / width}%`, marginLeft: `${(-100 * start) / width}%` });
      frame.append(image);
      return frame;
    }));
  }
}

PHONE.onchange = stackPanels;
if (PHONE.matches) stackPanels();
