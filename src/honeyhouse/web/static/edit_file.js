// The file that is open: its text, its saving and its errors, and the list of all files.
import { createEditor, replaceText, showFile } from "./code.js";
import { address, call, element, one } from "./common.js";
import { showBothVersions } from "./edit_dialogs.js";
import { fileLink, showHeader, showLineage } from "./edit_form.js";
import { showAnswer } from "./edit_output.js";
import { Saver, put } from "./edit_saving.js";

const GROUPS = { task: "Tasks", descriptor: "Sources", metrics: "Metrics", report: "Reports", template: "Templates", code: "Read only" };
export const editor = createEditor(one("#text"), "The file's text");
// The open file's `saver`, its `node` as last checked, and the server's `listing` of files.
export const current = { saver: null, node: null, listing: { files: [], upload: null } };
const say = (text, tone = "quiet") => Object.assign(one("#saved"), { textContent: text, className: tone });
export const complain = (error) => showAnswer("It was not done", { errors: [error.message] });
export const readFile = (path) => call(address("api/edit/file", { path }));
export const whenSaved = async () => current.saver?.finish();
let isDayChosen = false;

export async function listFiles() {
  const { files } = (current.listing = await call(address("api/edit/files")));
  const item = ({ path, change, has_conflict: hasConflict }) => {
    const link = fileLink(path, path.replace(/^(?!macros)\w+\//, ""));
    link.ariaCurrent = path === current.saver?.file.path ? "page" : null;
    if (change) link.append(element("span", { className: `badge ${hasConflict ? "bad" : "warn"}` }, hasConflict ? "conflict" : change));
    return link;
  };
  const groups = Object.entries(GROUPS).map(([kind, title]) => [title, files.filter((file) => file.kind === kind)]);
  one("#files").replaceChildren(...groups.flatMap(([title, some]) => (some.length ? [element("h3", {}, title), ...some.map(item)] : [])));
  one("#find").dispatchEvent(new Event("input"));
  const changed = files.filter((file) => file.change).length;
  one("#draft").textContent = changed ? `Your draft changes ${changed === 1 ? "1 file" : `${changed} files`}` : "Your draft is empty";
  one("#apply").hidden = !changed;
}

export async function openFile(path, { isInHistory = false } = {}) {
  await whenSaved();
  const file = await readFile(path);
  // The person may have typed while it was being read.
  await whenSaved();
  if (file.text === null && !file.is_drafted) throw new Error(`There is no ${path}.`);
  if (!isInHistory && path !== current.saver?.file.path) history.pushState(null, "", address("edit", { file: path }));
  current.saver = new Saver(file, { saved, refused, waiting: (error) => say(`Not saved yet: ${error.message} It is kept in this browser.`, "bad") });
  current.node = null;
  showFile(editor, path, file.text ?? file.current.text ?? "");
  editor.setReadOnly(file.kind === "code" || file.text === null);
  one("#problems").replaceChildren();
  showLineage(null);
  show(file);
  editor.resize();
  await listFiles();
  one("#files [aria-current]")?.scrollIntoView({ block: "nearest" });
  check();
}

export function closeFile() {
  current.saver = null;
  one("#open").hidden = true;
  one("#none").hidden = false;
  history.replaceState(null, "", address("edit"));
  return listFiles();
}

// Gives a file a new text in the draft, or with null deletes it.
export async function setFile(path, text, { isNew = false } = {}) {
  await whenSaved();
  const { base, seen, text: earlier } = await readFile(path);
  if (isNew && earlier !== null) throw new Error(`There is a ${path} already.`);
  const file = await put({ path, text, base, seen });
  await (file.text === null && !file.is_drafted ? closeFile() : openFile(path));
}

function show(file) {
  one("#none").hidden = true;
  one("#open").hidden = false;
  one("#path").textContent = file.path;
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = file.text === null || !part.dataset.for.split(" ").includes(file.kind);
  one("#discard").hidden = !file.is_drafted;
  one("#compare").hidden = !file.has_conflict;
  if (file.has_conflict) say("Someone else has changed this file.", "bad");
  else if (file.text === null) say("Deleted in your draft");
  else if (file.kind === "code") say("This file is changed only in a checkout");
  else say(file.is_drafted ? "Saved in your draft" : "As in the project");
  showHeader(file.form, current.node);
}

function saved(file) {
  if (!current.saver.isSaved) return;
  show(file);
  listFiles().catch(() => {});
  check();
}

async function refused(error) {
  say(`Not saved: ${error.message}`, "bad");
  if (error.status !== 409) return;
  const { saver } = current;
  await chooseAmongOwn(saver.file.path, editor.getValue(), () => saver.forget());
}

// The draft has another text of this file than the one that was typed here, from another tab.
export async function chooseAmongOwn(path, mine, forget) {
  const other = await readFile(path);
  const keep = async (text) => {
    await put({ path, text, base: other.base, seen: other.seen });
    await take();
  };
  const take = () => (forget(), openFile(path));
  showBothVersions({
    title: `You have changed ${path} in two places`, whose: "In your draft, from another tab", mine, theirs: other.text,
    keep: (text) => keep(text).catch(complain), take: () => take().catch(complain),
  });
}

// The project's file is no longer the one that the draft began from.
export async function chooseAgainstProject(path) {
  await openFile(path);
  const { text: mine, seen, current: theirs } = current.saver.file;
  const keep = async (text) => {
    await put({ path, text, base: theirs.digest, seen });
    await (text === null && theirs.text === null ? closeFile() : openFile(path));
  };
  showBothVersions({
    title: `Someone else has changed ${path}`, whose: "In the project now", mine, theirs: theirs.text,
    keep: (text) => keep(text).catch(complain), take: () => discard().catch(complain),
  });
}

// Goes back to the project's file. Undo brings back what was typed.
export async function discard() {
  const { saver } = current;
  const typed = editor.getValue();
  await saver.finish().catch(() => saver.forget());
  const file = await call(address("api/edit/file", { path: saver.file.path }), { method: "DELETE" });
  if (file.text === null) return closeFile();
  await openFile(file.path);
  const quiet = current.saver;
  current.saver = null;
  showFile(editor, file.path, typed);
  replaceText(editor, file.text);
  current.saver = quiet;
}

// One check runs at a time. If another is wanted meanwhile, its answer is the one that is shown.
let isChecking = false;
let isWantedAgain = false;

export async function check() {
  isWantedAgain = true;
  if (isChecking) return;
  isChecking = true;
  one("#problems").ariaBusy = "true";
  while (isWantedAgain && current.saver) {
    isWantedAgain = false;
    const json = { path: current.saver.file.path, day: (isDayChosen && one("#from").value) || null };
    const unchecked = (error) => ({ errors: [], warnings: [{ message: `Not checked: ${error.message}` }], node: null });
    const found = await call(address("api/edit/check"), { method: "POST", json }).catch(unchecked);
    if (!isWantedAgain && current.saver) showChecked(found);
  }
  isChecking = false;
  one("#problems").ariaBusy = null;
}

function showChecked({ errors, warnings, node }) {
  const { file } = current.saver;
  const problems = [...errors.map((each) => ({ ...each, type: "error" })), ...warnings.map((each) => ({ ...each, type: "warning" }))];
  const own = problems.filter((each) => each.file === file.path);
  editor.session.setAnnotations(own.map(({ line, message, type }) => ({ row: (line ?? 1) - 1, text: message, type })));
  const item = ({ file: path, line, message, type }) => {
    const place = path && Object.assign(fileLink(path, line ? `${path}:${line}` : path), { line });
    return element("li", { className: type }, ...(place ? [place] : []), element("pre", {}, message));
  };
  one("#problems").replaceChildren(...problems.map(item));
  if (!problems.length) one("#problems").append(element("li", { className: "none" }, "No errors"));
  // While a task is half typed, what it last read stays on show.
  current.node = node ?? current.node;
  if (node && !isDayChosen) one("#from").value = one("#to").value = node.day;
  showLineage(file.text === null ? null : current.node);
  showHeader(file.form, current.node);
}

editor.on("change", () => {
  if (!current.saver) return;
  say("Saving…");
  current.saver.change(editor.getValue());
});
one("#days").addEventListener("change", ({ target }) => {
  isDayChosen = true;
  if (target.id === "from" && one("#to").value && one("#to").value < target.value) one("#to").value = target.value;
  check();
});
addEventListener("beforeunload", (event) => current.saver && !current.saver.isSaved && event.preventDefault());
