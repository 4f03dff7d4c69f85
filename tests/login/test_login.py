"""`--login`: sending the form, and where the password goes."""

import json
import os

import pytest
from members import FIELDS, PASSWORD, Members, html, to
from running import crawled, pages_by_path
from sites import command, links, redirect, reply

import acrawl
from acrawl.content.html.forms import read_forms


@pytest.fixture
async def club(serve):
    return await Members(size=3).start(serve)


def flags(club):
    return [
        "--login",
        club.url("/login"),
        "--login-field",
        "user=alice",
        "--login-field",
        "pass=env:PW",
    ]


def env(password=PASSWORD):
    return os.environ | {"PW": password}


async def test_a_crawl_reads_every_page_as_the_user_with_one_login(club):
    pages = await pages_by_path(club.url(), **club.options)
    assert {path: page.title for path, page in pages.items()} == {
        path: f"Members {path}" for path in club.paths
    }
    assert club.site.paths == ["/login", "/login", "/", *club.paths]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["run", "--rate", "0"], "Members /p/2"),
        (["fetch", "--full-page"], "Members /"),
        (["read"], "Members /"),
        (["check", "--offline", "--rate", "0"], "on 4 pages"),
        (["report", "-o", "r.json", "--rate", "0"], "200 × 4"),
    ],
)
async def test_each_command_logs_in(club, tmp_path, words, shown):
    result = await command(*words, club.url(), *flags(club), env=env(), cwd=tmp_path)
    assert (result.status, club.posts) == (0, 1), result.err
    assert shown in result.out + result.err


async def test_a_wrong_password_fails_before_the_crawl_and_spares_the_output(club, tmp_path):
    (out := tmp_path / "c.jsonl").write_text("last night\n")
    result = await command(
        "run", club.url(), *flags(club), "-o", out, "--overwrite", env=env("h<u2")
    )
    assert (result.status, out.read_text()) == (1, "last night\n")
    assert "Check the name and the password" in result.err
    assert club.site.paths == ["/login", "/login"]


async def test_a_message_quotes_the_site_without_the_password(club):
    club.password = "another"
    with pytest.raises(acrawl.LoginError, match="The page says: The password … is wrong"):
        await acrawl.fetch(club.url(), **club.options)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (reply("<p>Invalid user name or password</p>", Set_Cookie="a=1"), "refused it"),
        (reply("<p>Go away</p>", 403), "answered 403"),
        (reply("<form><input name=otp_token></form>", Set_Cookie="a=1"), "one-time code"),
        (redirect("/login?failed=1"), "showed its form again"),
        (reply("<p>Hello</p>"), "set no cookie"),
    ],
)
async def test_other_ways_of_refusing_are_known(serve, answer, problem):
    form = "<form method=post action=/send><input name=user><input type=password name=pass></form>"
    site = await serve({"/send": answer, "*": form})
    with pytest.raises(acrawl.LoginError, match=problem):
        await crawled(site.url(), login=site.url("/login"), login_field=FIELDS)


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        ("<div id=app></div>", "has no form"),
        (None, "answered 404"),
        ("<form><input name=user><input type=password name=pass></form>", "in a URL"),
        ("<form method=post><input name=user><input type=password name=pw></form>", "not give pw"),
        ("<form method=post><input name=mail><input type=password name=pass></form>", "give mail"),
    ],
)
async def test_a_form_that_cannot_be_filled_in_is_not_sent(serve, page, problem):
    site = await serve({"/login": page})
    with pytest.raises(acrawl.LoginError, match=problem):
        await crawled(site.url(), login=site.url("/login"), login_field=FIELDS)
    assert site.paths == ["/login"]


@pytest.mark.parametrize("way", ["action", "base", "307", "redirect"])
async def test_a_password_goes_to_no_other_origin(serve, club, way):
    other = await Members().start(serve)
    if way == "action":
        club.action = f'action="{other.url("/login")}"'
    elif way == "base":
        club.action = f'action="login"><base href="{other.url()}"'
    elif way == "307":
        club.action, club.site.pages["/on"] = 'action="/on"', redirect(other.url("/login"), 307)
    else:
        club.site.pages["/login"] = redirect(other.url("/login"))
    with pytest.raises(acrawl.LoginError, match=r"another (origin|host)"):
        await crawled(club.url(), **club.options)
    assert {hit.method for hit in other.site.log} <= {"GET"}


async def test_a_form_on_a_trusted_host_logs_in_to_the_site_that_it_leads_back_to(serve, club):
    portal = await Members().start(serve)
    portal.landing = club.url("/back")
    club.site.pages["/login"] = redirect(portal.url("/login"))
    club.site.pages["/back"] = reply(
        status=302, Location="/", Set_Cookie=f"sid={club.new_session()}"
    )
    pages = await pages_by_path(club.url(), **club.options, header_host=portal.url())
    assert pages["/p/1"].title == "Members /p/1"


async def test_another_seed_gets_none_of_the_session(serve, club):
    other = await serve({"/": links()})
    await crawled([club.url(), other.url()], **club.options)
    assert {hit.headers.get("Cookie") for hit in other.log} == {None}
    _, summary = await crawled(other.url(), **club.options)
    assert "The login gave no cookie for" in summary["warnings"][0]


async def test_a_name_and_a_password_on_two_pages(serve, club):
    async def second(request):
        assert dict(await request.post()) == {"user": "alice"}
        return club.form()

    club.action = 'action="/login"'
    club.site.pages["/start"] = "<form method=post action=/second><input name=user></form>"
    club.site.pages["/second"] = second
    page = await acrawl.fetch(club.url(), login=club.url("/start"), login_field=FIELDS, rate=0)
    assert page.title == "Members /"


async def test_no_secret_is_stored(club, tmp_path):
    club.lifetime = 3
    files = {"output": tmp_path / "c.jsonl", "warc": tmp_path / "c.warc", "cache": tmp_path / "c"}
    await crawled(club.url(), **club.options, **files, extract="headers,html")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert club.posts > 1
    assert b"Members /p/2" in stored
    for secret in ("s3cret", "alice", "/login", *club.sessions):
        assert secret.encode() not in stored
    assert "s3cret" not in repr(acrawl.Config(**club.options))
    first = json.loads(files["output"].read_text().splitlines()[0])
    assert json.loads(first["settings"])["login_field"] is None


async def test_a_cache_keeps_the_user_apart_from_a_stranger(club, tmp_path):
    club.lapse = "quiet"
    titles = [
        (await acrawl.fetch(club.url(), cache=tmp_path, rate=0, **options)).title
        for options in ({}, club.options, {})
    ]
    assert titles == ["Guests", "Members /", "Guests"]


async def test_a_login_keeps_to_the_rate(club):
    club.lifetime = 3
    await crawled(club.url(), **club.options, rate=40)
    times = [hit.at for hit in club.site.log]
    assert len(times) <= 40 * (times[-1] - times[0] + 0.02) + 2


async def test_a_landing_page_that_is_missing_is_no_failure(club):
    club.landing, club.extra["/profile"] = "/profile", lambda _: html("Not found", 404)
    assert (await acrawl.fetch(club.url(), **club.options, rate=0)).title == "Members /"
    club.extra["/profile"] = lambda _: to("/profile")
    with pytest.raises(acrawl.LoginError, match="without end"):
        await acrawl.fetch(club.url(), **club.options, rate=0)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"login": "https://a.test/"}, "works only with login_field"),
        ({"login_field": "a=hunter2"}, "works only with login"),
        ({"login": "https://a.test/", "login_field": "hunter2"}, "NAME=VALUE"),
        ({"login": "https://a.test/", "login_field": "a=env:NOT_SET"}, "NOT_SET is not set"),
        ({"login": "https://a:hunter2@a.test/", "login_field": "a=b"}, "without a password"),
    ],
)
def test_bad_options_are_refused_without_their_values(options, problem):
    with pytest.raises(acrawl.OptionError, match=problem) as caught:
        acrawl.Config(**options)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("page", "sent"),
    [
        ("<form><input name=a value=1 disabled><input type=checkbox name=b>", "p=%C3%A9"),
        (
            "<form><input type=checkbox name=a checked><textarea name=b>x</textarea>",
            "a=on&b=x&p=%C3%A9",
        ),
        ("<form><select name=a><option>x<option value=2 selected>y</select>", "a=2&p=%C3%A9"),
        ("<form><button name=a value=1></button><input type=submit name=b>", "a=1&p=%C3%A9"),
        ("<form><input type=image name=a>", "a.x=1&a.y=1&p=%C3%A9"),
        ("<form id=f></form><p><input form=f name=a value=1>", "a=1&p=%C3%A9"),
        ("<table><form><tr><td><input name=a value=1></table>", "a=1&p=%C3%A9"),
        ("<meta charset=windows-1252><form><input name=p value=old>", "p=%E9"),
    ],
)
def test_a_form_sends_what_a_browser_would(page, sent):
    (form,) = read_forms(page.encode(), "text/html", "https://site.test/")
    assert form.filled({"p": "é"})[0] == sent.encode()


async def test_a_multipart_form_is_sent_as_one(club):
    club.action = 'enctype="multipart/form-data"'
    assert (await acrawl.fetch(club.url(), **club.options, rate=0)).title == "Members /"
    assert club.site.log[1].headers["Content-Type"].startswith("multipart/")
