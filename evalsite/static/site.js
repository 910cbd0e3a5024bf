// Keeps parts marked `data-live` up to date, every so many milliseconds if it gives a number, and works the copy buttons.
const usualWait = () => Number(document.querySelector("[data-live]")?.dataset.live) || 2000;
const lastSeen = new Map();

async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  if (!parts.length) return;
  const started = performance.now();
  try {
    if (!document.hidden) {
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of parts) {
        const fresh = page.getElementById(part.id);
        if (!fresh || fresh.outerHTML === (lastSeen.get(part.id) ?? part.outerHTML)) continue;
        lastSeen.set(part.id, fresh.outerHTML);
        const focused = [...part.querySelectorAll("a, button")].indexOf(document.activeElement);
        part.replaceWith(fresh);
        fresh.querySelectorAll("a, button")[focused]?.focus({ preventScroll: true });
      }
    }
  } catch {
    // The server may be restarting. The next round tries again.
  }
  // A page that is slow to make is asked for less often, so that watching never holds up annotators.
  setTimeout(refresh, Math.max(usualWait(), 20 * (performance.now() - started)));
}
setTimeout(refresh, usualWait());

document.addEventListener("click", async (event) => {
  const input = document.getElementById(event.target.dataset.copy);
  if (!input) return;
  input.select();
  await navigator.clipboard.writeText(input.value);
  event.target.textContent = "Copied";
});
