"""Shows what a merge or split would produce. It stores nothing and takes no lock."""

from dataclasses import dataclass

import numpy as np

from dccc_core.edits.records import PARENT_KINDS
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.topics.describe import describe_clusters
from dccc_core.topics.naming import name_topics
from flows.engine.context import open_read_context
from flows.engine.step import get_output
from flows.runs.edits.building import build_edit
from flows.runs.edits.published import PublishedState
from flows.runs.edits.requests import Merge, Split
from flows.steps.describe import open_text_source
from storage.corpus import Corpus
from storage.documents.lookups import get_document_ids
from storage.documents.snapshots import Snapshot


@dataclass(frozen=True)
class PreviewTopic:
    id: int
    name: str  # the edit may publish another default name, as it compares all topics
    size: int
    terms: list[str]
    examples: list[str]  # document ids, most typical first


@dataclass(frozen=True)
class Preview:
    run: int  # as `expected_run`, it makes `apply_edit` refuse if these topics have changed
    topics: list[PreviewTopic]


def preview_edit(corpus: Corpus, request: Merge | Split) -> Preview:
    """Return the topics or parents that `request` would produce from the published run."""
    with open_read_context(corpus):
        state = PublishedState(corpus)
        edit, head, topics = build_edit(state, request), state.head, state.document_topics
        topic_ids = edit.topic_ids if isinstance(request, Split) else edit.topic_ids[:1]
        # The other documents share the last label, against which terms are ranked.
        labels = np.where(topics >= 0, len(topic_ids), -1)
        if edit.kind not in PARENT_KINDS:
            labels[np.isin(topics, edit.topic_ids)] = 0
        for index, group in enumerate(edit.groups):
            values = topics if edit.kind in PARENT_KINDS else state.documents.keys
            labels[np.isin(values, group.members)] = min(index, len(topic_ids) - 1)
        descriptions = describe_clusters(
            state.documents.collection,
            labels,
            get_output(head, Vocabulary).load(),
            state.predictions.confidence,
            open_text_source(get_output(head, Snapshot), get_output(head, TextSettings)),
        )
        by_id = dict(zip(topic_ids, descriptions, strict=False))
        names = name_topics(by_id) | state.lookup.user_names
        names |= {rename.topic_id: rename.name for rename in edit.renames}
        previews = []
        with corpus.database.read() as connection:
            for index, (topic_id, description) in enumerate(by_id.items()):
                numbers = state.snapshot.numbers[description.examples].tolist()
                ids = get_document_ids(connection, head, numbers)
                size, examples = int((labels == index).sum()), [ids[n] for n in numbers]
                previews.append(
                    PreviewTopic(topic_id, names[topic_id], size, description.terms, examples)
                )
    return Preview(head.id, previews)
