"""Tokenizes texts into one stream of word ids.

Arrow splits the texts into chunks at whitespace and ASCII punctuation, without the GIL. Most chunks
are ASCII words. Python processes each distinct chunk with other characters once.
"""

import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dccc_core.text.arrow import replace_where
from dccc_core.text.identifiers import Chunks, append_identifier_parts
from dccc_core.text.words import GAP, NOISE_LENGTH, split_words

MAX_LETTERS = 40
# Small blocks reuse memory, which is twice as fast as one large allocation.
_BLOCK_TEXTS = 500
# A number, a single letter, or alternating letters and digits, as in a hash.
_NON_WORD = r"^\pN+$|^\P{Han}$|\d\D+\d+\D+\d"
_SEPARATORS = r"[^a-z0-9]+"
# ASCII words between punctuation, as in a path. A longer chunk may be base64.
_SIMPLE_CHUNK = rf"^[a-z0-9/.,;:!?()\[\]|]{{0,{NOISE_LENGTH - 1}}}$"


def _build_translation_table(punctuation: str) -> bytes:
    """Return a table that blanks all ASCII but alphanumerics and `punctuation`."""
    allowed = (string.ascii_letters + string.digits + punctuation).encode()
    return bytes(byte if byte in allowed or byte > 127 else 32 for byte in range(256))


_WORD_TABLE = _build_translation_table("'+#/")  # as in "l'eau", "c++", "c#" and base64
_PHRASE_TABLE = _build_translation_table("'+#/.,;:!?()[]|")


@dataclass(frozen=True)
class Tokens:
    words: Any  # Arrow strings, distinct
    ids: NDArray[np.int32]  # every token in order, as an index into `words`
    starts: NDArray[np.int32]  # shape (n_documents + 1,): offsets into `ids`


def tokenize(
    texts: Sequence[str],
    language: str,
    *,
    punctuation: bool = False,
    stop_words: Sequence[str] = (),
) -> Tokens:
    """Tokenize `texts`. With `punctuation`, marks that end a phrase become `GAP` tokens.

    `stop_words` lists the identifiers that are not split into parts.
    """
    if language == "turkish":
        texts = [unicodedata.normalize("NFC", text).replace("I", "ı") for text in texts]
    chunks = _split_chunks(texts, _PHRASE_TABLE if punctuation else _WORD_TABLE)
    strings, chunk_ids, chunk_starts = append_identifier_parts(chunks, stop_words)
    words, ids, lengths = _tokenize_chunks(pc.ascii_lower(strings), language)

    # Expand each chunk into its words.
    offsets = pa.array(np.append(0, np.cumsum(lengths)), pa.int32())
    expanded = pa.ListArray.from_arrays(offsets, ids).take(chunk_ids)
    return Tokens(words, expanded.values.to_numpy(), expanded.offsets.to_numpy()[chunk_starts])


def _split_chunks(texts: Sequence[str], table: bytes) -> Chunks:
    blocks, sizes = [], [np.zeros(1, np.int32)]
    for first in range(0, max(len(texts), 1), _BLOCK_TEXTS):
        block = texts[first : first + _BLOCK_TEXTS]
        translated = [text.encode(errors="replace").translate(table).strip() for text in block]
        split = pc.ascii_split_whitespace(
            pa.array(translated, pa.large_binary()).view(pa.large_string())
        )
        blocks.append(pc.dictionary_encode(split.values))
        sizes.append(np.diff(split.offsets.to_numpy()))
    encoded = pa.chunked_array(blocks).combine_chunks()
    return Chunks(encoded.dictionary, encoded.indices.to_numpy(), np.cumsum(np.concatenate(sizes)))


def _tokenize_chunks(chunks: Any, language: str) -> tuple[Any, NDArray[Any], NDArray[np.int32]]:
    """Return the distinct words, the word ids of all chunks, and each chunk's word count."""
    is_word = pc.ascii_is_alnum(chunks).to_numpy(zero_copy_only=False)
    others = pc.dictionary_encode(chunks.filter(~is_word))
    split = pc.split_pattern(_separate_words(others.dictionary, language), " ").take(others.indices)
    lengths = np.ones(len(chunks), np.int32)
    lengths[~is_word] = np.diff(split.offsets.to_numpy())
    encoded = pc.dictionary_encode(pa.concat_arrays([chunks.filter(is_word), split.values]))
    is_non_word = pc.or_(
        pc.match_substring_regex(encoded.dictionary, _NON_WORD),
        pc.greater(pc.utf8_length(encoded.dictionary), MAX_LETTERS),
    )
    words = pc.dictionary_encode(pc.if_else(is_non_word, GAP, encoded.dictionary))
    ids = np.empty(len(encoded), np.int32)
    order = np.argsort(np.repeat(~is_word, lengths), kind="stable")
    ids[order] = words.indices.take(encoded.indices).to_numpy()
    return words.dictionary, ids, lengths


def _separate_words(chunks: Any, language: str) -> Any:
    """Return each chunk as space-separated words. Arrow processes the simple chunks."""
    is_simple = pc.match_substring_regex(chunks, _SIMPLE_CHUNK)
    simple = pc.replace_substring_regex(chunks.filter(is_simple), _SEPARATORS, f" {GAP} ")
    return replace_where(
        pc.invert(is_simple),
        lambda selected: split_words(selected, language),
        pc.replace_with_mask(chunks, is_simple, simple),
    )
