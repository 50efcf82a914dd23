// Draws what a chart type in reports/panel_types/ describes. Every label in it is already escaped for Plotly.
"use strict";

const COLOURS = ["#e8930c", "#3f63d8", "#1a9e8f", "#d6506d", "#8a63d2", "#6f9a2e", "#2f9fd6", "#a8683a", "#c45bb5", "#8b8780"];
const TICKS = { number: { separatethousands: true }, percent: { tickformat: ".1~%" }, bytes: { tickformat: "~s", ticksuffix: "B" }, seconds: { ticksuffix: "s" } };
const MOST_HEATMAP_LABELS = 62;
const AXIS = { ticks: "", automargin: true, fixedrange: true, zeroline: false, ticklabelstandoff: 6 };
const colourOf = (at) => COLOURS[at % COLOURS.length];
const sizeOf = (box) => `${box.clientWidth} ${box.clientHeight}`;
const styled = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

function written(value, format) {
  if (value === null) return "";
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  const options = {
    percent: { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: Math.abs(value) < 0.01 ? 2 : 1 },
    bytes: { notation: "engineering", maximumFractionDigits: 1 },
  };
  const text = (formatters[[format, Math.abs(value) < 1, Math.abs(value) < 0.01]] ??= new Intl.NumberFormat("en", options[format] ?? digits)).format(value);
  if (format === "bytes") return text.replace(/E(.+)/, (all, power) => ` ${["B", "kB", "MB", "GB", "TB", "PB"][power / 3] ?? `${all} B`}`);
  return format === "seconds" ? `${text}s` : text;
}
const formatters = {};

function described(series) {
  return series.y.map((value, at) => {
    const bounds = series.low && series.low[at] !== null && series.high[at] !== null;
    const [own, low, high] = [value, series.low?.[at], series.high?.[at]].map((each) => written(each ?? null, series.format));
    return bounds ? `${own} (${low} to ${high})` : own;
  });
}

function whiskers(series) {
  const from = (bounds) => bounds.map((bound, at) => (bound === null ? null : Math.abs(bound - series.y[at])));
  return series.low && { array: from(series.high), arrayminus: from(series.low), color: styled("--ink"), thickness: 1.2, width: 4 };
}

// Names go on the axis by position, since two may look alike once they are cut short.
function namedAxis(names, room, most) {
  const cut = (name) => {
    const letters = name.match(/&\w+;|./gsu) ?? [];
    return letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : name;
  };
  const shown = [...names.keys()].filter((at) => at % Math.ceil(names.length / most) === 0);
  return { type: "linear", tickvals: shown, ticktext: shown.map((at) => cut(names[at])), showgrid: false, zeroline: false };
}

// A trace for each series, which the panel's type may have given attributes of its own.
function plain(chart) {
  return chart.series.map((series, at) => ({
    x: chart.x, y: series.y, name: series.name, legendgroup: `${at}`, marker: { color: colourOf(at) },
    customdata: described(series), hovertemplate: "%{customdata}", error_y: whiskers(series),
    ...series.trace,
  }));
}

// A point with a gap on both sides has no line to show it, so it gets a dot.
function asLine(trace, colour, width) {
  const isAlone = (at) => (trace.y[at - 1] ?? null) === null && (trace.y[at + 1] ?? null) === null;
  const marker = { color: colour, size: trace.y.map((_, at) => (isAlone(at) ? 7 : 0)), opacity: 1, line: { width: 0 } };
  return { ...trace, mode: "lines+markers", cliponaxis: false, line: { color: colour, width }, marker };
}

function lines(chart, layout) {
  return plain(chart).flatMap((given, at) => {
    const series = chart.series[at];
    const colour = colourOf(at);
    const trace = asLine(given, colour, 2.2);
    // A rate would lie flat on the axis of a count.
    if (series.format !== chart.format) {
      layout.yaxis2 ??= { ...AXIS, overlaying: "y", side: "right", tickmode: "auto", showgrid: false, rangemode: "tozero", nticks: 6, tickfont: { color: colour }, ...TICKS[series.format] };
      trace.yaxis = "y2";
    }
    // Plotly would fill across a gap.
    if (series.y.includes(null)) return trace;
    if (!series.low) return chart.series.length === 1 ? { ...trace, fill: "tozeroy", fillcolor: `${colour}1c` } : trace;
    const edge = { x: chart.x, yaxis: trace.yaxis, mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false, legendgroup: `${at}` };
    return [{ ...edge, y: series.low }, { ...edge, y: series.high, fill: "tonexty", fillcolor: `${colour}26` }, { ...trace, error_y: undefined }];
  });
}

// Plotly stacks a missing value as zero. So each run of points between two gaps is a stack of its own.
function areas(chart) {
  const gaps = new Set([...chart.gaps, ...chart.unpublished]);
  const runs = [[]];
  for (const [at, x] of chart.x.entries()) {
    if (gaps.has(x)) runs.push([]);
    else runs.at(-1).push(at);
  }
  const traces = plain(chart);
  return runs.filter((run) => run.length).flatMap((run, number) => traces.map((trace, at) => {
    const [x, y, customdata] = [trace.x, trace.y, trace.customdata].map((all) => run.map((point) => all[point]));
    const line = asLine({ ...trace, x, y, customdata, error_y: undefined }, colourOf(at), 1.5);
    return { ...line, stackgroup: `run ${number}`, fillcolor: `${colourOf(at)}55`, showlegend: number === 0, meta: { first: run[0] } };
  }));
}

function ranking(chart, layout, box) {
  const traces = plain(chart);
  const hasBounds = chart.series.some((series) => series.low);
  box.style.height = `${Math.max(270, Math.min(chart.x.length * chart.series.length * 24 + 40, 1200))}px`;
  layout.xaxis = { ...layout.yaxis, visible: hasBounds };
  layout.yaxis = { ...namedAxis(chart.x, Math.floor(box.clientWidth / 17), 50), autorange: "reversed", automargin: true, fixedrange: true, ticklabelstandoff: 8, tickfont: { color: styled("--ink"), size: 12 } };
  Object.assign(layout, { hovermode: "closest", margin: { ...layout.margin, r: hasBounds ? 12 : 52, b: hasBounds ? 28 : 4 } });
  return traces.map(({ error_y, ...trace }) => ({
    ...trace, orientation: "h", x: trace.y, y: [...chart.x.keys()], error_x: error_y, hovertext: chart.x,
    hovertemplate: "%{hovertext}<br><b>%{customdata}</b><extra></extra>",
    text: trace.customdata, textposition: hasBounds ? "none" : "outside", cliponaxis: false, constraintext: "none",
    width: chart.series.length === 1 && chart.x.length < 6 ? chart.x.length / 9 : undefined,
  }));
}

// A cell's number, in as few letters as it takes.
function brief(value, format, room) {
  if (value === null) return "";
  const full = written(value, format);
  if (full.length <= room) return full;
  if (format === "percent") return `${Math.round(value * 100)}%`;
  return new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 }).format(value);
}

function heatmap(chart, layout, box) {
  const names = chart.series.map((series) => series.name);
  const labelled = Math.min(names.length, MOST_HEATMAP_LABELS);
  box.style.height = `${Math.max(270, labelled * 20 + 56)}px`;
  layout.yaxis = { ...namedAxis(names, 18, labelled), ticks: "", range: [names.length - 0.5, -0.5], automargin: true, fixedrange: true, ticklabelstandoff: 6 };
  layout.xaxis.title = { text: chart.across, font: { size: 11 }, standoff: 6 };
  Object.assign(layout, { hovermode: "closest", showlegend: false });
  const gap = chart.x.length * names.length < 1500 ? 2 : 0;
  const width = (box.clientWidth - 110) / chart.x.length;
  const text = chart.series.map((series) => series.y.map((value) => brief(value, chart.format, width / 7)));
  const longest = text.flat().reduce((most, each) => Math.max(most, each.length), 1);
  const size = Math.min(11, (width - gap) / longest / 0.62);
  // Numbers take the place of the scale, wherever they can be read.
  const hasNumbers = size >= 7 && labelled === names.length;
  return [{
    type: "heatmap", x: chart.x, y: [...names.keys()], z: chart.series.map((series) => series.y), xgap: gap, ygap: gap,
    customdata: chart.series.map((series) => described(series).map((each) => `${chart.down}: ${series.name}<br><b>${each}</b>`)),
    hovertemplate: "%{xaxis.title.text}: %{x}<br>%{customdata}<extra></extra>", hoverongaps: false,
    colorscale: [[0, styled("--wash")], [0.55, "#f5a623"], [1, styled("--link") === "#9a5700" ? "#9a4a00" : "#ffe9b8"]],
    colorbar: { thickness: 8, outlinewidth: 0, xpad: 6, ypad: 0, ...TICKS[chart.format] },
    ...(hasNumbers && { text, texttemplate: "%{text}", textfont: { size }, showscale: false }),
  }];
}

// Weeks and months have names, of which as many are shown as fit.
function periodTicks(chart, box) {
  const step = Math.ceil(chart.x.length / Math.max(1, Math.floor((box.clientWidth - 50) / (Math.max(...chart.x.map((name) => name.length)) * 6.2 + 12))));
  return { tickvals: chart.x.filter((_, at) => at % step === 0), tickangle: 0 };
}

// Plotly cuts off a name that is wider than the chart, so one is broken into lines. Returns the legend's height.
function fitLegend(traces, box) {
  const room = Math.floor((box.clientWidth - 110) / 6.5);
  const shown = traces.filter((trace) => trace.name && trace.showlegend !== false);
  let lines = 0;
  let longest = 0;
  for (const trace of shown) {
    const letters = trace.name.match(/&\w+;|./gsu) ?? [];
    const parts = [];
    for (let at = 0; at < letters.length; at += room) parts.push(letters.slice(at, at + room).join(""));
    trace.name = parts.join("<br>");
    lines += parts.length;
    longest = Math.max(longest, Math.min(letters.length, room));
  }
  const abreast = Math.max(1, Math.floor((box.clientWidth - 60) / (longest * 6.5 + 50)));
  return Math.ceil(lines / abreast) * 20;
}

// A value takes the place of its dimension's others, as several would mean any of them.
function choose(parameters, key, value) {
  if (key !== "where") return parameters.set(key, value);
  const dimension = value.slice(0, value.indexOf("=") + 1);
  for (const other of parameters.getAll(key)) if (other.startsWith(dimension)) parameters.delete(key, other);
  parameters.append(key, value);
}

// A click on a point leads to Explore, with that point's period or value chosen.
function followPicks(chart, box) {
  box.removeAllListeners("plotly_click");
  box.on("plotly_click", ({ points: [point] }) => {
    const [series, at] = chart.drawing === "heatmap" ? point.pointIndex : [point.data.legendgroup, (point.data.meta?.first ?? 0) + point.pointIndex];
    // Over lines and stacks the pointer is on every series at once, so only a cell or a flat bar has one.
    const ofSeries = box.layout.hovermode === "closest" ? chart.series[series].pick : undefined;
    const address = new URL(box.dataset.leadsTo, location);
    for (const [key, value] of [chart.picks[at], ofSeries ?? {}].flatMap(Object.entries)) choose(address.searchParams, key, value);
    const event = new CustomEvent("chartpick", { detail: address.href, bubbles: true, cancelable: true });
    if (box.dispatchEvent(event)) location.assign(address);
  });
}

function dayTicks(chart, box) {
  const days = (Date.parse(chart.x.at(-1)) - Date.parse(chart.x[0])) / 864e5;
  if (chart.grain === "hour") return { hoverformat: "%a %-d %b %Y, %H:%M", ...(chart.x.length === 1 && { tickvals: chart.x, tickformat: "%-d %b, %H:%M" }) };
  if (!chart.x.every((each) => each.length === 10)) return {};
  const step = days <= 60 ? { dtick: 864e5 * Math.ceil((days + 1) / (box.clientWidth / 70)), tick0: chart.x[0] } : {};
  return { ...step, tickformat: days > 300 ? "%b %Y" : "%-d %b", hoverformat: "%a %-d %b %Y", tickangle: 0 };
}

// Over a short stretch of whole numbers, Plotly would mark halves.
function wholeTicks(values, most) {
  const known = values.filter((value) => value !== null);
  const isShort = known.length && known.every((value) => Number.isInteger(value) && Math.abs(value - known[0]) <= most);
  return isShort ? { dtick: 1 } : {};
}

// Each gives a chart's traces, and may change its layout.
const DRAWINGS = { plain, lines, areas, ranking, heatmap };

// A grey band over each run of periods that had no input. Without it, a missing bar would read as zero.
function gapBands(chart) {
  const gaps = new Set(chart.gaps);
  const places = chart.x.map((x, at) => {
    if (chart.axis === "category") return at;
    return chart.axis === "date" ? Date.parse(x.length === 10 ? x : `${x.replace(" ", "T")}Z`) : x;
  });
  const half = Math.min(...places.slice(1).map((place, at) => place - places[at])) / 2;
  const written = (place) => (chart.axis === "date" ? new Date(place).toISOString() : place);
  const bands = [];
  for (const [at, x] of chart.x.entries()) {
    if (!gaps.has(x)) continue;
    if (!gaps.has(chart.x[at - 1])) {
      bands.push({ type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: written(places[at] - half), fillcolor: styled("--faint"), line: { width: 0 } });
    }
    bands.at(-1).x1 = written(places[at] + half);
  }
  const label = { text: "No input", textangle: -90, font: { size: 10, color: styled("--quiet") } };
  return chart.x.length <= 31 ? bands.map((band) => ({ ...band, label })) : bands;
}

function draw(box) {
  const chart = (box.chart ??= JSON.parse(box.firstElementChild.textContent));
  const layout = {
    font: { family: styled("font-family"), size: 11.5, color: styled("--quiet") },
    paper_bgcolor: "#0000", plot_bgcolor: "#0000", margin: { l: 12, r: 18, t: 8, b: 28 },
    hovermode: "x unified", dragmode: false,
    hoverlabel: { bgcolor: styled("--card"), bordercolor: styled("--line"), font: { color: styled("--ink") }, namelength: 60 },
    showlegend: chart.series.length > 1 || Boolean(chart.stacks),
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1.02, yanchor: "bottom", traceorder: "normal", maxheight: 1 },
    xaxis: { ...AXIS, type: chart.axis, showgrid: false, spikethickness: 1, spikedash: "solid", spikecolor: styled("--line"), ...(chart.axis === "date" && dayTicks(chart, box)) },
    yaxis: { ...AXIS, gridcolor: styled("--faint"), rangemode: "tozero", nticks: 6, ...TICKS[chart.format] },
    colorway: COLOURS, shapes: chart.gaps.length ? gapBands(chart) : [],
    ...chart.layout,
  };
  // Otherwise the names come in the order of the traces, which need not have them all.
  if (chart.axis === "category") Object.assign(layout.xaxis, { categoryorder: "array", categoryarray: chart.x });
  if (chart.axis === "linear") Object.assign(layout.xaxis, wholeTicks(chart.x, 10));
  if (chart.format === "number" && chart.series.length === 1) Object.assign(layout.yaxis, wholeTicks([0, ...chart.series[0].y], 4));
  if (chart.axis === "category" && chart.grain) Object.assign(layout.xaxis, periodTicks(chart, box));
  const traces = DRAWINGS[chart.drawing ?? "plain"](chart, layout, box);
  // A long legend takes room of its own.
  if (layout.showlegend && chart.drawing !== "ranking") box.style.height = `${250 + fitLegend(traces, box)}px`;
  // The height may just have been set, which is no reason to draw again.
  box.drawnAt = sizeOf(box);
  Plotly.react(box, traces, layout, { displayModeBar: false });
  if (chart.picks && box.dataset.leadsTo) followPicks(chart, box);
}

// A chart is drawn when it first has a size, and again when that changes.
const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const size = sizeOf(target);
    if (target.clientWidth && size !== target.drawnAt) {
      target.drawnAt = size;
      requestAnimationFrame(() => target.isConnected && (target.layout && Plotly.purge(target), draw(target)));
    }
  }
});
const watchCharts = (part) => part.querySelectorAll(".chart").forEach((box) => sizes.observe(box));
function forgetChart(box) {
  sizes.unobserve(box);
  Plotly.purge(box);
}
watchCharts(document);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => document.querySelectorAll(".chart.js-plotly-plot").forEach(draw));
