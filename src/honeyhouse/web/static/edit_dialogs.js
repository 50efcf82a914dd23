// The editor's questions: a few fields to fill in, two versions of a file, and its earlier versions.
import { button, element, showDialog } from "./common.js";

// Shows the form of a <template>, until `act` has taken its fields with no error.
export function askWith(template, act, prepare = () => {}) {
  const form = template.content.firstElementChild.cloneNode(true);
  const problem = element("p", { className: "bad", role: "alert" });
  const submit = element("button", { className: "primary" }, template.dataset.action);
  prepare(form);
  const dialog = showDialog(template.dataset.title, [form]);
  form.append(problem, dialog.lastElementChild);
  form.lastElementChild.prepend(submit);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(form.elements);
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      submit.disabled = false;
    }
  });
}

// A text, with a mark on each line that the other lacks.
function marked(text, other) {
  if (text === null) return element("pre", { className: "quiet" }, "There is no such file.");
  const known = new Set(other?.split("\n"));
  const line = (each) => element(known.has(each) ? "span" : "mark", {}, `${each}\n`);
  return element("pre", { tabIndex: 0 }, ...text.split("\n").map(line));
}

// `keep(text)` is given the person's own version, into which they may have merged the other.
export function showBothVersions({ title, mine, theirs, whose, keep, take }) {
  const own = element("textarea", { value: mine ?? "", disabled: mine === null, placeholder: "You have deleted it.", spellcheck: false, wrap: "off" });
  const sides = element(
    "div", { className: "sides" },
    element("label", {}, "Yours", own),
    element("div", {}, element("h3", {}, whose), marked(theirs, mine)),
  );
  const advice = element("p", { className: "quiet" }, "Nothing was overwritten. Copy what you want of the marked lines into yours, and keep it.");
  showDialog(title, [advice, sides], [["Keep mine", () => keep(mine === null ? null : own.value)], ["Take the other", take]]);
}

// `putBack(path, text)` makes an earlier text the draft's.
export function showVersions(edits, putBack) {
  const item = (edit) => {
    const when = new Date(`${edit.applied_at}Z`).toLocaleString();
    const before = element("div", {}, element("h3", {}, "Before"), marked(edit.text_before, edit.text_after));
    const after = element("div", {}, element("h3", {}, "After"), marked(edit.text_after, edit.text_before));
    for (const [side, text] of [[before, edit.text_before], [after, edit.text_after]]) {
      if (text !== null) side.append(button("Put this back", () => (dialog.close(), putBack(edit.path, text))));
    }
    const summary = element("summary", {}, edit.message, element("small", {}, `${edit.path} · ${edit.author} · ${when}`));
    return element("details", { open: edit === edits[0] }, summary, element("div", { className: "sides" }, before, after));
  };
  const none = element("p", { className: "quiet" }, "Nothing has been applied from the editor. Changes made in a checkout are in git.");
  const dialog = showDialog("Earlier versions", edits.length ? edits.map(item) : [none]);
}
