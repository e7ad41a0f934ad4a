from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array

from dccc_core.stored_names import artifact
from storage.artifacts import blobs, chunks
from storage.artifacts.codec import FormatError, decode_artifact, encode_artifact


@artifact("inner")
@dataclass(frozen=True)
class Inner:
    names: tuple[str, ...]


@artifact("sample")
@dataclass(frozen=True)
class Sample:
    array: np.ndarray
    texts: list[str]
    inner: Inner | None
    extra: dict[str, Any]


@artifact("matrix")
@dataclass(frozen=True)
class Matrix:
    counts: csr_array


samples = st.builds(
    Sample,
    arrays.arrays(
        st.sampled_from([np.bool_, np.int32, np.int64, np.float32]),
        arrays.array_shapes(min_side=0, max_dims=2),
    ),
    st.lists(st.text(), max_size=3).map(lambda texts: texts * 30),
    st.none() | st.builds(Inner, st.lists(st.text()).map(tuple)),
    st.dictionaries(st.sampled_from(["array", "fields", "items"]), st.integers() | st.text()),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(samples)
def test_encoding_round_trips(sample):
    decoded = decode_artifact(encode_artifact(sample), Sample)

    np.testing.assert_array_equal(decoded.array, sample.array, strict=True)
    assert (decoded.texts, decoded.inner, decoded.extra) == (
        sample.texts,
        sample.inner,
        sample.extra,
    )
    assert encode_artifact(decoded).digest() == encode_artifact(sample).digest()


@pytest.mark.parametrize("value", [np.array([object()]), {1, 2}, b"bytes"])
def test_value_that_needs_pickle_is_rejected(value):
    with pytest.raises(TypeError, match="cannot hold"):
        encode_artifact(Sample(np.zeros(1), [], None, {"value": value}))


@pytest.mark.both_stores
def test_large_artifact_is_stored_once_in_chunks(corpus, dccc, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    dense = np.random.default_rng(0).poisson(0.2, (200, 50)).astype(np.float32)

    digests = {
        blobs.save_artifact(corpus, run, encode_artifact(Matrix(csr_array(dense))))
        for run in (1, 2)
    }

    [digest] = digests
    np.testing.assert_array_equal(
        blobs.load_artifact(corpus, digest, Matrix).counts.toarray(), dense
    )
    assert dccc.execute_sql("SELECT count(*) FROM artifacts") == [(1,)]
    assert dccc.execute_sql("SELECT max(position) FROM chunks")[0][0] > 3


@pytest.mark.both_stores
def test_deleted_payload_raises_and_can_be_saved_again(corpus):
    encoded = encode_artifact(Inner(("a",)))
    digest = blobs.save_artifact(corpus, 1, encoded)
    with corpus.database.write() as connection:
        ids = blobs.get_artifact_ids(connection, corpus, [digest])
        blobs.remove_payloads(connection, ids.values())

    with pytest.raises(blobs.ArtifactDeletedError, match="inner"):
        blobs.load_artifact(corpus, digest, Inner)
    blobs.save_artifact(corpus, 2, encoded)
    assert blobs.load_artifact(corpus, digest, Inner) == Inner(("a",))


def test_renamed_field_with_stored_as_has_the_same_encoding():
    @artifact("inner")
    @dataclass
    class Renamed:
        labels: tuple[str, ...] = field(metadata={"stored_as": "names"})

    encoded = encode_artifact(Inner(("a",)))

    assert decode_artifact(encoded, Renamed) == Renamed(("a",))
    assert encode_artifact(Renamed(("a",))).digest() == encoded.digest()


def test_renamed_field_without_stored_as_is_rejected_despite_its_default():
    @artifact("inner")
    @dataclass
    class Renamed:
        labels: tuple[str, ...] = ()

    with pytest.raises(FormatError, match=r"Renamed does not declare .*'names'"):
        decode_artifact(encode_artifact(Inner(("a",))), Renamed)


@pytest.mark.parametrize(
    ("nested_fields", "message"),
    [({"names": [], "extra": 1}, "Inner does not declare"), ({}, "Inner lacks a required field")],
)
def test_nested_fields_are_decoded_strictly(nested_fields, message):
    encoded = encode_artifact(Sample(np.zeros(1), [], Inner(()), {}))
    encoded.manifest["value"]["fields"]["inner"]["fields"] = nested_fields

    with pytest.raises(FormatError, match=message):
        decode_artifact(encoded, Sample)


def test_added_field_takes_its_default():
    @artifact("inner")
    @dataclass
    class Extended:
        names: tuple[str, ...]
        parent: int | None = None

    assert decode_artifact(encode_artifact(Inner(("a",))), Extended) == Extended(("a",), None)


def test_other_kind_is_rejected():
    with pytest.raises(FormatError, match="kind 'matrix'; got 'inner'"):
        decode_artifact(encode_artifact(Inner(())), Matrix)
