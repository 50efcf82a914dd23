// The editor's page: what each of its buttons does. The file that is open is in the URL.
import { readNames, replaceText } from "./code.js";
import { address, call, element, one } from "./common.js";
import { askWith, showVersions } from "./edit_dialogs.js";
import { check, chooseAgainstProject, chooseAmongOwn, closeFile, complain, current, discard, editor, listFiles, openFile, setFile, whenSaved } from "./edit_file.js";
import { onHeaderChange } from "./edit_form.js";
import { resumeErrand, runErrand, showAnswer, showWork } from "./edit_output.js";
import { sendLeftovers } from "./edit_saving.js";

const PLACES = { task: "sql/*.sql", descriptor: "schemas/*.json", metrics: "metrics/*.yaml", report: "reports/*.yaml", template: "jobs/*.sql" };
// The query page leaves its SQL here.
const NEW_TASK = "honeyhouse.new-task";
const path = () => current.saver.file.path;
const post = (route, json) => call(address(`api/edit/${route}`), { method: "POST", json });
const link = (label, page) => element("a", { href: address(page) }, label);
const stemOf = (file) => file.replace(/^.*\/|\.\w+$/g, "");
const onClick = (id, action) => one(id).addEventListener("click", () => Promise.resolve().then(action).catch(complain));

// People type a name with its folder or its ending as often as without.
function pathFor(kind, typed) {
  const [before, after] = PLACES[kind].split("*");
  const name = typed.trim().replace(before, "");
  return before + name + (/\.(sql|hql|json|ya?ml)$/i.test(name) ? "" : after);
}

async function upload(file) {
  const most = Number(one("#editing").dataset.mostMegabytes);
  if (file.size > most * 2 ** 20) throw new Error(`${file.name} is over the limit of ${most} MiB. Upload a part of it.`);
  await call(address("api/edit/upload", { name: file.name }), { method: "PUT", body: file });
}

function createFile(sql) {
  const prepare = (form) => {
    const { kind, sample, name } = form.elements;
    const showSample = () => (form.elements.source.hidden = form.elements.source.disabled = kind.value !== "descriptor");
    kind.disabled = Boolean(sql);
    kind.addEventListener("change", showSample);
    sample.addEventListener("change", () => (name.value ||= sample.files[0].name.toLowerCase().match(/\p{L}+/u)?.[0] ?? ""));
    showSample();
  };
  const create = async ({ kind, name, sample, encoding }) => {
    const file = pathFor(kind.value, name.value);
    if (kind.value !== "descriptor") return setFile(file, sql ?? one(`#start-${kind.value}`).content.textContent, { isNew: true });
    await upload(sample.files[0]);
    const { text, doubts } = await call(address("api/edit/descriptor", { encoding: encoding.value }));
    await setFile(file, text, { isNew: true });
    trySample(doubts);
  };
  askWith(one("#ask-new"), create, prepare);
}

function trySample(doubts = []) {
  return showWork("Sample", async () => {
    await whenSaved();
    const answer = await post("sample", { path: path(), day: one("#sample-day").value || null });
    return { ...answer, messages: [...answer.messages, ...doubts] };
  });
}

function loadSample() {
  return showWork("Load", async () => {
    await whenSaved();
    const answer = await post("load", { path: path(), day: one("#sample-day").value || null });
    return { ...answer, messages: [...answer.messages, link(`Open the table ${answer.table}`, `tables/${answer.table}`)] };
  });
}

function errand(title, kind, [start, end] = [one("#from").value, one("#to").value]) {
  return showWork(title, async () => {
    await whenSaved();
    return runErrand(title, { kind, path: current.saver?.file.path ?? "", start: start || null, end: end || null });
  });
}

function run() {
  if (current.saver.file.is_drafted) throw new Error(`${path()} has changes that are not applied. Apply them first, or try them with Preview.`);
  askWith(one("#ask-run"), ({ start, end }) => void errand(`Run of ${path()}`, "run", [start.value, end.value]));
}

async function rename({ to }) {
  await whenSaved();
  const file = await post("rename", { path: path(), to: pathFor(current.saver.file.kind, to.value) });
  await openFile(file.path);
}

async function apply({ message }) {
  await whenSaved();
  const outcome = await post("apply", { message: message.value }).catch((error) => {
    if (error.isUnanswered) error.message += " If it was applied, your draft is empty after a reload.";
    throw error;
  });
  if (outcome.conflicts.length) {
    showAnswer("Not applied", { errors: outcome.conflicts.map((file) => `Someone else has changed ${file} since your draft began.`) });
    return chooseAgainstProject(outcome.conflicts[0]);
  }
  if (outcome.errors.length) {
    const placed = ({ file, line, message: said }) => [file, line].filter(Boolean).map((part) => `${part}:`).join("") + ` ${said}`;
    return showAnswer("Not applied", { errors: outcome.errors.map(placed) });
  }
  await showApplied(outcome);
}

async function showApplied({ applied, commit }) {
  const open = current.saver?.file;
  await (open && open.text !== null ? openFile(open.path) : closeFile());
  const kept = current.listing.files.filter((file) => applied.includes(file.path));
  const links = kept.filter((file) => file.page).map((file) => link(`Open ${stemOf(file.path)}`, file.page));
  const next = kept.some((file) => file.kind === "task") ? ["The schedule builds a task from now on. To build it now, press Run."] : [];
  showAnswer("Applied", { messages: [`Applied ${applied.join(", ")}${commit ? `, in the commit ${commit}` : ""}.`, ...next, ...links] });
  await readNames();
}

// The form's changes go in order, each on the text as it then is.
let settingHeader = Promise.resolve();

async function setInHeader(field, value) {
  const { saver } = current;
  const text = editor.getValue();
  const changed = await post("header", { path: saver.file.path, text, field, value });
  if (saver !== current.saver) return;
  if (editor.getValue() === text) replaceText(editor, changed.text);
  else await setInHeader(field, value);
}

async function followFileLink(event) {
  const followed = event.target.closest("a.file");
  if (!followed || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = new URL(followed.href).searchParams.get("file");
  if (wanted !== current.saver?.file.path || !followed.line) await openFile(wanted);
  if (followed.line) {
    editor.gotoLine(followed.line);
    editor.focus();
  }
}

async function openFromAddress() {
  const asked = new URLSearchParams(location.search);
  if (asked.has("metrics")) {
    const first = await call(address("api/edit/metrics", { table: asked.get("metrics") }));
    history.replaceState(null, "", address("edit", { file: first.path }));
    await setFile(first.path, first.text, { isNew: true });
  } else if (asked.has("file")) {
    await openFile(asked.get("file"), { isInHistory: true });
  } else {
    await whenSaved();
    await closeFile();
  }
}

async function start() {
  const [leftover] = await sendLeftovers();
  await listFiles();
  await openFromAddress().catch(complain);
  if (leftover) await chooseAmongOwn(leftover.path, leftover.text, leftover.forget);
  if (sessionStorage.getItem(NEW_TASK) !== null) createFile(sessionStorage.getItem(NEW_TASK));
  sessionStorage.removeItem(NEW_TASK);
  resumeErrand();
  await readNames();
}

onClick("#new", () => createFile());
onClick("#apply", () => askWith(one("#ask-apply"), apply, (form) => {
  const changed = current.listing.files.filter((file) => file.change);
  form.querySelector("ul").append(...changed.map((file) => element("li", {}, `${file.path} (${file.change})`)));
}));
onClick("#rename", () => askWith(one("#ask-rename"), rename, (form) => (form.elements.to.value = path())));
onClick("#delete", () => setFile(path(), null));
onClick("#discard", discard);
onClick("#compare", () => chooseAgainstProject(path()));
for (const [id, asked] of [["#versions", () => ({ path: path() })], ["#all-versions", () => ({})]]) {
  onClick(id, async () => showVersions(await call(address("api/edit/versions", asked())), (file, text) => setFile(file, text).catch(complain)));
}
onClick("#preview", () => errand(`Preview of ${path()}`, "preview"));
onClick("#plan", () => errand("Plan of your draft", "plan", []));
onClick("#diff", () => errand("Diff of your draft", "diff"));
onClick("#run", run);
onClick("#try", () => trySample());
onClick("#load", loadSample);
onClick("#upload", () => askWith(one("#ask-upload"), async ({ sample }) => (await upload(sample.files[0]), void trySample())));
onHeaderChange((field, value) => {
  one("#header .bad").textContent = "";
  settingHeader = settingHeader.then(() => setInHeader(field, value)).catch((error) => (one("#header .bad").textContent = error.message));
});
editor.commands.addCommand({ name: "preview", bindKey: { win: "Ctrl-Enter", mac: "Cmd-Enter" }, exec: () => one("#preview").hidden || one("#preview").click() });
// All is saved as it is typed. Without this, the browser would offer to save the page.
editor.commands.addCommand({ name: "check", bindKey: { win: "Ctrl-S", mac: "Cmd-S" }, exec: check });
document.addEventListener("click", (event) => followFileLink(event).catch(complain));
addEventListener("popstate", () => openFromAddress().catch(complain));
start().catch(complain);
