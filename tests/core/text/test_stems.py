import itertools
import random
import subprocess
import sys

import pytest
from nltk.stem.snowball import EnglishStemmer, SnowballStemmer

from dccc_core.text.arrow import to_string_array
from dccc_core.text.stems import stem_words


def compute_stems(words, language):
    return stem_words(to_string_array(words), language).to_pylist()


def list_suffixes(stemmer):
    tables = [table for name, table in vars(stemmer).items() if "suffix" in name]
    return {suffix for table in tables if isinstance(table, tuple) for suffix in table}


@pytest.mark.parametrize("language", sorted(set(SnowballStemmer.languages) - {"porter"}))
def test_stems_are_those_of_a_fresh_nltk_stemmer(language):
    roots = {"arabic": ["كتب", "استخدم"], "russian": ["работ", "красив"]}
    stemmer = type(SnowballStemmer(language).stemmer)
    # The Russian stemmer lists its suffixes in Latin letters.
    suffixes = {"ая", "ами", "ость"} if language == "russian" else list_suffixes(stemmer)
    words = [
        root + suffix
        for root in roots.get(language, ["generaliz", "hop", "communica"])
        for suffix in sorted(suffixes)
        if suffix.isalpha()
    ]
    random.Random(0).shuffle(words)
    assert words
    assert compute_stems(words, language) == [stemmer().stem(word) or word for word in words]


def test_english_suffix_filter_skips_no_stemmable_word():
    endings = map("".join, itertools.product("abcdegilmnorstuyz", repeat=3))
    words = [f"generaliz{ending}" for ending in endings]
    assert compute_stems(words, "english") == list(map(EnglishStemmer().stem, words))


def test_nltk_is_imported_only_to_stem_and_needs_no_network(tmp_path):
    script = """
import sys
def reject_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(event)
sys.addaudithook(reject_network)
from dccc_core.text import counts, language, merge, preprocess
preprocess.count_words(["手机 电脑 wifi2"], counts.TextSettings("chinese"))
assert not {"nltk", "sklearn", "scipy.stats"} & set(sys.modules)
texts = ["The batteries are late 手机"] * 2
shard = preprocess.count_words(texts, counts.TextSettings(language.detect_language(texts)))
assert "batteri" in merge.merge_shards([shard])[1].terms
"""
    environment = {"HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_stemming_works_for_user_without_home_directory():
    script = """
import os, pwd
pwd.getpwuid = {}.__getitem__  # as for a container's uid that is not in /etc/passwd
from dccc_core.text import arrow, stems
assert stems.stem_words(arrow.to_string_array(["parcels"]), "english").to_pylist() == ["parcel"]
assert "HOME" not in os.environ
"""
    subprocess.run(
        [sys.executable, "-c", script], env={"PYTHONPATH": ":".join(sys.path)}, check=True
    )
