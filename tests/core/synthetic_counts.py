"""Synthetic count matrices with known topics."""

import numpy as np
from scipy.sparse import csr_array

from dccc_core.collection import deduplicate_rows
from dccc_core.in_memory_fit import InMemoryStages, fit_in_memory
from dccc_core.linalg.matrices import as_counts
from dccc_core.stages import run_stages

TERMS_PER_TOPIC = 30
N_TERMS = 16 * TERMS_PER_TOPIC


def make_count_matrix(sizes, *, seed=0, length=25, topic_fraction=0.6):
    """Return counts and topics. A token is topic-specific with probability `topic_fraction`."""
    rng = np.random.default_rng(seed)
    topics = np.repeat(np.arange(len(sizes)), sizes)
    zipf = 1 / np.arange(2, TERMS_PER_TOPIC + 2)
    rows = np.zeros((len(topics), N_TERMS))
    for row, topic in zip(rows, topics, strict=True):
        probabilities = np.full(N_TERMS, (1 - topic_fraction) / N_TERMS)
        probabilities[topic * TERMS_PER_TOPIC : (topic + 1) * TERMS_PER_TOPIC] += (
            topic_fraction * zipf / zipf.sum()
        )
        row[:] = rng.multinomial(length, probabilities)
    return as_counts(csr_array(rows)), topics


def make_long_count_matrix(k, cluster_size, *, topic_spread, family_spread=0):
    """Return long documents whose topic and topic family perturb one term distribution."""
    rng = np.random.default_rng(0)
    topics, base_frequencies = np.repeat(np.arange(k), cluster_size), 1 / np.arange(20, 3020)
    shifts = rng.normal(0, family_spread, (2, len(base_frequencies)))[np.arange(k) % 2]
    probabilities = base_frequencies * np.exp(shifts + rng.normal(0, topic_spread, shifts.shape))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return as_counts(csr_array(rng.multinomial(1500, probabilities[topics]))), topics


def finish_fit(collection, initial_partition, method="ensemble"):
    """Return the model and the predictions of a fit that starts from `initial_partition`."""
    stages = InMemoryStages(collection, initial_partition.n_clusters, method, 0)
    stages.initialize_partition = lambda: initial_partition
    result = run_stages(stages)
    return result.model, result.predictions


def run_fit(counts, k, method="ensemble"):
    collection = deduplicate_rows(counts)
    result = fit_in_memory(collection, k, method, 0)
    return collection, result.model, result.predictions


def is_same_partition(labels_a, labels_b):
    return (
        len(set(zip(labels_a, labels_b, strict=True))) == len(set(labels_a)) == len(set(labels_b))
    )
