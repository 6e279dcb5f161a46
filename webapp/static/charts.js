// Draws the charts of webapp/charts.py. Plotly is large, so it is loaded only once one is in view.

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const LEAST_PX = 50;
const charts = new WeakMap();
let loading;

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      inView.unobserve(target);
      draw(target, JSON.parse(target.dataset.chart));
    }
  },
  { rootMargin: "300px" },
);
const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.isConnected) {
      draw(target.parentElement, charts.get(target.parentElement));
    } else {
      resized.unobserve(target);
      Plotly.purge(target);
    }
  }
});

export function drawCharts(within) {
  for (const figure of within.querySelectorAll("[data-chart]")) inView.observe(figure);
}

export function redrawCharts() {
  for (const figure of document.querySelectorAll(".chart")) {
    if (charts.has(figure)) draw(figure, charts.get(figure));
  }
}

export function figureFor(chart) {
  const figure = Object.assign(document.createElement("figure"), { className: "chart" });
  const units = Object.assign(document.createElement("span"), { className: "muted" });
  units.textContent = chart.to_scale ? "" : chart.y_label;
  figure.appendChild(document.createElement("figcaption")).append(chart.title, " ", units);
  return figure;
}

export async function draw(figure, chart) {
  charts.set(figure, chart);
  await plotly();
  const canvas = figure.querySelector(":scope > div");
  // For a new canvas, the observer's first call does the drawing.
  if (!canvas) return resized.observe(figure.appendChild(document.createElement("div")));
  if (Math.min(canvas.clientWidth, canvas.clientHeight) < LEAST_PX) return;
  const colour = palette(figure);
  const lines = chart.lines.map((line) => trace(line, colour));
  const config = { displayModeBar: false, showTips: false, staticPlot: document.documentElement.matches(".wall") };
  await Plotly.react(canvas, lines, layout(figure, canvas, chart, colour), config);
}

function plotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { onload: resolve, onerror: reject });
    script.src = new URL("plotly/plotly.min.js", import.meta.url);
    document.head.append(script);
  }));
}

// Plotly cannot read CSS variables, so each is resolved through an element's own colour.
function palette(figure) {
  return (name) => {
    figure.style.outlineColor = `var(--${name})`;
    return getComputedStyle(figure).outlineColor;
  };
}

// Plotly takes some HTML in its labels, and ours may come from a tree.
const text = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function trace({ name, x, y, colour: place, style }, colour) {
  const color = colour(place === null ? "muted" : `line-${place % DASHES.length}`);
  const isThin = style === "thin";
  return {
    x,
    y,
    name: text(name),
    mode: style === "dots" || x.length === 1 ? "markers" : "lines",
    line: { color, width: isThin ? 0.9 : 2, dash: DASHES[(place ?? 0) % DASHES.length] },
    marker: { color, size: 7, symbol: place ? "x" : "cross" },
    hoverinfo: isThin ? "skip" : "x+y",
  };
}

// A line on the very edge of the plot would lose half its width.
function padded(values) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  return { include: [low - 0.03 * (high - low), high + 0.03 * (high - low)] };
}

function layout(figure, canvas, chart, colour) {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const axis = { gridcolor: colour("rule"), zerolinecolor: colour("rule"), automargin: true, ticklabelstandoff: 3 };
  const title = (label) => ({ text: text(label), standoff: 2, font: { size: 0.75 * rem } });
  const cursor = { type: "line", x0: chart.cursor, x1: chart.cursor, yref: "paper", y0: 0, y1: 1 };
  const all = (coordinate) => chart.lines.flatMap((line) => line[coordinate]);
  // A density of 1e14 is not written "100T".
  const exponentformat = all("y").some((y) => Math.abs(y) >= 1e9) ? "power" : "SI";
  return {
    width: canvas.clientWidth,
    height: canvas.clientHeight,
    uirevision: chart.title,
    margin: { l: 2.8 * rem, r: 0.4 * rem, t: 0.3 * rem, b: 1.3 * rem },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(figure).fontFamily, size: 0.72 * rem, color: colour("muted") },
    showlegend: !chart.to_scale && chart.lines.length > 1 && "chart" in figure.dataset,
    xaxis: { ...axis, title: title(chart.x_label), exponentformat: "none", autorangeoptions: chart.to_scale ? padded(all("x")) : {} },
    yaxis: chart.to_scale ? { ...axis, title: title(chart.y_label), scaleanchor: "x" } : { ...axis, exponentformat },
    shapes: chart.cursor === null ? [] : [{ ...cursor, line: { color: colour("muted"), width: 1, dash: "dot" } }],
  };
}
