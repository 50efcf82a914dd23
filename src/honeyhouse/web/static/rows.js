// Rows as a table and as a chart. `table` has `columns`, `types` and `rows`, and each cell is text or null.
import { address, button, element, showDialog } from "./common.js";

const LONG_CELL = 60;
const MOST_BARS = 60;
const isNumber = (type) => /^(\w*int$|float|double|decimal)/.test(type ?? "");

export function drawTable({ columns, types = [], rows }) {
  const align = columns.map((_, at) => (isNumber(types[at]) ? "num" : ""));
  const cell = (text, at) => {
    if (text === null) return element("td", { className: `${align[at]} quiet` }, "NULL");
    if (text.length <= LONG_CELL && !text.includes("\n")) return element("td", { className: align[at] }, text);
    const open = () => showDialog(columns[at], [element("pre", { tabIndex: 0 }, text)]);
    return element("td", {}, Object.assign(button(text.slice(0, 2 * LONG_CELL), open, "long"), { title: "Show all of it" }));
  };
  const head = columns.map((name, at) => element("th", { className: align[at] }, name, element("small", {}, types[at] ?? "")));
  const body = rows.map((row) => element("tr", {}, ...row.map(cell)));
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body));
  return element("div", { className: "scroll cells", tabIndex: 0 }, table);
}

export const hasChart = ({ types = [], rows }) => rows.length > 1 && types.length > 1 && types.some(isNumber);

// Plotly is large, so it is loaded only when a chart is asked for. charts.js gives `watchCharts`.
let loading;
const load = (name) => new Promise((onload, onerror) => document.head.append(element("script", { src: address(`static/${name}`), onload, onerror })));

// `note` says which rows these are, if they are not all.
export async function drawChart(table, note = "") {
  await (loading ??= load("plotly.min.js").then(() => load("charts.js")));
  const places = [...table.columns.keys()];
  const numbers = places.filter((at) => isNumber(table.types[at]));
  const keys = places.filter((at) => isKey(table, at));
  const along = keys.find((at) => !numbers.includes(at)) ?? keys[0] ?? 0;
  const choice = (ariaLabel, among, chosen) => element("select", { ariaLabel, onchange: draw }, ...among.map((at) => new Option(table.columns[at], at, false, at === chosen)));
  const y = choice("Value", numbers, numbers.find((at) => at !== along));
  const x = choice("Axis", places, along);
  const said = element("span", { className: "quiet" });
  const holder = element("div");

  function draw() {
    holder.querySelectorAll(".chart").forEach(forgetChart);
    holder.replaceChildren();
    // To add them up would be right for a count, and wrong for a mean.
    said.textContent = `Several rows have the same ${table.columns[x.value]}. Choose another column, or group by this one.`;
    if (!isKey(table, x.value)) return;
    const chart = chartOf(table, x.value, y.value);
    said.textContent = chart.axis === "category" && table.rows.length > MOST_BARS ? `The first ${MOST_BARS} rows.` : note;
    holder.append(element("div", { className: "chart", chart }));
    watchCharts(holder);
  }

  draw();
  return element("div", { className: "charted" }, element("div", { className: "controls" }, y, "by", x, said), holder);
}

const isKey = (table, at) => new Set(table.rows.map((row) => row[at])).size === table.rows.length;
// Plotly reads a few tags in a label.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function chartOf({ columns, types, rows }, x, y) {
  const isTime = rows.every((row) => /^\d{4}-\d\d-\d\d([ T][\d:.]+)?$/.test(row[x]));
  const axis = isTime ? "date" : isNumber(types[x]) && rows.every((row) => Number.isFinite(parseFloat(row[x]))) ? "linear" : "category";
  const order = isTime ? (a, b) => a[x].localeCompare(b[x]) : (a, b) => a[x] - b[x];
  const shown = axis === "category" ? rows.slice(0, MOST_BARS) : rows.toSorted(order);
  const values = shown.map((row) => (Number.isFinite(parseFloat(row[y])) ? Number(row[y]) : null));
  const series = { name: escaped(columns[y]), y: values, format: "number", trace: axis === "category" ? { type: "bar" } : {} };
  const labels = shown.map((row) => (axis === "linear" ? Number(row[x]) : escaped(row[x] ?? "NULL")));
  return { axis, x: labels, series: [series], format: "number", gaps: [], drawing: axis === "category" ? "plain" : "lines" };
}
