// A run's page: it follows a run that is still open, and draws the result of one that has ended.
import { draw, figureFor } from "./charts.js";
import { patch } from "./patch.js";

const FOLLOW_MS = 1500;
const byId = (id) => document.getElementById(id);

async function follow() {
  const answer = await fetch(location).catch(() => null);
  if (answer?.ok) {
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("run");
    if (!fresh?.hasAttribute("data-open")) return location.reload();
    patch(byId("run"), fresh.innerHTML);
  }
  setTimeout(follow, FOLLOW_MS);
}

async function read(time) {
  const url = new URL(byId("plots").dataset.url, location);
  if (time !== undefined) url.searchParams.set("time", time);
  const answer = await fetch(url);
  const plots = await answer.json();
  if (!answer.ok) throw new Error(plots.detail);
  return plots;
}

async function show(plots) {
  const groups = { flux: plots.flux ? [plots.flux] : [], profiles: plots.profiles, traces: plots.traces };
  const drawing = Object.entries(groups).flatMap(([id, charts]) =>
    charts.map((chart, index) => draw(byId(id).children[index] ?? byId(id).appendChild(figureFor(chart)), chart)),
  );
  const items = plots.legend.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  byId("plots-legend").replaceChildren(...items);
  byId("plots-state").textContent = "This result holds nothing to plot.";
  byId("plots-state").hidden = drawing.length > 0;
  await Promise.all(drawing);
}

function complain(error) {
  byId("plots-state").textContent = `The result cannot be drawn: ${error.message}`;
  byId("plots-state").hidden = false;
}

async function plot() {
  const slider = byId("slice");
  const first = await read();
  const { times, time_units: units } = first;
  const label = () => {
    const time = `${+times[slider.value].toPrecision(7)} ${units}`;
    slider.nextElementSibling.value = slider.ariaValueText = time;
  };
  let drawn;
  let isBusy = false;
  // One request at a time, always for the slider's latest place.
  slider.addEventListener("input", async () => {
    label();
    if (isBusy) return;
    isBusy = true;
    while (drawn !== slider.value) await read(times[(drawn = slider.value)]).then(show).catch(complain);
    isBusy = false;
  });
  if (times.length) {
    slider.max = times.length - 1;
    slider.value = times.indexOf(first.time);
    slider.parentElement.hidden = false;
    label();
  }
  await show(first);
}

if (byId("run").hasAttribute("data-open")) setTimeout(follow, FOLLOW_MS);
if (byId("plots")) plot().catch(complain);
