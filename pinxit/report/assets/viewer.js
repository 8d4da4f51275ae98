// The maps. Without this script the page still shows a still of each.

const COLOURINGS = JSON.parse(document.getElementById("colourings").textContent);
const STEPS = 1000; // a cell holds thousandths, or -1 where nothing was scored
const CANVAS_PIXELS = 1000;
const MOST_ZOOM = 16;
const PIN_RADIUS = 9; // CSS pixels
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (share) => `${100 * share}%`;
const pixel = (rgba) => new Uint32Array(Uint8ClampedArray.from(rgba).buffer)[0];

async function unpack({ rights, bottoms, cells }) {
  const packed = new Blob([Uint8Array.from(atob(cells), (letter) => letter.charCodeAt(0))]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Int16Array(await new Response(stream).arrayBuffer());
  for (let i = 1; i < values.length; i++) values[i] += values[i - 1];
  return { rights, bottoms, values };
}

/** The cell that holds a pixel, given where each cell ends. */
function cellAt(ends, position) {
  let [low, high] = [0, ends.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ends[middle] > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A colour for each value of a cell. The slider sets the opacity, so the strongest is made opaque. */
function palette(table) {
  const strongest = Math.max(...table.map((row) => row[3]));
  const colours = table.map(([r, g, b, alpha]) => pixel([r, g, b, (255 * alpha) / strongest]));
  return Uint32Array.from({ length: STEPS + 1 }, (_, step) => colours[Math.round((255 * step) / STEPS)]);
}

/** Points are [x, y], as shares of the picture's width and height. */
class Viewer {
  zoom = 1;
  corner = [0, 0]; // the top left of what is in view
  sight = null; // the point whose value is shown
  fingers = new Map(); // where each pointer that is down lies, as shares of the pane

  constructor(figure, frame, maps) {
    Object.assign(this, { figure, frame, maps });
    this.form = figure.querySelector("form");
    this.canvas = figure.querySelector("canvas");
    this.output = figure.querySelector("output");
    const [width, height] = frame.slice(2);
    this.canvas.width = Math.ceil((CANVAS_PIXELS * width) / Math.max(width, height));
    this.canvas.height = Math.ceil((CANVAS_PIXELS * height) / Math.max(width, height));

    const [photograph, still] = figure.querySelectorAll("img");
    still.src = photograph.src;
    still.classList.add("grey");
    for (const part of figure.querySelectorAll("form, canvas, .hint")) part.hidden = false;
    for (const pane of figure.querySelectorAll(".pane")) this.listen(pane);
    this.form.addEventListener("input", () => this.choose());
    for (const button of this.form.querySelectorAll("button")) {
      button.addEventListener("click", () => this.zoomBy(ZOOM_KEYS[button.value], [0.5, 0.5]));
    }
    this.choose();
  }

  listen(pane) {
    pane.tabIndex = 0;
    pane.setAttribute("role", "application");
    pane.setAttribute("aria-label", pane.querySelector("img").alt);
    pane.setAttribute("aria-describedby", this.figure.querySelector(".hint").id);
    const within = ({ clientX, clientY }) => {
      const { left, top, width, height } = pane.getBoundingClientRect();
      return [(clientX - left) / width, (clientY - top) / height];
    };
    pane.onpointerdown = (event) => {
      if (event.button) return;
      pane.setPointerCapture(event.pointerId);
      this.fingers.set(event.pointerId, within(event));
      this.aim(this.pointAt(within(event)));
    };
    pane.onpointermove = (event) => {
      if (this.fingers.has(event.pointerId)) this.drag(event.pointerId, within(event));
      this.aim(this.pointAt(within(event)));
    };
    pane.onpointerup = pane.onpointercancel = (event) => this.fingers.delete(event.pointerId);
    pane.onpointerleave = (event) => event.pointerType === "mouse" && this.aim(null);
    pane.ondragstart = (event) => event.preventDefault();
    pane.ondblclick = (event) => this.zoomBy(event.shiftKey ? 0.5 : 2, within(event));
    pane.onkeydown = (event) => this.press(event);
    // A plain turn of the wheel scrolls the page, until the reader has zoomed in.
    pane.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && this.zoom === 1) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), within(event));
    };
  }

  /** The point of the picture at a place in the pane. */
  pointAt(place) {
    return place.map((share, axis) => this.corner[axis] + share / this.zoom);
  }

  placeOf(point) {
    return point.map((share, axis) => (share - this.corner[axis]) * this.zoom);
  }

  /** Bring a point of the picture to a place in the pane, as nearly as the edges allow. */
  show(point, place, zoom) {
    this.zoom = clamp(zoom, 1, MOST_ZOOM);
    this.corner = point.map((share, axis) => clamp(share - place[axis] / this.zoom, 0, 1 - 1 / this.zoom));
    this.figure.classList.toggle("zoomed", this.zoom > 1);
    const [left, top] = this.corner.map((share) => percent(-share * this.zoom));
    for (const sheet of this.figure.querySelectorAll(".sheet")) {
      Object.assign(sheet.style, { left, top, width: percent(this.zoom), height: percent(this.zoom) });
    }
    const size = this.frame.slice(2);
    const view = [...this.corner.map((share, axis) => this.frame[axis] + share * size[axis]), ...size.map((length) => length / this.zoom)];
    for (const pane of this.figure.querySelectorAll(".pane")) {
      pane.querySelector("svg").setAttribute("viewBox", view.join(" "));
      this.placePins(pane, view);
    }
    this.aim(this.sight);
    this.paint();
  }

  /** A label stays by the part of its outline that is in view, and goes when none is. */
  placePins(pane, view) {
    const taken = [];
    const radius = [pane.clientWidth, pane.clientHeight].map((length) => PIN_RADIUS / length);
    for (const pin of pane.querySelectorAll(".pin")) {
      const [x, y, ...bounds] = pin.dataset.place.split(" ").map(Number);
      const spans = [0, 1].map((axis) =>
        [bounds[axis], bounds[axis] + bounds[2 + axis]].map((edge) => (edge - view[axis]) / view[2 + axis]),
      );
      const isInView = spans.every(([start, end]) => start < 1 && end > 0);
      pin.style.visibility = isInView ? "" : "hidden";
      const place = this.placeOf([x, y]);
      if (isInView && this.zoom > 1) {
        spans.forEach(([start, end], axis) => {
          place[axis] = clamp(clamp(place[axis], start - radius[axis], end + radius[axis]), radius[axis], 1 - radius[axis]);
        });
        const step = (place[0] < 0.5 ? 2 : -2) * radius[0];
        const isOn = (other) => other.every((share, axis) => Math.abs(share - place[axis]) < 1.9 * radius[axis]);
        while (taken.some(isOn)) place[0] += step;
        taken.push(place);
      }
      pin.style.setProperty("--x", percent(place[0]));
      pin.style.setProperty("--y", percent(place[1]));
    }
  }

  zoomBy(factor, place) {
    this.show(this.pointAt(place), place, this.zoom * factor);
  }

  drag(id, to) {
    const from = this.fingers.get(id);
    const other = [...this.fingers].find(([each]) => each !== id)?.[1];
    this.fingers.set(id, to);
    if (!other) return this.show(this.pointAt(from), to, this.zoom);
    const span = (place) => Math.hypot(...place.map((share, axis) => (share - other[axis]) * this.frame[2 + axis]));
    this.zoomBy(span(to) / span(from) || 1, other);
  }

  /** Arrows move the sight, and the view follows it. */
  press(event) {
    const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || (!arrow && factor === undefined)) return;
    event.preventDefault();
    const stride = (event.shiftKey ? 0.2 : 0.025) / this.zoom;
    const from = this.sight ?? this.pointAt([0.5, 0.5]);
    this.aim(from.map((share, axis) => share + (arrow?.[axis] ?? 0) * stride));
    this.show(this.sight, [0.5, 0.5], this.zoom * (factor ?? 1));
  }

  choose() {
    const { method, colouring, opacity } = this.form.elements;
    const chapter = this.figure.closest(".chapter");
    for (const [key, { value }] of Object.entries({ method, colouring })) {
      for (const part of chapter.querySelectorAll(`[data-${key}]`)) part.toggleAttribute("hidden", part.dataset[key] !== value);
    }
    this.map = this.maps[method.value];
    this.palette = palette(COLOURINGS[colouring.value]);
    this.canvas.style.opacity = opacity.value / 100;
    this.paint();
    this.aim(this.sight);
  }

  /** The photograph's pixel at a share of the picture's width (axis 0) or height (axis 1). */
  pixelAt(share, axis) {
    const length = this.frame[2 + axis];
    return this.frame[axis] + Math.min(Math.floor(share * length), length - 1);
  }

  aim(point) {
    this.sight = point && point.map((share) => clamp(share, 0, 1));
    for (const mark of this.figure.querySelectorAll(".sight")) {
      mark.hidden = !point;
      if (point) [mark.style.left, mark.style.top] = this.placeOf(this.sight).map((share) => percent(clamp(share, 0, 1)));
    }
    if (!point) return (this.output.value = "");
    const { rights, bottoms, values } = this.map;
    const [x, y] = this.sight.map((share, axis) => this.pixelAt(share, axis));
    const value = values[cellAt(bottoms, y) * rights.length + cellAt(rights, x)];
    this.output.value = `${value < 0 ? "Not scored" : (value / STEPS).toFixed(3)} at ${x}, ${y}`;
  }

  /** Only what is in view is painted, so that edges and hatching are sharp at any zoom. */
  paint() {
    const { width, height } = this.canvas;
    const { rights, bottoms, values } = this.map;
    const cells = (length, axis, ends) =>
      Int32Array.from({ length }, (_, i) =>
        cellAt(ends, this.pixelAt(this.corner[axis] + (i + 0.5) / length / this.zoom, axis)),
      );
    const [columns, rows] = [cells(width, 0, rights), cells(height, 1, bottoms)];
    const [line, ground] = [pixel([90, 90, 90, 255]), pixel([180, 180, 180, 255])];
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        const value = values[rows[y] * rights.length + columns[x]];
        pixels[y * width + x] = value >= 0 ? this.palette[value] : (x + y) % 16 < 4 ? line : ground;
      }
    }
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details:not(.unprinted)")) fold.open = true;
});

for (const figure of document.querySelectorAll(".viewer")) {
  const { frame, maps } = JSON.parse(figure.querySelector("script").textContent);
  for (const method in maps) maps[method] = await unpack(maps[method]);
  new Viewer(figure, frame, maps);
}
