"""The demo corpus, which needs no download: SciPy's docstrings, labelled by subpackage."""

import inspect
import json
import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from dccc_core.errors import InputError
from flows.queries.runs import list_source_locations
from storage.corpus import open_corpus

SUBPACKAGES = (
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "special",
    "stats",
)
MIN_CHARACTERS = 200
# Examples would leak the label, and the other sections are repeated in hundreds of texts.
BOILERPLATE = re.compile(r"\nExamples\n|\*\*Array API Standard Support|\nMethods\n")
NOT_PROSE = re.compile(
    r"""^\w+\(.*\)$                                          # a call's signature
    | ^References\n-+\n(?s:.*?)(?=^[A-Z][\w ]+\n-+\n|\Z)    # up to the next heading
    | :\w+: | ^\ *\.\.\ \w+:: | \\[a-z]+                     # reStructuredText and TeX
    | (?<=argument\(s\)\ )``\{.*\}``                         # a set, whose order varies
    """,
    re.MULTILINE | re.VERBOSE,
)


def check_demo_corpus(store: str | None, corpus_name: str, path: Path) -> None:
    """Raise InputError if the corpus has a source other than the demo file at `path`."""
    try:
        with open_corpus(store, corpus_name) as corpus:
            locations = list_source_locations(corpus)
    except InputError:
        return
    if any(location != str(path) for location in locations):
        raise InputError(
            f"Corpus '{corpus_name}' already has other sources. Use: dccc demo --corpus demo"
        )


def write_demo_corpus(path: Path) -> None:
    """Write the corpus as JSONL. An identical file is not rewritten, so a rerun is a no-op."""
    content = "".join(json.dumps(document) + "\n" for document in _iter_documents())
    if not path.is_file() or path.read_text() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def _iter_documents() -> Iterator[dict[str, str]]:
    for name in SUBPACKAGES:
        module = import_module(f"scipy.{name}")
        for member in sorted(set(module.__all__)):
            with warnings.catch_warnings(action="ignore"):
                value = getattr(module, member)
            text = BOILERPLATE.split(inspect.getdoc(value) or "")[0]
            if callable(value) and len(text) >= MIN_CHARACTERS:
                prose = NOT_PROSE.sub("", text).strip()
                yield {"id": f"{name}.{member}", "text": prose, "label": name}
