// What to do about a job that read nothing, by what became of its first seed.

const CHECK = "Check the address, and that the site is up.";
const ADVICE = {
  blocked_address: "To crawl a private address, start the service with --allow-private.",
  dns: "Check the spelling of the host's name.",
  connect: CHECK,
  timeout: CHECK,
  protocol: CHECK,
  tls: "The site may not speak https. If its certificate is your own, start the service with --ca-file.",
  http: "Check that the address opens in a browser, without a login.",
  offsite_redirect: "A crawl stays on the host that it was given.",
  robots: "The site's owner can allow this crawler in robots.txt.",
  bot_wall: "The site's owner can let this crawler through.",
};

// The advice, and another URL that is worth a try, if there is one.
export function adviceFor(page) {
  const cause = page.error ?? page.skipped;
  return { text: ADVICE[cause] ?? "", seed: otherSeed(page, cause) };
}

function otherSeed({ url, status, redirect_to }, cause) {
  if (cause === "offsite_redirect") return /^https?:/.test(redirect_to) ? redirect_to : null;
  if (["tls", "connect", "protocol"].includes(cause) && url.startsWith("https:")) return url.replace("https", "http");
  const home = [404, 410].includes(status) && new URL("/", url).href;
  return home && home !== url ? home : null;
}
