// Draws a widget into the page: a box as its children, and any other by its own script.
import { make } from "../../../stage/dom.js";

const modules = new Map();
const styles = new Set();

function moduleOf(script) {
  if (!modules.has(script)) {
    modules.set(
      script,
      import(URL.createObjectURL(new Blob([script], { type: "text/javascript" }))),
    );
  }
  return modules.get(script);
}

/** Returns the function that takes the view down again. `find` gives a model by its name. */
export async function draw(el, model, find) {
  const css = model.get("_css");
  if (css && !styles.has(css)) document.head.append(make("style", "", css));
  styles.add(css);
  if (!model.get("children")) {
    const { default: widget } = await moduleOf(model.get("_esm"));
    return widget.render({ model, el });
  }

  const views = new Map();
  function drawChildren() {
    const names = model.get("children");
    for (const [name, view] of views) {
      if (names.includes(name)) continue;
      takeDown(view.drawn);
      view.node.remove();
      views.delete(name);
    }
    // A child that stays is left where it is, and so keeps the keyboard's focus.
    names.forEach((name, i) => {
      if (views.has(name)) return;
      const node = el.insertBefore(make("div"), el.children[i] ?? null);
      views.set(name, { node, drawn: draw(node, find(name), find) });
    });
  }
  el.classList.add("box");
  model.on("change:children", drawChildren);
  drawChildren();
  await Promise.all([...views.values()].map((view) => view.drawn));
  return () => {
    for (const view of views.values()) takeDown(view.drawn);
  };
}

export const takeDown = async (drawn) => (await drawn)?.();

// A report's figures need only a small part of plotly.js, which the site has as a file.
let plotly;
function fetchPlotly() {
  plotly ??= new Promise((resolve) => {
    document.head.append(
      Object.assign(make("script"), { src: "plotly.js", onload: () => resolve(window.Plotly) }),
    );
  });
  return plotly;
}
globalThis.vorqLab = { fetchPlotly };
