"""Finds and reads labelled corpora, one per file in a directory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from dccc_core.errors import InputError
from dccc_core.results import Labels
from dccc_core.stored_names import artifact
from dccc_core.text.merge import merge_shards
from dccc_core.text.preprocess import parse_count_rows
from flows.sources.catalog import list_partitions, locate, read_partition
from flows.sources.paths import is_ignored_path
from flows.sources.records import Document, Skip

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".mat", ".mtx", ".npz")


@artifact("labelled-counts")
@dataclass(frozen=True)
class LabelledCounts:
    counts: csr_array
    classes: Labels  # 0..k-1, one per row
    # Records that were blank, malformed or unlabelled.
    skipped_count: int = field(metadata={"stored_as": "left_out"})

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1


def find_corpora(directory: Path, names: Sequence[str] = ()) -> dict[str, Path]:
    """Return the path of each corpus in `names`, or else of every corpus, sorted by name."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory of corpus files.")
    paths: dict[str, Path] = {}
    for path in _list_entries(directory):
        if (name := _get_corpus_name(path)) and (other := paths.setdefault(name, path)) != path:
            raise InputError(f"{other} and {path.name} name the same corpus. Rename one of them.")
    if not paths:
        raise InputError(
            f"{directory} has no corpus. Add labelled {', '.join(SUFFIXES)} files, gzipped or not."
        )
    if missing := [name for name in names if name not in paths]:
        raise InputError(
            f"{directory} has no corpus {missing[0]!r}. Pick from: {', '.join(paths)}."
        )
    return {name: paths[name] for name in names or paths}


def list_ignored_files(directory: Path) -> list[str]:
    """Return the names of the entries that are not corpora, such as a README."""
    return [
        _make_printable(path.name)
        for path in _list_entries(directory)
        if not _get_corpus_name(path)
    ]


def _list_entries(directory: Path) -> list[Path]:
    return sorted(path for path in directory.absolute().iterdir() if not is_ignored_path(path.name))


def _get_corpus_name(path: Path) -> str | None:
    unzipped = Path(path.name.removesuffix(".gz"))
    is_corpus = unzipped.suffix.lower() in SUFFIXES and not path.is_dir()
    return _make_printable(unzipped.stem) if is_corpus else None


def _make_printable(name: str) -> str:
    return "".join(character if character.isprintable() else "\ufffd" for character in name)


def compute_fingerprint(path: Path) -> str | None:
    """Fingerprint the file at `path`, including its label file if it has one."""
    return list_partitions(locate(path), ignore=())[0].fingerprint


def read_labelled(path: Path) -> tuple[list[Document], int]:
    """Return the file's labelled documents, and the number of its other records."""
    source = locate(path)
    records = [
        record
        for part in list_partitions(source, ignore=())
        for record in read_partition(source, part)
    ]
    for record in records:
        if isinstance(record, Skip) and record.unreadable:
            raise InputError(f"{path} cannot be read whole: {record.reason}. Fix or move it.")
    documents = [
        record for record in records if isinstance(record, Document) and record.label is not None
    ]
    if len({document.label for document in documents}) < 2:
        raise InputError(
            f"{path} has fewer than two classes to score against. Give it a 'label' column, or "
            "a .rclass file if it is a matrix."
        )
    return documents, len(records) - len(documents)


@contextmanager
def add_error_context(corpus: str) -> Iterator[None]:
    """Prefix an InputError with the name of `corpus`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{corpus} cannot be clustered. {error}") from None


def count_terms(documents: list[Document], skipped_count: int) -> LabelledCounts:
    """Vectorize `documents` as `dccc run` does with its default settings."""
    from dccc_core.text.vectorizer import TextVectorizer

    texts = [document.text for document in documents]
    if documents[0].is_count_matrix:
        counts, _ = merge_shards([parse_count_rows(texts)])
    else:
        counts = TextVectorizer().fit_transform(texts)
    _, classes = np.unique([str(document.label) for document in documents], return_inverse=True)
    return LabelledCounts(counts, classes.astype(np.int32), skipped_count)
