"""The service as it is deployed: with TLS on either side, with a browser, and on a full disk."""

import asyncio
import json
import shutil
import socket
import ssl
import sys
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pytest
import trustme
from browser import chromium, chromium_path
from playwright.async_api import expect
from services import Service, held_until, service, service_process, until
from sites import graph, links, pages_of

NGINX = """
daemon off; master_process off; pid pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate own.pem; ssl_certificate_key own.pem;
        location / {{
            proxy_pass {service};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
        }}
    }}
}}
"""
LATE = """<title>App</title><div id=app></div><script>
app.innerHTML = "<p>At once.</p><a href='/next'>Next</a>";
setTimeout(() => app.insertAdjacentHTML("beforeend", "<p id=late>In the end.</p>"), 3500);
</script>"""


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


async def test_a_tls_site_is_read_once_the_operator_trusts_it(serve, authority, tmp_path):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    site = await serve(pages_of(graph(5)), ssl=context)
    asked = {"url": site.url(), "skipTlsVerification": True}
    async with service(tmp_path / "a") as api:
        assert [page["error"] for page in await api.pages(await api.start(site.url()))] == ["tls"]
        assert "certificate" in (await api.call("POST", "/v2/scrape", asked))[1]["error"]
    async with service(tmp_path / "b", ca_file=ca_file) as api:
        assert (await api.finished(await api.start(site.url())))["stats"]["read"] == 5
        assert (await api.call("POST", "/v2/scrape", asked))[1]["success"]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@asynccontextmanager
async def behind_nginx(api, authority, folder):
    """A client that reaches the service over TLS, through nginx as the manual sets it up."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "own.pem"
    )
    (folder / "nginx.conf").write_text(NGINX.format(port=port, service=api.url))
    nginx = await asyncio.create_subprocess_exec(
        program or pytest.skip("nginx is not installed"),
        *("-p", folder, "-c", "nginx.conf", "-e", "stderr"),
    )
    try:
        await until(lambda: is_open(port))
        authority.configure_trust(context := ssl.create_default_context())
        connector = aiohttp.TCPConnector(ssl=context)
        async with aiohttp.ClientSession(
            connector=connector, headers=api.session.headers
        ) as session:
            yield Service(f"https://127.0.0.1:{port}", session)
    finally:
        nginx.terminate()
        await nginx.wait()


async def test_the_api_and_the_page_work_behind_a_tls_proxy(serve, authority, tmp_path):
    release = asyncio.Event()
    site = await serve({"/": links("/late"), "/late": held_until(release)})
    async with (
        service(tmp_path / "data", token="secret") as inner,
        behind_nginx(inner, authority, tmp_path) as api,
        chromium() as browser,
    ):
        page = await browser.new_page(ignore_https_errors=True)
        await page.goto(api.url)
        await page.get_by_label("Token").fill("secret")
        await page.keyboard.press("Enter")
        await page.get_by_label("URLs, one a line").fill(site.url())
        await page.get_by_role("button", name="Start").click()
        await expect(page.locator("#pages tr")).to_have_count(1, timeout=30_000)
        id = page.url.partition("#")[2]
        async with api.session.get(f"{api.url}/crawls/{id}/pages") as stream:
            assert json.loads(await stream.content.readline())["url"] == site.url()
            release.set()
            assert json.loads(await stream.read())["url"] == site.url("/late")
        following = (await api.get(f"/v2/crawl/{id}?limit=1"))["next"]
        assert following.startswith(f"{api.url}/v2/crawl/{id}?")


async def test_a_job_is_rendered_and_a_scrape_waits_as_it_is_told(serve, tmp_path):
    site = await serve({"/": LATE, "/next": links(title="Next")})
    async with service(tmp_path, render="auto", browser=chromium_path()) as api:
        waits = ({"waitFor": 4000}, {"actions": [{"type": "wait", "selector": "#late"}]})
        scrapes = (api.call("POST", "/v2/scrape", {"url": site.url(), **wait}) for wait in waits)
        for _, answer in await asyncio.gather(*scrapes):
            assert "In the end." in answer["data"]["markdown"]
        app, following = await api.pages(await api.start(site.url()))
        assert ("At once." in app["text"], following["title"]) == (True, "Next")


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's file size")
async def test_on_a_full_disk_the_service_says_so_and_loses_nothing(serve, tmp_path):
    release = asyncio.Event()
    site = await serve({"/": links("/late"), "/late": held_until(release)})
    async with service_process(tmp_path, "--allow-private", "--processes=1") as api:
        await api.pages(job := await api.start(site.url()), "?limit=1")
        process = psutil.Process(api.process.pid)
        process.rlimit(psutil.RLIMIT_FSIZE, (10, process.rlimit(psutil.RLIMIT_FSIZE)[1]))
        release.set()
        failed = await api.finished(job)
        assert (failed["state"], "could not write" in failed["error"]) == ("failed", True)
        assert (await api.get(job.replace("/crawls", "/v2/crawl")))["status"] == "failed"
        for method, path, body, status in [
            ("POST", "/crawls", {"seeds": [site.url()]}, 507),
            ("POST", f"{job}/recrawl", None, 507),
            ("GET", f"{job}/export?format=csv", None, 507),
            ("GET", f"{job}/sitemap", None, 507),
            ("GET", f"{job}/search?q=page", None, 200),
            ("POST", "/v2/scrape", {"url": site.url()}, 200),
        ]:
            assert (await api.call(method, path, body))[0] == status, path
    async with service(tmp_path) as api:
        assert (await api.get("/crawls"))["total"] == 1
        assert [page["status"] for page in await api.pages(job)] == [200, 200]
