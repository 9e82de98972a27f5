// Opens each page of the course in place of the last, so that Python loads only once.
import { Lesson } from "./lesson.js";
import { showProgress } from "./progress.js";
import { python } from "./python.js";
import { offerSeat } from "./seat.js";

const byId = (id) => document.getElementById(id);
const contents = () => /** @type {HTMLDetailsElement} */ (byId("contents"));
const folderOf = (url) => new URL(".", url).href;
const here = () => location.pathname + location.search;
let lesson;
let blank;
let path;
let turns = 0;

/** Shows a page, of which `source` is an untouched copy. */
async function open(source, scrollTo) {
  lesson?.close();
  [blank, path] = [source, here()];
  byId("sheet").replaceWith(source.cloneNode(true));
  const opened = new Lesson(document.querySelector("main"));
  lesson = opened;
  byId("forget").onclick = () => {
    lesson.memory.forget();
    open(blank, 0);
  };
  showProgress();
  const personal = opened.cells.some((cell) => !cell.recorded && !cell.waits);
  if (personal || opened.data.front) offerSeat(() => personal && reopen());

  if (scrollTo !== undefined) scroll(0, scrollTo);
  await opened.drawn;
  if (scrollTo && lesson === opened) scroll(0, scrollTo); // The widgets have made the page longer.
  await opened.films; // On a slow link, Python must not hold up the film.
  opened.start();
}

const reopen = () => open(blank, scrollY);

async function turnTo(address, arrive) {
  const turn = ++turns;
  const response = await fetch(address, { cache: "no-cache" }).catch(() => null);
  const page = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  if (turn !== turns) return;
  // A page of another build needs that build's script and its Python.
  const sheet = page ? page.getElementById("sheet") : null;
  if (sheet?.dataset.build !== lesson.data.build) return location.assign(address);
  const scrollTo = arrive();
  document.title = page.title;
  open(document.importNode(sheet, true), scrollTo);
  document.querySelector("main").focus({ preventScroll: true });
}

const notePlace = () => history.replaceState({ scrollY }, "");

addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (!target.closest("#contents")) contents().open = false;
  const link = target.closest("a");
  if (
    !link?.href ||
    event.button ||
    event.ctrlKey ||
    event.metaKey ||
    event.shiftKey ||
    event.altKey
  )
    return;
  if (
    folderOf(link.href) !== folderOf(location.href) ||
    !link.pathname.endsWith(".html") ||
    link.hash
  )
    return;
  event.preventDefault();
  notePlace();
  turnTo(link.href, () => {
    history.pushState(null, "", link.href);
    return 0;
  });
});
addEventListener("popstate", ({ state }) => {
  if (here() !== path) turnTo(location.href, () => state?.scrollY ?? 0);
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !contents().open) return;
  contents().open = false;
  contents().querySelector("summary").focus();
});
// A phone may close a hidden page without another word.
addEventListener("visibilitychange", () => lesson.remember());
addEventListener("pagehide", () => lesson.remember());
let resting;
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(() => here() === path && notePlace(), 200);
});

python.onMessage = (message, files) => lesson.receive(message, files);
python.onRestart = reopen;
history.scrollRestoration = "manual";
open(byId("sheet").cloneNode(true), history.state?.scrollY);
