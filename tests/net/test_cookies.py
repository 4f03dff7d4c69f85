import pytest
from sites import links, redirect, reply
from wire import QUICK, crawled, fetched, own_dns, raw

import acrawl
from acrawl.net.cookies import CookieJar


def echo(request):
    return "<p>" + request.headers.get("Cookie", "none")


def sets(*cookies, to="/echo"):
    lines = "".join(f"Set-Cookie: {cookie}\r\n" for cookie in cookies)
    return raw(f"HTTP/1.1 302 Found\r\nLocation: {to}\r\n{lines}\r\n".encode(), pause=0)


@pytest.mark.parametrize("through", ["/p", "/set"])
async def test_a_cookie_bounce_is_one_good_line(serve, through):
    bounce = sets("ok=1", to="/p") if through == "/p" else redirect("/set")
    site = await serve({"/": links("/p"), "/set": sets("ok=1", to="/p")})
    site.pages["/p"] = lambda request: "<p>in" if request.cookies else bounce(request)
    lines = await crawled(site)
    assert (set(lines), lines["/p"].status, lines["/p"].text) == ({"/", "/p"}, 200, "in")
    assert (await crawled(site, cookies=False))["/p"].error == "redirect_loop"


@pytest.mark.parametrize(
    "pair",
    [
        *("a=b/c==", 'a="b c"', 'a={"k":[1,2]}', "a=", "a[b]=1", "a=é", "a=b%20c,d", "path=1"),
        *("a b\\é=1", "nameless", "$a=1"),
    ],
)
async def test_a_cookie_goes_back_as_it_came(serve, pair):
    site = await serve({"/": sets(f"{pair}; HttpOnly; SameSite=Lax; Odd"), "/echo": echo})
    assert (await fetched(site)).text == pair


@pytest.mark.parametrize(
    "cookie",
    [
        "a=1; Path=/other",
        "a=1; Secure",
        "a=1; Max-Age=0",
        "a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT",
        "a=1; Domain=other.test",
        "a=" + "x" * 5000,
        "a=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
        ";;=",
    ],
    ids=range(8),
)
async def test_a_cookie_that_does_not_apply_is_dropped_in_silence(serve, caplog, cookie):
    site = await serve({"/": sets(cookie, f"ok=1; Max-Age={'9' * 400}"), "/echo": echo})
    assert ((await fetched(site)).text, caplog.text) == ("ok=1", "")


async def test_a_later_cookie_replaces_an_earlier_one_and_joins_the_users(serve):
    site = await serve({"/": sets("a=1", to="/2"), "/2": sets("a=2"), "/echo": echo})
    assert (await fetched(site, headers={"Cookie": "mine=1"})).text == "mine=1; a=2"


@pytest.mark.parametrize(
    "end",
    [
        "Expires=Thu, 01 Jan 1970 00:00:00 GMT",
        "expires=Thu, 01-Jan-70 00:00:00 GMT",
        "Expires=Wed, 31 Dec 1969 23:59:59 GMT",
        "Expires=Mon, 01 Jan 0001 00:00:00 GMT",
        "Expires=Thu Jan  1 00:00:00 1970",
        "Max-Age=-1; Expires=Fri, 31 Dec 9999 23:59:59 GMT",
    ],
)
async def test_a_cookie_is_deleted_by_an_end_in_the_past(serve, end):
    site = await serve({"/": sets("a=1", "b=2", to="/2"), "/2": sets(f"a=; {end}"), "/echo": echo})
    assert (await fetched(site)).text == "b=2"


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/caf%C3%A9", "a=deep; a=root"),
        ("/caf%C3%A9/x?q", "a=deep; a=root"),
        ("/caf%C3%A9s", "a=root"),
        ("/set/x", "here=1; a=root"),
    ],
)
async def test_paths_are_compared_as_sent_and_the_longest_comes_first(serve, path, sent):
    cookies = ("a=root; Path=/", "a=deep; Path=/caf%C3%A9", "here=1")
    site = await serve({"/set/it?to=/a/b": sets(*cookies, to=path), "*": echo})
    assert (await fetched(site.url("/set/it?to=/a/b"))).text == sent


def test_a_secure_cookie_is_set_and_sent_over_https_alone():
    jar = CookieJar()
    jar.store("https://site.test/", ["a=1; Secure", "b=2"])
    jar.store("http://site.test/", ["a=planted", "c=3; Secure"])
    assert (jar.header("https://site.test/"), jar.header("http://site.test/")) == (
        "a=1; b=2",
        "b=2",
    )


def test_a_domain_is_no_address_and_no_top_level_name():
    jar = CookieJar()
    jar.store("http://127.0.0.1/", ["a=1; Domain=0.0.1"])
    jar.store("http://site.test/", ["a=1; Domain=test"])
    assert list(jar) == []


def test_a_full_jar_drops_the_cookies_that_were_set_longest_ago():
    jar = CookieJar()
    for n in range(1000):
        jar.store("http://site.test/", [f"c{n}=1", "session=1"])
    names = [cookie.name for cookie in jar]
    assert (len(names), {"c0", "c999", "session"} & set(names)) == (180, {"c999", "session"})


async def test_only_a_domain_cookie_reaches_a_subdomain(serve, monkeypatch):
    site = await serve({"/echo": echo})
    site.pages["/"] = sets("host=1", "all=1; Domain=.site.test", to="http://sub.site.test/echo")
    own_dns(monkeypatch, {"site.test:80": site, "sub.site.test:80": site})
    assert (await fetched("http://site.test/", scope="subdomains")).text == "all=1"


async def test_one_site_cannot_plant_a_cookie_in_another(serve, monkeypatch):
    planter = await serve({"/": sets("a=1; Domain=co.test"), "/echo": echo})
    victim = await serve({"/": reply(links("/echo"), delay=0.1), "/echo": echo})
    own_dns(monkeypatch, {"a.co.test:80": planter, "b.co.test:80": victim})
    lines = await crawled("http://a.co.test/", "http://b.co.test/")
    assert lines["http://b.co.test/echo"].text == "none"


async def test_the_calls_of_a_client_never_share_cookies(serve):
    site = await serve({"/": sets("a=1"), "/echo": echo})
    async with acrawl.Client(**QUICK) as client:
        assert (await client.fetch(site.url())).text == "a=1"
        assert (await client.fetch(site.url("/echo"))).text == "none"


async def test_the_headers_part_has_no_cookies(serve):
    site = await serve({"/": reply("a", Set_Cookie="id=secret", X_Kept="yes")})
    line = (await fetched(site, extract="headers")).to_json()
    assert (b"secret" in line, b'"x-kept":"yes"' in line) == (False, True)
