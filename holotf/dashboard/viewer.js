// Draws a charts.PictureRow. Streamlit calls this whenever `data` changes.
// A box is [left, top, width, height] and a point is [x, y], both in fractions of the whole picture.
const WHOLE = [0, 0, 1, 1];
const SHORTEST_DRAG = 6; // screen pixels; less is a click
const FEWEST_PIXELS = 4; // along the longer side, at the closest zoom
const SMALLEST_WINDOW = 0.02;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const FIGURE = `<figure><figcaption></figcaption><div class="frame"><div class="ticks x"></div><div class="ticks y"></div>
  <div class="glass"><svg role="img" preserveAspectRatio="none"><image width="1" height="1" preserveAspectRatio="none"/></svg>
    <div class="mark twin"><span>Twin</span></div><div class="mark zero"><span>Zero order</span></div>
    <div class="mark window"><span>Window</span><i></i></div><div class="mark lens"></div>
    <button type="button">Zoom out</button></div></div></figure>`;

const zooms = new Map(); // the box in view, by row and group; it outlives the pictures

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const inside = ([left, top, width, height]) => [clamp(left, 0, 1 - width), clamp(top, 0, 1 - height), width, height];
const twinOf = ([left, top, width, height]) => [1 - left - width, 1 - top - height, width, height];

// Return the box of this shape that has a corner at `from`, and grows towards `to` as far as the picture allows.
function stretched(from, to, aspect, least) {
  const sides = [Math.min(1, aspect), Math.min(1, 1 / aspect)];
  const pulled = Math.max(...sides.map((side, k) => Math.abs(to[k] - from[k]) / side));
  const room = Math.min(...sides.map((side, k) => (to[k] < from[k] ? from[k] : 1 - from[k]) / side));
  const size = sides.map((side) => side * clamp(Math.min(pulled, room), least, 1));
  return inside([...from.map((start, k) => (to[k] < start ? start - size[k] : start)), ...size]);
}

// Return labels from `start` over `span`, with enough decimals to tell them apart.
function ticks(start, span) {
  const decimals = clamp(Math.ceil(-Math.log10(span)) + 2, 0, 6);
  return TICKS.map((tick) => `${+(start + tick * span).toFixed(decimals)}`.replace("-", "−"));
}

class Figure {
  constructor(row) {
    row.insertAdjacentHTML("beforeend", FIGURE);
    this.row = row;
    this.element = row.lastElementChild;
    this.glass = this.part(".glass");
    this.glass.onpointerdown = (event) => this.drag(event);
    this.glass.ondblclick = this.part("button").onclick = () => this.zoom(WHOLE);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  get view() {
    return zooms.get(this.group) ?? WHOLE;
  }

  show(picture, data, send) {
    Object.assign(this, { picture, data, send, group: `${data.name}/${picture.group}` });
    this.element.style.setProperty("--aspect", picture.aspect);
    this.part("figcaption").textContent = this.part("svg").ariaLabel = picture.title;
    if (this.part("image").getAttribute("href") !== picture.source) this.part("image").setAttribute("href", picture.source);
    this.draw();
  }

  draw() {
    const { view, data } = this;
    this.part("svg").setAttribute("viewBox", view.join(" "));
    // Pixels drawn at twice their size stay square. Smaller ones are averaged, or a hologram would show fringes that it does not have.
    this.element.classList.toggle("enlarged", 2 * this.picture.rows * view[3] <= data.height);
    this.part("button").hidden = view === WHOLE;
    this.mark(".zero", data.is_field && [0.5, 0.5, 0, 0]);
    this.mark(".lens", null);
    this.markWindow(data.window);
    [".x", ".y"].forEach((axis, k) => {
      const labels = data.axes ? ticks(data.axes[k] + view[k] * data.axes[k + 2], view[k + 2] * data.axes[k + 2]) : [];
      this.part(axis).innerHTML = labels.map((label) => `<span>${label}</span>`).join("");
    });
  }

  mark(selector, box) {
    const [left, top, side] = this.view;
    const style = this.part(selector).style;
    style.display = box ? "" : "none";
    if (!box) return;
    const shares = [box[0] - left, box[1] - top, box[2], box[3]].map((length) => `${(100 * length) / side}%`);
    [style.left, style.top, style.width, style.height] = shares;
  }

  markWindow(box) {
    this.mark(".window", box);
    this.mark(".twin", box && this.data.twin && twinOf(box));
  }

  zoom(view) {
    zooms.set(this.group, view);
    this.row.figures.forEach((figure) => figure.draw());
  }

  pointAt(event) {
    const { left, top, width, height } = this.glass.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    return shares.map((share, k) => this.view[k] + clamp(share, 0, 1) * this.view[2]);
  }

  // Return what a drag that begins here makes of the point that it has reached.
  gesture(event) {
    const from = this.pointAt(event);
    if (!this.data.placing) {
      return (to) => stretched(from, to, 1, FEWEST_PIXELS / Math.max(this.picture.rows, this.picture.columns));
    }
    const [left, top, width, height] = this.data.window;
    if (event.target.matches(".window")) return ([x, y]) => inside([left + x - from[0], top + y - from[1], width, height]);
    return (to) => stretched(event.target.matches("i") ? [left, top] : from, to, width / height, SMALLEST_WINDOW);
  }

  drag(start) {
    const { glass } = this;
    const { placing } = this.data;
    // A finger scrolls the page, unless it is on the window.
    const scrolls = start.pointerType === "touch" && !(placing && start.target.closest(".window"));
    if (scrolls || start.button || start.target.matches("button")) return;
    const boxAt = this.gesture(start);
    let box = null;
    glass.setPointerCapture(start.pointerId);
    glass.onpointermove = (event) => {
      if (!box && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < SHORTEST_DRAG) return;
      box = boxAt(this.pointAt(event));
      if (placing) this.markWindow(box);
      else this.mark(".lens", box);
    };
    glass.onpointerup = glass.onpointercancel = (event) => {
      glass.onpointermove = glass.onpointerup = glass.onpointercancel = null;
      if (!box && event.type === "pointerup" && this.data.clicking) this.send("point", this.pointAt(event));
      if (!box || event.type === "pointercancel") this.draw();
      else if (placing) this.send("window", (this.data.window = box)); // the next drag may come before the server's answer
      else this.zoom(box);
    };
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  let row = parentElement.querySelector(".picture-row");
  if (row?.figures.length !== data.pictures.length) {
    row?.remove();
    row = parentElement.appendChild(Object.assign(document.createElement("div"), { className: "picture-row" }));
    row.figures = data.pictures.map(() => new Figure(row));
  }
  row.style.setProperty("--height", `${data.height}px`);
  row.classList.toggle("field", !!data.axes);
  row.classList.toggle("placing", data.placing);
  row.classList.toggle("wide", data.pictures.some((picture) => picture.aspect > 1.6));
  row.figures.forEach((figure, k) => figure.show(data.pictures[k], data, setTriggerValue));
}
