// The query page: a client of the job API like any other. The job that is shown is in the URL's hash.
"use strict";

const PAGE_ROWS = 50;
const TONES = { succeeded: "good", failed: "bad", running: "warn" };
const one = (selector) => document.querySelector(selector);
const form = one("#ask");
const isOpen = (job) => ["pending", "running"].includes(job.status);
const counted = (count) => count.toLocaleString("en");
let shown = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(path, options, reviver) {
  const answer = await fetch(form.dataset.api + path, options);
  const body = JSON.parse(await answer.text(), reviver);
  if (!answer.ok) throw new Error(body.error);
  return body;
}

function complain(error) {
  one("#problem").textContent = error.message;
  one("#failure").hidden = false;
}

function choose(kind) {
  one("#kind").value = kind;
  for (const fields of form.querySelectorAll("fieldset")) fields.hidden = fields.disabled = fields.name !== kind;
}

const inputs = () => [...form.querySelectorAll("fieldset:enabled [data-param]")];

function asked() {
  if (!one("#kind").value) return { sql: one("#sql").value };
  const value = (input) => (input.rows ? input.value.split("\n").filter(Boolean) : input.value);
  const given = inputs().filter((input) => input.value || input.rows);
  return { template: one("#kind").value, params: Object.fromEntries(given.map((input) => [input.dataset.param, value(input)])) };
}

function fillIn(job) {
  choose(job.template ?? "");
  if (!job.template) one("#sql").value = job.sql;
  for (const input of inputs()) input.value = [job.params[input.dataset.param] ?? input.defaultValue].flat().join("\n");
}

function clear() {
  one("#failure").hidden = one("#result").hidden = one("#cancel").hidden = true;
  one("#state").textContent = "";
}

async function follow(job) {
  const mine = (shown = { id: job.id });
  clear();
  while (true) {
    const idle = job.status === "pending" && Date.now() - Date.parse(job.created_at) > 10000;
    const took = job.status === "succeeded" ? ` in ${((Date.parse(job.finished_at) - Date.parse(job.started_at)) / 1000).toFixed(2)} s` : "";
    one("#state").textContent = job.status[0].toUpperCase() + job.status.slice(1) + took + (idle ? ": no worker has taken it yet" : "");
    one("#cancel").hidden = !isOpen(job);
    if (!isOpen(job)) break;
    job = await call(`/${job.id}?wait=2`);
    if (shown !== mine) return;
  }
  listJobs().catch(complain);
  if (job.error) throw new Error(job.error);
  if (job.status === "succeeded") await showRows(job, 0);
}

async function showRows(job, offset) {
  // A double cannot hold every bigint or decimal, so a number is shown as it was sent.
  const exact = (key, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  const page = await call(`/${job.id}/result?offset=${offset}&limit=${PAGE_ROWS}`, {}, exact);
  if (shown?.id !== job.id) return;
  const align = page.types.map((type) => (/^(\w*int$|float|double|decimal)/.test(type) ? "num" : ""));
  const text = (value) => (typeof value === "string" ? value : value === null ? "NULL" : JSON.stringify(value));
  const cell = (value, at) => element("td", { className: `${align[at]} ${value === null ? "quiet" : ""}` }, text(value));
  const head = page.columns.map((name, at) => element("th", { className: align[at] }, name, element("small", {}, page.types[at])));
  one("#result thead").replaceChildren(element("tr", {}, ...head));
  one("#result tbody").replaceChildren(...page.rows.map((row) => element("tr", {}, ...row.map(cell))));
  const end = offset + page.rows.length;
  one("#result .pager span").textContent = end ? `${counted(offset + 1)}–${counted(end)} of ${counted(job.row_count)}` : "No rows";
  Object.assign(one("#previous"), { disabled: !offset, onclick: () => showRows(job, Math.max(offset - PAGE_ROWS, 0)).catch(complain) });
  Object.assign(one("#next"), { disabled: end >= job.row_count, onclick: () => showRows(job, end).catch(complain) });
  one("#result time").textContent = `Kept until ${new Date(job.expires_at).toLocaleString()}`;
  for (const format of ["csv", "xlsx", "parquet"]) one(`#${format}`).href = `${form.dataset.api}/${job.id}/result?format=${format}&bom=true`;
  one("#result").hidden = false;
}

async function listJobs() {
  const { jobs } = await call("?limit=10");
  const row = (job) => element(
    "tr", {},
    element("td", {}, element("span", { className: `badge ${TONES[job.status] ?? ""}` }, job.status)),
    element("td", {}, element("a", { href: `#${job.id}` }, element("code", {}, (job.sql ?? `${job.template} ${JSON.stringify(job.params)}`).slice(0, 300)))),
    element("td", { className: "quiet short wide" }, new Date(job.created_at).toLocaleString()),
  );
  one("#history tbody").replaceChildren(...jobs.map(row));
  one("#history").hidden = !jobs.length;
}

async function open() {
  if (!/^#\w+$/.test(location.hash)) return;
  const job = await call(`/${location.hash.slice(1)}`);
  fillIn(job);
  await follow(job);
}

async function submit() {
  shown = null;
  clear();
  const job = await call("", { method: "POST", body: JSON.stringify(asked()) });
  history.pushState(null, "", `#${job.id}`);
  await follow(job);
}

if (form) {
  form.addEventListener("submit", (event) => (event.preventDefault(), submit().catch(complain)));
  form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
  one("#kind").addEventListener("change", () => choose(one("#kind").value));
  one("#cancel").addEventListener("click", () => call(`/${shown.id}`, { method: "DELETE" }).catch(complain));
  addEventListener("hashchange", () => open().catch(complain));
  choose(one("#kind").value);
  listJobs().then(open).catch(complain);
}
