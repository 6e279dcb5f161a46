// Keeps the control room up to date from the server's stream, and says so when it cannot.
import { drawCharts } from "./charts.js";
import { patch } from "./patch.js";

const STALE_MS = 5000; // The server beats each second.
const banner = document.getElementById("stale");
const clock = document.getElementById("clock");
let source;
let heardAt = performance.now();
let triedAt;
let isShutOut = false;

function say(why) {
  banner.hidden = !why;
  if (banner.lastElementChild.textContent !== why) banner.lastElementChild.textContent = why;
}

function connect() {
  source?.close();
  triedAt = performance.now();
  source = new EventSource("/live");
  source.addEventListener("region", (event) => {
    const { id, html } = JSON.parse(event.data);
    const region = document.getElementById(id);
    patch(region, html);
    drawCharts(region);
  });
  source.addEventListener("beat", (event) => {
    const { at, stale } = JSON.parse(event.data);
    heardAt = performance.now();
    isShutOut = false;
    clock.textContent = at;
    say(stale);
  });
  // EventSource does not tell why it gave up. A redirect to the login page does.
  source.addEventListener("error", async ({ target }) => {
    if (target.readyState !== EventSource.CLOSED) return;
    const answer = await fetch("/", { method: "HEAD" }).catch(() => null);
    isShutOut = Boolean(answer?.redirected || answer?.status === 403);
  });
}

// The browser's own reconnection misses a link that has gone silent, and ends at the first error page.
function watch() {
  if (document.hidden || performance.now() - heardAt < STALE_MS) return;
  const since = clock.textContent ? ` since ${clock.textContent}` : "";
  say(isShutOut ? "Its access has ended: reload it to log in." : `Nothing has come from Intershot${since}. Reconnecting…`);
  if (performance.now() - triedAt > STALE_MS) connect();
}

// A browser allows six connections to a server, so a hidden tab gives its own back.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return source.close();
  connect();
  watch();
});
setInterval(watch, 500);
connect();
