"""CPU seconds of document queries, without a cache and with a warm one.

python -m tests.benchmarks.documents STORE

The store holds `generate`'s documents, with a time and the metadata columns channel and customer.
"""

import sys
import time

from flows.queries.breakdown import compute_breakdowns
from flows.queries.cache import QueryCache
from flows.queries.document_filter import DocumentFilter
from flows.queries.documents import list_documents
from flows.queries.runs import get_published_run
from flows.queries.topics import list_topics
from storage.corpus import open_corpus


def measure_call(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def measure_queries(store):
    with open_corpus(store, "default") as corpus:
        run, cache = get_published_run(corpus), QueryCache()
        topics = list_topics(corpus, run)
        terms = topics[0].terms
        # Loads every shard's counts, as the first search of a long-lived process does.
        list_documents(corpus, run, DocumentFilter(search=terms[2]), 50, 0, cache)
        print("no cache   cached  next page    matches  filter")
        for filters in [
            {},
            {"topic": topics[0].id},
            {"where": {"channel": "email"}},
            {"where": {"customer": "c42"}},
            {"since": "2025-06-01", "until": "2025-06-30"},
            {"search": terms[0]},
            {"search": f"{terms[1]} {topics[-1].terms[0]}"},
            {"search": terms[0], "topic": topics[0].id, "where": {"channel": "chat"}},
            {"similar_to": "d7"},
            {"search": "4821"},
        ]:
            query = corpus, run, DocumentFilter(**filters), 50
            uncached, page = measure_call(list_documents, *query)
            first, second = (measure_call(list_documents, *query, n, cache)[0] for n in (0, 50))
            print(f"{uncached:8.2f} {first:8.2f} {second:10.2f} {page.total:10,}  {filters}")
        print(f"{measure_call(compute_breakdowns, corpus, run)[0]:8.2f}  breakdowns")


if __name__ == "__main__":
    measure_queries(sys.argv[1])
