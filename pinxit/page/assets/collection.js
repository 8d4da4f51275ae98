// The collection's page: it follows the check and the run, and finds a photograph by any word of its caption.
import { $, ask } from "./asking.js";

const PAUSE_MS = 700;
let timer;
let asked = 0;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function find() {
  const words = plain($("#find").value).split(/\s+/);
  for (const slide of document.querySelectorAll(".slide")) {
    const caption = plain(slide.textContent);
    slide.hidden = !words.every((word) => caption.includes(word));
  }
  for (const role of document.querySelectorAll(".role")) role.hidden = !$(".slide:not([hidden])", role);
}

/** Only what differs is replaced, or a button could vanish between the press and the release. */
function show(status) {
  const old = $("#status");
  Object.assign(old.dataset, status.dataset);
  const [actions, ...rest] = status.children;
  if (!actions.isEqualNode(old.firstElementChild)) old.firstElementChild.replaceWith(actions);
  while (old.children[1]) old.children[1].remove();
  old.append(...rest);
}

async function update(address = "status", method = "GET") {
  clearTimeout(timer);
  const [turn, before] = [++asked, address === "run" ? "running" : $("#status").dataset.phase];
  try {
    let page = await ask(address, { method });
    const { phase, report } = $("#status", page).dataset;
    if (before === "checking" && phase !== "checking") page = await ask("./");
    if (turn !== asked) return;
    for (const part of page.querySelectorAll("[data-fresh]")) $(`#${part.id}`).replaceWith(part);
    if ($("#find").value) find();
    show($("#status", page));
    $("#lost").hidden = true;
    if (before === "running" && report) location.assign(report);
  } catch {
    $("#lost").hidden = false;
  }
  follow();
}

function follow() {
  clearTimeout(timer);
  if ($("#status").dataset.phase !== "idle") timer = setTimeout(update, PAUSE_MS);
}

$("#status").addEventListener("click", ({ target }) => {
  if (!target.dataset.post) return;
  target.disabled = true;
  update(target.dataset.post, "POST");
});
// A photograph that cannot be read leaves its mount empty.
addEventListener("error", ({ target }) => target.matches?.(".mount img") && (target.hidden = true), true);
$("#find").addEventListener("input", find);
// Coming back from a photograph, the browser may show the page as it was left.
addEventListener("pageshow", (event) => (event.persisted ? update("./") : (find(), follow())));
