// The Ace editor, with completion of the project's tables, their columns, and functions.
import { address, call } from "./common.js";

const MODES = { json: "json5", py: "python", yaml: "yaml", yml: "yaml" };
const dark = matchMedia("(prefers-color-scheme: dark)");
let names = { tables: {}, functions: [] };

export async function readNames() {
  names = await call(address("api/names"));
  return names;
}

// Only the columns of tables that the text names are offered.
function completions(text) {
  const words = new Set(text.toLowerCase().match(/\w+/g));
  const named = Object.entries(names.tables).filter(([table]) => words.has(table.split(".").at(-1)));
  return [
    ...named.flatMap(([table, columns]) => Object.entries(columns).map(([value, type]) => ({ value, meta: `${type}, in ${table}`, score: 3 }))),
    ...Object.keys(names.tables).map((value) => ({ value, meta: "table", score: 2 })),
    ...names.functions.map((name) => ({ caption: name, snippet: `${name}($0)`, meta: "function", score: 1 })),
  ];
}

export function createEditor(box, label, options = {}) {
  ace.config.set("basePath", address("static"));
  // A worker would be made from a blob, which the pages' policy refuses. The server does the checking.
  ace.config.setDefaultValue("session", "useWorker", false);
  const completer = { getCompletions: (editor, session, position, prefix, done) => done(null, completions(session.getValue())) };
  const editor = ace.edit(box, {
    mode: "ace/mode/sql", fontSize: 13, fontFamily: "var(--mono)", tabSize: 2, showPrintMargin: false, showFoldWidgets: false,
    enableBasicAutocompletion: [completer], enableLiveAutocompletion: true, liveAutocompletionThreshold: 2,
    textInputAriaLabel: label, ...options,
  });
  // Enter makes a new line unless a completion has been chosen. Tab takes the first.
  const completion = ace.require("ace/autocomplete").Autocomplete.for(editor);
  completion.autoSelect = false;
  completion.keyboardHandler.bindKey("Tab", () => completion.insertMatch(completion.popup.getData(Math.max(completion.popup.getRow(), 0))));
  // Tab indents, so Escape is the keyboard's way out.
  editor.commands.addCommand({ name: "leave", bindKey: "Esc", exec: () => editor.blur() });
  editor.renderer.setScrollMargin(8, 8);
  const setTheme = () => editor.setTheme(`ace/theme/${dark.matches ? "tomorrow_night" : "tomorrow"}`);
  dark.addEventListener("change", setTheme);
  setTheme();
  return editor;
}

// A file gets an undo history of its own.
export function showFile(editor, path, text) {
  const session = ace.createEditSession(text, `ace/mode/${MODES[path.split(".").at(-1).toLowerCase()] ?? "sql"}`);
  session.setOptions({ tabSize: 2, newLineMode: "unix" });
  editor.setSession(session);
}

// Unlike Ace's own setValue, this keeps the cursor, and can be undone.
export function replaceText(editor, text) {
  if (editor.getValue() === text) return;
  const cursor = editor.getCursorPosition();
  editor.session.doc.setValue(text);
  editor.selection.moveToPosition(cursor);
}
