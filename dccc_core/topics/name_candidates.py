"""Ranks a topic's phrases, and pairs of them, as candidates for its name."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dccc_core.topics.naming import NameCandidate, get_conjunction, is_variant
from dccc_core.topics.phrase_words import (
    ADVERB_SUFFIXES,
    ENGLISH_NEGATIONS,
    GENERIC_NOUNS,
    GENERIC_WORDS,
)
from dccc_core.topics.phrases import Phrase, Terms

N_CANDIDATES = 10  # of single phrases, and of pairs
N_SPELLINGS = 4
MAX_NAME_LENGTH = 48
MAX_PAIR_WORDS = 4
MIN_PAIR_COVERAGE = 0.15  # the share of the topic's documents that a second phrase needs
MIN_PHRASE_DOCUMENTS = 2
# A phrase is a noun if this share of its occurrences is marked as one.
MIN_NOUN_SHARE = 0.3
# Below this share over all phrases, the texts do not mark nouns, as in Chinese or in log lines.
MIN_MARKED_SHARE = 0.1

# A phrase's score is the sum of its terms' weights, times the factors below.
WEIGHT_EXPONENT = 0.6
COHESION_EXPONENT = 0.4  # of the share of the texts with all its terms that have the phrase
SUPPORT_EXPONENT = 0.15  # of the share of the texts with its most frequent term that have them all
COVERAGE_EXPONENT = 0.2  # of the share of the topic's documents that have all its terms
COMPLETENESS_EXPONENT = 0.25  # of the share of its occurrences that no content word follows
LINK_FACTOR = 0.95  # per inner stop word
SINGLE_WORD_FACTOR = 0.8
UNMARKED_WORD_FACTOR = 0.7  # replaces it for a lowercase word that may be a verb
UNINFORMATIVE_FACTOR = 0.55  # per generic word
SINGLE_NON_NOUN_FACTOR = 0.4
PAIR_FACTOR = 0.76
# A lone common word after the conjunction, as in "and values", rarely adds a subject.
COMMON_WORD_GAIN = 0.6
# Among spellings, "card declined" is preferred to "card was declined" of equal frequency.
SPELLING_LINK_FACTOR = 0.5


@dataclass(frozen=True)
class TermProfile:
    """A topic's top terms."""

    weights: dict[str, float]  # by term; not negative
    presence: dict[str, NDArray[np.bool_]]  # by term: which sample documents contain it


class _ScoredPhrase(NamedTuple):
    score: float
    terms: Terms
    spellings: list[str]  # best first
    presence: NDArray[np.bool_]
    is_noun: bool


def rank_name_candidates(
    phrases: dict[Terms, Phrase], profile: TermProfile, language: str
) -> list[NameCandidate]:
    """Return the best phrases and pairs of phrases of one topic, best first."""
    scored = _score_phrases(phrases, profile)
    nouns = _select_best(phrase for phrase in scored if phrase.is_noun)
    pairs = (
        _join_phrases(first, second, get_conjunction(language))
        for first, second in combinations(nouns, 2)
        if _can_join(first, second)
    )
    # Terms that the documents write as one phrase are not two subjects.
    written = {phrase.terms for phrase in _select_best(scored)}
    best = _select_best(scored) + _select_best(pair for pair in pairs if pair.terms not in written)
    return [
        NameCandidate(
            [_capitalize_name(spelling, language) for spelling in phrase.spellings],
            sorted(phrase.terms),
            phrase.score,
        )
        for phrase in sorted(best, key=lambda phrase: -phrase.score)
    ]


def _select_best(phrases: Iterable[_ScoredPhrase]) -> list[_ScoredPhrase]:
    short = [phrase for phrase in phrases if len(phrase.spellings[0]) <= MAX_NAME_LENGTH]
    return sorted(short, key=lambda phrase: (-phrase.score, phrase.spellings))[:N_CANDIDATES]


def _score_phrases(phrases: dict[Terms, Phrase], profile: TermProfile) -> list[_ScoredPhrase]:
    term_documents: dict[str, set[int]] = defaultdict(set)
    for terms, phrase in phrases.items():
        for term in terms:
            term_documents[term] |= phrase.documents
    marks_nouns = sum(p.noun_count for p in phrases.values()) >= MIN_MARKED_SHARE * sum(
        p.spellings.total() for p in phrases.values()
    )
    min_documents = min(MIN_PHRASE_DOCUMENTS, max(map(len, term_documents.values()), default=0))
    scored = []
    for terms, phrase in phrases.items():
        if len(phrase.documents) < min_documents:
            continue
        spellings, occurrence_count = _rank_spellings(phrase), phrase.spellings.total()
        links = phrase.links[spellings[0]]
        presence = np.logical_and.reduce([profile.presence[term] for term in terms])
        joint_count = len(set.intersection(*(term_documents[term] for term in terms)))
        support = joint_count / max(len(term_documents[term]) for term in terms)
        is_noun = not marks_nouns or phrase.noun_count >= MIN_NOUN_SHARE * occurrence_count
        generic_count = _count_generic_words(spellings[0], terms, links)
        score = (
            sum(profile.weights[term] ** WEIGHT_EXPONENT for term in sorted(terms))
            * (len(phrase.documents) / joint_count) ** COHESION_EXPONENT
            * support**SUPPORT_EXPONENT
            * float(presence.mean()) ** COVERAGE_EXPONENT
            * (0.1 + phrase.complete_count / occurrence_count) ** COMPLETENESS_EXPONENT
            * LINK_FACTOR ** _count_optional_links(links)
            * UNINFORMATIVE_FACTOR**generic_count
        )
        if len(terms) == 1 and not marks_nouns and spellings[0].islower():
            score *= UNMARKED_WORD_FACTOR
        elif len(terms) == 1:
            score *= SINGLE_WORD_FACTOR if is_noun else SINGLE_NON_NOUN_FACTOR
        is_noun = is_noun and not generic_count and not links
        scored.append(_ScoredPhrase(score, terms, spellings, presence, is_noun))
    return scored


def _count_generic_words(spelling: str, terms: Terms, links: list[str]) -> int:
    """Count the uninformative words at the two ends of a phrase, and single characters."""
    words = spelling.lower().split()
    # A negated verb is informative: "card not working".
    edges = {words[0], words[-1]} if ENGLISH_NEGATIONS.isdisjoint(links) else {words[0]}
    return (
        len(edges & GENERIC_WORDS)
        + (spelling.lower() in GENERIC_NOUNS)
        + words[-1].endswith(ADVERB_SUFFIXES)
        + any(len(term) == 1 for term in terms)
        + (len(spelling) == 1)
    )


def _count_optional_links(links: list[str]) -> int:
    return sum(link not in ENGLISH_NEGATIONS for link in links)


def _rank_spellings(phrase: Phrase) -> list[str]:
    """Return the most frequent spellings, each in its most frequent case."""
    cased: dict[str, str] = {}
    weights: dict[str, float] = defaultdict(float)
    for spelling, count in sorted(phrase.spellings.items(), key=lambda item: (-item[1], item[0])):
        weight = count * SPELLING_LINK_FACTOR ** _count_optional_links(phrase.links[spelling])
        weights[cased.setdefault(spelling.casefold(), spelling)] += weight
    return sorted(weights, key=lambda spelling: -weights[spelling])[:N_SPELLINGS]


def _can_join(first: _ScoredPhrase, second: _ScoredPhrase) -> bool:
    first_words, second_words = first.spellings[0].split(), second.spellings[0].split()
    return (
        first.terms.isdisjoint(second.terms)
        and float(second.presence.mean()) >= MIN_PAIR_COVERAGE
        and len(first_words) + len(second_words) <= MAX_PAIR_WORDS
        and not any(starmap(is_variant, product(first_words, second_words)))
    )


def _join_phrases(first: _ScoredPhrase, second: _ScoredPhrase, conjunction: str) -> _ScoredPhrase:
    presence = first.presence | second.presence
    added_share = 1 - int(first.presence.sum()) / max(int(presence.sum()), 1)
    gain = second.score * min(1, 2 * added_share)
    if second.spellings[0].islower() and len(second.terms) == 1:
        gain *= COMMON_WORD_GAIN
    score = PAIR_FACTOR * (first.score + gain)
    parts = list(product(first.spellings[:2], second.spellings[:2]))
    spellings = [conjunction.join(pair) for pair in [*parts, *(pair[::-1] for pair in parts)]]
    return _ScoredPhrase(float(score), first.terms | second.terms, spellings, presence, False)


def _capitalize_name(spelling: str, language: str) -> str:
    """Capitalize the first letter, unless the first word has its own case, as iPhone does."""
    if not spelling.split()[0].islower():
        return spelling
    initial = "İ" if (language, spelling[0]) == ("turkish", "i") else spelling[0].title()
    return initial + spelling[1:]
