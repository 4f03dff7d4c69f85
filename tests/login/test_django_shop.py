"""Logins against a real application, and the guide in docs/scraping.md word for word."""

import csv
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from running import crawled

ROOT = Path(__file__).parents[2]
PASSWORD = "tea for two"


class Shop(NamedTuple):
    origin: str
    database: Path

    def query(self, sql):
        with closing(sqlite3.connect(self.database)) as database, database:
            return database.execute(sql).fetchall()

    def content(self):
        """Every row but the sessions, without the times of logins."""
        self.query("UPDATE auth_user SET last_login = NULL")
        with closing(sqlite3.connect(self.database)) as database:
            return [row for row in database.iterdump() if "django_session" not in row]

    def login(self, user):
        fields = {"username": user, "password": PASSWORD}
        return {"login": f"{self.origin}/login/", "login_field": fields}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    database = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    command = [sys.executable, ROOT / "tests/support/django_shop.py", database, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield Shop(f"http://127.0.0.1:{int(server.stdout.readline())}", database)
        finally:
            server.terminate()


def test_the_guide_leads_from_a_login_to_a_csv_and_a_nightly_job(shop, tmp_path):
    guide = (ROOT / "docs/scraping.md").read_text().partition("## Reference")[0]
    guide = guide.replace("https://example.com", shop.origin)
    for toml, name in re.findall(r"^```toml\n(# (\S+)\n.*?)^```", guide, re.S | re.M):
        (tmp_path / name).write_text(toml)
    *steps, nightly = re.findall(r"^```sh\n(.*?)^```", guide, re.S | re.M)

    def run(script, password=PASSWORD):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"PATH": path, "SHOP_PASSWORD": password}
        how = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(["bash", "-ec", script], check=False, **how)

    def prices():
        with open(tmp_path / "products.csv", encoding="utf-8-sig", newline="") as file:
            return {row["name"]: float(row["price"]) for row in csv.DictReader(file)}

    first = run("".join(steps))
    assert first.returncode == 0, first.stderr
    assert re.search(r"^```\n(.*)\n```", guide, re.M)[1] in first.stderr
    assert prices() == dict(shop.query("SELECT name, price FROM auth_tea"))

    shop.query("UPDATE auth_tea SET price = 7.25 WHERE name = 'Assam'")
    failed = run(nightly, "an old password")
    assert (failed.returncode, prices()["Assam"]) == (1, 6.5)
    assert "Please enter a correct username and password" in failed.stderr
    assert (run(nightly).returncode, prices()["Assam"]) == (0, 7.25)
    assert not any(PASSWORD in path.read_text() for path in tmp_path.iterdir())


async def test_a_whole_crawl_as_the_administrator_changes_nothing(shop):
    before = shop.content()
    options = shop.login("admin") | {"robots": False, "exhaustive": True, "max_pages": 150}
    pages, summary = await crawled(shop.origin, **options)
    assert shop.content() == before
    assert f"{shop.origin}/admin/auth/tea/1/change/" in {page.url for page in pages if page.ok}
    assert summary["left_out"]["action"] > 24  # each tea can be bought, and deleted


async def test_a_session_that_the_site_deletes_is_renewed(shop):
    def lapse(request):
        if request.url.endswith("/blend-7.html") and not lapses:
            lapses.append(shop.query("DELETE FROM django_session"))

    lapses = []
    pages, _ = await crawled(shop.origin, **shop.login("alice"), on_request=lapse)
    teas = [page for page in pages if "/teas/" in page.url]
    assert (len(lapses), len(teas)) == (1, 12)
    assert all(page.ok and "€" in page.text for page in teas)
    assert [page.url for page in pages if page.skipped == "stand_in"] == [f"{shop.origin}/admin/"]
