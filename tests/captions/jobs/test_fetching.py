"""Pictures that are named by URL. Every request goes to a server that the test has started."""

# ruff: noqa: F811

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from fairseq_mmt import InputError
from fairseq_mmt.captions.jobs import fetching
from tests.helpers.echo_translator import CASES, echo, rows_of  # noqa: F401
from tests.helpers.files import write

pytestmark = pytest.mark.quick
BATCHES = "fairseq_mmt.captions.jobs"
BOTH = ("--text-column", "Title", "--text-column", "Alt")
FETCH = ("--fetch-pictures", "--fetch-from", "127.0.0.1")
WAX = (CASES / "wax.jpg").read_bytes()


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        self.server.hosts.append(self.headers["Host"])
        name = urlsplit(self.path).path.strip("/")
        with suppress(OSError):
            if name == "slow":
                self.server.closing.wait()
            elif name in ("moved", "loop", "local", "inward"):
                self.send_response(302)
                place = {
                    "moved": "/wax.jpg",
                    "loop": "/loop",
                    "local": (CASES / "wax.jpg").as_uri(),
                    "inward": f"http://intranet.test:{self.server.server_port}/wax.jpg",
                }
                self.send_header("Location", place[name])
                self.end_headers()
            elif name == "gone":
                self.send_error(404)
            else:
                self.send_response(200)
                self.end_headers()
                while name == "endless":
                    self.wfile.write(bytes(2**16))
                self.wfile.write((CASES / name).read_bytes())

    def log_message(self, *words):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.seen, server.hosts, server.closing = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def shop(monkeypatch, tmp_path, names):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("NETRC", str(write(tmp_path / "netrc", "default login me password secret")))
    with serving() as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """The addresses of names, in place of a name server. ``asked`` lists the look-ups."""
    addresses = {name: ["127.0.0.1"] for name in ("localhost", "intranet.test", "shop.test")}
    resolver, resolve = SimpleNamespace(addresses=addresses, asked=[]), socket.getaddrinfo

    def getaddrinfo(host, port, *_, **__):
        resolver.asked.append(host)
        return [
            answer
            for address in addresses.get(host.removesuffix("."), [host])
            for answer in resolve(address, port, 0, socket.SOCK_STREAM, 0, socket.AI_NUMERICHOST)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return resolver


@pytest.fixture
def loopback_is_public(monkeypatch):
    """Lets the test's server stand in for one on the internet."""
    monkeypatch.setattr(f"{BATCHES}.public_hosts.is_public", lambda address: address.is_loopback)


def fetched(url, *allowed):
    """The picture's bytes, or the error's text."""
    content = fetching.fetch_all([url], allowed)[url]
    return content if isinstance(content, bytes) else str(content)


@pytest.mark.parametrize("column", ["Image Src", "image"])
def test_urls_are_fetched_only_on_request(echo, shop, tmp_path, column):
    cells = [f"{shop.url}/seal.jpg?v=2", f'"{shop.url}/moved, {shop.url}/seal.jpg"', ""]
    path = write(tmp_path / "in.csv", f"Title,Alt,{column}", *(f"a,b,{each}" for each in cells))
    result = echo("--input", path, *BOTH)
    assert result.status == 0 and result.err.count("--fetch-pictures") == 1
    assert not shop.seen and echo.pictures() == [None] * 6
    assert echo("--input", path, *BOTH, *FETCH).status == 0
    assert echo.pictures() == ["seal", "seal", "wax", "wax", None, None]
    assert sorted(shop.seen) == [(each, None) for each in ("/moved", "/seal.jpg?v=2", "/wax.jpg")]


def test_a_picture_past_a_limit_is_its_row_s_error(echo, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    faults = {"gone": "404", "endless": "over 1 MiB", "loop": "Redirects", "local": "Schema"}
    lines = (f"a,{shop.url}/{name}" for name in (*faults, "wax.jpg"))
    words = ("--input", write(tmp_path / "in.csv", "text,image", *lines), *FETCH)
    for _ in range(2):
        echo(*words, "--output", tmp_path / "out.csv")
    *bad, good = rows_of(tmp_path / "out.csv")
    assert all(fault in row["error"] for fault, row in zip(faults.values(), bad, strict=True))
    assert good["translation"] == "A" and shop.seen.count(("/wax.jpg", None)) == 1
    monkeypatch.setattr(fetching, "SECONDS", 0.05)
    write(tmp_path / "in.csv", "text,image", f"a,{shop.url}/slow")
    assert "took over" in echo.refusal(*words)


def test_no_spelling_of_loopback_is_asked_until_it_is_named(echo, shop, tmp_path):
    hosts = ["127.0.0.1", "LOCALHOST.", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"]
    hosts += ["shop.test@intranet.test", "intranet.test"]
    lines = [f"a,http://{host}:{shop.server_port}/wax.jpg" for host in hosts]
    words = ("--input", write(tmp_path / "in.csv", "text,image", *lines, "b,"), "--fetch-pictures")
    echo(*words, "--output", output := tmp_path / "out.csv")
    *refused, plain = rows_of(output)
    assert not shop.seen and plain["translation"] == "B"
    assert all("not a public address" in row["error"] for row in refused)
    assert refused[-1]["error"].endswith("--fetch-from intranet.test.")
    echo(*words, "--output", output, "--fetch-from", "intranet.test")
    assert [row["translation"] for row in rows_of(output)] == [*[""] * 6, "A", "A", "B"]
    assert "goes with --fetch-pictures" in echo.refusal(*words[:2], *FETCH[1:])


def test_a_named_host_cannot_redirect_to_another_private_one(shop):
    assert "--fetch-from intranet.test" in fetched(f"{shop.url}/inward", "127.0.0.1")
    assert shop.seen == [("/inward", None)]
    assert fetched(f"{shop.url}/inward", "127.0.0.1", "intranet.test") == WAX


def test_a_host_is_named_as_people_write_it(shop):
    port = shop.server_port
    url = f"http://intranet.test:{port}/wax.jpg"
    for name in ("Intranet.Test.", f"intranet.test:{port}", f"http://intranet.test:{port}/"):
        assert fetched(url, name) == WAX
    for other in (f"intranet.test:{port + 1}", "test", "::1"):
        assert "not a public address" in fetched(url, other)
    for no_host in ("", "*.test", "a.test,b.test", "10.0.0.0/8", "a.test:x"):
        with pytest.raises(InputError, match="--fetch-from takes one host"):
            fetched(url, no_host)


def test_the_checked_address_is_the_one_asked(shop, names, loopback_is_public):
    port = shop.server_port
    with socket.socket() as deaf:  # bound and not listening, so the second address is tried
        deaf.bind(("127.0.0.2", port))
        names.addresses["shop.test"].insert(0, "127.0.0.2")
        assert fetched(f"http://shop.test:{port}/inward") == WAX
    assert names.asked.count("shop.test") == names.asked.count("intranet.test") == 1
    assert shop.hosts == [f"shop.test:{port}", f"intranet.test:{port}"]


def test_one_private_address_among_a_name_s_refuses_it(shop, names, monkeypatch):
    names.addresses["shop.test"].append("::ffff:127.0.0.1")
    monkeypatch.setattr(f"{BATCHES}.public_hosts.is_public", lambda address: address.version == 4)
    assert "not a public" in fetched(f"http://shop.test:{shop.server_port}/wax.jpg")
    assert not shop.seen


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_certificate_is_checked_against_the_name(shop, loopback_is_public, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=shop"
    words += " -addext subjectAltName=DNS:shop.test"
    subprocess.run([*words.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with serving(tls) as secure:
        assert fetched(f"https://shop.test:{secure.server_port}/wax.jpg") == WAX
        assert "SSLError" in fetched(f"https://intranet.test:{secure.server_port}/wax.jpg")


def test_a_proxy_is_no_way_around(shop, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", shop.url)
    assert "not a public address" in fetched("http://intranet.test/wax.jpg")
    assert "no address that could be checked" in fetched("http://unknown.test/wax.jpg")
    assert not shop.seen
    assert fetched("http://unknown.test/wax.jpg", "unknown.test") == WAX
    monkeypatch.setattr(f"{BATCHES}.public_hosts.is_public", lambda address: True)
    assert fetched("http://shop.test/wax.jpg") == WAX
    assert shop.seen[-1] == ("http://shop.test/wax.jpg", None)


def test_addresses_are_classed_with_no_connection():
    from fairseq_mmt.captions.jobs.public_hosts import is_public

    public = "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101"
    others = """0.0.0.0 0.1.2.3 10.0.0.5 100.64.0.1 127.8.8.8 168.63.129.16 169.254.169.254
        172.16.0.1 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
        :: ::1 ::10.0.0.5 ::ffff:10.0.0.5 ::ffff:100.64.0.1 64:ff9b::a00:5 64:ff9b:1::1 2001::1
        2001:db8::1 2002:a00:5:: fc00::1 fd00:ec2::254 fe80::1%eth0 fec0::1 ff0e::1"""
    classed = [text for text in f"{public} {others}".split() if is_public(ip_address(text))]
    assert classed == public.split()
