// The places that jobs take, in the slots and at the backend.
import { make } from "../dom.js";

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const shortName = (job) => job.match(/\d{1,3}$/)?.[0] ?? "";

export function resize(node, count) {
  while (node.children.length < count) node.append(make("i"));
  while (node.children.length > count) node.lastChild.remove();
}

// Gives each job a numbered seat, which it keeps for as long as that seat exists.
export function seating() {
  let seats = [];
  return (jobs, count) => {
    const waiting = new Map(jobs.map((job) => [job.job, job]));
    seats = Array.from({ length: count }, (_, i) => {
      const job = waiting.get(seats[i]?.job);
      waiting.delete(job?.job);
      return job;
    });
    const rest = waiting.values();
    seats = seats.map((job) => job ?? rest.next().value);
    return seats;
  };
}
