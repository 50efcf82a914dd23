// Under the pointer, a node stands out with all that it comes from and all that follows it.
"use strict";

const boxes = [...document.querySelectorAll(".graph a")];
const edges = [...document.querySelectorAll(".graph path")];

// The names that are reached from one by going along edges, from their `near` end to their `far` one.
function reached(name, near, far) {
  const leaving = Map.groupBy(edges, (edge) => edge.dataset[near]);
  const names = new Set([name]);
  for (const each of names) for (const edge of leaving.get(each) ?? []) names.add(edge.dataset[far]);
  return names;
}

function standOut(name) {
  const sides = name ? [reached(name, "from", "to"), reached(name, "to", "from")] : [];
  const isDim = (...names) => Boolean(name) && !sides.some((side) => names.every((each) => side.has(each)));
  for (const box of boxes) box.classList.toggle("dim", isDim(box.dataset.name));
  for (const edge of edges) edge.classList.toggle("dim", isDim(edge.dataset.from, edge.dataset.to));
}

for (const box of boxes) {
  for (const event of ["pointerenter", "focus"]) box.addEventListener(event, () => standOut(box.dataset.name));
  for (const event of ["pointerleave", "blur"]) box.addEventListener(event, () => standOut(null));
}
