"""Chooses distinct default topic names, and retains them across refits while they are true."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

SEPARATOR = ", "
TERMS_PER_NAME = 3
# Shorter words begin unrelated ones too often: car and card, but not israel and israeli.
MIN_ROOT_LENGTH = 4
# A previous name is retained while its score is at least this share of the best candidate's.
MIN_RETAINED_SCORE = 0.7
N_LEADING_TERMS = 10

_CONJUNCTIONS = {"english": " and ", "chinese": "、", "japanese": "、"}
_DEFAULT_CONJUNCTION = " & "
_PART_SEPARATOR = re.compile("|".join([SEPARATOR, _DEFAULT_CONJUNCTION, *_CONJUNCTIONS.values()]))
# Scripts from Thai upwards include those that do not separate words with spaces.
_SPACED_LETTER = r"[^\W\u0e00-\U0010ffff]"


@dataclass(frozen=True)
class NameCandidate:
    spellings: list[str]  # equivalent names, best first
    terms: list[str]  # sorted stems; candidates with equal terms read as the same name
    score: float


class Described(Protocol):
    @property
    def terms(self) -> list[str]: ...
    @property
    def name_candidates(self) -> list[NameCandidate]: ...


def get_conjunction(language: str) -> str:
    """Return the string that joins the two phrases of a broad topic's name."""
    return _CONJUNCTIONS.get(language, _DEFAULT_CONJUNCTION)


def name_topics(
    descriptions: Mapping[int, Described],
    old_names: Mapping[int, str] | None = None,
    excluded_names: Mapping[int, Collection[str]] | None = None,
) -> dict[int, str]:
    """Return a distinct name for each topic. All arguments are keyed by topic id.

    A name in `old_names` is retained while it is true of its topic. A topic never gets one of its
    `excluded_names`, such as the names of a parent's children. A topic without an available
    phrase is named by its top terms.
    """
    names: dict[int, str] = {}
    used: set[frozenset[str]] = set()
    proposals = [
        (-priority, topic_id, index, name, terms)
        for topic_id, description in descriptions.items()
        for index, (priority, name, terms) in enumerate(
            _list_proposals(
                topic_id,
                description,
                (old_names or {}).get(topic_id, ""),
                {name.casefold() for name in (excluded_names or {}).get(topic_id, ())},
            )
        )
    ]
    for _, topic_id, _, name, terms in sorted(proposals):
        # The same words in another order would read as the same topic.
        keys = {frozenset(terms), frozenset(_split_name(name))}
        if topic_id not in names and used.isdisjoint(keys):
            names[topic_id] = name
            used |= keys
    return {
        topic_id: names.get(topic_id) or format_placeholder_name(topic_id)
        for topic_id in descriptions
    }


def format_placeholder_name(topic_id: int) -> str:
    return f"topic {topic_id}"


def has_topic_changed(old_terms: Sequence[str], new_terms: Sequence[str]) -> bool:
    """Return whether half of the leading terms of either list are missing from the other."""
    return bool(old_terms and new_terms) and any(
        2 * len(set(terms[:N_LEADING_TERMS]).difference(others)) >= len(terms[:N_LEADING_TERMS])
        for terms, others in ((old_terms, new_terms), (new_terms, old_terms))
    )


def find_attested_names(names: Collection[str], batches: Iterable[Iterable[str]]) -> set[str]:
    """Return the default `names` of which every phrase occurs in a text, ignoring case.

    `batches` of texts are consumed one at a time, and only until all phrases are found.
    """
    missing = {part for name in names for part in _split_name(name)}
    for texts in batches:
        text = "\n".join(texts).casefold()
        missing = {part for part in missing if not _contains_phrase(text, part)}
        if not missing:
            break
    return {name for name in names if missing.isdisjoint(_split_name(name))}


def _split_name(name: str) -> list[str]:
    return _PART_SEPARATOR.split(name.casefold())


def _contains_phrase(text: str, phrase: str) -> bool:
    # The literal comes first, so that the search can skip ahead to it.
    pattern = re.escape(phrase)
    if re.match(_SPACED_LETTER, phrase):
        pattern += f"(?<!{_SPACED_LETTER}.{{{len(phrase)}}})"
    if re.match(_SPACED_LETTER, phrase[-1:]):
        pattern += f"(?!{_SPACED_LETTER})"
    return re.search(pattern, text) is not None


def _list_proposals(
    topic_id: int, description: Described, old_name: str, excluded: set[str]
) -> list[tuple[float, str, list[str]]]:
    """Return (priority, name, terms) tuples: a true old name, phrases, then lists of terms."""
    proposals: list[tuple[float, str, list[str]]] = []
    candidates = [
        candidate
        for candidate in description.name_candidates
        if excluded.isdisjoint(map(str.casefold, candidate.spellings))
    ]
    for candidate in candidates:
        is_old = old_name.casefold() in map(str.casefold, candidate.spellings)
        if is_old and candidate.score >= MIN_RETAINED_SCORE * candidates[0].score:
            proposals.append((float("inf"), old_name, candidate.terms))
        proposals.append((candidate.score, candidate.spellings[0], candidate.terms))

    terms = _remove_variants(description.terms)
    old_terms = old_name.split(SEPARATOR)
    if not candidates and set(old_terms) <= set(description.terms[:N_LEADING_TERMS]):
        proposals.append((float("inf"), old_name, old_terms))
    term_lists = [terms[:length] for length in range(TERMS_PER_NAME, 2 * TERMS_PER_NAME) if terms]
    term_lists.append([*terms[:TERMS_PER_NAME], format_placeholder_name(topic_id)])
    proposals += [(-len(words), SEPARATOR.join(words), words) for words in term_lists]
    return [proposal for proposal in proposals if proposal[1].casefold() not in excluded]


def _remove_variants(terms: list[str]) -> list[str]:
    distinct_terms: list[str] = []
    # Single letters and characters are uninformative, so they sort last.
    for term in sorted(terms, key=lambda term: len(term) == 1 and term.isalpha()):
        if not any(is_variant(term, other) for other in distinct_terms):
            distinct_terms.append(term)
    return distinct_terms


def is_variant(first: str, second: str) -> bool:
    """Return whether two words are forms of one root, which stemming may have missed."""
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    # A longer word may change its last letter: verify and verification, economy and economic.
    root = short[:-1] if len(short) > MIN_ROOT_LENGTH + 1 and " " not in short else short
    return short in long.split() or (len(root) >= MIN_ROOT_LENGTH and long.startswith(root))
