"""The stems with which the page's search matches inflected words."""

from dataclasses import replace

from dccc_core.text.counts import TextSettings
from dccc_core.text.preprocess import count_words
from flows.queries.results import RankedTopic


def compute_search_stems(topics: list[RankedTopic], settings: TextSettings) -> dict[str, str]:
    """Map each topic name and term to the stems of its words, separated by spaces."""
    texts = list({text for topic in topics for text in (topic.name, *topic.terms)})
    words = count_words(texts, replace(settings, phrases=False))
    stems = [words.terms[index] for index in words.term_indices[words.counts.indices]]
    offsets = words.counts.indptr
    return {
        text: " ".join(sorted(set(stems[offsets[row] : offsets[row + 1]])))
        for row, text in enumerate(texts)
    }
