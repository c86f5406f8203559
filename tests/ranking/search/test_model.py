"""Getting the model, from a stand-in for the hub on loopback that serves the real files."""

import hashlib
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ranking.search import download, embeddings, search
from tests import factories
from tests.stack import wait_for


@pytest.fixture
def hub(model, settings, tmp_path, monkeypatch):
    """Answers once `hub.open` is set, and offers the files in `hub.offered`."""
    source = download.folder()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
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
        server.open = threading.Event()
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
    assert search.find("marzipan") == ([post.pk], None, False, True)
    wait_for(lambda: embeddings.status() == "downloading")
    hub.open.set()
    wait_for(lambda: embeddings.status() == "ready", 30)
    assert search.find("marzipan").by_meaning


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
    assert search.find("marzipan") == ([post.pk], None, False, True)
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
