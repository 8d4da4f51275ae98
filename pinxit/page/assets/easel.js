// The photograph in Leaflet, and the drawing on it by pointer. At zoom 0 a pixel of the screen is one of the photograph's.
import { boxThrough, kindOf } from "./drawing.js";

const NEAR_PX = 9;
const place = ([x, y]) => L.latLng(y, x);
const within = (value, low, high) => Math.min(Math.max(value, low), high);
const text = (words) => Object.assign(document.createElement("span"), { textContent: words });

export class Easel {
  selected = -1;
  tool = null; // { kind, form }, and the points so far

  /** `changed` is called after each whole gesture, with true if it made a new shape. */
  constructor(element, size, query, drawing, changed) {
    Object.assign(this, { element, size, drawing, changed });
    const bounds = L.latLngBounds(place([0, 0]), place(size));
    const crs = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
    const options = { zoomSnap: 0, minZoom: -12, maxZoom: 3, doubleClickZoom: false, boxZoom: false };
    const map = (this.map = L.map(element, { crs, ...options, attributionControl: false, maxBounds: bounds.pad(1) }));
    const fit = () => map.fitBounds(bounds, { padding: [28, 28], animate: false });
    fit();
    map.setMinZoom(Math.min(map.getZoom() - 1, 0));
    // A tile has twice the pixels of the square that it is shown in, so that it is sharp between levels.
    const level = ({ z }) => -1 - z;
    L.tileLayer(`photograph/{level}/{x}/{y}?${query}`, { level, bounds, minZoom: -13, maxNativeZoom: -1 }).addTo(map);
    for (const [words, action] of [["Fit", fit], ["1:1", () => map.setZoom(0)]]) {
      const button = Object.assign(document.createElement("button"), { textContent: words, onclick: action });
      L.DomEvent.disableClickPropagation(button);
      map.zoomControl.getContainer().append(button);
    }
    map.createPane("veil").style.zIndex = 300;
    this.analysed = L.layerGroup().addTo(map);
    this.drawn = L.layerGroup().addTo(map);
    element.addEventListener("pointerdown", (event) => this.#press(event), true);
    element.addEventListener("pointermove", (event) => this.tool?.points.length && this.draw(this.#point(event)));
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    map.on("click", ({ originalEvent }) => this.#click(originalEvent));
  }

  /** Show what the check found: the veil over what is not paint, the painting's outline, and each method's view. */
  showAnalysis({ veil, frame, corners, found, views }, isVeiled) {
    this.analysed.clearLayers();
    if (!veil || !isVeiled) return;
    const [left, top, width, height] = JSON.parse(frame);
    const inner = boxThrough([left, top], [left + width, top + height]).map(place);
    const quiet = { pane: "veil", interactive: false };
    L.imageOverlay(veil, inner, quiet).addTo(this.analysed);
    L.polygon([boxThrough([0, 0], this.size).map(place), inner], { ...quiet, className: "veil" }).addTo(this.analysed);
    for (const [name, points] of [...(found ? [["", JSON.parse(corners)]] : []), ...JSON.parse(views)]) {
      L.polygon(points.map(place), { interactive: false, className: "found" }).addTo(this.analysed);
      if (name) this.#label(`${name} sees this`, points, "found").addTo(this.analysed);
    }
  }

  choose(tool) {
    this.tool = tool && { ...tool, points: [] };
    this.element.classList.toggle("drawing", Boolean(tool));
    if (tool) this.selected = -1;
  }

  draw(pointer) {
    this.drawn.clearLayers();
    const area = ({ points }) => L.bounds(points).getSize().x * L.bounds(points).getSize().y;
    const shapes = [...this.drawing.shapes.entries()].filter(([, shape]) => shape.points.length);
    // The smallest on top, so that one within another can be reached.
    for (const [index, shape] of shapes.sort(([, a], [, b]) => area(b) - area(a))) {
      const kind = kindOf(shape);
      this.#add(L.polygon(shape.points.map(place), { className: "halo", interactive: false }));
      const className = `shape ${kind} ${index === this.selected ? "selected" : ""}`;
      this.#add(L.polygon(shape.points.map(place), { className }), { index });
      this.#label(`${index + 1} ${shape.name}`, shape.points, kind).addTo(this.drawn);
    }
    const { points = [], isBox } = this.drawing.shapes[this.selected] ?? {};
    points.forEach((point, corner) => {
      const next = points[(corner + 1) % points.length];
      if (!isBox) this.#handle([(point[0] + next[0]) / 2, (point[1] + next[1]) / 2], "middle", { after: corner });
    });
    points.forEach((point, corner) => this.#handle(point, "corner", { corner }));
    if (this.tool?.points.length) {
      const { kind, form, points } = this.tool;
      const far = pointer ?? points.at(-1);
      const line = form === "box" ? boxThrough(points[0], far) : [...points, far];
      for (const className of ["halo", `shape ${kind}`]) this.#add(L.polygon(line.map(place), { className }));
      for (const point of points) this.#handle(point, "corner");
    }
  }

  /** Move the selected shape from `points`, as far as the photograph allows. */
  shift(offset, points = this.drawing.shapes[this.selected].points) {
    const { min, max } = L.bounds(points);
    const [dx, dy] = [within(offset[0], -min.x, this.size[0] - max.x), within(offset[1], -min.y, this.size[1] - max.y)];
    this.drawing.shapes[this.selected].points = points.map(([x, y]) => [x + dx, y + dy]);
  }

  /** End the outline that is being drawn, if it encloses anything. */
  finish() {
    const { kind, form, points } = this.tool;
    if (points.length < 3) return;
    this.choose(null);
    this.selected = this.drawing.add(kind, points, form === "box");
    this.changed(true);
  }

  #add(layer, grip) {
    layer.addTo(this.drawn).getElement().grip = grip;
  }

  #handle(point, className, grip) {
    this.#add(L.circleMarker(place(point), { radius: className === "corner" ? 6 : 4, className }), grip);
  }

  #label(words, points, kind) {
    const highest = points.reduce((best, point) => (point[1] < best[1] ? point : best));
    const icon = L.divIcon({ html: text(words), className: `name ${kind}`, iconSize: [0, 0] });
    return L.marker(place(highest), { icon, interactive: false, keyboard: false });
  }

  #point(event) {
    const { lat, lng } = this.map.mouseEventToLatLng(event);
    return [within(Math.round(lng), 0, this.size[0]), within(Math.round(lat), 0, this.size[1])];
  }

  #isNear(one, other) {
    return Math.hypot(one[0] - other[0], one[1] - other[1]) * 2 ** this.map.getZoom() < NEAR_PX;
  }

  /** A click, unlike a press, is no start of a drag: so she can pan while she draws an outline. */
  #click(event) {
    if (this.isHeld) return;
    if (this.tool?.form === "outline") {
      const [point, { points }] = [this.#point(event), this.tool];
      if (points.length && [points[0], points.at(-1)].some((end) => this.#isNear(point, end))) return this.finish();
      points.push(point);
    } else if (!this.tool) this.selected = event.target.grip?.index ?? -1;
    this.changed();
  }

  #press(event) {
    this.isHeld = false;
    if (event.target.closest(".leaflet-control")) return;
    const [start, grip, shape] = [this.#point(event), event.target.grip, this.drawing.shapes[this.selected]];
    if (this.tool?.form === "box" && !event.button) {
      const tool = Object.assign(this.tool, { points: [start] });
      return this.#drag(event, () => {}, (end) => {
        const isFlat = this.#isNear(start, end) || start[0] === end[0] || start[1] === end[1];
        tool.points = isFlat ? [] : boxThrough(start, end);
        if (this.tool === tool) this.finish();
      });
    }
    if (this.tool || !grip || !shape) return;
    const { points } = shape;
    if (event.button || event.altKey) {
      if (!("corner" in grip) || points.length < 4) return;
      this.#drag(event, () => {}, () => Object.assign(shape, { points: points.toSpliced(grip.corner, 1), isBox: false }));
    } else if ("after" in grip) {
      this.#drag(event, (to) => (shape.points = points.toSpliced(grip.after + 1, 0, to)));
    } else if ("corner" in grip) {
      const opposite = points[(grip.corner + 2) % 4];
      this.#drag(event, (to) => (shape.points = shape.isBox ? boxThrough(opposite, to) : points.with(grip.corner, to)));
    } else if (grip.index === this.selected) {
      this.#drag(event, (to) => this.shift([to[0] - start[0], to[1] - start[1]], points));
    }
  }

  /** Keep a gesture from Leaflet, which would pan. */
  #drag(press, move, end = () => {}) {
    press.preventDefault();
    press.stopPropagation();
    this.element.focus();
    this.isHeld = true;
    const over = new AbortController();
    const on = (type, action) => addEventListener(type, (event) => action(this.#point(event)), { signal: over.signal });
    on("pointermove", (point) => (move(point), this.draw(point)));
    for (const type of ["pointerup", "pointercancel"]) on(type, (point) => (over.abort(), end(point), this.changed()));
  }
}
