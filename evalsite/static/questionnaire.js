// Shortcuts, and answers sent without leaving the page. Without this script the form still works.
const TIMEOUT_MS = 20000;
const PROBLEM = "Your answer could not be sent. It is kept here: check your connection, then send it again.";
const OUTAGE = "The site cannot store your answer just now. It is kept here: please send it again in a minute.";
let readyAt = 0;
let sending = false;
let shortcuts = true;

const answers = () => document.querySelector("form.answers");

function setUp() {
  document.documentElement.classList.add("scripted");
  document.documentElement.classList.toggle("keys", shortcuts);
  const form = answers();
  if (!form) return;
  document.getElementById("shortcuts").checked = shortcuts;
  const wait = Number(form.dataset.wait);
  const button = form.querySelector("button");
  readyAt = performance.now() + wait;
  if (wait) {
    button.setAttribute("aria-disabled", "true");
    setTimeout(() => button.removeAttribute("aria-disabled"), wait);
  }
}

async function send(form) {
  const response = await fetch(form.action, {
    method: "POST",
    body: new URLSearchParams(new FormData(form)),
    headers: { "X-Requested-With": "fetch" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // An error page from the server, a proxy or a captive portal must not replace the answer.
  if (!page.querySelector('script[src$="questionnaire.js"]')) throw new Error("Not stored", { cause: response.status });
  if (response.redirected) history.replaceState(null, "", response.url);
  document.title = page.title;
  document.body.replaceChildren(...page.body.childNodes);
  setUp();
  scrollTo(0, 0);
  document.querySelector('[tabindex="-1"]')?.focus({ preventScroll: true });
  document.querySelector('[role="alert"]:not(:empty)')?.scrollIntoView();
}

document.addEventListener("submit", async (event) => {
  const form = answers();
  if (event.target !== form) return;
  event.preventDefault();
  if (sending) return;
  const alert = form.querySelector('[role="alert"]');
  const left = Math.ceil((readyAt - performance.now()) / 1000);
  if (left > 0) {
    alert.textContent = `Please read for ${left} more second${left > 1 ? "s" : ""}.`;
    return;
  }
  sending = true;
  alert.textContent = "";
  try {
    await send(form);
  } catch (error) {
    alert.textContent = error.cause === 503 ? OUTAGE : PROBLEM;
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    sending = false;
  }
});

document.addEventListener("change", (event) => {
  if (event.target.id !== "shortcuts") return;
  shortcuts = event.target.checked;
  document.documentElement.classList.toggle("keys", shortcuts);
});

document.addEventListener("keydown", (event) => {
  const form = answers();
  if (!form || !shortcuts || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea")) return;
  if (event.key === "Enter" && !event.target.matches("a, button, summary")) {
    event.preventDefault();
    form.requestSubmit();
  }
  if (!/^[1-9]$/.test(event.key)) return;
  // A key answers the first open question, and after that changes the one that has the focus.
  const questions = [...form.querySelectorAll("fieldset")];
  const question = questions.find((one) => !one.querySelector(":checked")) ?? event.target.closest("fieldset");
  const choice = (question ?? questions.at(-1)).querySelectorAll("input")[event.key - 1];
  if (!choice) return;
  choice.checked = true;
  choice.focus();
});

setUp();
