"""A shop behind Django's own login, with its admin: `python django_shop.py DATABASE PORT`."""

import sys

import django
from django.conf import settings

database, port = sys.argv[1:]
TEMPLATES = {
    "registration/login.html": """<title>Log in</title><form method="post">{% csrf_token %}
        {{ form.as_p }}<input type="hidden" name="next" value="{{ next }}"><button>Log in</button>
        </form>""",
    "base.html": """<nav><a href="/">Teas</a> <a href="/admin/">Admin</a>
        <form method="post" action="/logout/">{% csrf_token %}<button>Log out</button></form></nav>
        {% block main %}{% endblock %}""",
    "list.html": """{% extends "base.html" %}{% block main %}{% for tea in page %}
        <a href="/teas/{{ tea.name|slugify }}.html">{{ tea.name }}</a>{% endfor %}
        {% if page.has_next %}<a href="?page={{ page.next_page_number }}">Next</a>{% endif %}
        {% endblock %}""",
    "tea.html": """{% extends "base.html" %}{% block main %}<h1>{{ tea.name }}</h1>
        <p class="price">€{{ tea.price }}</p><a href="/cart/add/{{ tea.id }}">Buy</a>
        <script type="application/ld+json">
        {"@type": "Product", "offers": {"priceCurrency": "EUR"}}</script>{% endblock %}""",
}
settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    LOGIN_URL="/login/",
    LOGIN_REDIRECT_URL="/",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    INSTALLED_APPS=[
        f"django.contrib.{name}"
        for name in ("admin", "auth", "contenttypes", "sessions", "messages")
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "loaders": [
                    ("django.template.loaders.locmem.Loader", TEMPLATES),
                    "django.template.loaders.app_directories.Loader",
                ],
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ],
            },
        }
    ],
)
django.setup()

# ruff: noqa: E402 (these need the settings)
from django.contrib import admin
from django.contrib.auth import views
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.core.paginator import Paginator
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.shortcuts import redirect, render
from django.urls import path


class Tea(models.Model):
    name = models.CharField(max_length=50)
    price = models.DecimalField(max_digits=6, decimal_places=2)
    stock = models.IntegerField(default=10)

    class Meta:
        app_label = "auth"


def listing(request):
    page = Paginator(Tea.objects.order_by("id"), 5).get_page(request.GET.get("page"))
    return render(request, "list.html", {"page": page})


def tea(request, slug):
    found = Tea.objects.get(name__iexact=slug.replace("-", " "))
    return render(request, "tea.html", {"tea": found})


def buy(request, number):
    Tea.objects.filter(id=number).update(stock=models.F("stock") - 1)
    return redirect("/")


admin.site.register(Tea)
urlpatterns = [
    path("", listing),
    path("teas/<slug>.html", tea),
    path("cart/add/<int:number>", buy),
    path("login/", views.LoginView.as_view()),
    path("logout/", views.LogoutView.as_view()),
    path("admin/", admin.site.urls),
]

call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    editor.create_model(Tea)
ContentType.objects.get_for_model(Tea)
names = ["Assam", *(f"Blend {number}" for number in range(1, 12))]
Tea.objects.bulk_create(Tea(name=name, price=6.5 + place) for place, name in enumerate(names))
User.objects.create_user("alice", password="tea for two")
User.objects.create_superuser("admin", password="tea for two")
run(
    "127.0.0.1",
    int(port),
    get_wsgi_application(),
    threading=True,
    on_bind=lambda port: print(port, flush=True),
)
