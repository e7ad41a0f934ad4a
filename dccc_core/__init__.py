"""Document clustering by consensus and classification, on in-memory arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dccc_core.estimators import CDIM, DCCC, DTWC
    from dccc_core.metrics import bcubed
    from dccc_core.text.vectorizer import TextVectorizer
    from dccc_core.topic_model.estimator import TopicModel

__all__ = ["CDIM", "DCCC", "DTWC", "TextVectorizer", "TopicModel", "bcubed"]

# Lazy imports: commands that fit nothing must not load scikit-learn.
_MODULE_BY_NAME = {
    "CDIM": "estimators",
    "DCCC": "estimators",
    "DTWC": "estimators",
    "TextVectorizer": "text.vectorizer",
    "TopicModel": "topic_model.estimator",
    "bcubed": "metrics",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
