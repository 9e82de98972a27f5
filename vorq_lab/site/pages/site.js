// Keeps the bar and the open notebook current, and runs the welcome page so that it opens playing.
import { isOldAndUnedited } from "./shipped.js";

const WELCOME = "00_welcome.ipynb";
const NARROW_PX = 760; // Under this, the file browser would leave a lesson no room.

while (!window.jupyterapp) await new Promise((done) => setTimeout(done, 50));
const app = window.jupyterapp;
const welcomed = new WeakSet();

const fetchAnew = async (path) => (await fetch(`../${path}`, { cache: "no-cache" })).json();

async function bringUpToDate({ context }) {
  const { build, notebooks, unstamped } = await fetchAnew("vorq-lab-notebooks.json");
  const isNewSite = build !== document.getElementById("vq-edition").dataset.build;
  document.getElementById("vq-updated").hidden = !isNewSite;
  const current = notebooks[context.path];
  if (isNewSite || current === undefined) return;
  if (!isOldAndUnedited(context.model.toJSON(), current, unstamped)) return;
  context.model.fromJSON(await fetchAnew(`files/${encodeURIComponent(context.path)}`));
  await context.save();
}

async function linkToItsPage({ context }) {
  const name = `read/${encodeURIComponent(context.path.replace(/\.ipynb$/, ""))}.html`;
  const { notebooks } = await fetchAnew("vorq-lab-notebooks.json");
  const link = document.getElementById("vq-pages");
  link.setAttribute("href", `../${context.path in notebooks ? name : "index.html"}`);
}

async function follow(page) {
  const starting = document.getElementById("vq-starting");
  starting.hidden = !page?.sessionContext;
  if (starting.hidden) return;
  await page.context.ready;
  await Promise.all([bringUpToDate(page), linkToItsPage(page)]).catch(console.warn);
  await page.sessionContext.ready;
  await page.sessionContext.session?.kernel?.info;
  if (page !== app.shell.currentWidget) return;
  starting.hidden = true;
  if (page.context.path === WELCOME && !welcomed.has(page)) {
    welcomed.add(page);
    await app.commands.execute("notebook:run-all-cells");
    page.content.activeCellIndex = 0;
    await page.content.scrollToItem(0, "start");
  }
}

await app.restored;
if (innerWidth < NARROW_PX) {
  // Opening a notebook shows the file browser again, so it is kept shut until the reader takes over.
  const shut = () => app.shell.leftCollapsed || app.shell.collapseLeft();
  app.shell.layoutModified.connect(shut);
  for (const act of ["pointerdown", "keydown"]) {
    addEventListener(act, () => app.shell.layoutModified.disconnect(shut), {
      capture: true,
      once: true,
    });
  }
  shut();
}
app.shell.currentChanged.connect((_, { newValue }) => follow(newValue));
follow(app.shell.currentWidget);
