"""The new topics that a run detected and did not add, because the number of topics is fixed."""

from dataclasses import dataclass

from flows.steps.new_topics import DetectedTopics
from storage.corpus import Corpus
from storage.documents.lookups import get_document_ids
from storage.results.outputs import has_output, load_output
from storage.runs import Run


@dataclass(frozen=True)
class Candidate:
    """An item of `candidates` in a run's result."""

    size: int
    terms: list[str]
    document_ids: list[str]  # the most typical first
    keys: list[int]  # their version numbers


def list_candidates(corpus: Corpus, run: Run) -> list[Candidate]:
    # An edit run may inherit the output from the run that it edits.
    if run.mode == "edit" or not has_output(run, DetectedTopics):
        return []
    candidates = []
    for topic in load_output(corpus, run, DetectedTopics).topics:
        numbers = topic.numbers.tolist()
        with corpus.database.read() as connection:
            ids = get_document_ids(connection, run, numbers)
        candidates.append(Candidate(len(numbers), topic.terms, [ids[n] for n in numbers], numbers))
    return candidates
