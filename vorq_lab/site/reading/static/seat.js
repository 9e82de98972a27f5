// Where a workshop's room serves the course, offers a seat in it.
import { write } from "../../../stage/dom.js";

const inRoom = /\/course\/read\/[^/]*$/.test(location.pathname);
const codeFromQr = location.hash.slice(1);

async function askRoom(path, token = "", body = undefined) {
  const request = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${token}` } };
  const response = await fetch(`../../api/${path}`, {
    ...request,
    body: body && JSON.stringify(body),
  });
  return response.json();
}

export async function offerSeat(onSeated) {
  const section = document.getElementById("seat");
  const form = section.querySelector("form");
  const said = section.querySelector("span");
  const roomLink = section.querySelector("a");
  // Any other web server may have the site under /course/ too.
  const { token } = inRoom ? await askRoom("device").catch(() => ({})) : {};
  if (!token) return;

  function show(seat) {
    form.hidden = Boolean(seat.name);
    roomLink.hidden = !seat.name;
    write(said, seat.name ? `Seated as ${seat.name}.` : (seat.error ?? ""));
  }
  const seat = await askRoom("seat", token);
  show(seat.name || seat.lost ? seat : {});
  form.code.value = codeFromQr;
  section.hidden = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = { ...Object.fromEntries(new FormData(form)), token, rename: false };
    const seat = await askRoom("join", token, body).catch(() => ({
      error: "The room does not answer. Try again.",
    }));
    show(seat);
    if (seat.name) onSeated();
  };
}
