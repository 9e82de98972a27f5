import { $, ask, element, keepAsking } from "./room.js";

const span = (className, text) => element("span", className, String(text));

function columns(ranking) {
  const count = ranking.length > 40 ? 3 : ranking.length > 12 ? 2 : 1;
  const height = Math.ceil(ranking.length / count);
  const most = Math.max(1, ranking[0]?.settled ?? 1);
  const line = (row) => {
    const name = span("name", row.name);
    name.style.setProperty("--share", `${(100 * row.settled) / most}%`);
    const reputation = span(row.penalties ? "reputation hurt" : "reputation", row.reputation);
    const figures = [span("settled", row.settled), reputation, span("grant", row.grant)];
    return element("div", "row", span("faint", row.rank), name, ...figures);
  };
  return Array.from({ length: count }, (_, i) => {
    const titles = ["", "", "settled", "reputation", "grant"].map((text) => span("", text));
    const rows = ranking.slice(i * height, (i + 1) * height).map(line);
    return element("div", "column", element("div", "row titles", ...titles), ...rows);
  });
}

function lobby({ next, seats }) {
  const names = seats.map(({ name, ready }) => span(ready ? "ready" : "", ready ? `✓ ${name}` : name));
  return [element("div", "lobby", element("h2", "", location.origin), element("p", "", next.brief), ...names)];
}

function side({ playing, next, seats, round }) {
  const parts = [];
  if (!playing) {
    const ready = `${seats.filter((seat) => seat.ready).length} of ${seats.length} have handed in.`;
    parts.push(element("h2", "", `Next: ${next.name}`), element("p", "", ready));
    if (round) parts.push(element("p", "faint", next.brief));
  }
  if (round) {
    const penalty = ({ name, count, each, why }) =>
      element("p", "", element("b", "", name), span("cost", `${count} × −${each}`),
        span("faint", ` ${why}`));
    const lines = round.feed.length ? round.feed.map(penalty) : [element("p", "faint", "None.")];
    parts.push(element("h2", "", "Penalties"), ...lines);
  }
  return parts;
}

keepAsking(500, async () => {
  const board = await ask("GET", "board", location.hash.slice(1));
  const { round, playing } = board;
  const ended = round && !playing && round.progress === 1;
  $("title").textContent = round ? `Round ${round.number}: ${round.name}` : "Join the room";
  $("clock").textContent = ended ? "final" : round ? `${round.clock} on the chain` : "";
  $("incident").textContent = (playing && round?.incident) || "";
  $("address").textContent = round && !playing ? `${location.host} · code` : "code";
  $("code").textContent = board.code;
  $("progress").value = round?.progress ?? 0;
  $("board").replaceChildren(...(round ? columns(round.ranking) : lobby(board)));
  $("side").replaceChildren(...side(board));
  if (board.notice) throw new Error(board.notice);
});
