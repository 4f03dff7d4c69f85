"""A site for members, whose sessions can be made to lapse in each of the usual ways."""

import secrets
from urllib.parse import quote

from aiohttp import web
from sites import links

PASSWORD = "s3cret & sesame"
FIELDS = {"user": "alice", "pass": PASSWORD}
FORM = """<title>Sign in</title>{error}<form action="/search"><input name="q"></form>
<form method="post" {action}><input type="hidden" name="csrf" value="{token}">
<input name="user"><input type="password" name="pass">
<button name="go" value="1">Go</button></form>"""


def html(text, status=200):
    return web.Response(text=text, status=status, content_type="text/html")


def to(location, status=302):
    return web.Response(status=status, headers={"Location": location})


class Members:
    """Every page but the form needs a session, which ends after `lifetime` pages."""

    def __init__(
        self, lapse="redirect", lifetime=10**9, size=30, menu='<a href="/logout">Log out</a>'
    ):
        self.lapse, self.lifetime, self.menu = lapse, lifetime, menu
        self.paths = ["/", *(f"/p/{n}" for n in range(size))]
        self.password, self.action, self.landing = PASSWORD, "", "/"
        self.sessions, self.posts, self.extra = {}, 0, {}

    async def start(self, serve):
        pages = {"/robots.txt": "", "/sitemap.xml": None, "*": self.answer}
        self.site = await serve(pages)
        self.url = self.site.url
        self.options = {"login": self.url("/login"), "login_field": FIELDS}
        return self

    def new_session(self):
        self.sessions[key := secrets.token_hex(8)] = self.lifetime
        return key

    async def answer(self, request):
        if request.path == "/login":
            return await self.log_in(request) if request.method == "POST" else self.form()
        if request.path == "/gate":
            return to("/login")
        key = request.cookies.get("sid")
        if self.sessions.get(key, 0) <= 0:
            response = self.logged_out(request)
            response.del_cookie("sid")
            return response
        self.sessions[key] -= 1
        if request.path in self.extra:
            return self.extra[request.path](request)
        return html(links(*self.paths, *self.extra, title=f"Members {request.path}") + self.menu)

    def form(self, error=""):
        token = secrets.token_hex(4)
        response = html(FORM.format(error=error, token=token, action=self.action))
        response.set_cookie("csrf", token)
        return response

    async def log_in(self, request):
        self.posts += 1
        sent = dict(await request.post())
        if (sent.get("csrf"), sent.get("go")) != (request.cookies.get("csrf"), "1"):
            return html("No token", 403)
        if (sent["user"], sent["pass"]) != ("alice", self.password):
            return self.form(f"<p>The password {sent['pass']} is wrong.</p>")
        response = to(self.landing, 303)
        response.set_cookie("sid", self.new_session(), httponly=True)
        return response

    def logged_out(self, request):
        guest = links(*self.paths, title="Guests") + '<a href="/login">Log in</a>'
        return {
            "redirect": lambda: to(f"/login?next={quote(request.path)}"),
            "two redirects": lambda: to("/gate"),
            "form": self.form,
            "quiet": lambda: html(guest),
            **{status: lambda: html("No", int(self.lapse)) for status in ("401", "403", "404")},
        }[self.lapse]()
