"""Finds the phrases in which sample texts use a topic's top terms."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import regex

from dccc_core.text.chinese import split_chinese_words
from dccc_core.text.counts import TextSettings
from dccc_core.text.preprocess import count_words
from dccc_core.topics.phrase_words import ENGLISH_LINKS, ENGLISH_NOUN_MARKERS, GREETINGS

MAX_PHRASE_TOKENS = 5
MAX_CONTENT_TOKENS = 3
MAX_LINK_LENGTH = 3  # characters of a linking stop word, outside English

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_LETTERS = rf"[\w--[{_UNSPACED}]]++"
# Compounds (Wi-Fi, ASP.NET, C++, OS X) and phrasal verbs (top up, log in) are single tokens.
_TOKEN = regex.compile(
    rf"""
      (?i: (?:log|sign|check) [ ] in \b )
    | {_LETTERS} (?: [-.'’@/] {_LETTERS} )*+
      (?: \+\+ | \# | [ ] (?: [Uu]ps? | [Oo]ut | [Oo]ff | [B-HJ-Z] ) (?![\w'’/+\#-]|\.\w) )?
    | \p{{Han}}+ | \p{{Hiragana}}+ | [\p{{Katakana}}ー]+
    | (?<=[{_UNSPACED}]) [ ]
    | [^ ]
    """,
    regex.V1 | regex.VERBOSE,
)
_HAN = regex.compile(r"\p{Han}")
_JOINT = regex.compile(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")
# Redaction marks, ids, paths and addresses.
_PLACEHOLDER = regex.compile(r"\b[xX]{2,}\b|(?i:redacted)|\d.*\d.*\d|[_@/]")

Terms = frozenset[str]


@dataclass
class Phrase:
    """The occurrences of one set of terms as a contiguous phrase, in any order or inflection."""

    documents: set[int] = field(default_factory=set)
    spellings: Counter[str] = field(default_factory=Counter)
    links: dict[str, list[str]] = field(default_factory=dict)  # inner stop words, by spelling
    complete_count: int = 0  # occurrences that no other content word follows
    noun_count: int = 0  # occurrences that end a noun phrase, or are proper nouns


class _Lexicon(NamedTuple):
    token_terms: dict[str, Terms]  # empty for stop words, numbers and punctuation
    links: set[str]
    noun_markers: set[str]


def find_phrases(
    samples: Sequence[Sequence[str]],
    top_terms: Sequence[Collection[str]],
    settings: TextSettings,
    known_stems: Mapping[str, str] | None = None,
) -> list[dict[Terms, Phrase]]:
    """Return each topic's phrases. `samples` and `top_terms` have one item per topic.

    A phrase starts and ends with a top term, and has only top terms and stop words between.
    """
    tokenized = [[_split_tokens(text, settings.language) for text in texts] for texts in samples]
    distinct = sorted(set(chain.from_iterable(chain.from_iterable(tokenized))))
    token_terms = {} if known_stems is None else _look_up_terms(distinct, known_stems)
    if remaining := [token for token in distinct if token not in token_terms]:
        token_terms |= _map_tokens_to_terms(remaining, settings)
    links = {token for token in distinct if not token_terms[token] and _is_link(token, settings)}
    noun_markers = {token for token in distinct if token.lower() in ENGLISH_NOUN_MARKERS}
    if settings.language != "english":  # most short stop words are articles and prepositions
        noun_markers = {token for token in links if not _HAN.match(token)}
    lexicon = _Lexicon(token_terms, links, noun_markers)
    return [
        _collect_phrases(documents, frozenset(terms), lexicon)
        for documents, terms in zip(tokenized, top_terms, strict=True)
    ]


def _split_tokens(text: str, language: str) -> list[str]:
    # By default regex releases the GIL at every match, which stalls concurrent steps.
    tokens: list[str] = _TOKEN.findall(text, concurrent=False)
    if language == "japanese" or text.isascii():
        return tokens
    return [
        word
        for token in tokens
        for word in (split_chinese_words(token) if _HAN.match(token) else [token])
    ]


def _look_up_terms(tokens: list[str], stems: Mapping[str, str]) -> dict[str, Terms]:
    """Return the terms of all `tokens` but the Chinese ones, which need segmentation."""
    return {
        token: frozenset([stem] if (stem := stems.get(token.lower())) else [])
        for token in tokens
        if not _HAN.match(token)
    }


def _map_tokens_to_terms(tokens: list[str], settings: TextSettings) -> dict[str, Terms]:
    """Return the terms of each token. Custom stop words have terms, so they are never links."""
    counted = count_words(tokens, replace(settings, stop_words=(), phrases=False, boilerplate=None))
    terms = [counted.terms[index] for index in counted.term_indices[counted.counts.indices]]
    offsets = counted.counts.indptr.tolist()
    token_terms = {}
    for token, start, end in zip(tokens, offsets, offsets[1:], strict=False):
        own_terms = terms[start:end]
        if len(own_terms) > 1 and _HAN.match(token):  # drops the subwords of a Chinese word
            length = max(map(len, own_terms))
            own_terms = [term for term in own_terms if len(term) == length]
        token_terms[token] = frozenset(own_terms)
    return token_terms


def _is_link(token: str, settings: TextSettings) -> bool:
    if settings.language == "english":
        return token.lower().replace("’", "'") in ENGLISH_LINKS
    return token.isalpha() and len(token) <= MAX_LINK_LENGTH


def _collect_phrases(
    documents: list[list[str]], top_terms: Terms, lexicon: _Lexicon
) -> dict[Terms, Phrase]:
    token_terms = lexicon.token_terms
    content_tokens = {
        token
        for token in set(chain.from_iterable(documents))
        if token_terms[token]
        and token_terms[token] <= top_terms
        and token.lower() not in GREETINGS
        and not _PLACEHOLDER.search(token)
    }
    phrases: dict[Terms, Phrase] = defaultdict(Phrase)
    for document, tokens in enumerate(documents):
        for start in [index for index, token in enumerate(tokens) if token in content_tokens]:
            terms: Terms = frozenset()
            links: list[str] = []
            is_proper_noun = (
                tokens[start][0].isupper() and start > 0 and tokens[start - 1].isalnum()
            )
            in_noun_phrase = _is_in_noun_phrase(tokens, start, lexicon)
            for end, token in enumerate(tokens[start : start + MAX_PHRASE_TOKENS], start + 1):
                if token in lexicon.links:
                    links = [*links, token.lower()]
                    continue
                if (
                    token not in content_tokens
                    or token_terms[token] <= terms
                    or end - start - len(links) > MAX_CONTENT_TOKENS
                ):
                    break
                terms |= token_terms[token]
                spelling = " ".join(tokens[start:end])
                if not spelling.isascii():
                    spelling = _JOINT.sub("", spelling)
                phrase = phrases[terms]
                phrase.documents.add(document)
                phrase.spellings[spelling] += 1
                phrase.links[spelling] = links
                is_complete = end == len(tokens) or not token_terms[tokens[end]]
                phrase.complete_count += is_complete
                phrase.noun_count += is_proper_noun or (in_noun_phrase and is_complete)
    return dict(phrases)


def _is_in_noun_phrase(tokens: list[str], index: int, lexicon: _Lexicon) -> bool:
    """Return whether a noun marker precedes `tokens[index]`, with at most two modifiers between."""
    for token in reversed(tokens[max(0, index - MAX_CONTENT_TOKENS) : index]):
        if not lexicon.token_terms[token]:
            return token in lexicon.noun_markers
    return False
