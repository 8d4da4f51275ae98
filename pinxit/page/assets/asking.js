export const $ = (selector, within = document) => within.querySelector(selector);

/** A page or a fragment from pinxit, parsed. */
export async function ask(address, options) {
  const answer = await fetch(address, options);
  if (!answer.ok) throw new Error(answer.statusText);
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}
