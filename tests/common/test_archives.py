"""Downloads from a mirror on this machine, with their checksums and limits."""

import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fairseq_mmt.common import archives
from fairseq_mmt.common.archives import fetch_archive, fetching
from fairseq_mmt.common.errors import SetupError

pytestmark = pytest.mark.quick


class Mirror(SimpleHTTPRequestHandler):
    """Calls a .tar.gz gzip-encoded, as some servers do."""

    def end_headers(self):
        if self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "gzip")
        super().end_headers()


@pytest.fixture(params=["http", "file"])
def mirror(request, tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        for name in ("all/words", "../outside"):
            member = tarfile.TarInfo(name)
            member.size = 5
            archive.addfile(member, io.BytesIO(b"seals"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        is_http = request.param == "http"
        yield f"http://127.0.0.1:{server.server_port}" if is_http else tmp_path.as_uri()
        server.shutdown()


def test_an_archive_is_checked_and_unpacked_inside_its_folder(mirror, tmp_path, capsys):
    fetch = partial(fetch_archive, "words", f"{mirror}/all.tar.gz", (tmp_path / "new").joinpath)
    with pytest.raises(ValueError, match="does not match"):
        fetch("sha256:0")
    assert not (tmp_path / "new").exists()
    fetch("sha256:" + hashlib.sha256((tmp_path / "all.tar.gz").read_bytes()).hexdigest())
    assert (tmp_path / "new/all/words").read_text() == "seals"
    assert not (tmp_path / "outside").exists()
    assert "Fetching words" in capsys.readouterr().err


def test_too_large_a_download_or_content_is_refused(mirror, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 4)
    with pytest.raises(ValueError, match="it is over" if "http:" in mirror else "unpacks to over"):
        fetch_archive("words", f"{mirror}/all.tar.gz", lambda _: None)


@pytest.mark.parametrize("name", ["gone", "text"])
def test_a_missing_or_damaged_archive_is_one_line(mirror, tmp_path, name):
    (tmp_path / "text").write_text("no archive")
    one_line = r"^cannot get words from .*\. Try again\.$"
    with pytest.raises(SetupError, match=one_line), fetching("words", mirror, "Try again."):
        fetch_archive("words", f"{mirror}/{name}", lambda _: None)
