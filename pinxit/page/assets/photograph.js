// A photograph's page: its tools, its list of outlines, its keys, and saving.
import { $, ask } from "./asking.js";
import { Drawing, kindOf } from "./drawing.js";
import { Easel } from "./easel.js";

const HINTS = {
  none: "Scroll to zoom, and drag to pan. Click an outline to change it.",
  box: "Drag from one corner to the opposite one. Esc gives up.",
  outline: "Click each corner, and then the first again, or press Enter. Backspace takes one back.",
  selectedBox: "Drag the box or one of its corners. The arrow keys move it by a pixel.",
  selectedOutline: "Drag the outline or a corner. Drag a small dot to add a corner; right-click a corner to remove it.",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MERGED = `Nothing was saved: this photograph’s rows of regions.csv were changed meanwhile. That change is now shown
  together with yours. Look them over, and save again.`;
const LOST = "pinxit does not answer. Your drawing is still here: start pinxit open again with the same --port, and save.";
const PAUSE_MS = 1000;

const { query } = document.body.dataset;
const tools = [...document.querySelectorAll("[data-kind]")];
let drawing, easel, timer;
let outcome = "";

function refuse(problems = []) {
  $("#refused").hidden = !problems.length;
  $("#refused ul").replaceChildren(...problems.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

/** The stored rows, or the reasons why there are none to give. */
async function exchange(options) {
  try {
    const answer = await fetch(`photograph/outlines?${query}`, options);
    const stored = await answer.json();
    refuse(answer.status === 409 ? [MERGED] : stored.problems);
    if (stored.problems) return null;
    $("#unwritten").hidden = !stored.unwritten;
    $("#unwritten p").textContent = stored.unwritten;
    return { ...stored, isMerged: answer.status === 409 };
  } catch {
    refuse([LOST]);
    return null;
  }
}

const canSave = () => drawing.isChanged || !$("#unwritten").hidden;

async function save() {
  if (!canSave() || outcome === "Saving…") return;
  outcome = "Saving…";
  changed();
  const shapes = structuredClone(drawing.shapes); // she may draw on while they are saved
  const stored = await exchange({ method: "PUT", body: JSON.stringify({ version: drawing.version, shapes }) });
  outcome = stored && !stored.isMerged ? (stored.unwritten ? "Kept for the download" : "Saved in regions.csv") : "";
  if (stored?.isMerged) {
    drawing.merge(stored);
    easel.selected = -1;
  } else if (stored) drawing.rest({ version: stored.version, shapes });
  changed();
  if (stored) analyse();
}

async function analyse() {
  clearTimeout(timer);
  const page = await ask(`photograph/analysis?${query}`).catch(() => null);
  if (page && !$("#analysis", page).isEqualNode($("#analysis"))) {
    $("#analysis").replaceWith($("#analysis", page));
    showAnalysis();
  }
  if (page && $("#analysis").dataset.checking) timer = setTimeout(analyse, PAUSE_MS);
}

function showAnalysis() {
  easel.showAnalysis($("#analysis").dataset, $("#veiled").checked);
  showButtons();
}

function showButtons() {
  const [{ tool }, shape] = [easel, drawing.shapes[easel.selected]];
  for (const button of tools) button.ariaPressed = button.dataset.kind === tool?.kind && button.dataset.form === tool?.form;
  $("#hint").textContent = HINTS[tool?.form ?? (shape ? (shape.isBox ? "selectedBox" : "selectedOutline") : "none")];
  $("#save").disabled = !canSave();
  $("#undo").disabled = !drawing.past.length && !drawing.isChanged;
  $("#redo").disabled = !drawing.future.length;
  $("#saved").textContent = drawing.isChanged && outcome !== "Saving…" ? "Not saved" : outcome;
  $("#correct").hidden = !$("#analysis").dataset.found || drawing.shapes.some((each) => kindOf(each) === "crop");
}

/** Rows are changed in place, so that the one being typed in keeps the cursor. */
function showRows() {
  const list = $("#shapes");
  while (list.children.length > drawing.shapes.length) list.lastChild.remove();
  drawing.shapes.forEach((shape, index) => {
    const row = list.children[index] ?? list.appendChild($("#row").content.firstElementChild.cloneNode(true));
    row.className = index === easel.selected ? "selected" : "";
    row.title = shape.points.length ? "" : "This row of regions.csv has no outline that can be read.";
    Object.assign($(".swatch", row), { className: `swatch ${kindOf(shape)}`, textContent: index + 1 });
    if ($("input", row).value !== shape.name) $("input", row).value = shape.name;
    $("button", row).ariaLabel = `Delete ${shape.name}`;
  });
}

function changed(isNew) {
  drawing.settle();
  if (!drawing.shapes[easel.selected]) easel.selected = -1;
  easel.draw();
  showRows();
  showButtons();
  if (isNew && kindOf(drawing.shapes[easel.selected]) === "region") $("#shapes .selected input").select();
}

function remove(index) {
  drawing.shapes.splice(index, 1);
  easel.selected = -1;
}

/** What a key does, if anything. */
function actionOf({ key, ctrlKey, metaKey, shiftKey, target }) {
  const [isTyping, { tool, selected }] = [target.matches("#shapes input"), easel];
  if (ctrlKey || metaKey) return { s: save, y: drawing.redo, z: shiftKey ? drawing.redo : drawing.undo }[key.toLowerCase()];
  if (isTyping) return ["Enter", "Escape"].includes(key) && (() => $("#picture").focus());
  if (key === "Escape") return () => (easel.choose(null), (easel.selected = -1));
  if (tool?.points.length) return { Enter: () => easel.finish(), Backspace: () => tool.points.pop() }[key];
  if (selected < 0) return null;
  if (ARROWS[key] && drawing.shapes[selected].points.length) return () => easel.shift(ARROWS[key].map((step) => step * (shiftKey ? 10 : 1)));
  return ["Delete", "Backspace"].includes(key) && (() => remove(selected));
}

function listen() {
  const on = (element, type, action) => element.addEventListener(type, (event) => (action(event), changed()));
  const indexOf = ({ target }) => [...$("#shapes").children].indexOf(target.closest("li"));
  for (const button of tools) on(button, "click", () => easel.choose(button.ariaPressed === "true" ? null : { ...button.dataset }));
  on($("#undo"), "click", drawing.undo);
  on($("#redo"), "click", drawing.redo);
  on($("#save"), "click", save);
  on($("#veiled"), "change", showAnalysis);
  on($("#correct"), "click", () => {
    easel.choose(null);
    easel.selected = drawing.add("crop", JSON.parse($("#analysis").dataset.corners), false);
  });
  on($("#shapes"), "focusin", (event) => (easel.choose(null), (easel.selected = indexOf(event))));
  on($("#shapes"), "click", (event) => event.target.matches("button") && remove(indexOf(event)));
  on($("#shapes"), "change", () => {});
  $("#shapes").addEventListener("input", (event) => {
    drawing.shapes[indexOf(event)].name = event.target.value; // a step of the history only once it is whole
    easel.draw();
    showButtons();
  });
  const press = (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
    changed();
  };
  addEventListener("keydown", press, true);
  addEventListener("beforeunload", (event) => drawing.isChanged && event.preventDefault());
}

const stored = await exchange();
$("#hint").textContent = "";
if (stored) {
  drawing = new Drawing(stored);
  easel = new Easel($("#picture"), stored.size, query, drawing, changed);
  $("#controls").disabled = false;
  listen();
  changed();
  showAnalysis();
  analyse();
}
