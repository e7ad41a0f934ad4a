import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SECRET = "hunter-seven"


class Receiver(ThreadingHTTPServer):
    """A JSON webhook on loopback. It answers with `status`, and records what it accepts."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.status = [], 200
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def start_receiver(monkeypatch, tmp_path):
    """Return a function that starts a receiver and adds it to DCCC_NOTIFY_URL."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    receivers = []

    def start():
        receivers.append(receiver := Receiver())
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("DCCC_NOTIFY_URL", " ".join(receiver.url for receiver in receivers))
        return receiver

    yield start
    for receiver in receivers:
        receiver.shutdown()
        receiver.server_close()


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()
