"""A corpus's settings. Each field here is also a CLI option and a parameter of the flow."""

import os
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, NewType

from dccc_core.errors import InputError
from flows.embedding_model import resolve_model_name

CountRange = NewType("CountRange", str)
COUNT_RANGE_PATTERN = r"^([1-9][0-9]{0,8})-([1-9][0-9]{0,8})$"


@dataclass(frozen=True)
class SettingSpec:
    """How a setting is presented and applied."""

    description: str
    metavar: str | None = None
    normalize: Callable[[Any], Any] = lambda value: value
    # A change asks for another partition, so the refit is not warm-started.
    resets_topics: bool = False
    # The CLI option is given once for each item of the list, since an item may contain commas.
    repeatable: bool = False


def _declare_setting(default: Any, description: str, **options: Any) -> Any:
    metadata = {"spec": SettingSpec(description, **options)}
    if isinstance(default, list):
        return field(default_factory=list, metadata=metadata)
    return field(default=default, metadata=metadata)


def _normalize_language(language: str) -> str:
    if language == "auto":
        return language
    from dccc_core.text.language import resolve_language

    return resolve_language(language)


def _normalize_path(path: str) -> str:
    # Symlinks stay unresolved, as for a source. An empty path removes the saved one.
    return path and os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def _normalize_words(words: list[str]) -> list[str]:
    return sorted({word.strip() for word in words} - {""})


def _normalize_patterns(patterns: list[str]) -> list[str]:
    from dccc_core.text.patterns import compile_pattern

    return sorted({compile_pattern(pattern).pattern for pattern in patterns} - {""})


@dataclass(frozen=True)
class Settings:
    """Saved with each run. The field names are keys of `runs.settings`, so they never change."""

    k: int | Literal["auto"] | CountRange = _declare_setting(  # noqa: RUF009
        "auto",
        "The number of topics, or a range to choose it from.",
        metavar="N|MIN-MAX|auto",
        resets_topics=True,
    )
    parents: int | Literal["auto", "none"] = _declare_setting(
        "auto", "The number of parent topics that group the topics.", metavar="N|auto|none"
    )
    categories: str | None = _declare_setting(
        None,
        "A file of known categories: names, with keywords or example texts. Each run reads it.",
        metavar="FILE",
        normalize=_normalize_path,
    )
    method: Literal["ensemble", "paper"] = _declare_setting(
        "ensemble", "The ensemble, or exactly the paper's method.", resets_topics=True
    )
    seed: int = _declare_setting(
        0, "The same seed and documents give the same topics.", resets_topics=True
    )
    language: str = _declare_setting(
        "auto", "The main language, such as german.", normalize=_normalize_language
    )
    stop_words: list[str] = _declare_setting(  # noqa: RUF009
        [],
        "Extra stop words. Their inflections are removed too.",
        metavar="A,B|@FILE",
        normalize=_normalize_words,
    )
    phrases: bool = _declare_setting(False, "Count two-word phrases (bigrams) too.")
    keep_boilerplate: bool = _declare_setting(
        False, "Keep repeated passages, such as signatures and disclaimers, in the analysis."
    )
    strip: list[str] = _declare_setting(  # noqa: RUF009
        [],
        "Regular expressions for more text to leave out of the analysis.",
        metavar="REGEX",
        normalize=_normalize_patterns,
        repeatable=True,
    )
    semantic: bool = _declare_setting(
        False, "Use sentence embeddings too. Downloads a model once.", resets_topics=True
    )
    semantic_model: str | None = _declare_setting(
        None,
        "The embedding model: a Hugging Face name or a directory. Implies semantic.",
        metavar="NAME|DIRECTORY",
        normalize=resolve_model_name,
        resets_topics=True,
    )

    def __post_init__(self) -> None:
        if self.k != "auto" and not self.k_range and not (isinstance(self.k, int) and self.k > 0):
            raise InputError(
                f"--k must be a positive integer or 'auto', or a range MIN-MAX "
                f"with MIN <= MAX; got {self.k!r}."
            )
        if self.parents not in ("auto", "none") and not (
            isinstance(self.parents, int) and self.parents > 0
        ):
            raise InputError(
                f"--parents must be a positive integer, 'auto' or 'none'; got {self.parents!r}."
            )
        max_k = self.k_range[1] if self.k_range else self.k
        if isinstance(self.parents, int) and isinstance(max_k, int) and self.parents > max_k:
            raise InputError(f"--parents {self.parents} must not exceed --k {self.k}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be between 0 and {2**32 - 1}; got {self.seed}.")
        if self.semantic and self.method == "paper":
            raise InputError(
                "--method paper does not use embeddings. Use --method ensemble or --no-semantic."
            )

    @property
    def k_range(self) -> tuple[int, int] | None:
        """The inclusive bounds of `k`, if it is a valid range."""
        match = re.match(COUNT_RANGE_PATTERN, str(self.k))
        return (int(match[1]), int(match[2])) if match and int(match[1]) <= int(match[2]) else None

    def with_changes(self, changes: dict[str, Any]) -> Settings:
        """Return these settings with `changes` applied. A value of None changes nothing."""
        values = {
            name: SETTING_SPECS[name].normalize(value)
            for name, value in changes.items()
            if value is not None
        }
        if values.get("categories") == "":
            values["categories"] = None
        if "semantic_model" in values:
            values.setdefault("semantic", True)
        return Settings(**asdict(self) | values)

    def can_warm_start_from(self, previous: Settings) -> bool:
        return all(
            getattr(self, name) == getattr(previous, name)
            for name, spec in SETTING_SPECS.items()
            if spec.resets_topics
        )


SETTING_SPECS: dict[str, SettingSpec] = {
    setting.name: setting.metadata["spec"] for setting in fields(Settings)
}


def describe_setting(name: str) -> str:
    """Return the help text of a setting, with the value that a new corpus starts with."""
    default, description = getattr(Settings(), name), SETTING_SPECS[name].description
    has_default = default not in (None, []) and not isinstance(default, bool)
    return f"{description} Initially: {default}." if has_default else description
