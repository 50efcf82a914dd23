// In the offline report, the URL's hash says which page is shown, or names a part of one.
"use strict";

function showPage() {
  const pages = [...document.querySelectorAll("article")];
  const part = document.getElementById(location.hash.slice(1));
  const shown = part?.closest("article") ?? pages.find((page) => page.dataset.page === location.hash) ?? pages[0];
  for (const page of pages) page.hidden = page !== shown;
  for (const link of document.querySelectorAll(".side nav a")) link.ariaCurrent = link.hash === shown.dataset.page ? "page" : null;
  if (part) part.scrollIntoView();
  else scrollTo(0, 0);
}

addEventListener("hashchange", showPage);
showPage();
