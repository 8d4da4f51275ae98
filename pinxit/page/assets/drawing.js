// What is drawn on one photograph, with its history. A shape is a name, points [x, y], and the cells of its row.

export const kindOf = ({ name }) => ["crop", "exclude"].find((kind) => kind === name.trim().toLowerCase()) ?? "region";

export function boxThrough([x1, y1], [x2, y2]) {
  const [left, right, top, bottom] = [Math.min(x1, x2), Math.max(x1, x2), Math.min(y1, y2), Math.max(y1, y2)];
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const essence = ({ name, points }) => [name.trim(), points];
const has = (shapes, shape) => shapes.some((each) => same(essence(each), essence(shape)));
const withForm = (shape) => ({
  ...shape,
  isBox: shape.points.length === 4 && same(shape.points, boxThrough(shape.points[0], shape.points[2])),
});

export class Drawing {
  past = [];
  future = [];

  constructor(stored) {
    this.rest(stored);
    this.shapes = stored.shapes.map(withForm);
    this.settled = structuredClone(this.shapes);
  }

  /** Take these as the rows that the next saving replaces. */
  rest({ version, shapes }) {
    Object.assign(this, { version, stored: structuredClone(shapes) });
  }

  get isChanged() {
    return !same(this.shapes.map(essence), this.stored.map(essence));
  }

  /** Make all that was done since the last call one step of the history. */
  settle() {
    if (same(this.shapes, this.settled)) return;
    this.past.push(this.settled);
    this.future = [];
    this.settled = structuredClone(this.shapes);
  }

  undo = () => this.#travel(this.past, this.future);
  redo = () => this.#travel(this.future, this.past);

  #travel(from, to) {
    this.settle();
    if (!from.length) return;
    to.push(this.settled);
    this.settled = from.pop();
    this.shapes = structuredClone(this.settled);
  }

  /** Make the changes drawn here on top of rows that someone else has changed. No undoing goes back beyond them. */
  merge(theirs) {
    const untouched = theirs.shapes.filter((shape) => !has(this.stored, shape) || has(this.shapes, shape));
    const mine = this.shapes.filter((shape) => !has(this.stored, shape) && !has(untouched, shape));
    this.rest(theirs);
    Object.assign(this, { past: [], future: [], settled: structuredClone(theirs.shapes.map(withForm)) });
    this.shapes = [...untouched.map(withForm), ...mine];
    this.settle();
  }

  /** Add a shape, and give its index. There is one crop, so a new one takes the old one's row. */
  add(kind, points, isBox) {
    const crop = kind === "crop" ? this.shapes.findIndex((shape) => kindOf(shape) === "crop") : -1;
    if (crop >= 0) return Object.assign(this.shapes[crop], { points, isBox }) && crop;
    let number = 1;
    while (this.shapes.some(({ name }) => name === `Region ${number}`)) number++;
    return this.shapes.push({ name: kind === "region" ? `Region ${number}` : kind, points, cells: [], isBox }) - 1;
  }
}
