"""Keeps each corpus's model in memory, and replaces it when a run publishes."""

import asyncio
import time
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool

from flows.queries.runs import get_published_run
from flows.queries.topics import list_topics_by_cluster
from storage.corpus import find_corpus
from storage.database import Database
from storage.runs import Run

if TYPE_CHECKING:
    from flows.queries.predict import FittedModel, Prediction

    type Result = tuple[int, list[Prediction]]

# Querying the published run and its names takes longer than a prediction.
REVALIDATION_SECONDS = 0.1
# A request up to this size is cheaper than a thread switch, and shares a call of the model.
MAX_SHARED_CHARACTERS = 20_000
MAX_SHARED_TEXTS = 20


class Predictor:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._models: dict[str, tuple[Run, FittedModel]] = {}
        self._expiry_times: dict[str, float] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._batches: dict[str, list[tuple[list[str], asyncio.Future[Result]]]] = {}

    def expire_models(self) -> None:
        """Make the next request revalidate its model, so that it reflects a preceding edit."""
        self._expiry_times = {}

    async def predict_texts(self, corpus_name: str, texts: list[str]) -> Result:
        """Return the id of the model's run, and one prediction per text."""
        async with self._locks[corpus_name]:
            if time.monotonic() > self._expiry_times.get(corpus_name, 0):
                await run_in_threadpool(self._refresh_model, corpus_name)
        model = self._models[corpus_name][1]
        is_large = len(texts) > MAX_SHARED_TEXTS or sum(map(len, texts)) > MAX_SHARED_CHARACTERS
        if is_large or model.embedder:
            return model.run, await run_in_threadpool(model.predict, texts)
        loop = asyncio.get_running_loop()
        if corpus_name not in self._batches:
            loop.call_soon(self._predict_batch, corpus_name)
        future: asyncio.Future[Result] = loop.create_future()
        self._batches.setdefault(corpus_name, []).append((texts, future))
        return await future

    def _predict_batch(self, corpus_name: str) -> None:
        """Answer the requests of one event loop iteration. Most of a call's cost is fixed."""
        batch = [item for item in self._batches.pop(corpus_name) if not item[1].cancelled()]
        model = self._models[corpus_name][1]
        try:
            predictions = iter(model.predict([text for texts, _ in batch for text in texts]))
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for texts, future in batch:
                future.set_result((model.run, [next(predictions) for _ in texts]))

    def _refresh_model(self, corpus_name: str) -> None:
        from flows.queries.predict import load_model

        # An edit that finishes during this call replaces the dictionary, so it is not missed.
        expiry_times = self._expiry_times
        corpus = find_corpus(self._database, corpus_name)
        run = get_published_run(corpus)
        loaded_run, model = self._models.get(corpus_name, (None, None))
        if model and loaded_run == run:
            model = replace(model, topics=list_topics_by_cluster(corpus, run))
        else:
            model = load_model(corpus, run)
            model.predict(["warm up"])  # Loads the compiled kernels outside the event loop.
        self._models[corpus_name] = run, model
        expiry_times[corpus_name] = time.monotonic() + REVALIDATION_SECONDS
