import { $, ask, keepAsking } from "./room.js";

const random = () => [...crypto.getRandomValues(new Uint32Array(6))].map((n) => n.toString(36));
const token = (localStorage.vorqSeat ??= random().join("-"));
const fields = (form) => Object.fromEntries(new FormData(form));

function show(seat) {
  const arriving = $("config").hidden;
  $("join").hidden = true;
  $("config").hidden = false;
  $("seated").textContent = `Seated as ${seat.name}. Next round: ${seat.next.name}`;
  $("brief").textContent = seat.next.brief;
  if (seat.last) {
    const { number, rank, settled, reputation, cost } = seat.last;
    $("last").textContent = `Round ${number}: rank ${rank}, with ${settled} settled and
      reputation ${reputation}. What cost you most? ${cost.replaceAll("`", "")}`;
  }
  if (arriving && seat.hand_in) {
    const windows = Object.entries(seat.hand_in.rate_limit).map((pair) => pair.join(": "));
    const saved = { ...seat.hand_in, rate_limit: windows.join(", ") };
    for (const input of $("config").querySelectorAll("input")) input.value = saved[input.name] ?? "";
  }
}

function windows(text) {
  const pairs = text.replace(/[{}"']/g, "").split(/[,;]/).filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, window, count] = pair.toLowerCase().match(/^\s*(\w+)\s*[:=]\s*(\d+)\s*$/) ?? [];
      if (!window) throw new Error("Write rate_limit as a window and a count, such as 1m: 10.");
      return [window, Number(count)];
    }),
  );
}

function onSubmit(form, send, done) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    $("answer").textContent = "";
    try {
      show(await send(fields(form)));
      Object.assign($("answer"), { className: "said", textContent: done });
    } catch (error) {
      Object.assign($("answer"), { className: "said bad", textContent: error.message });
    }
  };
}

onSubmit($("join"), (given) => ask("POST", "join", token, { ...given, token }), "");
onSubmit(
  $("config"),
  ({ rate_limit, ...numbers }) => {
    const given = Object.entries(numbers).filter(([, text]) => text !== "");
    const keys = Object.fromEntries(given.map(([key, text]) => [key, Number(text)]));
    return ask("PUT", "seat/config", token, { ...keys, rate_limit: windows(rate_limit) });
  },
  "Handed in. You can change it until the round starts.",
);

keepAsking(3000, async () => {
  const seated = !$("config").hidden;
  try {
    show(await ask("GET", "seat", token));
  } catch (error) {
    if (error.status !== 401) throw error;
    if (seated) $("config").hidden = true; // The host has freed the seat.
    $("join").hidden = !$("config").hidden;
  }
});
