// What a widget asks of the JupyterLab around it. Anywhere else, these do nothing.

const SETTLE_MS = 200;

/** Shift+Enter in a widget goes on to the next cell. Running its own again would wipe the widget. */
export function goOnFrom(el, event) {
  const next = el.closest(".jp-Cell")?.nextElementSibling;
  if (!next) return;
  event.preventDefault();
  next.focus();
  const key = { key: "Enter", code: "Enter", keyCode: 13, shiftKey: true };
  next.dispatchEvent(new KeyboardEvent("keydown", { ...key, bubbles: true, cancelable: true }));
}

/** A link to a lesson leads to its web page. In JupyterLab, it opens the notebook beside this one. */
export function openLinkedNotebooks(el) {
  el.addEventListener("click", (event) => {
    const name = event.target.closest("a")?.dataset.notebook;
    const path = globalThis.jupyterapp?.shell.currentWidget?.context?.path;
    if (!name || !path) return;
    event.preventDefault();
    jupyterapp.commands.execute("docmanager:open", { path: path.replace(/[^/]*$/, name) });
  });
}

/** A reload brings back only the widgets of a saved notebook, so a new widget saves it once. */
export function keepAcrossReload(el) {
  const config = document.getElementById("jupyter-config-data");
  if (!globalThis.jupyterapp || !JSON.parse(config?.textContent ?? "{}").vorqSavesWidgets) return;
  globalThis.vorqLab ??= {};
  const shared = globalThis.vorqLab;
  // One at a time, because JupyterLab takes an overlapping save for someone else's change.
  setTimeout(() => {
    shared.saving = Promise.resolve(shared.saving)
      .then(() => saveAround(el))
      .catch(console.warn);
  }, SETTLE_MS);
}

async function saveAround(el) {
  const { shell, serviceManager } = globalThis.jupyterapp;
  const notebook = [...shell.widgets("main")].find((each) => each.node.contains(el));
  const context = (notebook ?? shell.currentWidget)?.context;
  if (!context?.model.dirty || !context.path.endsWith(".ipynb")) return;
  // If the file has changed elsewhere, saving would open a dialog over the lesson.
  const onDisk = await serviceManager.contents.get(context.path, { content: false });
  if (onDisk.last_modified === context.contentsModel.last_modified) await context.save();
}
