"""A public site cannot reach private addresses, and secrets stay where they belong."""

import base64

import pytest
from sites import command, links, redirect, reply
from wire import PUBLIC, QUICK, closed_port, crawled, fetched, own_dns, play_public, tls_for

import acrawl
from acrawl.net.addresses import is_private

KEY = {"X-Key": "secret"}


@pytest.fixture(autouse=True)
def names(monkeypatch):
    play_public(monkeypatch)
    return own_dns(monkeypatch, {})


@pytest.fixture
async def public(serve):
    return await serve({"/": links()}, host=PUBLIC)


@pytest.fixture
async def private(serve):
    return await serve({"*": links()})


def sent(site, header):
    """The paths whose requests had this header."""
    return [hit.path for hit in site.log if header in hit.headers]


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 0.0.0.0 10.0.0.1 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 192.0.0.192
    198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 :: [::1] fe80::1%eth0 fd00:ec2::254 fec0::1
    ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::808:808 2002:a00:1:: 2001::1
    localhost localhost. a.localhost""".split(),  # noqa: SIM905
)
def test_these_addresses_are_private(address):
    assert is_private(address) is True


def test_public_addresses_and_names_are_not():
    public = ("8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808")
    assert [is_private(address) for address in public] == [False] * 5
    assert is_private("localhost.site.test") is None


@pytest.mark.parametrize("name", ["127.0.0.1", "2130706433", "0x7f.1", "localhost", "inside.test"])
async def test_no_spelling_of_a_private_seed_passes_when_they_are_off(private, names, name):
    names[f"{name}:{private.port}"] = private
    page = await fetched(f"http://{name}:{private.port}/", allow_private=False, retries=2)
    assert (page.error, private.log) == ("blocked_address", [])
    assert (await fetched(f"http://{name}:{private.port}/")).ok


@pytest.mark.parametrize(
    ("path", "page", "options"),
    [
        ("/robots.txt", redirect, {}),
        ("/robots.txt", "Sitemap: {}".format, {}),
        ("/sitemap.xml", redirect, {}),
        ("/sitemap.xml", "<sitemapindex><loc>{}</loc></sitemapindex>".format, {}),
        ("/", redirect, {"reseed": True}),
        ("/", redirect, {"scope": "subdomains"}),
        ("/", links, {"scope": "subdomains"}),
        ("/", links, {"allow_host": "inside.site.test"}),
        ("/", links, {"check_links": True}),
        ("/", "<img src={}>".format, {"check_links": True}),
        ("/", "<link rel=stylesheet href={}>".format, {"extract": "design", "scope": "subdomains"}),
    ],
)
@pytest.mark.parametrize("by_name", [True, False])
async def test_a_public_site_cannot_steer_to_a_private_address(
    public, private, names, path, page, options, by_name
):
    names.update({"site.test:80": public, "inside.site.test:80": private})
    public.pages[path] = page("http://inside.site.test/x" if by_name else private.url("/x"))
    await crawled("http://site.test/", **options)
    assert (path in [hit.path for hit in public.log], private.log) == (True, [])


async def test_a_www_twin_of_a_public_site_may_not_be_private(public, private, names):
    names.update({"site.test:80": public, "www.site.test:80": private})
    public.pages["/"] = redirect("http://www.site.test/")
    assert ((await crawled("http://site.test/"))["/"].error, private.log) == ("blocked_address", [])


async def test_a_name_that_turns_private_during_the_crawl_is_blocked(
    public, private, names, monkeypatch
):
    def rebind(request):
        names["site.test:80"] = private
        return reply(links("/a"), Connection="close")(request)

    monkeypatch.setattr("aiohttp.connector._DNSCacheTable.expired", lambda table, key: True)
    names["site.test:80"], public.pages["/"] = public, rebind
    lines = await crawled("http://site.test/")
    assert (lines["/a"].error, private.log) == ("blocked_address", [])


async def test_a_private_site_may_use_other_private_hosts(serve, private):
    site = await serve({"/": links(private.url("/x"))})
    assert (await crawled(site, check_links=True))[private.url("/x")].status == 200


async def test_a_connection_left_open_by_a_private_seed_serves_no_public_one(public, private):
    public.pages["/"] = redirect(private.url("/x"))
    async with acrawl.Client(**QUICK) as client:
        assert (await client.fetch(private.url())).ok
        steered = await client.fetch(public.url(), allow_host=private.origin)
        assert (await client.fetch(private.url())).ok
        barred = await client.fetch(private.url("/x"), allow_private=False, robots=False)
    assert (steered.error, barred.error) == ("blocked_address",) * 2
    assert "/x" not in private.paths


async def test_a_refusal_in_one_call_is_not_held_against_the_next(private):
    async with acrawl.Client(**QUICK) as client:
        assert (await client.fetch(private.url(), allow_private=False)).error == "blocked_address"
        assert (await client.fetch(private.url())).ok


async def test_a_proxy_is_not_asked_for_a_private_address_either(serve, private, names):
    names["inside.test:80"] = private
    targets = [private.url("/x"), "http://inside.test/x"]
    proxy = await serve({"*": links(*targets)})
    lines = await crawled("http://site.test/", proxy=proxy.origin, check_links=True)
    assert [lines[url].error for url in targets] == ["blocked_address"] * 2
    assert all(path.startswith("http://site.test/") for path in proxy.paths)


@pytest.mark.parametrize(
    ("login", "pair"),
    [("ann:p%40ss:%FF", b"ann:p@ss:\xff"), ("ann:é", "ann:é".encode()), ("token", b"token:")],
)
async def test_a_password_is_sent_as_it_was_written(private, login, pair):
    page = await fetched(private.url().replace("//", f"//{login}@"))
    assert private.log[-1].headers["Authorization"] == "Basic " + base64.b64encode(pair).decode()
    assert (page.url, page.final_url, page.seed) == (private.url(),) * 3


async def test_two_logins_for_one_origin_are_refused_before_any_request(private):
    ann, bob = (private.url(f"/{n}").replace("//", f"//{n}:secret@") for n in ("ann", "bob"))
    result = await command("run", ann, bob)
    assert (result.status, private.log, "secret" in result.err) == (2, [], False)
    assert f"{private.origin} have different logins" in result.err
    assert len(await crawled(ann, ann + "/more")) == 2
    with pytest.raises(acrawl.InputError, match="different logins"):
        await crawled("https://bob:b@site.test/bob", "http://ann:a@site.test/", upgrade_https=True)


async def test_secrets_reach_no_host_but_the_seeds(serve):
    allowed, checked, store = [await serve({"*": links()}) for _ in range(3)]
    site = await serve({"/robots.txt": f"Sitemap: {store.url('/s')}", "/a": links()})
    site.pages["/"] = links("/a", "/go", allowed.url("/l"), checked.url("/c"))
    site.pages["/go"] = redirect(allowed.url("/r"))
    seed = site.url().replace("//", "//ann:pw@")
    await crawled(seed, headers=KEY, allow_host=allowed.origin, check_links=True)
    for header in ("X-Key", "Authorization"):
        assert sorted(sent(site, header)) == ["/", "/a", "/go", "/robots.txt"]
        for other in (allowed, checked, store):
            assert (bool(other.paths), sent(other, header)) == (True, [])


async def test_a_password_stays_with_its_origin_and_a_header_with_its_host(serve, names):
    site, twin = await serve({"/": redirect("http://www.site.test/")}), await serve({"/": "a"})
    names.update({"site.test:80": site, "www.site.test:80": twin})
    await crawled("http://ann:pw@site.test/", headers=KEY)
    assert ("/" in sent(twin, "X-Key"), sent(twin, "Authorization")) == (True, [])


async def test_a_reseeded_host_gets_no_secrets(serve, private):
    site = await serve({"/": redirect(private.url())})
    assert (await fetched(site, reseed=True, headers=KEY)).final_url == private.url()
    assert sent(private, "X-Key") == []


@pytest.mark.parametrize("name", ["authorization", "Cookie"])
async def test_a_login_header_for_several_hosts_needs_header_host(serve, private, name):
    other = await serve({"/": links()})
    with pytest.raises(acrawl.InputError, match="--header-host"):
        await crawled(private, other, headers={name: "secret"})
    assert private.log == other.log == []
    await crawled(private, other, headers={name: "secret"}, header_host=other.origin)
    assert ("/" in sent(other, name.title()), sent(private, name.title())) == (True, [])


@pytest.fixture
async def both(serve, public, names, tmp_path):
    """site.test on https, with `public` as its plain side."""
    context, ca_file = tls_for(tmp_path, "site.test")
    secure = await serve({"/": links()}, host=PUBLIC, ssl=context)
    names.update({"site.test:443": secure, "site.test:80": public})
    return secure, {"ca_file": ca_file, "headers": KEY}


@pytest.mark.parametrize("way", [redirect, links])
async def test_secrets_never_follow_a_drop_to_http(both, public, way):
    secure, options = both
    secure.pages["/"] = way("http://site.test/x")
    await crawled("https://ann:pw@site.test/", **options)
    assert ("/" in sent(secure, "X-Key"), public.paths) == (True, ["/x"])
    assert sent(public, "X-Key") == sent(public, "Authorization") == []


async def test_another_seed_cannot_make_secrets_travel_on_http(both, public, serve):
    secure, options = both
    secure.pages["/"] = reply(links("http://site.test/x"), delay=0.1)
    other = await serve({"/": redirect("http://site.test/y")}, host=PUBLIC)
    await crawled("https://site.test/", other, reseed=True, **options)
    assert (sorted(public.paths), sent(public, "X-Key")) == (["/x", "/y"], [])


async def test_a_bare_public_host_that_falls_back_to_http_gets_no_secrets(public, names):
    with closed_port() as port:
        names.update({"site.test:443": ("127.0.0.1", port), "site.test:80": public})
        assert (await fetched("site.test", headers=KEY)).ok
    assert sent(public, "X-Key") == []


OUT = ["/logout", "/u/sign_out", "/i.php?do=Log-Off", "/doLogout.jsp", "/logoutUser"]
HARMLESS = ["/blog-out", "/catalog-offers", "/design-outline", "/login"]


async def test_log_out_links_are_left_only_with_credentials(serve):
    site = await serve({"/": links(*OUT, *HARMLESS, "/go"), "/go": redirect("/logout?now")})
    lines = await crawled(site, headers={"Cookie": "id=1"})
    assert sorted(site.paths) == sorted(["/", "/go", *HARMLESS])
    assert lines.stats.left_out["logout"] == len(OUT)
    assert set(OUT) < set(await crawled(site))


BAD_SEEDS = [
    "ann:secret@site.test",
    "http://ann:x@secret@[bad/",
    "http://ann:secret/x@site.test:port/",
    "ftp://ann:secret@site.test/",
    "http:/ann:secret@[",
]


@pytest.mark.parametrize("seed", BAD_SEEDS)
async def test_an_invalid_seed_keeps_its_password_out_of_its_line(seed):
    page = await fetched(seed)
    assert (page.error, b"secret" in page.to_json()) == ("invalid_url", False)


async def test_nothing_secret_is_written_anywhere(serve, tmp_path):
    site = await serve({"/": links("/gone", "/go"), "/robots.txt": "Sitemap: /s"})
    seed = site.url().replace("//", "//ann:secret@")
    site.pages["/go"] = redirect(seed + "gone")
    with closed_port() as port:
        result = await command(
            *("run", seed, f"http://ann:secret@127.0.0.1:{port}/", *BAD_SEEDS, "--retries", 0),
            *("-H", "X-Key: secret", "--rate", 0, "--stats", "stats.json", "-o", "out.jsonl"),
            *("--sitemap-out", "tree.json"),
            cwd=tmp_path,
        )
    written = [file.read_text() for file in tmp_path.iterdir()]
    assert (result.status, len(written)) == (0, 3)
    assert "secret" not in "".join([result.out, result.err, *written])
    assert "secret" not in repr(acrawl.Config(headers=KEY, proxy="ann:secret@127.0.0.1:1"))


@pytest.mark.parametrize("header", ["Bearer secret", "X: secret\r\nY: 1", "a secret: 1"])
def test_a_bad_header_is_refused_without_being_shown(header):
    with pytest.raises(acrawl.OptionError) as refusal:
        acrawl.Config(headers=[header])
    assert "secret" not in str(refusal.value)
