"""Getting the model, from a stand-in for the hub on loopback that serves the real files."""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError, call_command

from ranking import tasks
from ranking.search import download, embeddings, search
from tests import factories
from tests.stack import wait_for


@pytest.fixture
def hub(model, settings, tmp_path, monkeypatch):
    """Answers once `hub.open` is set, and offers the files in `hub.offered`."""
    source = download.folder()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.path, self.headers))
            server.open.wait(30)
            name = self.path.split("/", 5)[-1]
            if name in server.offered:
                body = (source / name).read_bytes()
                self.send_response(200)
            else:
                body = b""
                self.send_response(404)
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.open, server.requests = threading.Event(), []
        server.offered = [download.TOKENIZER, download.NETWORKS[0]]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        settings.MODEL_DIR = tmp_path
        yield server
        server.open.set()
        server.shutdown()


def test_the_first_search_starts_the_download_and_does_not_wait_for_it(hub):
    post = factories.post(body="marzipan")
    assert embeddings.status() == "missing"
    assert search.find("marzipan")[:4] == ([post.pk], None, False, True)
    wait_for(lambda: embeddings.status() == "downloading")
    hub.open.set()
    wait_for(lambda: embeddings.status() == "ready", 30)
    assert search.find("marzipan").by_meaning


def test_the_download_asks_only_for_the_pinned_files_and_sends_no_token(
    hub, settings, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_TOKEN", "hf_of_the_operator")
    hub.open.set()
    download.run()
    pinned = f"/{settings.SEARCH_MODEL}/resolve/{download.REVISIONS[settings.SEARCH_MODEL]}"
    assert {path for path, _ in hub.requests} == {f"{pinned}/{name}" for name in hub.offered}
    assert not any("Authorization" in headers for _, headers in hub.requests)
    assert list(tmp_path.iterdir()) == [download.folder()]


def test_another_model_is_downloaded_at_its_revision_with_the_token(hub, settings, monkeypatch):
    settings.SEARCH_MODEL = "club/private@v2"
    monkeypatch.setenv("HF_TOKEN", "hf_of_the_operator")
    hub.open.set()
    download.run()
    path, headers = hub.requests[0]
    assert path == "/club/private/resolve/v2/tokenizer.json"
    assert headers["Authorization"] == "Bearer hf_of_the_operator"


def test_a_host_with_other_files_under_the_same_name_does_not_use_them(
    model, settings, tmp_path, caplog
):
    source = download.folder()
    for host in ("first", "same", "other"):
        settings.MODEL_DIR = tmp_path / host
        shutil.copytree(source, download.folder())
        if host == "other":
            with download.files().tokenizer.open("a") as tokenizer:
                tokenizer.write("\n")
        assert search.find("marzipan").by_meaning == (host != "other")
    assert "is not the one that made this site's vectors" in caplog.text


@pytest.mark.parametrize("package", download.RUNTIME)
def test_without_its_runtime_search_works_by_words_and_downloads_nothing(
    hub, tmp_path, monkeypatch, package
):
    monkeypatch.setitem(sys.modules, package, None)
    post = factories.post(body="marzipan")
    assert search.find('"marzipan"')[:4] == ([post.pk], None, False, True)
    tasks.embed()
    with pytest.raises(CommandError, match=f"needs {package} to be installed"):
        call_command("index_posts", verbosity=0)
    assert embeddings.status() == "unsupported"
    assert hub.requests == list(tmp_path.iterdir()) == []


def test_a_failed_download_names_its_cause(hub):
    hub.offered = [download.TOKENIZER]
    hub.open.set()
    with pytest.raises(download.DownloadFailed, match="it has neither onnx/"):
        download.run()
    assert embeddings.status() == "missing"


def test_a_damaged_model_leaves_search_by_words(db, settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path)
    (tmp_path / "onnx").mkdir()
    for name in (download.TOKENIZER, download.NETWORKS[0]):
        (tmp_path / name).write_text("damaged")
    post = factories.post(body="marzipan")
    assert search.find("marzipan")[:4] == ([post.pk], None, False, True)
    assert embeddings.status() == "missing"


def test_an_idle_model_is_unloaded_and_comes_back(model):
    embeddings.unload_if_idle(60)
    assert embeddings.encoder() is model
    embeddings.unload_if_idle(0)
    assert embeddings.encoder() not in (model, None)


def test_a_process_that_neither_searches_nor_embeds_imports_nothing_heavy():
    script = """
import sys, django
django.setup()
from ranking import tasks
from ranking.search import embeddings, search
embeddings.status()
print(sys.modules.keys() & {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
