import { $, keepAsking, RESET, request, roundState, say } from "./room.js";

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 };
const inputs = [...$("config").querySelectorAll("input")];
let token;
let seat;
let failure;
let whenBack; // What to do once the room answers again, after a request that it did not answer.
let sent = 0; // Counts what was sent, so that an answer asked for before it is not shown after it.

function handedIn(key) {
  const value = seat.hand_in[key] ?? "";
  return key === "rate_limit"
    ? Object.entries(value)
        .map((pair) => pair.join(": "))
        .join(", ")
    : String(value);
}

const edited = (input) => Boolean(seat?.hand_in) && input.value.trim() !== handedIn(input.name);

/** Returns the tone and the text of what the form says about the hand-in. */
function handInState(edits) {
  const next = `round ${seat.next.number} (${seat.next.name})`;
  if (failure) return ["bad", `Not handed in. ${failure}`];
  if (!seat.next.open)
    return [
      "warn",
      "Hand-ins reopen when the host has chosen the next round. Your edits stay here.",
    ];
  if (!seat.hand_in) return ["warn", `Nothing is handed in yet. Hand in a config to play ${next}.`];
  if (edits.length) {
    const held = edits.map(({ name }) => `\`${name}\` ${handedIn(name) || "unset"}`);
    return ["warn", `The marked edits are not handed in. The room has ${held.join(", ")}.`];
  }
  if (seat.fresh) return ["", `Handed in for ${next}. You can change it until that starts.`];
  return [
    "warn",
    `Your earlier config still stands, and will play ${next}. Check it, and hand it in.`,
  ];
}

function showHandIn() {
  const edits = inputs.filter(edited);
  for (const input of inputs) input.parentElement.classList.toggle("edited", edits.includes(input));
  const [tone, text] = handInState(edits);
  $("answer").className = `said ${tone}`;
  say("answer", text);
  say("warning", edits.length || failure ? "" : seat.warning);
}

function show(state, ownHandIn = false) {
  const before = seat;
  // A field follows the room, as when a notebook hands in, unless it holds an edit.
  const following = inputs.filter((input) => ownHandIn || !edited(input));
  seat = state;
  if (seat.hand_in)
    for (const input of following) {
      if (input.value !== handedIn(input.name)) input.value = handedIn(input.name);
    }
  if (before?.next.index !== seat.next.index || before.next.open !== seat.next.open) failure = "";
  $("join").hidden = true;
  $("seat").hidden = false;
  say("lost", "");
  say("refusal", "");
  $("seated").textContent = `Seated as ${seat.name}`;
  say("state", roundState(seat));
  say("reset", seat.reset && RESET);
  $("next").textContent =
    `Next: round ${seat.next.number}, ${seat.next.open ? seat.next.name : "which the host will choose"}`;
  $("config").querySelector("button").hidden = !seat.next.open;
  say(
    "brief",
    seat.next.open &&
      `${seat.next.brief}${seat.playing && !seat.recording ? "" : ` You start at reputation ${seat.reputation}.`}`,
  );
  const { last } = seat;
  say(
    "last",
    last &&
      `Round ${last.number} (${last.round}): rank ${last.rank} of ${last.of}, with ` +
        `${last.settled} settled and reputation ${last.reputation}. What cost you most? ${last.cost}`,
  );
  showHandIn();
  if (before && last && before.last?.number !== last.number)
    $("last").scrollIntoView({ block: "center" });
}

function showNoSeat(error) {
  if (seat) $("config").reset();
  seat = failure = undefined;
  $("seat").hidden = true;
  $("join").hidden = false;
  say("lost", error.lost && error.message);
}

function windows(text) {
  const pairs = text
    .replace(/[{}"']/g, "")
    .split(/[,;]/)
    .filter((pair) => pair.trim());
  const counts = {};
  const lengths = new Set();
  for (const pair of pairs) {
    const [, window, count] = pair.toLowerCase().match(/^\s*(\w+)\s*[:=]\s*(\d+)\s*$/) ?? [];
    if (!window)
      throw new Error("Write rate_limit as windows and their counts, such as 1m: 10, 24h: 100.");
    const length = window.slice(0, -1) * SECONDS[window.at(-1)] || window;
    if (lengths.has(length))
      throw new Error(`rate_limit has the ${window} window twice. Give each length one count.`);
    lengths.add(length);
    counts[window] = Number(count);
  }
  return counts;
}

function roomIsBack() {
  whenBack?.();
  whenBack = undefined;
}

function onSubmit(form, send, fail) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const label = button.textContent;
    Object.assign(button, { disabled: true, textContent: "Sending…" });
    whenBack = undefined;
    fail("");
    try {
      show(await send(Object.fromEntries(new FormData(form))), true);
    } catch (error) {
      if (error.status === 401) showNoSeat(error);
      else fail(error.message);
      if (error.unanswered) whenBack = () => fail("The room is back, so you can send it again.");
    }
    sent++;
    Object.assign(button, { disabled: false, textContent: label });
    button.scrollIntoView({ block: "nearest" });
  };
  form.oninput = () => {
    whenBack = undefined;
    fail("");
  };
}

onSubmit(
  $("join"),
  (given) => request("POST", "join", token, { ...given, token }),
  (why) => say("refusal", why),
);
onSubmit(
  $("config"),
  ({ rate_limit, ...numbers }) => {
    // Keys that only a notebook can set stay as they were.
    const keys = { ...seat.hand_in, rate_limit: windows(rate_limit) };
    for (const [key, text] of Object.entries(numbers))
      keys[key] = text === "" ? undefined : Number(text);
    return request("PUT", "seat/config", token, keys);
  },
  (why) => {
    failure = why;
    showHandIn();
  },
);

$("join").elements.code.value = location.hash.slice(1); // The QR code brings it.
keepAsking(2000, async () => {
  if (!token) {
    const device = await request("GET", "device", "");
    $("course").hidden = !device.course;
    for (const { name, nextElementSibling: note } of inputs)
      note.textContent = device.about[name] ?? note.textContent;
    token = localStorage.vorqSeat ??= device.token;
  }
  const asked = sent;
  try {
    const state = await request("GET", "seat", token);
    // The room may have taken a hand-in whose answer was lost on the way back.
    if (
      failure &&
      JSON.stringify([state.hand_in, state.fresh]) !== JSON.stringify([seat.hand_in, seat.fresh])
    )
      failure = "";
    if (asked === sent && failure) roomIsBack();
    if (asked === sent) show(state);
  } catch (error) {
    if (error.status !== 401) throw error;
    if (asked !== sent) return;
    roomIsBack();
    showNoSeat(error);
  }
});
