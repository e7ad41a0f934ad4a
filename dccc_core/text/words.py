"""Splits whitespace-free chunks of text into lowercase words, in any script."""

import unicodedata
from itertools import pairwise

import regex

from dccc_core.text.chinese import segment_runs, to_simplified

# Placeholder for a dropped symbol, so that no phrase spans it.
GAP = ""
# Delimits runs of Chinese, which are segmented in one batch.
_HAN_DELIMITER = "\0"

_KANA = r"[\p{Hiragana}\p{Katakana}ー]"
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}\p{Tai_Tham}\p{Javanese}]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--\p{{Han}}--{_KANA}--{_UNSPACED}]"
_RUN = regex.compile(
    rf"""
      (?P<word> {_SPACED} (?: '?{_SPACED} | \p{{M}} )*+ (?: (?:\+\+|\#) (?![\p{{L}}\#+]) )? )
    | (?P<han> \p{{Han}}+ )
    | (?P<unspaced> [\p{{Hiragana}}]+ | [\p{{Katakana}}ー]+ | [{_UNSPACED}&&[\p{{L}}\p{{M}}]]+ )
    | [^\s'#+]
    """,
    regex.V1 | regex.VERBOSE,
)
_HAS_KANA = regex.compile(_KANA)
_HAS_HAN = regex.compile(r"\p{Han}")
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
# Soft hyphens, joiners, and the vowel points that Arabic and Hebrew write only at times.
_OPTIONAL = regex.compile(
    r"[[\p{Cf}\p{Variation_Selector}\u0640[\p{Mn}&&[\u0591-\u06ff]]]--\u200b]", regex.V1
)
# Base64, or a long run of combining marks, which takes quadratic time to normalize.
NOISE_LENGTH = 60
_NOISE = regex.compile(rf"[a-z0-9+/]{{{NOISE_LENGTH},}}|\p{{M}}{{{NOISE_LENGTH},}}")
# Turkish capital I may be either i; Romanian and Russian are typed in two ways.
_SAME_LETTERS = str.maketrans("ıșțё", "işţе")


def split_words(chunks: list[str], language: str) -> list[str]:
    """Return each chunk as space-separated words, with `GAP` for other symbols."""
    parts = "\n".join([_split_chunk(chunk, language) for chunk in chunks]).split(_HAN_DELIMITER)
    parts[1::2] = segment_runs(parts[1::2])
    return "".join(parts).split("\n") if chunks else []


def _split_chunk(chunk: str, language: str) -> str:
    chunk = normalize_text(_NOISE.sub("/", chunk) if len(chunk) >= NOISE_LENGTH else chunk)
    japanese = not chunk.isascii() and (
        language == "japanese" or (language != "chinese" and _HAS_KANA.search(chunk))
    )
    words = []
    for word, han, unspaced in _RUN.findall(chunk, concurrent=False):
        if word:
            words += _split_apostrophes(word, language)
        elif han and not japanese:
            words.append(f"{_HAN_DELIMITER}{han}{_HAN_DELIMITER}")
        elif han or unspaced:
            words += _list_bigrams(han or unspaced)
        else:
            words.append(GAP)
    return " ".join(words)


def normalize_text(text: str) -> str:
    """Return `text` in lowercase NFKC, without optional marks."""
    if text.isascii():
        return text.lower()
    text = _OPTIONAL.sub("", text.replace("´", "'"))
    return unicodedata.normalize("NFKC", text).lower().replace("i\u0307", "i").replace("’", "'")


def fold_spellings(words: list[str]) -> list[str]:
    """Return the forms of `words` for lookup and stemming, which are not for display."""
    text = "\n".join(words).translate(_SAME_LETTERS)
    return (to_simplified(text) if _HAS_HAN.search(text) else text).split("\n") if words else []


def _split_apostrophes(run: str, language: str) -> list[str]:
    if "'" not in run or "\u0400" <= run[0] <= "\u04ff":  # Ukrainian spells with apostrophes
        return [run]
    if run.endswith("n't"):  # "won't" has nothing to do with "won"
        return [GAP]
    if language == "turkish":  # what follows the apostrophe is a case ending
        return run.split("'")[:1]
    return run.removesuffix("'s").split("'")


def _list_bigrams(run: str) -> list[str]:
    """Return the overlapping character bigrams of `run`, including combining marks."""
    return list(map("".join, pairwise(_CHARACTER.findall(run)))) or [run]
