"""`acrawl check` and the audit's link checks, on real sockets and real folders."""

import csv
import json
import os
from xml.etree import ElementTree

import pytest
from browser import chromium_path
from sites import command, links, redirect, reply
from wire import closed_port, raw, tls_for

QUICK = ("--rate", 0, "--retries", 0)
FILE = reply(b"\x89PNG", Content_Type="image/png")


def sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return reply(f"<urlset>{entries}</urlset>", Content_Type="text/xml")


async def check(folder, *args):
    """The command's result, with the JSON that it wrote as `report`."""
    out = folder / "findings.json"
    result = await command("check", *args, *QUICK, "-o", out, "--overwrite")
    result.report = json.loads(out.read_text())
    return result


async def audit(folder, *args):
    """The command's result, with each check's result by name as `checks`."""
    out = folder / "report.json"
    result = await command("report", *args, *QUICK, "-o", out, "--overwrite")
    result.checks = {check["name"]: check for check in json.loads(out.read_text())["audit"]}
    return result


def problems(found, key="problem"):
    """Each URL to the first words of its problem."""
    return {link["url"]: link[key].replace(",", ":").partition(":")[0] for link in found}


def build(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
async def planted(serve, tmp_path):
    """A site with one of every fault among sound links, and what is broken and unverified."""
    far = await serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/fine": "<h1 id=there>Far</h1>" + links("/never-asked-for"),
            "/no-bots": reply(status=403),
            "/odd": reply(status=999),
            "/wall": reply("<title>Just a moment...</title>", 503),
        }
    )
    third = await serve({"/fine": links()})
    far.pages |= {"/short": redirect(third.url("/gone")), "/moved": redirect(third.url("/fine"))}
    untrusted = await serve({"/": links()}, ssl=tls_for(tmp_path, "127.0.0.1")[0])
    with closed_port() as port:
        dead = f"http://127.0.0.1:{port}/"
        offsite = ["/fine#there", "/fine#not-there", "/gone", "/short", "/moved"]
        refused = [far.url(path) for path in ("/no-bots", "/odd", "/wall", "/private")]
        site = await serve(
            {
                "/": """<title>Home</title><link rel=stylesheet href=/gone.css>
                    <script src=/gone.js></script><script src=/fallback.js></script>
                    <img src=/gone.png alt="Our shop">
                    <img src=/a.png srcset="/a.png 1x, /gone@2x.png 2x">
                    <video src=/gone.mp4></video> <a href=mailto:a@b.test>x</a>
                    <a href=/gone>The <b>old</b> page</a> <a rel=nofollow href=/gone-too>x</a>
                    <a href="htp://typo">x</a> <a href="#missing-id">x</a> <a href=/a#lost>x</a>
                    <a href=/old#café>x</a> <a href=#top>x</a> <a href=/a#:~:text=x>x</a>
                    <a href="/cdn-cgi/l/email-protection#a1b2">x</a>""",
                "/a": '<p id="café">' + links("/gone", "/soft", "/error", "/loop", "/out", "/b"),
                "/b": links(*map(far.url, offsite), *refused, dead, untrusted.url(), "/404.html"),
                "/unlinked": links("/gone-from-unlinked"),
                "/old": redirect("/a"),
                "/soft": links(title="Page not found"),
                "/404.html": links(title="404"),
                "/error": reply(status=500),
                "/loop": redirect("/loop"),
                "/out": redirect(third.url("/sold")),
                "/a.png": FILE,
                "/fallback.js": links(title="Home"),
            }
        )
        site.pages["/sitemap.xml"] = sitemap(site.url("/unlinked"), site.url("/gone-from-sitemap"))
        gone = ".css .js .png @2x.png .mp4 -too -from-unlinked -from-sitemap".split()  # noqa: SIM905
        site.broken = {
            **{site.url(f"/gone{ending}"): "404" for ending in ("", *gone)},
            **dict.fromkeys((far.url("/gone"), far.url("/short"), site.url("/out")), "404"),
            **dict.fromkeys(
                (site.url("/#missing-id"), site.url("/a#lost"), far.url("/fine#not-there")),
                "missing fragment",
            ),
            "htp://typo": "malformed link",
            **dict.fromkeys((site.url("/soft"), site.url("/fallback.js")), "soft 404"),
            site.url("/error"): "500",
            site.url("/loop"): "redirect loop",
            dead: "connect",
            untrusted.url(): "tls",
        }
        site.unverified, site.far = set(refused), far
        yield site


async def test_check_finds_every_planted_fault_and_nothing_else(planted, tmp_path):
    result = await check(tmp_path, planted.url())
    assert problems(result.report["findings"]) == planted.broken
    assert set(problems(result.report["unverified"])) == planted.unverified
    assert (result.status, result.report["complete"]) == (3, True)
    assert f"{planted.url('/gone')}  404\n    on {planted.url()}  “The old page”\n" in result.out
    assert "“Our shop”" in result.out
    assert {"/never-asked-for", "/private"}.isdisjoint(planted.far.paths)


async def test_report_finds_the_same(planted, tmp_path):
    checks = (await audit(tmp_path, planted.url(), "--check-links")).checks
    found = checks["broken-links"]["findings"] + checks["soft-404"]["findings"]
    assert problems(found, "detail") == planted.broken
    assert set(problems(checks["unverified-links"]["findings"], "detail")) == planted.unverified
    assert checks["broken-links"]["not_checked"] is None


async def test_offline_asks_nothing_of_other_hosts(serve, tmp_path):
    far = await serve()
    site = await serve({"/": links(far.url(), "/out") + f"<img src={far.url('/a.png')}>"})
    site.pages |= {"/out": redirect(far.url()), "/b.png": redirect(far.url())}
    site.pages["/"] += "<img src=/b.png>"
    result = await check(tmp_path, site.url(), "--offline")
    assert (result.status, result.out, far.log) == (0, "", [])
    assert "2 other URLs went unchecked" in result.err


async def test_several_sites_check_their_links_to_each_other(serve, tmp_path):
    context, authority = tls_for(tmp_path, "127.0.0.1")
    secure = await serve({"/": links("/gone") + "<p id=there>"}, ssl=context)
    plain = await serve({"/": links(secure.url("/#there"), secure.url("/#lost"))})
    result = await check(tmp_path, plain.url(), secure.url(), "--offline", "--ca-file", authority)
    assert set(problems(result.report["findings"])) == {secure.url("/gone"), secure.url("/#lost")}
    result = await check(tmp_path, secure.url())
    assert (result.status, result.report["complete"]) == (1, False)
    assert "not trusted" in result.err


async def test_a_header_goes_to_no_other_host_even_by_a_redirect(serve, tmp_path):
    far = await serve({"*": FILE})
    site = await serve(
        {"/": links(far.url()) + "<img src=/a.png>", "/a.png": redirect(far.url("/a"))}
    )
    assert (await check(tmp_path, site.url(), "-H", "X-Key: secret")).status == 0
    assert sorted(far.paths) == ["/", "/a"]
    assert not any("X-Key" in hit.headers for hit in far.log)


@pytest.mark.parametrize(
    ("pages", "options", "said"),
    [
        ({"/": reply(status=403)}, [], "No page could be read"),
        ({"/a": links("/b")}, ["--max-pages", 2], "Raise --max-pages"),
        ({"/a": links("/b")}, ["--max-depth", 1], "--max-depth"),
        ({"/a": reply(status=429)}, [], "could not be verified"),
        ({"/a": "<p>" + "long " * 1000}, ["--max-size", "1KB"], "Raise --max-size"),
        ({"/a": "<div id=root></div><script src=/></script>"}, [], "--render auto"),
        ({"/robots.txt": "User-agent: *\nDisallow: /a"}, [], "--no-robots"),
        ({"/sitemap.xml": reply(status=503)}, [], "sitemap.xml"),
        ({"/": "<a rel=nofollow href=/a>x</a>"}, ["--no-follow-nofollow"], "nofollow"),
    ],
)
async def test_a_site_that_was_not_seen_whole_does_not_pass(serve, tmp_path, pages, options, said):
    site = await serve({"/": links("/a"), "/a": links(), "/b": links()} | pages)
    result = await check(tmp_path, site.url(), "--quiet", *options)
    assert (result.status, result.report["complete"], result.report["findings"]) == (1, False, [])
    assert said in result.err
    assert said in result.report["not_checked"]


async def test_a_page_that_gives_no_answer_is_broken_and_leaves_the_check_incomplete(
    serve, tmp_path
):
    site = await serve({"/": links("/a"), "/a": raw()})
    result = await check(tmp_path, site.url(), "--outage-wait", 0)
    assert (result.status, result.report["complete"]) == (3, False)


async def test_links_and_ids_that_scripts_make_are_checked_in_a_browser(serve, tmp_path):
    made = "<p id=made><a href=/gone>Old</a> <a href=#made>x</a> <a href=#lost>x</a>"
    site = await serve({"/": f"<div id=root></div><script>root.innerHTML = '{made}'</script>"})
    result = await check(
        tmp_path, site.url(), "--render=auto", "--offline", "--browser", chromium_path()
    )
    assert set(problems(result.report["findings"])) == {site.url("/gone"), site.url("/#lost")}
    assert result.report["complete"]


async def test_with_credentials_no_nofollow_link_is_requested(serve, tmp_path):
    site = await serve({"/": links() + "<a rel=nofollow href=/x/7>Withdraw</a>", "/x/7": links()})
    result = await check(tmp_path, site.url(), "-H", "Cookie: user=me")
    assert (result.status, site.paths) == (1, ["/"])
    assert "--follow-nofollow" in result.err


async def test_a_host_that_insists_on_a_cookie_is_unverified(serve, tmp_path):
    far = await serve({"/": reply(status=302, Location="/", Set_Cookie="seen=1")})
    result = await check(tmp_path, (await serve({"/": links(far.url())})).url())
    assert (result.status, list(problems(result.report["unverified"]))) == (0, [far.url()])


async def test_offline_reads_no_sitemap_on_another_host(serve, tmp_path):
    far = await serve()
    site = await serve({"/": links(), "/robots.txt": f"Sitemap: {far.url('/map.xml')}"})
    result = await check(tmp_path, site.url(), "--offline")
    assert (result.status, far.log) == (1, [])
    assert "--no-sitemap-xml" in result.err


async def test_what_the_user_excludes_is_no_part_of_the_site(serve, tmp_path):
    far = await serve()
    site = await serve(
        {
            "/docs/": links("/docs/old", "/docs/up", "/about", far.url()),
            "/home": links("/gone"),
            "/about": links("/gone"),
            "/docs/up": redirect("/home"),
        }
    )
    excludes = ("--exclude", "/docs/old", "--exclude", far.url("/*"))
    result = await check(tmp_path, site.url("/docs/"), "--scope", "path", *excludes)
    assert (result.status, sorted(site.paths), far.log) == (
        0,
        ["/about", "/docs/", "/docs/up", "/home"],
        [],
    )


async def test_link_checks_do_not_use_up_the_page_limit(serve, tmp_path):
    far = await serve()
    images = "".join(f"<img src=/{n}.png>" for n in range(5))
    site = await serve({"/": links("/a", *(far.url(f"/{n}") for n in range(40))), "/a": images})
    checks = (await audit(tmp_path, site.url(), "--max-pages", 3, "--check-links")).checks
    assert (checks["broken-links"]["count"], checks["broken-links"]["not_checked"]) == (45, None)


async def test_a_fault_past_the_page_limit_is_no_pass(serve, tmp_path):
    site = await serve({"/": links("/a"), "/a": links("/gone")})
    result = await audit(tmp_path, site.url(), "--max-pages", 2, "--fail-on", "broken-links")
    assert (result.status, result.checks["broken-links"]["status"]) == (3, "partial")
    assert "passed" not in {check["status"] for check in result.checks.values()}
    assert "Raise --max-pages" in result.err


async def test_pages_of_a_sitemap_past_the_limit_are_no_pass(serve, tmp_path):
    site = await serve({"*": links()})
    site.pages["/sitemap.xml"] = sitemap(site.url("/a"), site.url("/b"))
    for limit in (1, 2):
        checks = (await audit(tmp_path, site.url(), "--max-pages", limit)).checks
        assert (checks["broken-links"]["status"], checks["orphans"]["status"]) == (
            "partial",
            "not_run",
        )


@pytest.mark.parametrize(
    ("answer", "options", "status"),
    [
        *((status, [], "not_run") for status in (500, 503, 429, 403)),
        (404, [], "passed"),
        (404, ["--no-sitemap-xml"], "not_run"),
    ],
)
async def test_orphans_need_the_sitemap(serve, tmp_path, answer, options, status):
    site = await serve({"/": links(), "/sitemap.xml": reply(status=answer)})
    orphans = (await audit(tmp_path, site.url(), *options)).checks["orphans"]
    assert orphans["status"] == status
    assert status == "passed" or "sitemap" in orphans["not_checked"]


async def test_orphans_are_found_beside_a_page_that_robots_txt_forbids(serve, tmp_path):
    site = await serve({"/": links("/cart"), "/x": links("/y"), "/y": links("/x")})
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /cart"
    site.pages["/sitemap.xml"] = sitemap(site.url("/x"), site.url("/y"))
    checks = (await audit(tmp_path, site.url())).checks
    assert [f["url"] for f in checks["orphans"]["findings"]] == [site.url("/x"), site.url("/y")]
    assert [f["url"] for f in checks["unverified-links"]["findings"]] == [site.url("/cart")]


async def test_a_folder_is_checked_as_a_static_host_would_serve_it(tmp_path):
    sound = ["/", "guide", "guide//", "guide/index.html#top-id", "about", "a%20b.html?v=1", "é.css"]
    faulty = ["gone.html", "About.html", "empty/", "guide/#lost", "about/"]
    files = {
        "index.html": links(*sound, *faulty),
        "guide/index.html": "<p id=top-id>" + links("../about.html", "gone.png"),
        "unlinked.htm": links("/gone.html"),
        "robots.txt": "User-agent: *\nDisallow: /",
        **dict.fromkeys(("about.html", "a b.html", "é.css", "empty/a.txt", "404.html"), "x"),
    }
    site = build(tmp_path / "site", files)
    result = await check(tmp_path, site, "--offline")
    found = {
        f["url"]: f["pages"]
        for f in json.loads(json.dumps(result.report["findings"]).replace(f"{site}/", ""))
    }
    assert found == {
        "gone.html": ["index.html", "unlinked.htm"],
        "guide/gone.png": ["guide/index.html"],
        **{
            name: ["index.html"]
            for name in ("About.html", "empty/", "about/", "guide/index.html#lost")
        },
    }
    assert (result.status, result.report["complete"]) == (3, True)


async def test_a_folders_base_url_is_not_asked_for_what_the_folder_holds(serve, tmp_path):
    live = await serve({"/blog": links("/never-asked-for")})
    hrefs = (live.url("/docs/new.html"), "/docs/gone.html", "/blog", "/gone")
    site = build(tmp_path / "site", {"index.html": links(*hrefs), "new.html": links("/docs")})
    result = await check(tmp_path, site, "--base-url", live.url("/docs"), "--offline")
    assert (list(problems(result.report["findings"])), live.log) == (
        [live.url("/docs/gone.html")],
        [],
    )
    result = await check(tmp_path, site, "--base-url", live.url("/docs"))
    assert set(problems(result.report["findings"])) == {
        live.url("/docs/gone.html"),
        live.url("/gone"),
    }
    assert (sorted(live.paths), result.report["complete"]) == (["/blog", "/gone"], True)


async def test_a_folders_links_to_other_hosts_are_checked(serve, tmp_path):
    far = await serve({"/": links()})
    one = build(tmp_path / "one", {"index.html": links(far.url(), far.url("/gone")), "a.html": ""})
    two = build(tmp_path / "two", {"index.html": links("/a.html")})
    result = await check(tmp_path, one, two)
    assert problems(result.report["findings"]) == {far.url("/gone"): "404", f"{two}/a.html": "404"}


async def test_reading_a_folder_never_leaves_it(tmp_path):
    outside = build(tmp_path / "outside", {"secret.html": links("/canary")})
    climbs = ["../outside/secret.html", "..%2Foutside%2Fsecret.html", f"/{outside}/secret.html"]
    hrefs = [*climbs[:2], f"/.{climbs[2]}", "out/secret.html", "leak.html", "latest/", "%00"]
    site = build(tmp_path / "site", {"index.html": links(*hrefs), "v2/index.html": "<p>x"})
    for name, target in {
        "out": outside,
        "leak.html": outside / "secret.html",
        "latest": "v2",
        "loop": ".",
    }.items():
        (site / name).symlink_to(target)
    os.mkfifo(site / "pipe.html")
    result = await check(tmp_path, site, "--offline")
    assert "canary" not in result.out
    assert set(problems(result.report["unverified"])) == {
        f"{site}/out/secret.html",
        f"{site}/leak.html",
    }
    assert list(problems(result.report["findings"]).values()) == ["404"] * 4


async def test_the_files_hold_every_page_and_keep_a_sites_text_as_text(tmp_path):
    page = '<a href=/gone>=cmd|"&lt;b>" \x1b[31m</a>'
    site = build(tmp_path / "site", {f"{n}.html": page for n in range(150)})
    result = await check(tmp_path, site, "-o", tmp_path / "f.csv", "-o", tmp_path / "f.xml")
    assert len(result.report["findings"][0]["pages"]) == 150
    assert ("140 more pages" in result.out, "\x1b" in result.out) == (True, False)
    rows = list(csv.DictReader((tmp_path / "f.csv").read_text("utf-8-sig").splitlines()))
    assert [row["text"][:5] for row in rows] == ["'=cmd"] * 150
    [failure] = ElementTree.parse(tmp_path / "f.xml").iter("failure")
    assert failure.text.count('"<b>"') == 150


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["dist"], "There is no folder 'dist'"),
        (["site/index.html"], "is a file"),
        (["empty"], "no HTML file"),
        (["site", "-o", "x.txt"], "Use .json, .csv or .xml"),
        (["site", "--base-url", "/docs"], "such as https://"),
        (["site", "empty", "--base-url", "http://127.0.0.1:1/"], "one folder"),
    ],
)
async def test_bad_usage(tmp_path, args, said):
    build(tmp_path, {"site/index.html": "", "empty/a.txt": ""})
    result = await command("check", *args, "--offline", cwd=tmp_path)
    assert (result.status, said in result.err) == (2, True), result.err


async def test_no_page_is_too_dull_to_be_checked(serve, tmp_path):
    dull = [f"/w?action=edit&id={n}" for n in range(400)]
    form = "<meta name=robots content=noindex>" + links("/")
    site = await serve({"/": links(*dull, "/a?utm_source=x#lost"), "/a": links()})
    site.pages |= dict.fromkeys(dull, form) | {dull[333]: form + links("/gone")}
    report = (await check(tmp_path, site.url(), "--offline")).report
    assert sorted(problems(report["findings"]).values()) == ["404", "missing fragment"]
    assert report["complete"]
    run = await command("run", site.url(), *QUICK, "--fail-on", "broken-links")
    assert "failed with 2 findings" in run.err
    everything = (site.url(), "--max-pages", 1000)
    assert (await audit(tmp_path, *everything)).checks["broken-links"]["count"] == 2
    sampled = (await audit(tmp_path, *everything, "--no-exhaustive")).checks
    assert "passed" not in {result["status"] for result in sampled.values()}
    assert "--exhaustive" in sampled["broken-links"]["not_checked"]
