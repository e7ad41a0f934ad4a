"""Measures the explorer over loopback HTTP.

python -m tests.benchmarks.explorer pages STORE...
python -m tests.benchmarks.explorer predict STORE CORPUS

Each figure comes with the server's CPU time, which other load on the machine barely affects.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

REPEAT_COUNT = 20
# Requests, texts per request and concurrent clients.
WORKLOADS = (200, 1, 1), (400, 1, 8), (5, 1000, 1)


class Server:
    def __init__(self, process):
        self._process_id = process.pid
        addresses = json.loads(process.stdout.readline())
        self._address = urlsplit(addresses["api"]).netloc
        self._headers = {
            "Authorization": f"Bearer {addresses['token']}",
            "Content-Type": "application/json",
        }

    def send_requests(self, path, bodies):
        """Send a GET for each None in `bodies`, else a POST, and return the last response."""
        with closing(HTTPConnection(self._address)) as connection:
            for body in bodies:
                connection.request("POST" if body else "GET", path, body, self._headers)
                response = connection.getresponse()
                content = response.read()
                assert response.status == 200, content
        return content

    def measure_seconds(self, path, bodies, client_count=1):
        """Return the wall time and the server's CPU time."""
        start, start_cpu = time.perf_counter(), self._get_cpu_seconds()
        with ThreadPoolExecutor(client_count) as pool:
            parts = [bodies[index::client_count] for index in range(client_count)]
            list(pool.map(self.send_requests, [path] * client_count, parts))
        return time.perf_counter() - start, self._get_cpu_seconds() - start_cpu

    def _get_cpu_seconds(self):
        fields = Path(f"/proc/{self._process_id}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def spawn_server(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def spawn_explorer(store):
    return spawn_server("flows.cli.main", "ui", "--store", store, "--port", "0", "--json")


def measure_pages(*stores):
    for store in stores:
        print(f"{store}: first request in s, then ms per request; wall (CPU)")
        with spawn_explorer(store) as server:
            base = "/corpora/default"
            topic = json.loads(server.send_requests(f"/api{base}/topics", [None]))[0]
            listing = json.loads(server.send_requests(f"/api{base}/documents", [None]))
            document_id = quote(listing["documents"][0]["id"])
            for path in (
                "",
                f"/topics/{topic['id']}",
                "/documents",
                f"/documents?search={quote(topic['terms'][0])}",
                f"/document?id={document_id}",
                f"/similar?id={document_id}",
                "/review",
                "/runs",
                "/runs/1",
            ):
                first = server.measure_seconds(base + path, [None])
                later = server.measure_seconds(base + path, [None] * REPEAT_COUNT)
                wall, cpu = (1000 * seconds / REPEAT_COUNT for seconds in later)
                print(f"{path:32} {first[0]:.2f} ({first[1]:.2f})  {wall:.0f} ({cpu:.0f})")


def measure_predictions(store, corpus):
    from flows.api import open_store

    with open_store(store, corpus) as reader:
        texts = [document.text for document in reader.documents(limit=2000)]
    with (
        spawn_explorer(store) as explorer,
        spawn_server("tests.benchmarks.explorer", "baseline", store, corpus) as baseline,
    ):
        path = f"/api/corpora/{quote(corpus)}/predict"
        for request_count, size, client_count in WORKLOADS:
            starts = (index * size % (len(texts) - size + 1) for index in range(request_count))
            bodies = [json.dumps({"texts": texts[i : i + size]}).encode() for i in starts]
            for name, server in ("dccc", explorer), ("baseline", baseline):
                server.send_requests(path, bodies[:2])
                trials = [server.measure_seconds(path, bodies, client_count) for _ in range(3)]
                wall, cpu = map(statistics.median, zip(*trials, strict=True))
                count = request_count * size
                print(
                    f"{size} texts, {client_count} clients, {name}: "
                    f"{count / wall:,.0f} texts/s, {count / cpu:,.0f} per CPU second"
                )


def serve_baseline(store, corpus):
    """Serve a tf-idf and logistic regression pipeline that is trained on the store's topics."""
    import socket

    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    from flows.api import open_store

    with open_store(store, corpus) as reader:
        documents = reader.documents()
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=20))
    pipeline.fit([item.text for item in documents], [item.topic_id or 0 for item in documents])
    app = FastAPI()

    class Body(BaseModel):
        texts: list[str]

    @app.post("/api/corpora/{corpus}/predict")
    def predict_topics(corpus: str, body: Body):
        rows = pipeline.predict_proba(body.texts)
        pairs = zip(rows.argmax(axis=1).tolist(), rows.max(axis=1).tolist(), strict=True)
        return [{"topic_id": topic, "confidence": confidence} for topic, confidence in pairs]

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(json.dumps({"api": url, "token": "unused"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False)).run([listener])


if __name__ == "__main__":
    commands = {"pages": measure_pages, "predict": measure_predictions, "baseline": serve_baseline}
    commands[sys.argv[1]](*sys.argv[2:])
