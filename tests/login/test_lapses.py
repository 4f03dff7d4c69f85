"""A session that ends in mid-crawl, and login pages that come in place of others."""

import pytest
from members import FORM, Members, html, to
from running import by_path, crawled
from sites import command, links

import acrawl
from acrawl.content.html.login_signs import is_login_page, is_login_url

LAPSES = ["redirect", "two redirects", "form", "401", "403", "404", "quiet"]


def assert_whole(club, pages):
    found = {path: (page.title, page.redirects) for path, page in by_path(pages).items()}
    assert {path: found[path] for path in club.paths} == {
        path: (f"Members {path}", []) for path in club.paths
    }


@pytest.mark.parametrize("menu", ['<a href="/logout">Log out</a>', ""])
@pytest.mark.parametrize("lapse", LAPSES)
async def test_a_lapse_is_mended_and_its_pages_are_repeated(serve, lapse, menu):
    club = await Members(lapse, lifetime=9, menu=menu).start(serve)
    pages, _ = await crawled(club.url(), **club.options)
    assert_whole(club, pages)
    assert 3 < club.posts < 8


@pytest.mark.parametrize("lapse", ["redirect", "two redirects", "form", "403"])
async def test_a_lapse_is_mended_where_the_login_leads_to_a_public_page(serve, lapse):
    club = await Members(lapse, lifetime=9, menu="").start(serve)
    club.landing, club.site.pages["/thanks"] = "/thanks", "<p>Thanks</p>"
    assert_whole(club, (await crawled(club.url(), **club.options))[0])


async def test_the_cache_and_the_warc_hold_no_logged_out_page(serve, tmp_path):
    club = await Members("quiet", lifetime=9).start(serve)
    await crawled(club.url(), **club.options, cache=tmp_path, warc=tmp_path / "c.warc")
    assert b"Guests" not in (tmp_path / "c.warc").read_bytes()
    pages, summary = await crawled(club.url(), **club.options, cache=tmp_path)
    assert_whole(club, pages)
    assert summary["cached"] == len(club.paths)


async def test_what_only_looks_like_a_lapse_causes_no_login(serve):
    club = await Members(size=2).start(serve)
    club.extra = {
        "/staff": lambda _: html("Forbidden", 403),
        "/popup": lambda _: html("<title>Popup</title>"),
        "/old": lambda _: to("/p/1"),
        "/password": lambda _: html("<title>Change</title><input type=password>" + club.menu),
        **{f"/admin/{n}": lambda _: to("/login?next=/admin") for n in range(3)},
    }
    pages = by_path((await crawled(club.url(), **club.options, per_host=1))[0])
    assert (club.posts, pages["/staff"].status, pages["/popup"].title) == (1, 403, "Popup")
    assert (pages["/password"].title, pages["/old"].final_url) == ("Change", club.url("/p/1"))
    assert {(pages[f"/admin/{n}"].skipped, pages[f"/admin/{n}"].text) for n in range(3)} == {
        ("stand_in", None)
    }


async def test_logins_that_do_not_help_are_few(serve):
    club = await Members(menu="").start(serve)
    club.site.pages |= {
        "/": links(*club.paths),
        **dict.fromkeys(club.paths[1:], lambda _: html("", 403)),
    }
    pages, _ = await crawled(club.url(), **club.options)
    assert (sum(page.status == 403 for page in pages), club.posts) == (30, 4)


async def test_a_page_that_ends_the_session_costs_no_other_page(serve):
    club = await Members().start(serve)
    club.extra["/bye"] = lambda _: club.sessions.clear() or to("/login")
    club.paths.insert(5, "/bye")
    pages, _ = await crawled(club.url(), **club.options)
    club.paths.remove("/bye")
    assert_whole(club, pages)
    assert by_path(pages)["/bye"].skipped == "stand_in"


async def test_a_crawl_that_cannot_log_in_again_stops_and_resumes(serve, tmp_path):
    club = await Members(lifetime=9).start(serve)
    password, out = club.password, tmp_path / "c.jsonl"
    club.site.pages["/robots.txt"] = lambda _: setattr(club, "password", "changed") or ""
    fields = [
        f"--login-field={name}={value}" for name, value in club.options["login_field"].items()
    ]
    run = ["run", club.url(), "--rate=0", "-o", out]
    result = await command(*run, "--login", club.url("/login"), *fields)
    assert (result.status, club.posts) == (1, 2)
    assert "The session lapsed" in result.err
    assert "--resume" in result.err
    assert all(page.title.startswith("Members") for page in acrawl.load(out))
    assert "Give it again" in (await command(*run, "--resume")).err
    club.password, club.site.pages["/robots.txt"] = password, ""
    await crawled(club.url(), **club.options, output=out, resume=True)
    assert_whole(club, acrawl.load(out))


async def test_without_an_output_such_a_crawl_raises(serve):
    club = await Members(lifetime=9).start(serve)
    club.site.pages["/robots.txt"] = lambda _: setattr(club, "password", "changed") or ""
    with pytest.raises(acrawl.LoginError, match="The session lapsed"):
        await crawled(club.url(), **club.options)


def credentials(way, club, folder):
    if way == "header":
        return {"headers": {"Cookie": f"sid={club.new_session()}"}}
    (folder / "cookies.txt").write_text(
        f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{club.new_session()}\n"
    )
    return {"cookie_file": folder / "cookies.txt"}


@pytest.mark.parametrize("way", ["header", "file"])
@pytest.mark.parametrize("lapse", ["redirect", "two redirects", "form"])
async def test_cookies_that_lapse_give_no_login_page_as_content(serve, tmp_path, lapse, way):
    club, out = await Members(lapse, lifetime=9).start(serve), tmp_path / "c.jsonl"
    options = {"output": out, "cache": tmp_path / "cache"}
    pages, summary = await crawled(club.url(), **credentials(way, club, tmp_path), **options)
    assert {page.skipped or page.title[:7] for page in pages} == {"Members", "stand_in"}
    assert all(page.text is None for page in pages if page.skipped)
    assert "--resume --retry-failed" in summary["stopped"]
    club.lifetime = 100
    options |= {"resume": True, "retry_failed": True}
    await crawled(club.url(), **credentials(way, club, tmp_path), **options)
    assert_whole(club, acrawl.load(out))


@pytest.mark.parametrize("lapse", ["redirect", "form"])
async def test_a_recrawl_keeps_what_a_login_page_hides(serve, tmp_path, lapse):
    club, old = await Members(lapse, size=3).start(serve), tmp_path / "old.jsonl"
    await crawled(club.url(), **club.options, output=old)
    pages, _ = await crawled(club.url(), headers={"Cookie": "sid=old"}, since=old)
    assert {(page.change, page.title[:7]) for page in pages} == {("unknown", "Members")}


async def test_a_check_does_not_pass_what_a_login_page_hides(serve):
    club = await Members(lifetime=2, size=3).start(serve)
    result = await command("check", club.url(), "-H", f"Cookie: sid={club.new_session()}")
    assert result.status == 1
    assert "not complete" in result.err


async def test_the_login_page_has_its_own_line(serve):
    club = await Members().start(serve)
    page = await acrawl.fetch(club.url("/login"), headers={"Cookie": "a=1"}, rate=0)
    assert (page.ok, page.title) == (True, "Sign in")


BOX = (
    "<form action=/session><input name=u><input type=password name=p><button>Log in</button></form>"
)
ARTICLE = "<h1>Teas</h1><p>" + "Assam is strong and malty. " * 8


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (FORM, True),
        (BOX, True),
        (f"<title>Anmelden</title>{ARTICLE}{BOX}", True),
        (f"<nav>{ARTICLE}</nav><h1>Members</h1>{BOX}<footer>{ARTICLE}</footer>", True),
        (ARTICLE + BOX, False),
        (f"<title>A blog on teas</title>{ARTICLE}{BOX}", False),
        (f"<aside>{BOX}</aside><h1>Assam</h1>", False),
        (f"<h1>Assam</h1><script>box = '{BOX}'</script>", False),
        (f"<h1>How to log in</h1>{ARTICLE * 12}{BOX}", False),
        (f"{BOX}<a href=/logout>Leave</a>", False),
        ("<h1>New password</h1><form><input type=password><input type=password></form>", False),
    ],
)
def test_a_login_page_is_told_from_a_page_with_a_login_box(page, expected):
    assert is_login_page(page.encode()) is expected


LOGIN_URLS = ["/wp-login.php", "/users/sign_in?a=1", "/w?title=Special%3AUserLogin", "/?do=login"]


@pytest.mark.parametrize(
    "path", [*LOGIN_URLS, "/admin/auth/", "/how-to-login", "/catalog-in", "/login/5"]
)
def test_a_url_that_only_mentions_logins_does_not_stand_for_one(path):
    assert is_login_url("https://login.test" + path) is (path in LOGIN_URLS)
