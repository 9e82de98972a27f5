// Tells the reader of what keeps the whole site from working as it should.
import { make } from "../../../stage/dom.js";

const NOTICES = {
  unkept:
    "This browser is not keeping what you do here, so a reload will lose it. It may be full, or set to block site data.",
  "set aside":
    "Your record of progress could not be read. It has been set aside, and a new one begun.",
};

export function notify(kind) {
  const notices = document.getElementById("notices");
  if (!notices.textContent.includes(NOTICES[kind])) notices.append(make("p", "", NOTICES[kind]));
}
