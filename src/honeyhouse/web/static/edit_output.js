// The card under the editor: a job's progress, and then its `messages`, `errors` and `tables`.
import { address, button, call, counted, element, keepCalling, one } from "./common.js";
import { STILL_TRYING, cancel, follow, isOpen, jobAddress, stateOf } from "./jobs.js";
import { drawChart, drawTable, hasChart } from "./rows.js";

// A reload goes on following the job.
const FOLLOWED = "honeyhouse.errand";
const say = (text) => (one("#state").textContent = text);
const onWait = () => say(STILL_TRYING);

function begin(title) {
  one("#output h2").textContent = title;
  one("#answer").replaceChildren();
  one("#output").hidden = false;
  say("");
}

// A message may be an element, such as a link.
export function showAnswer(title, { messages = [], errors = [], tables = [] }) {
  begin(title);
  one("#answer").append(
    ...errors.map((text) => element("pre", { className: "bad", role: "alert" }, text)),
    ...messages.map((message) => element("p", {}, message)),
    ...tables.map(tableWithChart),
  );
  one("#output").scrollIntoView({ block: "nearest" });
}

function tableWithChart(table) {
  const count = table.has_more ? `The first ${counted(table.rows.length)} rows` : `${counted(table.rows.length)} ${table.rows.length === 1 ? "row" : "rows"}`;
  const head = element("div", { className: "controls" }, element("h3", {}, table.title), element("span", { className: "quiet" }, count));
  const chart = button("Chart", async () => {
    chart.remove();
    head.after(await drawChart(table, table.has_more ? `${count}.` : ""));
  });
  if (hasChart(table)) head.append(chart);
  return element("section", {}, head, drawTable(table));
}

// Only one piece of work goes on at a time. `work` gives the answer.
export async function showWork(title, work) {
  const buttons = document.querySelectorAll("[data-works]");
  for (const each of buttons) each.disabled = true;
  begin(title);
  say("Working…");
  try {
    showAnswer(title, await work());
  } catch (error) {
    showAnswer(title, { errors: [error.message] });
  } finally {
    for (const each of buttons) each.disabled = false;
    one("#cancel").hidden = one("#progress").hidden = true;
  }
}

export async function runErrand(title, errand) {
  const job = await call(address("api/edit/jobs"), { method: "POST", json: errand });
  sessionStorage.setItem(FOLLOWED, JSON.stringify({ title, job }));
  return answerOf(job);
}

export function resumeErrand() {
  const followed = JSON.parse(sessionStorage.getItem(FOLLOWED));
  if (followed) showWork(followed.title, () => answerOf(followed.job));
}

async function answerOf(job) {
  Object.assign(one("#cancel"), { hidden: false, onclick: () => cancel(job.id, onWait) });
  try {
    for await (job of follow(job, onWait)) {
      if (job.status === "running") await showProgress(job);
      else if (isOpen(job)) say(stateOf(job));
    }
  } finally {
    sessionStorage.removeItem(FOLLOWED);
  }
  if (job.status === "cancelled") return { messages: ["Cancelled. What had been built is kept."] };
  if (job.error) return { errors: [job.error] };
  const { rows } = await keepCalling(jobAddress(job.id, "/result"), {}, onWait);
  return JSON.parse(rows[0][0]);
}

async function showProgress(job) {
  const progress = await keepCalling(address(`api/edit/jobs/${job.id}/progress`), {}, onWait);
  if (!progress) return say("Running");
  Object.assign(one("#progress"), { hidden: false, max: progress.total, value: progress.done });
  say(`${counted(progress.done)} of ${counted(progress.total)} steps done. ${progress.running}`);
}
