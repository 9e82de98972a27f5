// With many notebooks open, a reload may draw a widget before its state has come, and Jupyter then
// gives it up as "not found". This extension asks the kernel, and draws again what it still has.
// It imports nothing, so it is written as the module that JupyterLab loads, with no build.
(() => {
  const WIDGET = "application/vnd.jupyter.widget-view+json";
  const LOOK_EVERY_MS = 1000;
  const gone = new WeakSet();

  function* lostWidgets(notebook) {
    for (const { outputArea } of notebook.content.widgets) {
      for (const [i, row] of (outputArea?.widgets ?? []).entries()) {
        const renderer = row.widgets?.at(-1);
        const isLost = renderer?.node.matches(".jupyter-widgets:not(:has(*))");
        const output = outputArea.model.get(i);
        if (isLost && !gone.has(renderer) && output?.data[WIDGET]) yield [renderer, output];
      }
    }
  }

  async function recover(notebook) {
    const kernel = notebook.sessionContext?.session?.kernel;
    const lost = kernel?.connectionStatus === "connected" ? [...lostWidgets(notebook)] : [];
    if (!lost.length) return;
    const { content } = await kernel.requestCommInfo({ target_name: "jupyter.widget" });
    let asked = false;
    for (const [renderer, output] of lost) {
      if (!content.comms[output.data[WIDGET].model_id]) {
        gone.add(renderer);
        continue;
      }
      renderer.removeClass("jupyter-widgets");
      await renderer.renderModel(output);
      if (asked || !renderer.hasClass("jupyter-widgets")) continue;
      asked = true;
      await kernel.reconnect(); // The widgets' manager then fetches every state again.
    }
  }

  async function watch(app) {
    const busy = new WeakSet(); // A kernel that is at work answers late, and must hold up no other.
    await app.restored;
    setInterval(() => {
      for (const notebook of app.shell.widgets("main")) {
        if (busy.has(notebook) || !notebook.content?.widgets) continue;
        busy.add(notebook);
        recover(notebook)
          .catch(console.warn)
          .finally(() => busy.delete(notebook));
      }
    }, LOOK_EVERY_MS);
  }

  const plugin = { id: "vorq-lab:panels", autoStart: true, activate: (app) => void watch(app) };
  const exported = { __esModule: true, default: plugin };
  globalThis._JUPYTERLAB ??= {};
  globalThis._JUPYTERLAB["vorq-lab"] = { init() {}, get: async () => () => exported };
})();
