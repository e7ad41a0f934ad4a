"""Turns a search query into stems to look up, and literals to find in the texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dccc_core.errors import InputError
from dccc_core.text.stop_lists import ENGLISH
from dccc_core.text.words import GAP, normalize_text
from flows.queries.search.shard_terms import TermIndex, find_string
from storage.artifacts.field_reads import open_fields
from storage.corpus import Corpus
from storage.documents.snapshots import ShardEntry
from storage.results.outputs import load_output
from storage.runs import Run

MAX_QUERY_CHARACTERS = 1000
_PART = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{1,30}")
# These are stop words in every corpus. Testing them first saves a search of every shard.
_ENGLISH_STOP_WORDS = frozenset(ENGLISH.split())
_OUTER_PUNCTUATION = re.compile(r"^\W+|\W+$")
_FIRST_CJK_CHARACTER = "\u2e80"


@dataclass(frozen=True)
class ParsedQuery:
    terms: list[str]
    literals: list[str]  # what the word counts omit: phrases, numbers and single characters


def parse_query(
    corpus: Corpus, run: Run, index: TermIndex, shards: Sequence[ShardEntry], query: str
) -> ParsedQuery:
    """Stop words are ignored, unless they are quoted or the query has no other word."""
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(f"A search needs 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    with open_fields(corpus, run.outputs["text-settings"]) as reader:
        language = reader.fields["language"]
    terms: list[str] = []
    literals: list[str] = []
    for phrase, part in _PART.findall(query):
        if phrase.strip():
            literals.append(phrase.strip())
            continue
        words = _split_words(part, language)
        is_character = len(part) == 1 and part >= _FIRST_CJK_CHARACTER
        if is_character or (GAP in words and any(map(str.isdigit, part))):
            literals.append(_OUTER_PUNCTUATION.sub("", part) or part)
            continue
        for word in set(words) - _ENGLISH_STOP_WORDS - {GAP}:
            if term := _find_stored_term(index, shards, word) or _compute_term(corpus, run, word):
                # A text may segment the same characters into other words than the query does.
                is_unknown = word >= _FIRST_CJK_CHARACTER and not _has_term(index, shards, term)
                (literals if is_unknown else terms).append(word if is_unknown else term)
    return ParsedQuery(sorted(set(terms)), literals if terms or literals else query.split())


def _split_words(part: str, language: str) -> list[str]:
    if _PLAIN_WORD.fullmatch(part) and language != "turkish":
        return [normalize_text(part)]  # saves the tokenizer's imports
    from dccc_core.text.tokens import tokenize

    words: list[str] = tokenize([part], language).words.to_pylist()
    return words


def _find_stored_term(index: TermIndex, shards: Sequence[ShardEntry], word: str) -> str | None:
    """Return the stem of `word` if a shard has that spelling, which avoids importing NLTK."""
    for shard in shards:
        if (position := find_string(index.load_spellings(shard), word)) >= 0:
            vocabulary = index.load_vocabulary(shard)
            return str(vocabulary.terms[vocabulary.term_indices[position]].as_py())
    return None


def _has_term(index: TermIndex, shards: Sequence[ShardEntry], term: str) -> bool:
    return any(find_string(index.load_vocabulary(shard).terms, term) >= 0 for shard in shards)


def _compute_term(corpus: Corpus, run: Run, word: str) -> str | None:
    """Return the stem of `word`, or None for a stop word."""
    from dccc_core.text.counts import TextSettings
    from dccc_core.text.stems import fold_words, stem_words
    from dccc_core.text.stop_words import find_stop_tokens
    from dccc_core.text.tokens import tokenize

    settings = load_output(corpus, run, TextSettings)
    tokens = tokenize([word], settings.language)
    folded = fold_words(tokens.words)
    # The first test needs no stemmer.
    if find_stop_tokens(tokens, folded, folded, settings).all():
        return None
    terms = stem_words(folded, settings.language)
    if find_stop_tokens(tokens, folded, terms, settings).all():
        return None
    return str(terms[tokens.ids[0]].as_py())
