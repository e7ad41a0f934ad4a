import shutil
import socket
from pathlib import Path

import numpy as np
import pytest

from dccc_core.errors import InputError
from flows import embedding_model
from flows.embedding import embed
from flows.embedding_model import find_model
from flows.encoders.transformer import iter_batches

TEXTS = [
    "My card has not arrived yet.",
    "I am still waiting for the plastic you posted.",
    "The striker scored twice in the final.",
    "A goalkeeper saved the late penalty.",
]


def get_cached_file(model, file):
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(model.name, file)


@pytest.fixture
def model_directory(cached_model, tmp_path):
    for file in ("tokenizer.json", cached_model.weights, *["config.json"] * cached_model.is_static):
        shutil.copy(get_cached_file(cached_model, file), tmp_path / Path(file).name)
    return tmp_path


@pytest.fixture
def no_network(monkeypatch):
    attempts = []

    def reject_connection(*address, **options):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", reject_connection)
    monkeypatch.setattr(socket.socket, "connect", reject_connection)
    return attempts


def test_paraphrases_are_nearest_though_they_share_no_word(cached_model):
    vectors = embed(TEXTS, cached_model).astype(float)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)
    assert (vectors @ vectors.T - 2 * np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


def test_embedding_is_independent_of_batch(cached_model):
    texts = [f"Order {number} is late." for number in range(20)] + TEXTS
    alone = np.vstack([embed([text], cached_model) for text in texts])
    assert np.array_equal(embed(texts, cached_model), alone)


def test_blank_texts_get_zeros_and_odd_ones_a_vector(cached_model):
    vectors = embed(["", " \n", "broken \ud800 pair", "zero \0 byte"], cached_model)
    assert vectors.any(axis=1).tolist() == [False, False, True, True]


def test_gibberish_gets_zeros_but_jargon_and_other_scripts_do_not(cached_model):
    texts = ["xqzvk wprtl mnbzq", "asdfghjkl", "tv ok", "nginx returns 502", "Мой заказ опоздал"]
    assert embed(texts, cached_model).any(axis=1).tolist() == [False, False, True, True, True]


def test_transformer_truncates_long_text(transformer_model):
    first, second = embed(["rain " * 200 + "sun", "rain " * 200_000], transformer_model)
    assert np.array_equal(first, second)


def test_static_model_reads_whole_text(static_model):
    texts = ["rain " * 1000 + "football " * 200_000, "rain", "football"]
    long_text, rain, football = embed(texts, static_model).astype(float)
    assert long_text @ football > 0.95 > long_text @ rain


def test_progress_rises_to_the_number_of_texts(cached_model):
    seen = []
    embed([""] * 9000, cached_model, seen.append)
    assert len(seen) > 1 and seen == sorted(seen) and seen[-1] == 9000


def test_batches_hold_texts_of_one_length_within_the_budget():
    tokens = [[1] * 3, [1] * 9, [1] * 3, [1] * 3, []]
    assert list(iter_batches(tokens, 6)) == [[0, 2], [3], [1]]


def test_cached_model_needs_no_network_and_names_its_commit(cached_model, no_network):
    model = find_model(cached_model.name)
    assert no_network == []
    assert model.revision == Path(get_cached_file(model, "tokenizer.json")).parent.name


def test_unknown_model_name_gives_actionable_error(static_model, no_network):
    with pytest.raises(InputError, match="--semantic-model a directory"):
        find_model("not a/model/name")


def test_model_directory_gives_same_vectors_as_hub_model(cached_model, model_directory):
    local = find_model(str(model_directory))
    assert np.array_equal(embed(TEXTS, local), embed(TEXTS, cached_model))


def test_modified_model_directory_is_rejected(model_directory):
    before = find_model(str(model_directory))
    with (model_directory / "tokenizer.json").open("a") as file:
        file.write("\n")
    with pytest.raises(InputError, match="has changed since"):
        embed(TEXTS, before)


def test_directory_without_valid_model_is_rejected(cached_model, model_directory):
    (model_directory / Path(cached_model.weights).name).write_text("not a model")
    with pytest.raises(InputError, match="cannot be run"):
        embed(TEXTS, find_model(str(model_directory)))
    with pytest.raises(InputError, match="There is no model in"):
        find_model(str(model_directory / "missing"))


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(embedding_model, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install huggingface-hub"):
        find_model()
