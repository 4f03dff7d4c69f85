"""--cookie-file."""

import json

import pytest
from sites import command, links, redirect, reply
from wire import crawled, fetched, own_dns, tls_for

import acrawl

LINE = "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tsecret"
EXPORTED = {"domain": "127.0.0.1", "name": "id", "value": "secret", "path": "/"}


@pytest.fixture
def saved(tmp_path):
    def save(*lines, encoding="utf-8"):
        (tmp_path / "cookies.txt").write_bytes("\n".join(lines).encode(encoding))
        return tmp_path / "cookies.txt"

    return save


def sent(site):
    return {hit.path: hit.headers["Cookie"] for hit in site.log if "Cookie" in hit.headers}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"# Netscape HTTP Cookie File\n# https://curl.se/\n\n{LINE}\n", "utf-8"),
        (f"#HttpOnly_{LINE}\r\n", "utf-8-sig"),
        (f"{LINE}\r\n", "utf-16"),
        (LINE.replace("\t", "    ") + " ", "utf-8"),
        (LINE.replace("\t0\t", "\t\t").replace(".1", ".1:8000"), "utf-8"),
        (LINE.replace("\t0\t", "\t99999999999.5\t").lower(), "utf-8"),
        (json.dumps([EXPORTED | {"expirationDate": 1e11, "hostOnly": True}], indent=2), "utf-8"),
        (json.dumps({"cookies": [EXPORTED | {"expires": -1}], "origins": []}), "utf-8"),
    ],
    ids=range(8),
)
async def test_a_file_as_it_is_really_saved_is_sent_and_is_never_crawled(
    serve, saved, text, encoding
):
    site, file = await serve({"/": links()}), saved(text, encoding=encoding)
    with pytest.raises(acrawl.InputError, match="--cookie-file"):
        async with acrawl.crawl([site.url(), file]):
            pass
    await fetched(site, cookie_file=file)
    assert sent(site)["/"] == "id=secret"


@pytest.mark.parametrize("name", ["run", "fetch", "report", "check"])
async def test_the_cookies_flag_with_a_file_names_the_right_option(serve, saved, name):
    site = await serve({"/": links()})
    file = saved("# Netscape HTTP Cookie File", LINE.replace(".1", f".1:{site.port}"))
    result = await command(name, site.url(), "--cookies", file, cwd=file.parent)
    assert (result.status, site.log, "--cookie-file" in result.err) == (2, [], True)


async def test_each_cookie_keeps_its_path_expiry_and_need_for_https(serve, saved):
    site = await serve({"/": links("/in/a"), "/in/a": links()})
    file = saved(
        '127.0.0.1\tFALSE\t/in\tFALSE\t0\tdeep\t"a b"',
        "127.0.0.1\tFALSE\t/\tFALSE\t1000\told\t1",
        "127.0.0.1\tFALSE\t/\tTRUE\t0\tsecure\t1",
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tempty",
    )
    await crawled(site, cookie_file=file)
    assert (sent(site)["/"], sent(site)["/in/a"]) == ("empty=", 'deep="a b"; empty=')


async def test_the_site_may_replace_and_delete_them(serve, saved):
    site = await serve({"/": reply(links("/2"), Set_Cookie="id=new"), "/3": links()})
    site.pages["/2"] = reply(links("/3"), Set_Cookie="id=; Max-Age=0")
    await crawled(site, cookie_file=saved(LINE), robots=False, sitemap_xml=False)
    assert sent(site) == {"/": "id=secret", "/2": "id=new"}


async def test_only_the_crawls_own_hosts_get_theirs(serve, saved, monkeypatch):
    hosts = ["site.test", "bank.test", "allowed.test", "sub.site.test", "moved.test"]
    sites = {host: await serve({"*": links()}) for host in hosts}
    own_dns(monkeypatch, {f"{host}:80": site for host, site in sites.items()})
    sites["site.test"].pages["/"] = links(*(f"http://{host}/" for host in hosts[1:4]))
    sites["site.test"].pages["/go"] = redirect("http://moved.test/")
    file = saved(*(f".{host}\tTRUE\t/\tFALSE\t0\t{host[:3]}\t1" for host in hosts))
    options = {"cookie_file": file, "check_links": True, "reseed": True}
    await crawled("http://site.test/", "http://site.test/go", allow_host="allowed.test", **options)
    assert all(site.paths for site in sites.values())
    assert [sent(site).get("/") for site in sites.values()] == ["sit=1", None, "all=1", None, None]
    await crawled("http://site.test/", scope="subdomains", cookie_file=file)
    assert set(sent(sites["sub.site.test"])["/"].split("; ")) == {"sit=1", "sub=1"}


async def test_they_never_follow_a_drop_to_http(serve, saved, monkeypatch, tmp_path):
    context, ca_file = tls_for(tmp_path, "site.test")
    secure, plain = await serve({"/": links("http://site.test/x")}, ssl=context), await serve()
    own_dns(monkeypatch, {"site.test:443": secure, "site.test:80": plain})
    file = saved(LINE.replace("127.0.0.1", "site.test"))
    await crawled("https://site.test/", cookie_file=file, ca_file=ca_file)
    assert (sent(secure)["/"], plain.paths, sent(plain)) == ("id=secret", ["/x"], {})


async def test_with_cookies_no_link_that_acts_is_followed(serve, saved):
    site = await serve({"/": links("/logout", "/post.php?action=trash&_wpnonce=1", "/a")})
    await crawled(site, cookie_file=saved(LINE))
    assert site.paths == ["/", "/a"]


async def test_a_cache_never_serves_one_users_page_to_another(serve, saved, tmp_path):
    site = await serve({"/": lambda request: "<p>" + request.cookies.get("id", "guest")})
    for user in ("ann", "bob"):
        file = saved(LINE.replace("secret", user))
        assert (await fetched(site, cookie_file=file, cache=tmp_path / "cache")).text == user
    assert (await fetched(site, cache=tmp_path / "cache")).text == "guest"


@pytest.mark.parametrize("line", [LINE.replace("\t0\t", "\t1000\t"), LINE.replace(".1", ".2")])
async def test_a_file_with_nothing_for_the_seeds_gets_a_warning(serve, saved, line):
    site = await serve({"/": links()})
    lines = await crawled(site, cookie_file=saved(line))
    assert "no cookie for the seeds" in "".join(lines.stats.warnings)
    assert not (await crawled(site, cookie_file=saved(LINE))).stats.warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no cookies"),
        ("id=secret; b=2", "line 1 "),
        (f"{LINE}\n#HttpOnly_127.0.0.1\tsecret", "line 2 "),
        ('[{"name": "id", "value": "secret"}]', "domain"),
    ],
)
async def test_a_bad_file_is_refused_without_being_quoted(serve, saved, text, words):
    site = await serve()
    with pytest.raises(acrawl.OptionError, match=words) as refusal:
        await fetched(site, cookie_file=saved(text))
    assert ("secret" in str(refusal.value), site.log) == (False, [])
