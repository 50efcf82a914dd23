// Explore works as plain links and forms. This follows them without a reload, and searches as one types.
"use strict";

let pending;
let typing;

// `remember` is how the address goes into the history: pushState, replaceState, or not at all.
async function show(address, remember) {
  pending?.abort();
  const own = (pending = new AbortController());
  document.getElementById("explore").setAttribute("aria-busy", "true");
  let fresh;
  try {
    const answer = await fetch(address, { signal: own.signal });
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("explore");
  } catch {
    if (own.signal.aborted) return;
  }
  // The server's own page says what is wrong, or asks for a token.
  if (!fresh) return location.assign(address);

  const old = document.getElementById("explore");
  const focused = document.activeElement;
  const caret = focused.type === "search" ? focused.selectionStart : null;
  old.querySelectorAll(".js-plotly-plot").forEach(forgetChart);
  old.replaceWith(fresh);
  if (remember) history[remember](null, "", fresh.dataset.address);
  watchCharts(fresh);
  const again = focused.id && document.getElementById(focused.id);
  if (!again) return;
  again.focus({ preventScroll: true });
  if (caret !== null && remember) {
    // More may have been typed meanwhile.
    again.value = focused.value;
    again.setSelectionRange(caret, caret);
  }
}

function submit(form, remember) {
  clearTimeout(typing);
  show(`?${new URLSearchParams(new FormData(form))}`, remember);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("#explore a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  clearTimeout(typing);
  show(link.href, "pushState");
});

document.addEventListener("chartpick", (event) => {
  event.preventDefault();
  show(event.detail, "pushState");
});

document.addEventListener("submit", (event) => {
  if (!event.target.closest("#explore")) return;
  event.preventDefault();
  submit(event.target, "pushState");
});

document.addEventListener("change", ({ target }) => target.matches("#explore select") && submit(target.form, "pushState"));

document.addEventListener("input", ({ target }) => {
  if (!target.matches("#explore input[type=search]")) return;
  clearTimeout(typing);
  // Back undoes a whole search, and not each letter of it.
  const search = () => submit(document.getElementById(target.id).form, new URLSearchParams(location.search).has(target.name) ? "replaceState" : "pushState");
  typing = setTimeout(search, 250);
});

addEventListener("popstate", () => {
  const shown = document.getElementById("explore");
  if (shown && location.search !== new URL(shown.dataset.address, location).search) show(location.href);
});
