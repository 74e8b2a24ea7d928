import hashlib
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pooch
import pytest

import mushstat as ms
from mushstat.datasets import published
from mushstat.datasets.download import RemoteFile, data_folder, locate

# One invented row in the form of the 1987 file.
CONTENT = b"e,b,s,w,t,a,f,d,b,w,e,?,s,s,w,w,p,w,t,p,k,s,m\n" * 100


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(503 if self.server.requests <= self.server.busy else self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.busy = 0, 200, CONTENT, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def file(server):
    url = f"http://127.0.0.1:{server.server_port}/some/rows.data"
    return RemoteFile(url, hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MUSHSTAT_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def test_a_missing_file_is_downloaded_once(server, file, folder, monkeypatch):
    monkeypatch.setitem(published.FILES, "mushroom", file)
    for _ in range(2):
        assert ms.datasets.fetch_mushroom().odor.tolist() == ["almond"] * 100
    assert server.requests == 1
    assert [path.name for path in folder.iterdir()] == ["rows.data"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, CONTENT[:2000], "Could not get"),
        (200, CONTENT.upper(), "does not match the known hash"),
        (404, CONTENT, "404"),
    ],
    ids=["cut off", "wrong checksum", "not found"],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(
    server, file, folder, status, body, message
):
    server.status, server.body = status, body
    with pytest.raises(ms.MushstatError, match=message):
        locate(file)
    assert list(folder.iterdir()) == []
    server.status, server.body = 200, CONTENT
    assert locate(file).read_bytes() == CONTENT


def test_a_busy_server_is_tried_again(server, file):
    server.busy = 2
    assert locate(file).read_bytes() == CONTENT
    assert server.requests == 3


def test_a_faulty_proxy_setting_is_not_called_a_wrong_checksum(file, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://")
    with pytest.raises(ms.MushstatError, match="proxy URL") as error:
        locate(file)
    assert "checksum" not in str(error.value)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_the_file_follows_the_users_umask(file, umask, mode):
    before = os.umask(umask)
    try:
        assert locate(file).stat().st_mode & 0o777 == mode
    finally:
        os.umask(before)


def test_offline_it_says_which_file_to_put_where(server, file, folder):
    server.shutdown()
    server.server_close()
    with pytest.raises(ms.MushstatError) as error:
        locate(file)
    assert f"Save {file.url} as {folder / 'rows.data'}" in str(error.value)
    assert list(folder.iterdir()) == []


def test_an_interrupt_leaves_nothing(file, folder, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("requests.Response.iter_content", lambda self, **_: interrupt(self.close()))
    with pytest.raises(KeyboardInterrupt):
        locate(file)
    assert list(folder.iterdir()) == []


def test_a_read_only_folder_is_read_but_not_written(server, file, folder):
    locate(file)
    folder.chmod(0o555)
    if os.access(folder, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
        pytest.skip("this user can write to a read-only folder")
    assert locate(file).read_bytes() == CONTENT
    with pytest.raises(ms.MushstatError, match="set MUSHSTAT_DATA to a folder"):
        locate(replace(file, url=f"{file.url}.other"))
    assert server.requests == 1
    folder.chmod(0o755)


def test_a_folder_that_cannot_be_made(file, folder):
    folder.write_text("a file is in the way")
    with pytest.raises(ms.MushstatError, match="set MUSHSTAT_DATA to a folder"):
        locate(file)


def test_a_changed_file_is_refused_and_kept(server, file, folder):
    locate(file).write_text("edited")
    with pytest.raises(ms.MushstatError, match="is not the published file"):
        locate(file)
    assert (folder / file.name).read_text() == "edited"
    assert server.requests == 1


def test_the_default_folder_is_the_users_cache(monkeypatch):
    monkeypatch.setenv("MUSHSTAT_DATA", "")
    assert data_folder() == pooch.os_cache("mushstat")
