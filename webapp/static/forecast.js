// Keeps the forecast in step with the settings form.
const box = document.getElementById("forecast");
const form = box.closest("form");
const fields = form.querySelector("fieldset");
let asking, timer;

async function update() {
  asking?.abort(); // A slow answer must not replace a newer one.
  asking = new AbortController();
  const typed = fields.disabled ? {} : { method: "POST", body: new URLSearchParams(new FormData(form)) };
  try {
    const answer = await fetch(box.dataset.source, { ...typed, signal: asking.signal, redirect: "error" });
    if (answer.ok) box.innerHTML = await answer.text();
    box.hidden = !answer.ok;
  } catch (error) {
    if (error.name !== "AbortError") box.hidden = true;
  }
}

fields.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(update, 250);
});
update();
