// The front end of the library (library.py).

// Running plotly.js blocks the page, and anywidget gives up on any widget that takes 2 s to start.
// So it waits until the page is idle.
async function load(script) {
  await new Promise((resolve) => window.requestIdleCallback?.(resolve, { timeout: 1000 }) ?? resolve());
  await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  return window.Plotly;
}

function initialize({ model }) {
  window.vkbenchPlotly ??= load(model.get("script"));
}

export default { initialize };
