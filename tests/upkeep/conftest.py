from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl


@pytest.fixture
def published(dccc):
    """Run 1 has fitted three topics to these documents, which are in inbox/first.jsonl."""
    documents = make_documents()
    write_jsonl(Path("inbox/first.jsonl"), documents)
    dccc.run("inbox", "--k", 3)
    return documents


@pytest.fixture
def arrive(dccc):
    """Adds a file of documents to the inbox, and runs."""

    def add_documents(name, each=1):
        write_jsonl(Path(f"inbox/{name}.jsonl"), make_documents(each=each, prefix=f"{name}-"))
        return dccc.run()

    return add_documents
