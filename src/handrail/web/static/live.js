// Keeps a page up to date and shows times in the reader's zone. Every page also works without it.

const POLL_MS = 1500;
const STEADY_MS = 800;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

const served = new WeakMap(); // each live part's HTML, as the server sent it
const relative = new Intl.RelativeTimeFormat("en");
let tag = "";

function remember(list) {
  for (const part of list.children) {
    served.set(part, part.outerHTML);
    if (part.hasAttribute("data-live")) remember(part);
  }
}

function isInUse(part) {
  const fields = part.querySelectorAll("input:not([type=hidden]), textarea");
  return [...fields].some((field) => field.value !== field.defaultValue || field.checked !== field.defaultChecked);
}

// What a person has typed is not thrown away. The server refuses the form if it is too late.
function markStale(part) {
  if (part.querySelector(".stale")) return;
  const note = Object.assign(document.createElement("p"), { className: "notice warn stale", role: "status" });
  note.textContent = "This has left the list, most likely because someone else has decided it.";
  part.append(note);
}

// Parts that have not changed are left alone, with their focus, typed text and open details.
function merge(list, fresh) {
  const wanted = new Set([...fresh.children].map((part) => part.id));
  const present = new Map([...list.children].map((part) => [part.id, part]));
  for (const [id, part] of present) {
    if (!wanted.has(id)) isInUse(part) ? markStale(part) : part.remove();
  }
  let previous = null;
  for (const part of [...fresh.children]) {
    let shown = present.get(part.id);
    if (shown?.hasAttribute("data-live")) {
      merge(shown, part);
    } else if (!shown) {
      previous ? previous.after(part) : list.prepend(part);
      shown = part;
    } else if (served.get(shown) !== served.get(part) && !isInUse(shown)) {
      shown.replaceWith(part);
      shown = part;
    } else {
      shown.querySelector(".stale")?.remove();
    }
    previous = shown;
  }
}

function update(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const fresh = page.getElementById("live");
  const top = (form) => form.getBoundingClientRect().top;
  const places = new Map([...document.forms].map((form) => [form, top(form)]));
  remember(fresh);
  merge(document.getElementById("live"), fresh);
  showTimes();
  document.title = page.title;
  for (const form of document.forms) {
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
    const seconds = (moment - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const soon = seconds > 5 ? "in under a minute" : "just now";
    const words = unit ? relative.format(Math.round(seconds / size), unit) : soon;
    if (time.textContent !== words) time.textContent = words;
    time.title ||= moment.toLocaleString();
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

document.addEventListener("change", ({ target }) => {
  if (target.name !== "only") return;
  const boxes = [...target.form.elements.only];
  const ticked = boxes.filter((box) => box.checked).length;
  const button = target.form.querySelector("button");
  button.textContent = ticked === boxes.length ? `Approve all ${ticked}` : `Approve ${ticked} of ${boxes.length}`;
  button.disabled = !ticked;
});

if (document.getElementById("live")) {
  remember(document.getElementById("live"));
  setTimeout(poll, POLL_MS);
}
showTimes();
