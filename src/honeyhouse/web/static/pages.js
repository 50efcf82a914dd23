// Pages work as plain links and forms. This spares some reloads, and suggests filters' values.
"use strict";

// The address names the days on show, so that a copy of it shows the same ones tomorrow.
const pinned = document.querySelector("[data-address]");
if (pinned) history.replaceState(null, "", pinned.dataset.address + location.hash);

// A table may have been sorted since the page came, and another range or filter keeps that order.
function keepOrders(asked) {
  const form = document.querySelector("form.controls");
  for (const [key, value] of asked) {
    if (!form || !key.startsWith("sort.")) continue;
    const input = form.elements[key] ?? form.appendChild(Object.assign(document.createElement("input"), { type: "hidden", name: key }));
    input.value = value;
    for (const link of form.querySelectorAll(".presets a")) {
      const address = new URL(link.href);
      address.searchParams.set(key, value);
      link.href = address;
    }
  }
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-swap][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const panel = link.closest(".panel");
  // Other panels may have been sorted since this link was written.
  const [asked, wanted] = [new URLSearchParams(location.search), new URL(link.href).searchParams];
  for (const key of [`sort.${panel.dataset.panel}`, `page.${panel.dataset.panel}`]) {
    if (wanted.has(key)) asked.set(key, wanted.get(key));
    else asked.delete(key);
  }
  panel.setAttribute("aria-busy", "true");
  const answer = await fetch(`${panel.dataset.source}?${asked}`).catch(() => null);
  if (!answer?.ok) return location.assign(`?${asked}`);
  panel.outerHTML = await answer.text();
  history.replaceState(null, "", `?${asked}`);
  keepOrders(asked);
  const again = document.querySelectorAll(`[data-panel="${panel.dataset.panel}"] a[data-swap]`);
  [...again].find((each) => each.textContent === link.textContent)?.focus({ preventScroll: true });
});

for (const input of document.querySelectorAll("input[data-choices]")) {
  let timer;
  const suggest = async () => {
    const asked = new URLSearchParams(location.search);
    asked.set("holding", input.value);
    const answer = await fetch(`${input.dataset.choices}?${asked}`);
    if (answer.ok) input.list.replaceChildren(...(await answer.json()).map((text) => new Option(text, text)));
  };
  input.addEventListener("focus", suggest);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, 200);
  });
}

for (const input of document.querySelectorAll("input[data-narrows]")) {
  input.addEventListener("input", () => {
    for (const row of document.querySelectorAll(input.dataset.narrows)) {
      row.hidden = !row.textContent.toLowerCase().includes(input.value.trim().toLowerCase());
    }
  });
}

// A browser does not send the part after #, in which a link to a job has its id.
const nextPage = document.querySelector(".sign-in input[name=next]");
if (nextPage && !nextPage.value.includes("#")) nextPage.value += location.hash;

// On a phone the menu is one row, which scrolls.
const current = document.querySelector(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - 120;
