// Draws a report's parts, each of which is HTML or a plotly figure.
import { keepAcrossReload } from "./jupyter.js";

// plotly.js is 5 MB, so the kernel sends it once for the page, and not with each widget.
function plotly(model) {
  globalThis.vorqLab ??= {};
  const shared = globalThis.vorqLab;
  if (shared.fetchPlotly) return shared.fetchPlotly(); // A lesson's web page has its own.
  if (!shared.plotly) {
    shared.plotly = new Promise((resolve) => {
      shared.loaded = resolve;
    });
  }
  if (!shared.loading) {
    model.on("msg:custom", (_, buffers) => {
      if (shared.loading) return;
      shared.loading = true;
      const script = document.createElement("script");
      script.src = URL.createObjectURL(new Blob(buffers, { type: "text/javascript" }));
      script.onload = () => shared.loaded(window.Plotly);
      document.head.append(script);
    });
    model.send("plotly");
  }
  return shared.plotly;
}

function render({ model, el }) {
  el.classList.add("vq", "vq-screen");
  keepAcrossReload(el);
  let Plotly;
  let width = 0;
  const purge = () => {
    for (const box of el.children) if (box.layout) Plotly.purge(box);
  };

  function draw() {
    purge();
    el.replaceChildren();
    for (const part of model.get("parts")) {
      const box = el.appendChild(document.createElement("div"));
      if (typeof part === "string") box.innerHTML = part;
      else drawFigure(box, structuredClone(part)); // plotly.js writes into what it is given.
    }
  }

  async function drawFigure(box, { data, layout }) {
    box.append(document.createElement("span"));
    box.style.height = `${layout.height}px`;
    Plotly = await plotly(model);
    if (box.isConnected)
      Plotly.react(box, data, { ...layout, width: width || 500 }, { staticPlot: true });
  }

  const size = new ResizeObserver(() => {
    if (!el.clientWidth || el.clientWidth === width) return;
    width = el.clientWidth;
    draw();
  });
  size.observe(el);
  model.on("change:parts", draw);
  draw();
  return () => {
    size.disconnect();
    purge();
  };
}

export default { render };
