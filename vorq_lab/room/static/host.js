import { $, ask, element, keepAsking, request } from "./room.js";

const token = location.hash.slice(1);
let room, seatsShown;

async function act(path, body, done = "") {
  try {
    await request("POST", `host/${path}`, token, body);
    Object.assign($("answer"), { className: "said", textContent: done });
    await refresh();
  } catch (error) {
    Object.assign($("answer"), { className: "said bad", textContent: error.message });
  }
}

function seat({ name, ready }) {
  const remove = element("button", "", "Remove");
  remove.onclick = () => confirm(`Remove ${name}, and their config?`) && act("remove", { name });
  return element("li", "", name, element("span", "faint", ready ? " ✓" : " (no config yet)"), remove);
}

async function refresh() {
  room = await ask("GET", "host", token);
  const { round, playing, seats } = room;
  $("code").textContent = room.code;
  $("projector").href = `projector#${room.projector_token}`;
  if (!$("next").length) $("next").append(...room.rounds.map((name) => new Option(name)));
  if (document.activeElement !== $("next")) $("next").selectedIndex = room.next.index;
  $("brief").textContent = room.next.brief;
  const state = playing ? `is playing, ${Math.floor(100 * round.progress)}% done` : "has ended";
  $("status").textContent = room.notice || (round ? `Round ${round.number} ${state}.` : "");
  $("start").disabled = $("reset").disabled = playing;
  $("replay").disabled = playing || !room.played.length;
  $("count").textContent = `${seats.filter((s) => s.ready).length} of ${seats.length} have handed in`;
  if (seatsShown !== (seatsShown = JSON.stringify(seats))) $("seats").replaceChildren(...seats.map(seat));
}

$("next").onchange = () => act(`choose/${$("next").selectedIndex}`);
$("start").onclick = () => act("start");
$("reset").onclick = () => act("reset", undefined, "Everyone starts the next round afresh.");
$("replay").onclick = () => act(`replay/${room.played.at(-1)}`);
$("export").onclick = async () => {
  const csv = await (await request("GET", "host/results.csv", token)).blob();
  Object.assign(element("a", ""), { href: URL.createObjectURL(csv), download: "results.csv" }).click();
};
keepAsking(1000, refresh);
