"""Recognising the challenge pages that bot protection shows instead of a page."""

import re
from collections.abc import Mapping

DETAIL = "The site showed a challenge for bots instead of the page."

# The scripts that these services add to ordinary pages must not match. It is searched in a
# lower-case copy, since IGNORECASE makes the search several times slower.
_SIGNS = re.compile(
    rb"""<title>\s*(?:just\ a\ moment|attention\ required!\ \|\ cloudflare|pardon\ our\ interruption
        |ddos-guard|vercel\ security\ checkpoint|checking\ your\ browser|human\ verification
        |making\ sure\ you(?:'|&\#39;)re\ not\ a\ bot|robot\ check|are\ you\ a\ (?:robot|human))
        [\s.!?\xe2\x80\xa6]*</title>
    |_cf_chl_opt|cf-browser-verification|captcha-delivery\.com/|id=["']px-captcha
    |incapsula\ incident\ id|window\.gokuprops|id=["']anubis_challenge|sucuri_cloudproxy_js
    |/\.well-known/sgcaptcha/""",
    re.VERBOSE,
)


def is_challenge(headers: Mapping[str, str], body: bytes) -> bool:
    """For a refusal or a nearly empty page: a full page may well be about these things."""
    return (
        headers.get("cf-mitigated") == "challenge"
        or headers.get("x-amzn-waf-action") in ("challenge", "captcha")
        or _SIGNS.search(body[: 256 * 1024].lower()) is not None
    )
