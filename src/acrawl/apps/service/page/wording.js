// Numbers, times and names, worded for a person.

export const number = (value) => Math.round(value).toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const words = (name) => name.replaceAll("_", " ");

export function sized(bytes) {
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, s]) => bytes >= s) ?? [];
  return unit ? `${(bytes / scale).toFixed(1)} ${unit}` : `${bytes} B`;
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function nameOf(job) {
  const first = (job.seeds[0] ?? job.id).replace(/^https?:\/\/|\/$/g, "");
  return job.seed_count > 1 ? `${first} and ${number(job.seed_count - 1)} more` : first;
}

export const isActive = (job) => job.state === "queued" || job.state === "running";
export const readNothing = (job) => job.state === "done" && job.stats.read === 0;

// The properties of an element that shows a job's state.
export function stateOf(job) {
  if (readNothing(job)) return { className: "failed", textContent: "nothing read" };
  return { className: job.state, textContent: job.state };
}
