// The server renders every page. This script keeps one fresh by fetching it again and swapping the parts
// that are marked data-live, so it never builds markup from data.

const toggle = document.getElementById("live");
const banner = document.getElementById("stale");
const title = document.title;
const shortestPause = 1500;
const patience = 10000;
// Each fetch of an unblinded page is an entry in the audit log, so only the reader's own clicks make one.
const onRecord = document.body.dataset.unblinded === "true";

let updatedAt = new Date();
let paused = false;
let held = false; // a part has changed, but is left as it was since its text is selected
let failure = "";
let inFlight;

// showFreshness says, wherever the page is scrolled to, why it may not show the present.
function showFreshness() {
  const since = updatedAt.toLocaleString();
  let [label, notice] = ["Live · pause", ""];
  if (failure) [label, notice] = ["Not live", `This page is out of date: ${failure}. It was last updated at ${since}.`];
  else if (paused) [label, notice] = ["Paused · resume", `Updates are paused. This page is from ${since}.`];
  else if (held) [label, notice] = ["Held", "The part with selected text is out of date. It updates once you clear the selection."];
  if (banner.textContent !== notice) banner.textContent = notice;
  banner.hidden = !notice;
  banner.classList.toggle("mild", !failure);
  document.body.classList.toggle("stale", failure !== "");
  document.title = failure ? `Out of date · ${title}` : title;
  if (toggle) {
    toggle.textContent = label;
    toggle.className = failure ? "lost" : notice ? "paused" : "";
  }
}

async function refresh() {
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  // A daemon that hangs must not look live while its answer is awaited.
  const overdue = setTimeout(() => {
    failure = "the daemon is slow to answer";
    showFreshness();
  }, patience);
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.any([signal, AbortSignal.timeout(6 * patience)]) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) throw new Error(page.querySelector(".message")?.textContent ?? answer.statusText);
    const parts = [...document.querySelectorAll("[data-live]")];
    if (parts.some((part) => !page.getElementById(part.id))) return location.reload(); // as when a key expires
    held = parts.filter((part) => !swap(part, page.getElementById(part.id))).length > 0;
    [failure, updatedAt] = ["", new Date()];
  } catch (error) {
    if (signal.aborted) return;
    failure = error instanceof TypeError || error.name === "TimeoutError" ? "the daemon doesn't answer" : error.message;
  } finally {
    clearTimeout(overdue);
  }
  showFreshness();
}

// swap keeps the reader's place: the focus, what is unfolded, and how far a table is scrolled. It returns false if it
// has left a part out of date, so as to keep a selection.
function swap(part, fresh) {
  const unfolded = new Set([...part.querySelectorAll("details[open]")].map((details) => details.textContent));
  for (const details of fresh.querySelectorAll("details")) details.open = unfolded.has(details.textContent);
  if (fresh.isEqualNode(part)) return true;
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(part, true)) return false;
  const focused = part.contains(document.activeElement) && document.activeElement;
  const scrolled = [...part.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll(".scroll").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
  if (focused) {
    const links = [...part.querySelectorAll("a")].filter((a) => a.textContent === focused.textContent);
    (links.find((a) => a.href === focused.href) ?? links[0])?.focus({ preventScroll: true });
  }
  return true;
}

// A page that is slow to make is asked for less often, so that watching never crowds out counting.
async function poll() {
  const began = performance.now();
  if (!paused && !document.hidden) await refresh();
  setTimeout(poll, Math.min(30000, Math.max(shortestPause, 10 * (performance.now() - began))));
}

if (toggle) {
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    paused = !paused && !failure;
    showFreshness();
  });
  document.addEventListener("visibilitychange", () => paused || document.hidden || refresh());
  setTimeout(poll, shortestPause);
}

for (const form of document.querySelectorAll("form[data-as-typed]")) {
  let timer;
  const typed = () => "?" + new URLSearchParams(new FormData(form));
  form.addEventListener("input", () => {
    for (const link of document.querySelectorAll("a[data-carries-form]")) link.search = typed();
    if (onRecord) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", typed());
      refresh();
    }, 200);
  });
}

// Sorting and filtering leave the page where it is scrolled to.
let movedInPlace = false;
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  getSelection().removeAllRanges();
  history.pushState(null, "", link.pathname + link.search);
  movedInPlace = true;
  refresh();
});
addEventListener("popstate", () => movedInPlace && location.reload());
