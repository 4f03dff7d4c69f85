"""Real sites from Debian's documentation packages, and nginx on loopback to serve a folder."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

DEBIAN = {
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python": Path("/usr/share/doc/python3.11/html"),
    "jdk": Path("/usr/share/doc/openjdk-17-jre-headless/api"),
    "git": Path("/usr/share/doc/git-doc"),
    "apache": Path("/usr/share/doc/apache2-doc/manual"),
    "handbook": Path("/usr/share/doc/debian-handbook/html"),
}
PACKAGES = (
    "nginx postgresql-doc-15 python3.11-doc openjdk-17-doc git-doc apache2-doc debian-handbook"
)

# One process, so that it reads files as the user who started it.
NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{ worker_connections 1000; }}
http {{
    types {{
        text/html html htm; application/xhtml+xml xhtml; text/plain txt; text/xml xml;
        text/css css; text/javascript js; application/json json; application/pdf pdf;
        image/svg+xml svg; image/png png; image/jpeg jpg jpeg; image/gif gif;
    }}
    default_type application/octet-stream;
    access_log off;
    log_not_found off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 2000000000;
    keepalive_timeout 1h;
    disable_symlinks off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} backlog=1000;
        root "{root}";
    }}
}}
"""


@contextmanager
def serve_folder(folder: Path) -> Iterator[str]:
    """Serve a folder with nginx, and give its URL: `http://127.0.0.1:PORT/`."""
    nginx = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if not nginx or not folder.is_dir():
        raise SystemExit(f"{folder if nginx else 'nginx'} is missing: apt install {PACKAGES}")
    port = free_port()
    with tempfile.TemporaryDirectory() as prefix:
        conf = Path(prefix, "nginx.conf")
        conf.write_text(NGINX_CONF.format(port=port, root=folder.resolve()))
        with listening([nginx, "-e", "stderr", "-p", prefix, "-c", str(conf)], port):
            yield f"http://127.0.0.1:{port}/"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def listening(command: Sequence[str], port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server for the length of the block, which starts once its port answers."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise SystemExit(f"The server did not start: {' '.join(command)}")
                time.sleep(0.02)
            yield server
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
