// Draws a frame's parts, and tells the kernel once they are painted. The kernel sends the next
// frame only then, so a slow browser gets fewer frames and never falls behind.

// plotly.js is 5 MB, so the kernel sends it once for the page, and not with each widget.
function plotly(model) {
  const shared = (globalThis.vorqLab ??= {});
  if (!shared.plotly) {
    shared.plotly = new Promise((resolve) => (shared.loaded = resolve));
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
  let Plotly, asked = false, visible = false, owed = 0;
  const drawn = [];

  function acknowledge() {
    // Out of sight, the run waits for the reader.
    if (owed && visible) {
      model.send(owed);
      owed = 0;
    }
  }

  async function askForPlotly() {
    if (asked) return;
    asked = true;
    Plotly = await plotly(model);
    draw();
  }

  function draw() {
    const parts = model.get("parts"), frame = model.get("frame");
    while (el.children.length < parts.length) el.append(document.createElement("div"));
    let figures = 0;
    [...el.children].forEach((box, i) => {
      const part = parts[i] ?? "";
      const text = JSON.stringify(part);
      if (text === drawn[i]) return;
      if (typeof part === "string") {
        if (box.layout) Plotly.purge(box);
        box.style.height = "";
        box.innerHTML = part;
      } else {
        if (!box.layout) box.replaceChildren(document.createElement("span"));
        box.style.height = `${part.layout.height}px`;
        if (!Plotly) return askForPlotly();
        if (figures++) return; // One figure to a paint, so that a slider never waits for two.
        const { data, layout } = JSON.parse(text); // plotly.js writes into what it is given.
        Plotly.react(box, data, { ...layout, width: el.clientWidth || 500 }, { staticPlot: true });
      }
      drawn[i] = text;
    });
    requestAnimationFrame(() =>
      setTimeout(() => {
        if (frame !== model.get("frame")) return; // A later frame has taken over.
        if (figures > 1) return draw();
        owed = frame;
        acknowledge();
      }),
    );
  }

  const sight = new IntersectionObserver((entries) => {
    visible = entries.at(-1).isIntersecting;
    acknowledge();
  });
  let width = 0;
  const size = new ResizeObserver(() => {
    if (el.clientWidth && el.clientWidth !== width) {
      width = el.clientWidth;
      drawn.length = 0;
      draw();
    }
  });
  sight.observe(el);
  size.observe(el);
  model.on("change:frame", draw);
  draw();
  return () => {
    sight.disconnect();
    size.disconnect();
    for (const box of el.children) if (box.layout) Plotly.purge(box);
  };
}

export default { render };
