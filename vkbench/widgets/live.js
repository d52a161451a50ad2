// The front end of LiveFigure (live.py).

const DOUBLE_CLICK_MS = 500;
const CLICK_PIXELS = 5;

// library.js loads it.
async function loadedPlotly() {
  while (!window.vkbenchPlotly) await new Promise((resolve) => setTimeout(resolve, 20));
  return window.vkbenchPlotly;
}

const isInside = (across, up) => Math.min(across, up, 1 - across, 1 - up) >= 0;
const isNear = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) < CLICK_PIXELS;

function render({ model, el }) {
  const plot = el.appendChild(document.createElement("div"));
  const rings = el.appendChild(document.createElement("div"));
  el.classList.add("vk-live");
  el.classList.toggle("vk-draggable", model.get("draggable"));
  let Plotly, frame, listening, origin, click;
  const panels = () => [...plot.querySelectorAll(".nsewdrag")];
  const rangesOf = (panel) =>
    panel.dataset.subplot.match(/x(\d*)y(\d*)/).slice(1).map((n, k) => plot.layout[`${"xy"[k]}axis${n}`]?.range ?? []);

  const tell = (name, value) => {
    model.set(name, value);
    model.save_changes();
  };
  // The time makes a second click on the same spot a change too.
  const report = (name, at, more) => tell(name, { at, time: Date.now(), ...more });

  function draw() {
    frame = null;
    if (!Plotly || !el.clientWidth) return;
    // plotly covers the page during a zoom, which drawing would cut short.
    if (document.querySelector(".dragcover") && plot.querySelector(".zoombox")) return redraw();
    const { data, layout } = JSON.parse(model.get("figure"));
    if (!data) return;
    layout.width = el.clientWidth;
    layout.height ??= el.clientHeight;
    const camera = { name: "Save as SVG", icon: Plotly.Icons.camera, click: save };
    const buttons = model.get("toolbar") ? {} : { modeBarButtons: [[camera]] };
    Plotly.react(plot, data, layout, { ...model.get("options"), ...buttons });
    listening ??= listen();
    mark();
  }
  // However fast updates come, only the latest is drawn.
  const redraw = () => (frame ??= requestAnimationFrame(draw));

  // The rings lie over the plot, so that moving them redraws nothing.
  function mark() {
    const [x, y] = model.get("mark");
    const corner = el.getBoundingClientRect();
    const share = ([low, high], value) => (value - low) / (high - low);
    rings.replaceChildren();
    panels().forEach((panel) => {
      const [area, ranges] = [panel.getBoundingClientRect(), rangesOf(panel)];
      const [across, up] = [share(ranges[0], x), y === undefined ? 1 : share(ranges[1], y)];
      if (!isInside(across, up)) return;
      const ring = Object.assign(rings.appendChild(document.createElement("div")), { className: "vk-ring" });
      if (y === undefined) Object.assign(ring, { className: "vk-rule", style: `height: ${area.height}px` });
      ring.style.left = `${area.left - corner.left + across * area.width}px`;
      ring.style.top = `${area.bottom - corner.top - up * area.height}px`;
    });
  }

  function save() {
    const { width, height, shapes = [] } = plot.layout;
    const marks = model.get("mark_shapes").filter(({ xref }) => plot.layout[xref.replace("x", "xaxis")]);
    const figure = { data: plot.data, layout: { ...plot.layout, shapes: [...shapes, ...marks] } };
    Plotly.downloadImage(figure, { ...model.get("options").toImageButtonOptions, width, height });
  }

  function listen() {
    plot.on("plotly_afterplot", mark);
    plot.on("plotly_relayout", (change) => {
      const panel = Object.keys(change).map((key) => key.match(/^[xy]axis(\d*)\.range\[/)).find(Boolean);
      if (change["xaxis.autorange"]) report("zoomed", []); // the toolbar's reset
      if (panel) report("zoomed", ["x", "y"].flatMap((axis) => plot.layout[`${axis}axis${panel[1]}`].range));
    });
    return true;
  }

  // Where the pointer is, in the coordinates of a panel.
  function place(panel, event) {
    const area = panel.getBoundingClientRect();
    const shares = [(event.clientX - area.left) / area.width, (area.bottom - event.clientY) / area.height];
    const at = rangesOf(panel).map(([low, high], axis) => low + shares[axis] * (high - low));
    return { at, inside: isInside(...shares) };
  }

  // plotly's own clicks rest on what was last hovered, which goes stale while a search redraws the figure.
  function press(down) {
    const panel = panels().find((panel) => place(panel, down).inside);
    if (!panel || down.button || down.target.closest(".modebar, .legend")) return;
    const { at } = place(panel, down);
    if (model.get("draggable")) {
      el.setPointerCapture(down.pointerId);
      origin = { at, time: Date.now() };
      return drag(down);
    }
    const release = (up) => {
      if (!isNear(up, down)) return;
      const isSecond = click && up.timeStamp - click.timeStamp < DOUBLE_CLICK_MS && isNear(up, click);
      click = isSecond ? null : up;
      report("pointed", at, { undo: Boolean(isSecond) });
      if (isSecond) report("zoomed", []);
    };
    window.addEventListener("pointerup", release, { once: true });
  }

  // Reports are merged while the kernel is busy, so each one says where its drag began.
  function drag(event) {
    if (el.hasPointerCapture(event.pointerId)) report("pointed", place(panels()[0], event).at, { origin });
  }
  el.addEventListener("pointerdown", press);
  el.addEventListener("pointermove", drag);

  const resizing = new ResizeObserver(redraw);
  resizing.observe(el);
  model.on("change:figure", redraw);
  model.on("change:mark", mark);
  loadedPlotly().then((loaded) => ((Plotly = loaded), redraw()));
  const leave = () => count(model, -1);
  window.addEventListener("pagehide", leave);
  count(model, +1);

  return () => {
    window.removeEventListener("pagehide", leave);
    resizing.disconnect();
    cancelAnimationFrame(frame);
    Plotly?.purge(plot);
    Plotly = null;
    leave();
  };
}

function count(model, change) {
  model.set("views", Math.max(model.get("views") + change, 0));
  model.save_changes();
}

export default { render };
