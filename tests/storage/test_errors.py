import pickle

import pytest

from dccc_core.errors import InputError
from flows.cli.error_hints import get_hint
from storage import errors
from storage.artifacts.blobs import read_encoded
from storage.corpus import find_corpus
from storage.migrate import open_database
from storage.runs import create_run, get_published_run


def get_published(corpus, run_id=None):
    with corpus.database.read() as connection:
        return get_published_run(connection, corpus, run_id)


@pytest.mark.parametrize(
    ("operation", "error_type", "expected_hint"),
    [
        (lambda _: open_database("absent.db"), errors.StoreNotFoundError, "--store"),
        (lambda c: find_corpus(c.database, "absent"), errors.CorpusNotFoundError, "--corpus"),
        (get_published, errors.NoPublishedRunError, "dccc run SOURCE"),
        (lambda c: get_published(c, 7), errors.RunNotFoundError, "dccc runs"),
        (lambda c: get_published(c, create_run(c)), errors.RunNotPublishedError, "dccc runs"),
        (lambda c: read_encoded(c, "0" * 64), errors.ArtifactDeletedError, "--refit"),
    ],
)
def test_only_the_hint_names_commands(corpus, operation, error_type, expected_hint):
    with pytest.raises(error_type) as raised:
        operation(corpus)
    # An error raised on a Dask worker is pickled.
    error = pickle.loads(pickle.dumps(raised.value))

    assert "`" not in str(error) and " --" not in str(error)
    assert expected_hint in get_hint(error)


def test_wrapped_error_has_the_hint_of_its_cause():
    error = InputError("Cannot compare the runs.")
    assert get_hint(error) is None

    error.__cause__ = errors.RunCollectedError("Run 2 was garbage-collected.", 2, has_lineage=True)
    assert "`dccc lineage --run 2`" in get_hint(error)
