// The server renders every page. This script keeps one fresh by fetching it again and swapping the parts
// that are marked data-live, so it never builds markup from data.

const toggle = document.getElementById("live");
const stale = document.getElementById("stale");
const shortestPause = 1500;
let paused = false;
let inFlight;

async function refresh() {
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.any([signal, AbortSignal.timeout(20000)]) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) throw new Error(page.querySelector(".message")?.textContent ?? answer.statusText);
    for (const part of document.querySelectorAll("[data-live]")) swap(part, page.getElementById(part.id));
    stale.hidden = true;
  } catch (error) {
    if (signal.aborted) return;
    const cause = error instanceof TypeError ? "the daemon doesn't answer" : error.message;
    stale.textContent = `This page is out of date: ${cause}.`;
    stale.hidden = false;
  }
}

// swap keeps the reader's place: a selection, the focus, and how far a table is scrolled.
function swap(part, fresh) {
  const selection = getSelection();
  if (!fresh || fresh.isEqualNode(part) || (!selection.isCollapsed && selection.containsNode(part, true))) return;
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const scrolled = [...part.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll(".scroll").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
  if (focused) [...part.querySelectorAll("a")].find((a) => a.getAttribute("href") === focused)?.focus({ preventScroll: true });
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
    paused = !paused;
    toggle.textContent = paused ? "Paused · resume" : "Live · pause";
    toggle.classList.toggle("paused", paused);
  });
  setTimeout(poll, shortestPause);
}

for (const form of document.querySelectorAll("form[data-as-typed]")) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", "?" + new URLSearchParams(new FormData(form)));
      refresh();
    }, 200);
  });
}
