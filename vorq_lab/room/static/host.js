import { $, element, keepAsking, prose, RESET, redraw, request, roundState, say } from "./room.js";

const token = location.hash.slice(1);
let room;
let failedIn;

// A failure is about the state in which it happened, and goes when that does.
const situation = () => JSON.stringify([room.playing, room.next, room.seats]);

async function attempt(what, action) {
  say("answer", "");
  try {
    await action();
  } catch (error) {
    failedIn = situation();
    say("answer", `${what} failed. ${error.message}`);
  }
}

const act = (what, path, body) =>
  attempt(what, async () => {
    await request("POST", `host/${path}`, token, body);
    await refresh().catch(() => {}); // The action itself worked, and the next poll will say more.
  });

const download = (name) =>
  attempt("The download", async () => {
    const href = URL.createObjectURL(
      await request("GET", `host/${name}`, token, undefined, "blob"),
    );
    Object.assign(element("a", ""), { href, download: name }).click();
  });

const button = (label, onclick, more) =>
  Object.assign(element("button", "", label), { onclick }, more);

function seat({ name, ready, standing, moving, warning }, playing) {
  const waiting = standing ? "earlier config stands" : "no config yet";
  const state = ready ? "✓ handed in" : waiting;
  const remove = () =>
    confirm(`Remove ${name}, with their config, reputation and record?`) &&
    act("Removing", "remove", { name });
  const move = () => act("Moving", "move", { name, moving: !moving });
  const buttons = [
    button(moving ? "Cancel the move" : "Move to a new device", move),
    button("Remove", remove, { disabled: playing }),
  ];
  const notes = [moving && "The next device to join with this name gets the seat.", warning].filter(
    Boolean,
  );
  return element(
    "li",
    "",
    element("span", "", element("b", "", name), element("span", "faint", ` ${state}`)),
    element("span", "buttons", ...buttons),
    ...notes.map((note) => element("small", "said warn", ...prose(note))),
  );
}

function rosterTable({ lessons, people }) {
  if (!lessons.length && !people.some((person) => person.readiness)) return [];
  const row = (...cells) => element("tr", "", ...cells);
  const mark = (yes, text) => element("span", yes ? "yes" : "no", `${yes ? "✓" : "✕"} ${text}`);
  const lesson = ({ guess, right, solved, tries }) =>
    element(
      "td",
      "",
      guess === null ? "" : Object.assign(mark(right, "guess"), { title: guess }),
      solved === null ? "" : Object.assign(mark(solved, "exercise"), { title: `Tries: ${tries}` }),
    );
  const readiness = (check) =>
    element(
      "td",
      "",
      ...(check
        ? [
            mark(
              check.ready,
              `${check.ready ? "ready" : "not yet"}, ${check.score} of ${check.of}`,
            ),
            check.revisit.length
              ? element("span", "faint", `revisit ${check.revisit.join(", ")}`)
              : "",
          ]
        : []),
    );
  const titles = ["Name", "Readiness", ...lessons.map((each) => `Lesson ${each.lesson}`)];
  return [
    element(
      "table",
      "",
      row(...titles.map((title) => element("th", "", title))),
      ...people.map((p) =>
        row(element("th", "", p.name), readiness(p.readiness), ...p.lessons.map(lesson)),
      ),
    ),
  ];
}

function prediction({ lesson, guesses, choices, answer, commonest_wrong: wrong }, shown) {
  const right = choices.find((choice) => choice.text === answer).count;
  const said =
    ` ${right} of ${guesses} guessed right.` +
    (wrong ? ` The commonest wrong answer is “${wrong.text}” (${wrong.count}).` : "");
  const show = (label, body) => button(label, () => act("Showing", "show", body));
  const reveal = shown.answer ? "" : show("Reveal the answer", { lesson, answer: true });
  const buttons =
    shown.lesson === lesson
      ? [reveal, show("Take it down", {})]
      : [show("Show the split", { lesson })];
  return element(
    "li",
    "",
    element("span", "", element("b", "", `Lesson ${lesson}`), said),
    element("span", "buttons", ...buttons),
  );
}

function showRoster(roster) {
  const judged = roster.people.filter((person) => person.readiness);
  redraw("roster", roster, rosterTable);
  $("roster").hidden = !$("roster").firstChild;
  say(
    "ready",
    $("roster").hidden
      ? "Nobody has sent their progress yet. They can, from the notebook share.ipynb."
      : `${judged.filter((p) => p.readiness.ready).length} of ${roster.people.length} are ready. ` +
          `${judged.length} sent a readiness check, which the room has judged again.`,
  );
  const missed = roster.missed
    .slice(0, 3)
    .map((m) => `${m.topic} (lesson ${m.lesson}): ${m.count} of ${m.of}`);
  say("missed", missed.length && `Missed most in the readiness check: ${missed.join("; ")}.`);
  const splits = roster.lessons.map((lesson) => lesson.split).filter(Boolean);
  redraw("predictions", [splits, room.shown], () =>
    splits.map((split) => prediction(split, room.shown)),
  );
}

function showRounds() {
  const { round, playing, stopped } = room;
  redraw("next", room.rounds, (names) => names.map((name) => new Option(name)));
  if ($("next").dataset.index !== String(room.next.index)) {
    $("next").dataset.index = String(room.next.index);
    $("next").selectedIndex = room.next.index;
  }
  $("choosing").hidden = room.next.open;
  $("chosen").hidden = !room.next.open;
  redraw("choices", [room.rounds, room.next.index], () =>
    room.rounds.map((name, i) =>
      button(i === room.next.index ? `${name} again` : name, () => act("Choosing", `choose/${i}`)),
    ),
  );
  say("brief", room.next.open && room.next.brief);
  say(
    "status",
    roundState(room) + (playing ? ` ${Math.floor(100 * round.progress)}% is done.` : ""),
  );
  $("status").classList.toggle("bad", Boolean(stopped));
  say("was-reset", room.reset && RESET);
  $("start").disabled = $("reset").disabled = playing;
  $("resume").hidden = !stopped;
  $("resume").textContent = `Play round ${stopped} again from its start`;
  $("replay").hidden = playing || !round || Boolean(stopped);
  $("replay").textContent = `Watch a recording of round ${round?.number}`;
}

async function refresh() {
  const [overview, roster] = await Promise.all(
    ["host", "host/roster"].map((path) => request("GET", path, token)),
  );
  room = overview;
  const { seats, playing } = room;
  if (failedIn !== situation() || $("trouble").textContent) say("answer", "");
  $("room").hidden = false;
  say("address", room.address);
  say("code", room.code);
  $("projector").href = `projector#${room.projector_token}`;
  showRounds();
  say(
    "count",
    `${seats.filter((s) => s.ready).length} of ${seats.length} have handed in for round ${room.next.number}`,
  );
  redraw("seats", [seats, playing], () => seats.map((each) => seat(each, playing)));
  showRoster(roster);
}

$("next").onchange = () => act("Choosing", `choose/${$("next").selectedIndex}`);
$("start").onclick = () =>
  (!room.stopped ||
    confirm(`Give up round ${room.stopped}, and play ${room.next.name} in its place?`)) &&
  act("Starting", "start");
$("resume").onclick = () => act("Starting", `replay/${room.stopped}`);
$("replay").onclick = () => act("Playing", `replay/${room.round.number}`);
$("reset").onclick = () =>
  confirm(
    "Reset everyone's reputation? What they have earned or lost so far cannot be brought back.",
  ) && act("Resetting", "reset");
$("export").onclick = () => download("results.csv");
$("export-roster").onclick = () => download("roster.csv");
keepAsking(1000, refresh);
