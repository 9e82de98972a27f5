import { $, element, keepAsking, prose, RESET, redraw, request, say } from "./room.js";
import { createStage } from "./stage.js";

const PAGE_MS = 6000;
const ROWS = { withStage: 7, alone: 20 }; // In a column.

const span = (className, text) => element("span", className, String(text));
const stage = createStage($("stage"), {});

// A room too large for one screen is shown in pages of equal size, so that the type stays large.
function pageOf(all, most, skipped = 0) {
  const items = all.slice(skipped);
  const pages = Math.max(1, Math.ceil(items.length / most));
  const size = Math.ceil(items.length / pages);
  const first = (Math.floor(Date.now() / PAGE_MS) % pages) * size;
  const shown = items.slice(first, first + size);
  say(
    "page",
    pages > 1 && `${skipped + first + 1}–${skipped + first + shown.length} of ${all.length}`,
  );
  return shown;
}

// The leaders keep the first column, and the others take turns in the second.
function ranking(all, rowsInAColumn) {
  const count = all.length > Math.min(12, rowsInAColumn) ? 2 : 1;
  const height = Math.min(rowsInAColumn, Math.ceil(all.length / count));
  const rows = [...all.slice(0, height), ...pageOf(all, rowsInAColumn, height)];
  const most = Math.max(1, all[0]?.settled ?? 1);
  const line = (row) => {
    const name = span("name", row.name);
    name.style.setProperty("--share", `${(100 * row.settled) / most}%`);
    return element(
      "div",
      "row",
      span("faint", row.rank),
      name,
      span("settled", row.settled),
      span(row.free_fails ? "free" : "free faint", row.free_fails),
      span(row.penalties ? "reputation hurt" : "reputation", row.reputation),
      span("grant", row.grant),
    );
  };
  const titles = () =>
    ["", "", "settled", "free fails", "reputation", "grant"].map((text) => span("", text));
  return [
    rows,
    () =>
      Array.from({ length: count }, (_, i) =>
        element(
          "div",
          "column",
          element("div", "row titles", ...titles()),
          ...rows.slice(i * height, (i + 1) * height).map(line),
        ),
      ),
  ];
}

function lobby({ address, next, seats }) {
  const shown = pageOf(seats, 30);
  const name = ({ name, ready }) => span(ready ? "name ready" : "name", ready ? `✓ ${name}` : name);
  return [
    [shown, next],
    () => [
      element(
        "div",
        "lobby",
        element("h2", "", address),
        element("p", "", next.brief),
        element("div", "names", ...shown.map(name)),
      ),
    ],
  ];
}

function prediction(split) {
  say("page", `Guesses: ${split.guesses}`);
  const choice = ({ text, count }) => {
    const right = text === split.answer;
    const bar = element(
      "div",
      right ? "choice right" : "choice",
      element("span", "", right ? "✓ " : "", ...prose(text)),
      element("b", "", String(count)),
    );
    bar.style.setProperty("--share", `${(100 * count) / split.guesses}%`);
    return bar;
  };
  return [
    split,
    () => [
      element(
        "div",
        "split",
        element("p", "", ...prose(split.question)),
        ...split.choices.map(choice),
      ),
    ],
  ];
}

// A long name gets smaller type, and then a second line, before any of it is cut off.
function fitNames() {
  for (const size of ["long", "longer"]) {
    const tight = [...document.querySelectorAll(".name")].filter(
      (name) => name.scrollWidth > name.clientWidth,
    );
    for (const name of tight) name.classList.add(size);
  }
}

function showSide({ playing, reset, next, seats, round }) {
  const ready = next.open
    ? `${seats.filter((seat) => seat.ready).length} of ${seats.length} have handed in.`
    : "Hand-ins reopen once the host has chosen.";
  const penalty = ({ name, count, each, why }) =>
    element(
      "p",
      "penalty",
      span("name", name),
      span("cost", `${count} × −${each}`),
      span("faint", ` ${why}`),
    );
  const total = round?.ranking.reduce((sum, row) => sum + row.penalties, 0);
  const drawn = redraw(
    "side",
    [playing, reset, next, ready, round?.feed, total, innerHeight],
    () => [
      ...(playing
        ? []
        : [
            element("h2", "", `Next: ${next.open ? next.name : "to be chosen"}`),
            element("p", "", ready),
          ]),
      ...(reset ? [element("p", "flag", RESET)] : []),
      ...(round ? [element("h2", "", `Penalties: ${total}`), ...round.feed.map(penalty)] : []),
    ],
  );
  if (!drawn || !round) return;
  const lines = [...$("side").querySelectorAll(".penalty")];
  const earlier = $("side").appendChild(element("p", "faint"));
  fitNames();
  for (;;) {
    const unlisted =
      total - round.feed.slice(0, lines.length).reduce((sum, line) => sum + line.count, 0);
    earlier.textContent = unlisted && lines.length ? `and ${unlisted} more` : "";
    if (!lines.length || $("side").scrollHeight <= $("side").clientHeight) return;
    lines.pop().remove();
  }
}

function titleOf({ split, round }) {
  if (split) return `Lesson ${split.lesson}: your predictions`;
  return round ? `Round ${round.number}: ${round.name}` : "Join the room";
}

function clockOf({ split, round, playing, stopped }) {
  if (split || !round) return "";
  if (playing) return `${round.clock} on the chain`;
  return stopped ? "stopped" : "final";
}

function mainPart(board, staged) {
  if (board.split) return prediction(board.split);
  if (board.round) return ranking(board.round.ranking, staged ? ROWS.withStage : ROWS.alone);
  return lobby(board);
}

keepAsking(300, async () => {
  const board = await request("GET", "board", location.hash.slice(1));
  const { round, playing, split } = board;
  const staged = Boolean(board.stage) && !split;
  say("title", titleOf(board));
  say("clock", clockOf(board));
  say(
    "flag",
    [board.recording && "recording", playing && round.incident].filter(Boolean).join(" · "),
  );
  if ($("qr").src !== board.qr) Object.assign($("qr"), { src: board.qr, hidden: false });
  say("address", board.address.replace("http://", ""));
  say("code", board.code);
  $("progress").value = round?.progress ?? 0;
  $("spotlight").hidden = !staged;
  $("watched").textContent = staged ? board.stage.provider : "";
  if (staged) stage.draw(board.stage);
  const [data, build] = mainPart(board, staged);
  if (redraw("board", [data, staged, innerWidth], build)) fitNames();
  showSide(board);
  if (board.notice) throw Object.assign(new Error(board.notice), { status: 200 });
});
