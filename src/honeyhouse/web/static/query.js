// The query page: a client of the job API like any other. The job that is shown is in the URL's hash.
import { createEditor, readNames, replaceText } from "./code.js";
import { address, button, call, counted, element, keepCalling, one, randomId } from "./common.js";
import { STILL_TRYING, cancel, follow, isOpen, jobAddress, stateOf } from "./jobs.js";
import { drawChart, drawTable, hasChart } from "./rows.js";

const PAGE_ROWS = 50;
const CHART_ROWS = 2000;
const PAGE_JOBS = 10;
const TONES = { succeeded: "good", failed: "bad", running: "warn" };
const TYPED = "honeyhouse.query";
const form = one("#ask");
const editor = one("#sql") && createEditor(one("#sql"), "SQL", { minLines: 8, maxLines: 28, placeholder: "SELECT …" });
// What the page is following: `asked` as JSON, a promise of the job as `submitted`, and whether it `isOpen`.
let shown = null;

const say = (text) => (one("#state").textContent = text);
const onWait = () => say(STILL_TRYING);

function complain(error, title = "It did not run") {
  one("#failure h2").textContent = title;
  one("#problem").textContent = error.message;
  one("#failure").hidden = false;
}

const cannotShow = (error) => complain(error, "It cannot be shown");

function choose(kind) {
  one("#kind").value = kind;
  for (const fields of form.querySelectorAll("fieldset")) fields.hidden = fields.disabled = fields.name !== kind;
  if (one("#save-as-task")) one("#save-as-task").hidden = kind !== "";
}

const inputs = () => [...form.querySelectorAll("fieldset:enabled [data-param]")];

// An empty field is NULL if that is the parameter's default. Otherwise it is empty, and never the default.
function valueOf(input) {
  if (!input.value.trim() && "nullable" in input.dataset) return null;
  return input.rows ? input.value.split("\n").filter(Boolean) : input.value;
}

function asked() {
  if (!one("#kind").value) return { sql: editor.getValue() };
  return { template: one("#kind").value, params: Object.fromEntries(inputs().map((input) => [input.dataset.param, valueOf(input)])) };
}

function fillIn({ sql, template, params }) {
  if (![...one("#kind").options].some((option) => option.value === (template ?? ""))) return;
  choose(template ?? "");
  if (!template) replaceText(editor, sql);
  for (const input of inputs()) {
    const value = params[input.dataset.param];
    input.value = value === undefined ? input.defaultValue : [value ?? ""].flat().join("\n");
  }
}

// What is typed outlasts a reload, and a new sign-in. It is kept with the job that it was typed over.
const keepTyped = () => sessionStorage.setItem(TYPED, JSON.stringify({ ...asked(), hash: location.hash }));

function begin(watched) {
  shown = watched;
  one("#failure").hidden = one("#result").hidden = one("#hint").hidden = one("#caveats").hidden = true;
  one("#cancel").hidden = !watched.isOpen;
  say("");
  return watched;
}

async function watch(mine) {
  let job = await mine.submitted;
  for await (job of follow(job, onWait)) {
    if (shown !== mine) return;
    say(stateOf(job));
  }
  mine.isOpen = false;
  one("#cancel").hidden = true;
  Object.assign(one("#hint"), { textContent: job.hint, hidden: !job.hint });
  showCaveats(job.caveats);
  listJobs(0).catch(cannotShow);
  if (job.error) complain(new Error(job.error));
  if (job.status === "succeeded") await showRows(mine, job, 0);
}

function showCaveats(caveats) {
  // Every second part is a command, which stood between backticks.
  const parts = (text) => text.split(/`(honeyhouse [^`\n]*)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));
  const item = (each) => element(
    "li", {},
    element("span", { className: `badge ${each.is_fault ? "bad" : "warn"}` }, each.label),
    element("pre", {}, ...parts(each.message)),
  );
  one("#caveats ul").replaceChildren(...caveats.map(item));
  one("#caveats").hidden = !caveats.length;
}

async function readRows(job, offset, limit) {
  // A double cannot hold every bigint or decimal, so a number is shown as it was sent.
  const reviver = (key, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  const page = await keepCalling(jobAddress(job.id, "/result", { offset, limit }), { reviver }, onWait);
  const text = (value) => (typeof value === "string" || value === null ? value : JSON.stringify(value));
  return { ...page, rows: page.rows.map((row) => row.map(text)) };
}

async function showRows(mine, job, offset) {
  const page = await readRows(job, offset, PAGE_ROWS);
  if (shown !== mine) return;
  say(stateOf(job));
  one("#rows").replaceChildren(drawTable(page));
  const end = offset + page.rows.length;
  one("#result .pager span").textContent = end ? `${counted(offset + 1)}–${counted(end)} of ${counted(job.row_count)}` : "No rows";
  Object.assign(one("#previous"), { disabled: !offset, onclick: () => showRows(mine, job, Math.max(offset - PAGE_ROWS, 0)).catch(cannotShow) });
  Object.assign(one("#next"), { disabled: end >= job.row_count, onclick: () => showRows(mine, job, end).catch(cannotShow) });
  if (one("#result").hidden) {
    one("#chart").replaceChildren();
    Object.assign(one("#draw"), { hidden: !hasChart(page), onclick: () => showChart(mine, job).catch(cannotShow) });
  }
  one("#result time").textContent = `Kept until ${new Date(job.expires_at).toLocaleString()}`;
  for (const format of ["csv", "xlsx", "parquet"]) one(`#${format}`).href = jobAddress(job.id, "/result", { format, bom: true });
  one("#result").hidden = false;
}

async function showChart(mine, job) {
  const note = job.row_count > CHART_ROWS ? `The first ${counted(CHART_ROWS)} rows.` : "";
  const chart = await drawChart(await readRows(job, 0, CHART_ROWS), note);
  if (shown !== mine) return;
  one("#chart").replaceChildren(chart);
  one("#draw").hidden = true;
}

async function listJobs(offset) {
  const { jobs, next_offset: following } = await keepCalling(address("api/jobs", { limit: PAGE_JOBS, offset }), {}, () => {});
  const row = (job) => element(
    "tr", {},
    element("td", {}, element("span", { className: `badge ${TONES[job.status] ?? ""}` }, job.status)),
    element("td", {}, element("a", { href: `#${job.id}` }, element("code", {}, (job.sql ?? `${job.template} ${JSON.stringify(job.params)}`).slice(0, 300)))),
    element("td", { className: "quiet short wide" }, new Date(job.created_at).toLocaleString()),
  );
  one("#history tbody").replaceChildren(...jobs.map(row));
  Object.assign(one("#newer"), { disabled: !offset, onclick: () => listJobs(offset - PAGE_JOBS).catch(cannotShow) });
  Object.assign(one("#older"), { disabled: following === null, onclick: () => listJobs(following).catch(cannotShow) });
  one("#history").hidden = !jobs.length;
}

async function listTables() {
  const { tables } = await readNames();
  const insert = (name) => () => (editor.insert(name), editor.focus());
  const column = ([name, type]) => element("li", {}, button(name, insert(name), "plain"), element("span", { className: "quiet" }, type));
  const item = ([name, columns]) => {
    const start = button("Select its rows", insert(`SELECT * FROM ${name} LIMIT 100`), "plain link");
    return element("details", {}, element("summary", {}, name), element("ul", {}, element("li", {}, start), ...Object.entries(columns).map(column)));
  };
  one("#names").replaceChildren(...Object.entries(tables).map(item));
}

// Opens the job of the URL. Unless the form is to be left as it is, it gets that job's query.
async function open(isFormKept) {
  if (!/^#\w+$/.test(location.hash)) return;
  const job = await keepCalling(jobAddress(location.hash.slice(1)), {}, onWait);
  if (!isFormKept) fillIn(job);
  await watch(begin({ submitted: job, isOpen: isOpen(job) }));
}

async function cancelShown(watched) {
  const job = await Promise.resolve(watched.submitted).catch(() => null);
  if (job) await cancel(job.id, onWait);
}

// A second Run of the same query goes on waiting for the first. Any other takes its place, and cancels it.
async function submit() {
  const json = asked();
  const earlier = shown?.isOpen && shown;
  if (earlier && earlier.asked === JSON.stringify(json)) return;
  if (earlier) cancelShown(earlier).catch(cannotShow);
  // With a key, a request that is sent again after a break makes no second job.
  const submitted = keepCalling(address("api/jobs"), { method: "POST", json, headers: { "Idempotency-Key": randomId() } }, onWait);
  const mine = begin({ asked: JSON.stringify(json), submitted, isOpen: true });
  try {
    const job = await submitted;
    if (shown !== mine) return;
    history.pushState(null, "", `#${job.id}`);
  } catch (error) {
    if (shown !== mine) return;
    begin({ isOpen: false });
    history.pushState(null, "", location.pathname);
    return complain(error);
  } finally {
    keepTyped();
  }
  await watch(mine);
}

function saveAsTask() {
  sessionStorage.setItem("honeyhouse.new-task", editor.getValue());
  location.assign(address("edit"));
}

form.addEventListener("submit", (event) => (event.preventDefault(), submit().catch(cannotShow)));
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
form.addEventListener("input", keepTyped);
editor?.on("change", keepTyped);
one("#kind").addEventListener("change", () => choose(one("#kind").value));
one("#cancel").addEventListener("click", () => cancelShown(shown).catch(cannotShow));
one("#save-as-task")?.addEventListener("click", saveAsTask);
addEventListener("hashchange", () => open(false).catch(cannotShow));

const typed = JSON.parse(sessionStorage.getItem(TYPED));
choose(one("#kind").value);
if (typed) fillIn(typed);
if (editor) listTables().catch(cannotShow);
listJobs(0).then(() => open(typed?.hash === location.hash)).catch(cannotShow);
