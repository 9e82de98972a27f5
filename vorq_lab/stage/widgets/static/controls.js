// Draws the controls that controls.py describes. They keep no value of their own: once the kernel
// has answered the reader's last request, each shows what the kernel says.
import { all, make, show, write } from "../../dom.js";
import { goOnFrom, keepAcrossReload, openLinkedNotebooks } from "./jupyter.js";

const PATIENCE_MS = 5000;

/** Sets up what every widget has. Returns `ask`, which sends a request, and `settled`. */
export function connect(model, el, className) {
  el.classList.add("vq", "vq-widget", className);
  // Jupyter does not tell a widget that its kernel has restarted, so silence has to.
  const lost = el.appendChild(
    make(
      "div",
      "vq-card vq-warn vq-lost",
      make("b", "", "Python is not answering."),
      " If it is busy, wait. If the kernel has restarted, run the notebook's first code cell, and then this one.",
    ),
  );
  let silence;
  const awaitAnswer = () => {
    silence ??= setTimeout(() => lost.removeAttribute("hidden"), PATIENCE_MS);
  };
  const heard = () => {
    clearTimeout(silence);
    silence = undefined;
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
  openLinkedNotebooks(el);
  model.on("msg:custom", ({ download }, buffers) => {
    if (!download) return;
    const link = Object.assign(make("a"), {
      href: URL.createObjectURL(new Blob(buffers)),
      download,
    });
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

/** Returns the function that says whether the reader has hold of a slider. */
export function watchHold(range) {
  let held = false;
  for (const kind of ["pointerdown", "pointerup", "pointercancel", "blur"]) {
    range.addEventListener(kind, () => {
      held = kind === "pointerdown";
    });
  }
  return () => held;
}

/** Returns a text's nodes, with what it has in backticks as code. */
export const prose = (text) =>
  text.split("`").map((part, i) => (i % 2 ? make("code", "", part) : part));

const BUTTON_LOOKS = { primary: "vq-primary", check: "vq-primary" };
let lastClicked;

// In a browser, busy Python reads no message. It can still fetch, so long work goes on only for as
// long as the address of its ticket can be fetched.
const tickets = new WeakMap(); // By widget.
export const tearUpTicket = (widget) => URL.revokeObjectURL(tickets.get(widget));
function newTicket(widget) {
  tickets.set(widget, URL.createObjectURL(new Blob()));
  return tickets.get(widget);
}

const BUILDERS = {
  slider({ label }, set) {
    const range = input("range", label);
    const box = input("text", `${label}, typed`);
    const node = make("div", "vq-slider", make("span", "", label), range, box);
    const isHeld = watchHold(range);
    let item;
    let typing = false;
    let edited = false;
    const follow = () => {
      range.style.setProperty("--share", String(+range.value / +range.max));
      range.setAttribute("aria-valuetext", box.value);
    };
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
    box.oninput = () => {
      typing = edited = true;
    };
    const commit = () => {
      if (edited) set(box.value);
      typing = edited = false;
    };
    box.onblur = commit;
    box.onkeydown = (event) => {
      if (event.key === "Enter") commit();
    };
    return [
      node,
      (latest, settled) => {
        item = latest;
        node.title = item.hint;
        range.max = String(item.stops.length - 1);
        if (isHeld() || !settled) return;
        range.value = item.at;
        if (!typing && box.value !== item.text) box.value = item.text;
        follow();
      },
    ];
  },
  switch({ label }, set) {
    const box = Object.assign(make("input"), {
      type: "checkbox",
      onchange: () => set(box.checked),
    });
    return [
      make("label", "vq-switch", box, label),
      (item, settled) => {
        if (settled) box.checked = item.on;
      },
    ];
  },
  button({ label, role }, set) {
    const removes = label.startsWith("Remove");
    const node = button(
      label,
      (event) => {
        // By a double click's second click, another row may have moved up under the pointer.
        if (event.detail > 1 && (removes || lastClicked !== label)) return;
        lastClicked = label;
        const widget = node.closest(".vq-widget");
        if (role === "stop") tearUpTicket(widget);
        set(undefined, undefined, role && { role, ticket: role === "work" && newTicket(widget) });
      },
      removes ? "vq-quiet" : BUTTON_LOOKS[role],
    );
    return [node, (item) => Object.assign(node, { title: item.hint, disabled: !item.enabled })];
  },
  text({ label, options }, set) {
    const box = input("text", label);
    const list = make("datalist", "", ...options.map((o) => new Option(o)));
    box.placeholder = label;
    list.id = `vq-${Math.random()}`;
    box.setAttribute("list", list.id);
    box.oninput = () => set(box.value);
    return [
      make("div", "vq-field", box, list),
      (item, settled) => {
        if (settled && box.value !== item.text) box.value = item.text;
      },
    ];
  },
  field({ label, caption, example }, set) {
    const box = Object.assign(input("text", label), { placeholder: `e.g. ${example}` });
    box.onchange = () => set(box.value);
    return [
      make("label", "vq-field", make("span", "", caption), box),
      (item, settled) => {
        if (settled && document.activeElement !== box) box.value = item.text;
      },
    ];
  },
  files({ label, most }, set) {
    const picker = Object.assign(input("file", label), { multiple: true, hidden: true });
    const pasted = Object.assign(input("text", "Paste a file"), { placeholder: "or paste here" });
    async function send(files) {
      const fitting = files.reduce((size, file) => size + file.size, 0) <= most ? files : [];
      set(
        fitting.map((file) => file.name),
        await Promise.all(fitting.map((file) => file.arrayBuffer())),
      );
    }
    picker.onchange = async () => {
      if (picker.files.length) await send([...picker.files]);
      picker.value = "";
    };
    // The text is never drawn, so its secrets cannot end up on a projector.
    pasted.onpaste = (event) => {
      event.preventDefault();
      send([new File([event.clipboardData.getData("text")], "the pasted text")]);
    };
    pasted.oninput = () => {
      pasted.value = "";
    };
    return [
      make(
        "div",
        "vq-field",
        button(label, () => picker.click()),
        picker,
        pasted,
      ),
    ];
  },
  menu({ label, caption, options }, set) {
    const menu = make("select", "", ...options.map((option) => new Option(option, option)));
    menu.setAttribute("aria-label", label);
    menu.onchange = () => set(menu.value);
    return [
      make("label", "vq-field", make("span", "", caption), menu),
      (item, settled) => {
        if (settled && menu.value !== item.text) menu.value = item.text;
      },
    ];
  },
  // A link to this page that fills in a field. A notebook's address is of no use to anyone else.
  link({ label }) {
    const link = make("a");
    const node = make("small", "vq-remark", `${label}: `, link);
    node.hidden = Boolean(document.getElementById("jupyter-config-data"));
    return [
      node,
      ({ query }) => {
        link.href = `${location.pathname}?${new URLSearchParams(query)}`;
        write(link, link.href);
      },
    ];
  },
  remark() {
    const node = make("small", "vq-remark");
    return [
      node,
      (item) => {
        write(node, item.text);
        node.classList.toggle("vq-alarm", item.warning);
      },
    ];
  },
};

function groupOf({ kind, label, folded }, open) {
  if (kind !== "heading") return make("div", "vq-group");
  if (!folded) return make("div", "vq-group", make("div", "vq-heading", label));
  const fold = make("details", "vq-fold", make("summary", "", label));
  fold.open = open.includes(label);
  return fold.appendChild(make("div", "vq-group"));
}

/** Returns the function that draws a state's `controls` into `root`, and the `reply` to one. */
export function createControls(root, ask) {
  const reply = make("div", "vq-reply");
  const fromLink = new URLSearchParams(location.search);
  let layout = "";
  let updaters = [];
  let touched = false;
  root.classList.add("vq-controls");
  reply.setAttribute("role", "status");
  const nodeOf = (label) => all(root, "[data-label]").find((node) => node.dataset.label === label);

  function build(item, group) {
    const set = (value, files, more) => {
      touched = true;
      ask({ do: "set", label: item.label, value, ...more }, files);
    };
    const [node, update] = BUILDERS[item.kind](item, set);
    node.dataset.label = item.label;
    group.append(node);
    if (item.linked && fromLink.has(item.label)) {
      if (fromLink.get(item.label) !== item.text) set(fromLink.get(item.label));
      fromLink.delete(item.label);
    }
    return update;
  }

  function layOut(items) {
    const focused = all(root, "[data-label]").find((node) => node.contains(document.activeElement));
    const open = all(root, "[open] > summary").map((summary) => summary.textContent);
    let group;
    root.replaceChildren();
    updaters = items.map((item) => {
      if (item.kind === "heading" || !group) {
        group = groupOf(item, open);
        root.append(group.parentElement ?? group);
      }
      return item.kind === "heading" ? null : build(item, group);
    });
    if (!focused) return;
    // The keyboard stays where it was, or else on the nearest button.
    const node = nodeOf(focused.dataset.label) ?? all(root, "[data-label*=window]").at(-1);
    if (node) (all(node, "input, select")[0] ?? node).focus({ preventScroll: true });
  }

  // It stands under the control that it answers, which is where the reader is looking.
  function drawReply({ label = "", html = "" }) {
    let anchor = nodeOf(label);
    while (anchor?.nextElementSibling?.matches("button")) {
      anchor = /** @type {HTMLElement} */ (anchor.nextElementSibling);
    }
    if (!anchor && root.lastChild !== reply) root.append(reply);
    if (anchor && anchor.nextSibling !== reply) anchor.after(reply);
    if (show(reply, html) && html && touched) reply.scrollIntoView({ block: "nearest" });
  }

  return ({ controls, reply }, settled) => {
    const next = JSON.stringify(controls.map(({ kind, label, options }) => [kind, label, options]));
    const fresh = next !== layout;
    layout = next;
    if (fresh) layOut(controls);
    for (const [i, item] of controls.entries()) updaters[i]?.(item, settled || fresh);
    drawReply(reply ?? {});
  };
}
