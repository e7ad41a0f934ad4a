"""The stored forms of known categories. A no-op run imports this, so it must not load SciPy."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dccc_core.stored_names import artifact

MAX_CATEGORIES = 1000
MAX_NAME_LENGTH = 200


def normalize_name(name: str) -> str:
    """Return `name` as a topic displays it: on one line, and of a bounded length."""
    printable = "".join(character if character >= " " else " " for character in name)
    return " ".join(printable.split())[:MAX_NAME_LENGTH]


def get_category_key(name: str) -> str:
    """Return the form in which names are compared, which ignores case and spacing."""
    return normalize_name(name).casefold()


@dataclass(frozen=True)
class Category:
    name: str
    keywords: list[str]
    examples: list[str]


@artifact("categories")
@dataclass(frozen=True)
class Categories:
    """The content of a categories file."""

    items: list[Category]


@artifact("train-labels")
@dataclass(frozen=True)
class TrainLabels:
    """The categories that users gave documents: an index into `names` per document, or -1."""

    codes: NDArray[np.int32]
    names: list[str]

    def to_clusters(self, category_names: list[str]) -> NDArray[np.int32]:
        """Return each document's index in `category_names`, or -1 if it has none of them."""
        indices = {get_category_key(name): index for index, name in enumerate(category_names)}
        # Code -1 selects the appended sentinel.
        by_code = [*(indices.get(get_category_key(name), -1) for name in self.names), -1]
        return np.array(by_code, np.int32)[self.codes]


@artifact("steering")
@dataclass(frozen=True)
class Steering:
    """What a steered fit knows about its categories."""

    names: list[str]
    """The name of each category. Category c is cluster c; later clusters were discovered."""
    held_out_confidence: NDArray[np.float32]
    """The confidence of labeled documents under classifiers that were trained without them."""
    held_out_correct: NDArray[np.bool_]
    notes: list[str] = field(default_factory=list)
