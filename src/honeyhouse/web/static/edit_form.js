// What stands beside a task's SQL: the form that writes its header, and what it reads and is read by.
import { address, element, one } from "./common.js";

const form = one("#header");
const names = (text) => text.split(/[\s,]+/).filter(Boolean);
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
// How each field of text is `read` into the header's value, and `written` from it.
const FIELDS = {
  schedule: { read: (text) => text.trim(), written: String },
  depends_on: { read: names, written: (tables) => tables.join(", ") },
  not_null: { read: names, written: (columns) => columns.join(", ") },
  unique: { read: (text) => lines(text).map(names), written: (keys) => keys.map((key) => key.join(", ")).join("\n") },
  min_rows: { read: (text) => (text ? Number(text) : null), written: String },
  assert: { read: lines, written: (conditions) => conditions.join("\n") },
};

// `set(field, value)` is called whenever the person has changed one.
export function onHeaderChange(set) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target: input }) => {
    if (input.name === "publish") return set("publish", input.checked);
    if (input.name !== "time") return set(input.name, FIELDS[input.name].read(input.value));
    const [hour, minute] = input.value.split(":").map(Number);
    set("schedule", input.value && `${minute} ${hour} * * *`);
  });
}

// `header` is null while it cannot be read. `node` is the task as it was last checked, if it is sound.
export function showHeader(header, node) {
  form.querySelector("fieldset").disabled = !header;
  if (!header) return;
  const show = (input, value) => input === document.activeElement || (input.value = value);
  for (const [name, field] of Object.entries(FIELDS)) show(form.elements[name], field.written(header[name]));
  const daily = header.schedule.match(/^(\d+) (\d+) \* \* \*$/);
  show(form.elements.time, daily ? `${daily[2].padStart(2, "0")}:${daily[1].padStart(2, "0")}` : "");
  form.elements.time.parentElement.hidden = Boolean(node) && !["day", "none"].includes(node.every);
  form.elements.schedule.placeholder = node?.schedule ?? "";
  form.elements.publish.checked = header.publish;
}

// A link that the page follows with no reload.
export const fileLink = (path, label = path) => element("a", { href: address("edit", { file: path }), className: "file" }, label);

export function showLineage(node) {
  one("#lineage").hidden = !node;
  if (!node) return;
  const read = ({ table, file, window, partitions }) =>
    element("li", {}, file ? fileLink(file, table) : table, element("small", {}, [window, partitions].filter(Boolean).join(": ")));
  const orNothing = (items) => (items.length ? items : [element("li", { className: "quiet" }, "Nothing")]);
  one("#reads-title").textContent = node.every === "none" || !node.reads.length ? "Reads" : `Reads, for ${node.period}`;
  one("#reads").replaceChildren(...orNothing(node.reads.map(read)));
  one("#read-by").replaceChildren(...orNothing(node.read_by.map((path) => element("li", {}, fileLink(path)))));
}
