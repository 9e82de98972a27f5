// What the three pages share. Names reach a page as text nodes alone, so they stay text.
/** @type {(id: string) => any} The pages know what kind of element each of their ids names. */
export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Sets what a text has in backticks as code.
export const prose = (text) =>
  text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part));

// Leaves a text that has not changed alone, so that a screen reader does not say it again.
export function say(id, text) {
  const said = text || "";
  if ($(id).dataset.said === said) return;
  $(id).dataset.said = said;
  $(id).replaceChildren(...prose(said).filter(Boolean));
}

const drawnFrom = new WeakMap();

// Builds a part anew only when its data has changed, so that focus and clicks are not lost.
export function redraw(id, data, build) {
  const json = JSON.stringify(data);
  if (drawnFrom.get($(id)) === json) return false;
  drawnFrom.set($(id), json);
  $(id).replaceChildren(...build(data));
  return true;
}

export async function request(method, path, token, body, read = "json") {
  let response;
  let answer;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { Authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(15_000),
    });
    answer = await response[response.ok ? read : "json"]();
  } catch {
    throw Object.assign(new Error("The room does not answer."), { unanswered: true });
  }
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error), { status: response.status, lost: answer.lost });
}

// A page keeps no state of its own, so a reload or a restarted room costs it nothing.
export async function keepAsking(everyMs, refresh) {
  for (;;) {
    try {
      await refresh();
      say("trouble", "");
    } catch (error) {
      const waiting = " This page keeps trying, and nothing that the room has accepted is lost.";
      say("trouble", error.message + (error.status ? "" : waiting));
    }
    await new Promise((done) => setTimeout(done, everyMs));
  }
}

export const RESET = "The host has reset reputations. Everyone starts the next round afresh.";

export function roundState({ round, playing, recording, notice }) {
  if (notice || !round) return notice;
  const named = `round ${round.number} (${round.name})`;
  if (recording) return `A recording of ${named} is playing. It changes nothing.`;
  return `R${named.slice(1)} ${playing ? "is playing" : "has ended"}.`;
}
