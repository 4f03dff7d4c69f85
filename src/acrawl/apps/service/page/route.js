// What is shown is in the URL, as #JOB?q=words&outcome=error&from=25, so it outlasts a reload.

export function route() {
  const [, id, query] = location.hash.match(/^#([\w-]+)(?:\?(.*))?$/) ?? [];
  const { from, ...filters } = Object.fromEntries(new URLSearchParams(query));
  return { id, from: Math.max(0, parseInt(from) || 0), filters };
}

export const redraw = () => dispatchEvent(new Event("redraw"));

// Changes the query, without adding a step for Back. An empty value removes its name.
export function amend(changes) {
  const { id, filters } = route();
  const query = String(new URLSearchParams(Object.entries({ ...filters, ...changes }).filter(([, value]) => value)));
  history.replaceState(null, "", `#${id}${query && `?${query}`}`);
  redraw();
}

export function open(job) {
  location.hash = job.id;
}
