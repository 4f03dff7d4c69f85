"""Servers whose TLS a browser accepts, and those that it does not."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs7
from sites import links, redirect, reply
from wire import PUBLIC, QUICK, crawled, fetched, own_dns, play_public

import acrawl

PEM, DER = formats.Encoding.PEM, formats.Encoding.DER


class Certificate:
    """As bare as one from `openssl req -x509`: no key usage and no key identifiers."""

    def __init__(self, name, issuer=None, is_ca=True, issuer_url=None, key=None, issuer_name=None):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name, issuer, now = name, issuer or self, datetime.now(UTC)
        names = [
            x509.Name.from_rfc4514_string(f"CN={n}") for n in (issuer_name or issuer.name, name)
        ]
        days = (now - timedelta(1), now + timedelta(1))
        builder = x509.CertificateBuilder(
            *names, self.key.public_key(), x509.random_serial_number(), *days
        )
        extensions = [x509.BasicConstraints(is_ca, None)]
        if not is_ca:
            extensions.append(x509.SubjectAlternativeName([x509.DNSName(name)]))
        if issuer_url:
            method = x509.AuthorityInformationAccessOID.CA_ISSUERS
            access = x509.AccessDescription(method, x509.UniformResourceIdentifier(issuer_url))
            extensions.append(x509.AuthorityInformationAccess([access]))
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        self.signed = builder.sign(issuer.key, hashes.SHA256())
        self.pem, self.der = map(self.signed.public_bytes, (PEM, DER))


@pytest.fixture
def root(tmp_path):
    root = Certificate("Root")
    root.file = tmp_path / "root.pem"
    root.file.write_bytes(root.pem)
    return root


@pytest.fixture
def serve_as(serve, tmp_path, monkeypatch):
    """Starts https://site.test/, a public site, with a certificate of this issuer alone."""
    play_public(monkeypatch)
    names = own_dns(monkeypatch, {})

    async def start(issuer, ciphers=None, **how):
        leaf = Certificate("site.test", issuer, is_ca=False, **how)
        key = leaf.key.private_bytes(PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())
        (tmp_path / "leaf.pem").write_bytes(leaf.pem + key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "leaf.pem")
        if ciphers:
            context.maximum_version = ssl.TLSVersion.TLSv1_2
            context.set_ciphers(ciphers)
        names["site.test:443"] = await serve({"*": links(title="in")}, host=PUBLIC, ssl=context)
        return names["site.test:443"]

    return start


@pytest.fixture
async def authority(serve):
    return await serve(host=PUBLIC)


def certificate_file(data):
    return reply(data, Content_Type="application/pkix-cert")


@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA", "AES256-SHA"])
async def test_an_old_cipher_that_browsers_offer_is_offered(serve_as, root, cipher):
    await serve_as(root, cipher, key=rsa.generate_private_key(65537, 2048))
    assert (await fetched("https://site.test/", ca_file=root.file)).title == "in"
    assert (await fetched("https://site.test/", insecure=True)).title == "in"


async def test_a_bare_authority_is_trusted_with_the_defaults_of_python_3_13(
    serve_as, root, monkeypatch
):
    def strict(*arguments, usual=ssl.create_default_context):
        context = usual(*arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    await serve_as(root)
    monkeypatch.setattr(ssl, "create_default_context", strict)
    assert (await fetched("https://site.test/", ca_file=root.file)).title == "in"


@pytest.mark.parametrize("form", ["der", "pem", "pkcs7", "redirect"])
async def test_a_missing_intermediate_is_fetched_once_and_without_secrets(
    serve_as, root, authority, form
):
    middle = Certificate("Middle", root)
    bundle = pkcs7.serialize_certificates([root.signed, middle.signed], DER)
    authority.pages["/der"] = certificate_file(middle.der)
    authority.pages["/pem"] = certificate_file(middle.pem)
    authority.pages |= {"/pkcs7": certificate_file(bundle), "/redirect": redirect("/der")}
    await serve_as(middle, issuer_url=authority.url(f"/{form}"))
    secret = {"headers": {"X-Key": "k"}, "header_host": authority.origin}
    seeds = [f"https://site.test/{n}" for n in range(4)]
    lines = await crawled(*seeds, ca_file=root.file, robots=False, **secret)
    assert [page.title for page in lines.values()] == ["in"] * 4
    assert authority.paths.count(f"/{form}") == 1
    assert not any("X-Key" in hit.headers for hit in authority.log)


async def test_two_missing_intermediates_serve_every_call_of_a_client(serve_as, root, authority):
    upper = Certificate("Upper", root)
    lower = Certificate("Lower", upper, issuer_url=authority.url("/upper"))
    authority.pages = {"/upper": certificate_file(upper.der), "/lower": certificate_file(lower.der)}
    await serve_as(lower, issuer_url=authority.url("/lower"))
    async with acrawl.Client(**QUICK) as client:
        for _ in range(2):
            assert (await client.fetch("https://site.test/", ca_file=root.file)).title == "in"
        assert authority.paths == ["/lower", "/upper"]
        assert (await client.fetch("https://site.test/")).error == "tls"


@pytest.mark.parametrize(
    "make",
    [
        lambda root: Certificate("Own"),
        lambda root: Certificate("Own CA", issuer_name="OWN   ca"),
        lambda root: Certificate("Middle", Certificate("Unknown")),
        lambda root: Certificate("Middle", Certificate("Root")),
        lambda root: Certificate("leaf.test", root, is_ca=False),
    ],
    ids=["self-signed", "self-signed, spelled twice", "unknown root", "false root", "no authority"],
)
async def test_what_was_fetched_is_never_trusted_on_its_own(serve_as, root, authority, make):
    issuer = make(root)
    authority.pages["/issuer"] = certificate_file(issuer.der)
    site = await serve_as(issuer, issuer_url=authority.url("/issuer"))
    page = await fetched("https://site.test/", ca_file=root.file)
    assert (page.error, authority.paths, site.log) == ("tls", ["/issuer"], [])


async def test_the_issuers_url_is_under_the_address_guard(serve_as, root, serve):
    middle = Certificate("Middle", root)
    private = await serve({"/der": certificate_file(middle.der)})
    await serve_as(middle, issuer_url=private.url("/der"))
    page = await fetched("https://site.test/", ca_file=root.file)
    assert (page.error, private.log) == ("tls", [])


@pytest.mark.parametrize("answer", [None, reply(b"\x30\x82junk"), reply(delay=60)])
async def test_an_issuer_that_cannot_be_had_leaves_the_tls_error(serve_as, root, authority, answer):
    authority.pages["/der"] = answer
    await serve_as(Certificate("Middle", root), issuer_url=authority.url("/der"))
    page = await fetched("https://site.test/", ca_file=root.file, timeout=1)
    assert (page.error, "not trusted" in page.detail) == ("tls", True)
