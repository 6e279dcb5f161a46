// What every page does. Pages are whole without it.
import { drawCharts, redrawCharts } from "./charts.js";

const root = document.documentElement;
const dark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : dark.matches);

// Plotly and Swagger UI do not follow the page's colour scheme by themselves.
function followTheme() {
  root.classList.toggle("dark-mode", isDark());
  redrawCharts();
}

document.getElementById("theme").addEventListener("click", () => {
  localStorage.theme = root.dataset.theme = isDark() ? "light" : "dark";
  followTheme();
});
dark.addEventListener("change", followTheme);
followTheme();
drawCharts(document);

// A link's token is now in a cookie, and should not stay on show. Nor should a reload post a form again.
const address = new URL(location);
address.searchParams.delete("token");
address.pathname = document.querySelector("[data-address]")?.dataset.address ?? address.pathname;
history.replaceState(null, "", address);

document.addEventListener("click", async (event) => {
  const { confirm: question, copy } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (copy) {
    const source = document.getElementById(copy);
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // Without HTTPS there is none, and the selection has to do.
    await navigator.clipboard.writeText(source.textContent);
    event.target.textContent = "Copied";
  }
});

const form = document.getElementById("settings");
if (form) {
  let isUnsaved = "unsaved" in form.dataset;
  let isSubmitting = false;
  form.querySelector("fieldset").addEventListener("input", () => (isUnsaved = true));
  form.addEventListener("submit", () => (isSubmitting = true));
  addEventListener("beforeunload", (event) => {
    if (isUnsaved && !isSubmitting) event.preventDefault();
    isSubmitting = false;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches(".action input")) event.target.nextElementSibling.click();
  });
  form.querySelector("[aria-invalid]")?.focus();
}
