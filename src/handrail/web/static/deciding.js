// Makes working through cards safe and quick. Each decision loads the page again, and nothing may be lost by that.

const COVER_MS = 1500;
const STEPS = { j: 1, k: -1 };

let isUsingKeys = false;

function draftFields(card) {
  return [...card.querySelectorAll("input:not([type=hidden], [type=submit]), textarea")];
}

function draftName(card, field) {
  return `draft ${card.dataset.draft} ${field.name} ${field.type === "checkbox" ? field.value : ""}`;
}

// Ticks and typed text are kept for this tab, and follow a proposal through its edits.
export function restoreDraft(card) {
  if (!card.dataset.draft) return;
  for (const field of draftFields(card)) {
    const kept = JSON.parse(sessionStorage.getItem(draftName(card, field)));
    if (kept !== null) field[field.type === "checkbox" ? "checked" : "value"] = kept;
  }
  countTicks(card);
}

function countTicks(card) {
  const boxes = [...card.querySelectorAll("[type=checkbox][name=only]")];
  if (!boxes.length) return;
  const ticked = boxes.filter((box) => box.checked).length;
  const button = boxes[0].form.querySelector("button.primary");
  button.textContent = ticked === boxes.length ? `Approve all ${ticked}` : `Approve ${ticked} of ${boxes.length}`;
  button.disabled = !ticked;
}

// For a moment the outcome covers the spot that was clicked, so that a second click there finds no button.
export function keepPlace() {
  const place = JSON.parse(sessionStorage.getItem("place"));
  const latest = document.getElementById("latest");
  sessionStorage.removeItem("place");
  if (!place || !latest || place.page !== location.pathname) return;
  history.replaceState(null, "", location.pathname + location.search); // or the browser would scroll to #latest
  latest.focus({ preventScroll: true });
  const top = Math.max(place.top, 80);
  latest.style.minHeight = `${Math.max(place.clicked - top, 0)}px`;
  scrollBy(0, latest.getBoundingClientRect().top - top);
  if (!place.clicked) return;
  latest.style.minHeight = `${Math.max(place.clicked - latest.getBoundingClientRect().top, 0)}px`;
  setTimeout(uncover, COVER_MS);
}

// The next card slides up, and like anything that has just moved, ignores clicks for a moment.
function uncover() {
  document.getElementById("latest")?.style.removeProperty("min-height");
  document.querySelector("main").classList.add("settling");
}

document.addEventListener("pointerdown", () => (isUsingKeys = false));

document.addEventListener("input", ({ target }) => {
  const card = target.closest("[data-draft]");
  if (!card) return;
  sessionStorage.setItem(draftName(card, target), JSON.stringify(target.type === "checkbox" ? target.checked : target.value));
  countTicks(card);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.formMethod === "dialog") return;
  if (document.body.classList.contains("sent")) return event.preventDefault();
  document.body.classList.add("sent");
  const card = form.closest("article");
  if (!card) return;
  const clicked = isUsingKeys ? 0 : (event.submitter ?? form).getBoundingClientRect().bottom + 24;
  sessionStorage.setItem("place", JSON.stringify({ page: location.pathname, top: card.getBoundingClientRect().top, clicked }));
});

// A page that the Back button brings out of the browser's cache must take presses again.
addEventListener("pageshow", () => document.body.classList.remove("sent"));

document.addEventListener("keydown", (event) => {
  isUsingKeys = true;
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && document.getElementById("search")) {
    event.preventDefault();
    document.getElementById("search").focus();
  } else if (event.key in STEPS) {
    const stops = [...document.querySelectorAll("article, #latest, #pager [rel=next]")];
    const position = stops.findIndex((stop) => stop.contains(document.activeElement));
    stops[position + STEPS[event.key]]?.focus();
  }
});
