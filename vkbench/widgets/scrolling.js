// The front end of return_here (scrolling.py).

const TICK_MS = 100;
const SETTLING_TICKS = 20; // figures go on growing for a while after the last cell has run
const USER_EVENTS = ["wheel", "keydown", "pointerdown", "touchstart"];

function render({ model, el }) {
  let quiet = 0;
  const timer = setInterval(() => {
    const view = el.closest(".jp-WindowedPanel-outer");
    const cells = [...(view?.querySelectorAll(".jp-Cell") ?? [])];
    const running = cells.some((cell) => cell.querySelector(".jp-InputPrompt")?.textContent.includes("*"));
    quiet = running ? 0 : quiet + 1;
    if (quiet > SETTLING_TICKS) return stop();
    // Run All Cells selects the last cell. Running this one alone selects at most the next.
    const active = cells.findIndex((cell) => cell.classList.contains("jp-mod-active"));
    if (active < cells.length - 1 || active <= cells.indexOf(el.closest(".jp-Cell")) + 1) return;
    // Where the cell's outputs do not all fit, the last one matters most, unless the user has something to mend.
    const area = el.closest(".jp-OutputArea");
    const last = area.querySelector(".vk-error, .vk-prompt") ? el : [...area.querySelectorAll(".jp-OutputArea-child")].at(-1);
    const [own, main, frame] = [el, last, view].map((node) => node.getBoundingClientRect());
    const offset = Math.max(own.top - frame.top, Math.min(main.bottom - frame.bottom, main.top - frame.top));
    view.scrollTop = model.get("top") ? 0 : view.scrollTop + offset;
  }, TICK_MS);

  function stop() {
    clearInterval(timer);
    USER_EVENTS.forEach((name) => window.removeEventListener(name, stop, true));
  }
  USER_EVENTS.forEach((name) => window.addEventListener(name, stop, { capture: true, passive: true }));
  return stop;
}

export default { render };
