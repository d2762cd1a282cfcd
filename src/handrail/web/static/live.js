// Keeps a page up to date and shows times in the reader's zone. Every page also works without it.

import { keepPlace, restoreDraft } from "./deciding.js";
import { followReplies, isAtTheEndOfAConversation } from "./thread.js";

const POLL_MS = 1500;
const STEADY_MS = 800;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

const served = new WeakMap(); // each live part's HTML as the server sent it, less the run's version
const relative = new Intl.RelativeTimeFormat("en");
let tag = "";

function remember(list) {
  for (const part of list.children) {
    served.set(part, part.outerHTML.replaceAll(/name="seen" value="\d+"/g, ""));
    if (part.hasAttribute("data-live")) remember(part);
  }
}

function isInUse(part) {
  const fields = part.querySelectorAll("input:not([type=hidden]), textarea");
  const isChanged = (field) => field.value !== field.defaultValue || field.checked !== field.defaultChecked;
  const isBeingRead = part.matches("article") && part.contains(document.activeElement);
  return isBeingRead || [...fields].some(isChanged);
}

// What a person has typed is not thrown away when its card leaves the page. They are told what became of it.
async function explainAbsence(part) {
  const response = await fetch(`${document.body.dataset.root}/outcomes/${part.dataset.subject}`);
  const outcome = response.ok ? await response.json() : { open: false, text: "This is no longer here." };
  part.querySelector(".stale")?.remove();
  if (outcome.open) return; // newer cards have only pushed it to the next page
  const note = { className: "notice warn stale", role: "status", textContent: outcome.text };
  part.append(Object.assign(document.createElement("p"), note));
}

// Parts that have not changed are left alone, with their focus, typed text and open details.
function merge(list, fresh) {
  const wanted = new Set([...fresh.children].map((part) => part.id));
  const present = new Map([...list.children].map((part) => [part.id, part]));
  for (const [id, part] of present) {
    if (wanted.has(id)) continue;
    if (isInUse(part) && part.dataset.subject) explainAbsence(part);
    else part.remove();
  }
  let previous = null;
  for (const part of [...fresh.children]) {
    let shown = present.get(part.id);
    if (shown?.hasAttribute("data-live")) {
      merge(shown, part);
    } else if (!shown) {
      previous ? previous.after(part) : list.prepend(part);
      shown = part;
    } else if (served.get(shown) !== served.get(part)) {
      replace(shown, part);
      shown = part;
    } else {
      // The run may have moved on in ways that this part does not show, so what it shows is still true.
      for (const seen of shown.querySelectorAll("[name=seen]")) seen.value = part.querySelector("[name=seen]").value;
    }
    previous = shown;
  }
}

// The new part takes over what was typed and opened in the old one. Focus stays near, but off any button.
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const opened = [...old.querySelectorAll("details")].map((details) => details.open);
  fresh.style.minHeight = old.style.minHeight;
  old.replaceWith(fresh);
  fresh.querySelectorAll("details").forEach((details, position) => (details.open = opened[position] ?? details.open));
  restoreDraft(fresh);
  const fields = [...fresh.querySelectorAll("input, textarea")];
  if (focused) (fields.find((field) => field.name && field.name === focused.name) ?? fresh).focus({ preventScroll: true });
}

function update(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const fresh = page.getElementById("live");
  const wasAtTheEnd = isAtTheEndOfAConversation();
  const top = (form) => form.getBoundingClientRect().top;
  const places = new Map([...document.forms].map((form) => [form, top(form)]));
  document.adoptNode(fresh);
  remember(fresh);
  merge(document.getElementById("live"), fresh);
  showTimes();
  followReplies();
  if (wasAtTheEnd) scrollTo(0, document.body.scrollHeight);
  document.title = page.title;
  for (const form of document.querySelectorAll("#live form")) {
    if (!(Math.abs(places.get(form) - top(form)) < 2)) steady(form);
  }
}

// A click on a button that has only just slid under the pointer was meant for another, so let it miss.
function steady(form) {
  form.classList.add("moving");
  setTimeout(() => form.classList.remove("moving"), STEADY_MS);
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    time.title ||= moment.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
    const seconds = (moment - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const soon = seconds > 5 ? "in under a minute" : "just now";
    let words = unit ? relative.format(Math.round(seconds / size), unit) : soon;
    if (!unit && time.className === "elapsed") words = relative.format(Math.round(seconds), "second");
    if (time.className === "exact") words = time.title;
    if (time.textContent !== words) time.textContent = words;
  }
}

async function poll() {
  let problem = "";
  try {
    const options = { headers: { "If-None-Match": tag }, signal: AbortSignal.timeout(20000) };
    const response = await fetch(location.href, options);
    if (response.status === 200) {
      update(await response.text());
      tag = response.headers.get("ETag");
    } else if (response.status !== 304) {
      problem = response.status === 401 ? "You have been signed out." : "This page cannot be updated.";
    }
  } catch {
    problem = "The server is not answering, so this page may be out of date.";
  }
  Object.assign(document.getElementById("connection"), { textContent: problem, hidden: !problem });
  showTimes();
  setTimeout(poll, document.hidden ? 10 * POLL_MS : POLL_MS);
}

if (document.getElementById("live")) {
  remember(document.getElementById("live"));
  setTimeout(poll, POLL_MS);
}
showTimes();
followReplies();
document.querySelectorAll("[data-draft]").forEach(restoreDraft);
keepPlace();
