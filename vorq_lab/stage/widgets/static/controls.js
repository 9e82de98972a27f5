// Draws the controls that controls.py describes. They keep no value of their own: once the kernel
// has answered the reader's last request, each shows what the kernel says.
import { make, write } from "../../dom.js";
import { goOnFrom, keepAcrossReload } from "./jupyter.js";

const PATIENCE_MS = 5000;

/** Sets up what every widget has. Returns `ask`, which sends a request, and `settled`. */
export function connect(model, el, className) {
  el.classList.add("vq", "vq-widget", className);
  // Jupyter does not tell a widget that its kernel has restarted, so silence has to.
  const lost = el.appendChild(make("div", "vq-card vq-warn vq-lost", make("b", "", "Python is not answering."),
    " If it is busy, wait. If the kernel has restarted, run the notebook's first code cell, and then this one."));
  let silence;
  const awaitAnswer = () => (silence ??= setTimeout(() => (lost.hidden = false), PATIENCE_MS));
  const heard = () => {
    silence = void clearTimeout(silence);
    lost.hidden = true;
  };
  model.on("change:state", heard);
  model.on("msg:custom", heard);
  heard();
  // JupyterLab would take Space and the arrow keys as commands for the notebook.
  el.dataset.lmSuppressShortcuts = "true";
  el.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") event.stopPropagation();
    if (event.key === "Enter" && event.shiftKey) goOnFrom(el, event);
  });
  keepAcrossReload(el);
  model.on("msg:custom", ({ download }, buffers) => {
    if (!download) return;
    const link = Object.assign(make("a"), { href: URL.createObjectURL(new Blob(buffers)), download });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
  let serial = 0;
  return {
    ask(request, files) {
      serial = Math.max(serial + 1, Date.now()); // It must keep rising after a reload.
      awaitAnswer();
      model.send({ ...request, serial }, undefined, files);
    },
    awaitAnswer,
    settled: () => (model.get("state").answered ?? 0) >= serial,
  };
}

export function button(label, onclick, className = "") {
  return Object.assign(make("button", className, label), { type: "button", onclick });
}

export function input(type, label) {
  const node = Object.assign(make("input"), { type, autocomplete: "off", spellcheck: false });
  node.setAttribute("aria-label", label);
  return node;
}

/** Shows HTML that the kernel's templates have escaped. */
export function show(node, html) {
  if (node.html !== html) node.innerHTML = node.html = html;
}

/** Returns a text's nodes, with what it has in backticks as code. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? make("code", "", part) : part));

let lastClicked;

const BUILDERS = {
  slider({ label }, set) {
    const range = input("range", label), box = input("text", `${label}, typed`);
    const node = make("div", "vq-slider", make("span", "", label), range, box);
    let item, held = false, typing = false;
    const follow = () => {
      range.style.setProperty("--share", range.value / range.max);
      range.setAttribute("aria-valuetext", box.value);
    };
    range.onpointerdown = () => (held = true);
    range.onpointerup = range.onpointercancel = range.onblur = () => (held = false);
    range.oninput = () => {
      box.value = item.stops[range.value];
      follow();
      if (!item.replay) set(box.value);
    };
    range.onchange = () => item.replay && set(item.stops[range.value]);
    box.onfocus = () => {
      typing = true;
      box.select();
    };
    box.oninput = () => (typing = box.edited = true);
    box.onblur = box.onkeydown = (event) => {
      if (event.key && event.key !== "Enter") return;
      if (box.edited) set(box.value);
      typing = box.edited = false;
    };
    return [node, (latest, settled) => {
      item = latest;
      node.title = item.hint;
      range.max = item.stops.length - 1;
      if (held || !settled) return;
      range.value = item.at;
      if (!typing && box.value !== item.text) box.value = item.text;
      follow();
    }];
  },
  switch({ label }, set) {
    const box = Object.assign(make("input"), { type: "checkbox", onchange: () => set(box.checked) });
    return [make("label", "vq-switch", box, label), (item, settled) => settled && (box.checked = item.on)];
  },
  button({ label }, set) {
    const removes = label.startsWith("Remove");
    const node = button(label, (event) => {
      // By a double click's second click, another row may have moved up under the pointer.
      if (event.detail > 1 && (removes || lastClicked !== label)) return;
      lastClicked = label;
      set();
    }, removes ? "vq-quiet" : "");
    return [node, (item) => Object.assign(node, { title: item.hint, disabled: !item.enabled })];
  },
  text({ label, options }, set) {
    const box = input("text", label), list = make("datalist", "", ...options.map((o) => new Option(o)));
    box.placeholder = label;
    box.setAttribute("list", (list.id = `vq-${Math.random()}`));
    box.oninput = () => set(box.value);
    return [make("div", "vq-field", box, list), (item, settled) => {
      if (settled && box.value !== item.text) box.value = item.text;
    }];
  },
  field({ label, example }, set) {
    const box = Object.assign(input("text", label), { placeholder: `e.g. ${example}` });
    box.onchange = () => set(box.value);
    return [make("label", "vq-field", make("span", "", label), box), (item, settled) => {
      if (settled && document.activeElement !== box) box.value = item.text;
    }];
  },
  files({ label, most }, set) {
    const picker = Object.assign(input("file", label), { multiple: true, hidden: true });
    const pasted = Object.assign(input("text", "Paste a file"), { placeholder: "or paste here" });
    async function send(files) {
      const fitting = files.reduce((size, file) => size + file.size, 0) <= most ? files : [];
      set(fitting.map((file) => file.name), await Promise.all(fitting.map((file) => file.arrayBuffer())));
    }
    picker.onchange = () => picker.files.length && send([...picker.files]).then(() => (picker.value = ""));
    // The text is never drawn, so its secrets cannot end up on a projector.
    pasted.onpaste = (event) => {
      event.preventDefault();
      send([new File([event.clipboardData.getData("text")], "the pasted text")]);
    };
    pasted.oninput = () => (pasted.value = "");
    return [make("div", "vq-field", button(label, () => picker.click()), picker, pasted)];
  },
  menu({ label, options }, set) {
    const menu = make("select", "", ...options.map((option) => new Option(option, option)));
    menu.onchange = () => set(menu.value);
    return [make("label", "vq-field", label, menu), (item, settled) => {
      if (settled && menu.value !== item.text) menu.value = item.text;
    }];
  },
  remark() {
    const node = make("small", "vq-remark");
    return [node, (item) => {
      write(node, item.text);
      node.classList.toggle("vq-alarm", item.warning);
    }];
  },
};

/** Returns the function that draws a list of controls into `root`. */
export function createControls(root, ask) {
  let layout = "", updaters = [];
  root.classList.add("vq-controls");

  function layOut(items) {
    const focused = root.contains(document.activeElement) && document.activeElement.closest("[data-label]");
    let group;
    root.replaceChildren();
    updaters = items.map((item) => {
      if (item.kind === "heading" || !group) group = root.appendChild(make("div", "vq-group"));
      if (item.kind === "heading") return group.append(make("div", "vq-heading", item.label));
      const set = (value, files) => ask({ do: "set", label: item.label, value }, files);
      const [node, update] = BUILDERS[item.kind](item, set);
      node.dataset.label = item.label;
      group.append(node);
      return update;
    });
    if (!focused) return;
    // The keyboard stays where it was, or else on the nearest button.
    const nodes = [...root.querySelectorAll("[data-label]")];
    const node = nodes.find((node) => node.dataset.label === focused.dataset.label)
      ?? nodes.findLast((node) => /window/.test(node.dataset.label));
    (node?.querySelector("input, select") ?? node)?.focus({ preventScroll: true });
  }

  return (items, settled) => {
    const next = JSON.stringify(items.map(({ kind, label, options }) => [kind, label, options]));
    const fresh = next !== layout;
    layout = next;
    if (fresh) layOut(items);
    items.forEach((item, i) => updaters[i]?.(item, settled || fresh));
  };
}
