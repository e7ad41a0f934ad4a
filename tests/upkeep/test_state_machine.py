"""Random sequences of updates, edits, rollbacks, gc and erasures keep a store consistent."""

import itertools
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from flows.api import open_store
from tests.conftest import CommandLine
from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import find_traces

document_indices = st.integers(0, 1000)
corpus_numbers = itertools.count()


class StoreMachine(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.name = f"corpus{next(corpus_numbers)}"
        self.dccc = CommandLine(store, "--corpus", self.name)
        self.documents = {document["id"]: document for document in make_documents(each=10)}
        self.forgotten = {}
        self.edits = []  # (document id, topic id) for a move, else (None, None); None if undone
        self.edits_by_run = {0: []}
        self.serial_numbers = itertools.count()
        self.update_corpus()

    def update_corpus(self):
        documents = [*self.documents.values(), *self.forgotten.values()]
        source = write_jsonl(Path(f"{self.name}.jsonl"), documents)
        self.dccc.run(source, "--k", 3, "--mirror")
        assert set(self.dccc.get_topic_by_id()) == set(self.documents)

    def select_id(self, index):
        return sorted(self.documents)[index % len(self.documents)]

    def append_marker(self, document_id):
        marker = f"zorb{self.name}x{chr(97 + next(self.serial_numbers))}lax"
        self.documents[document_id]["text"] += f" {marker}"
        self.update_corpus()
        return marker

    @rule(count_per_topic=st.sampled_from([1, 5]))
    def add_documents(self, count_per_topic):
        added = make_documents(each=count_per_topic, prefix=f"{next(self.serial_numbers)}-")
        self.documents |= {document["id"]: document for document in added}
        self.update_corpus()

    @rule(index=document_indices)
    def update_document(self, index):
        self.append_marker(self.select_id(index))

    @rule(index=document_indices)
    def remove_document(self, index):
        del self.documents[self.select_id(index)]
        self.update_corpus()

    @rule(index=document_indices)
    def erase_document(self, index):
        document_id = self.select_id(index)
        marker = self.append_marker(document_id)
        self.forgotten[document_id] = self.documents.pop(document_id)
        self.dccc("forget", document_id, "--yes")
        assert find_traces(marker, self.dccc.store) == set()
        assert self.dccc.run_json("verify")["ok"]

    @rule(keep=st.sampled_from([1, 2]), history=st.sampled_from([0, 3]))
    def collect_garbage(self, keep, history):
        published = self.dccc.get_topic_by_id()
        self.dccc("gc", "--yes", "--keep", keep, "--history", history)
        assert self.dccc.get_topic_by_id() == published
        assert self.dccc.run_json("verify")["ok"]

    @precondition(lambda self: self.list_rollback_targets())
    @rule(index=st.integers(0, 1))
    def roll_back(self, index):
        targets = self.list_rollback_targets()
        target = targets[index % len(targets)]
        expected = self.dccc.get_topic_by_id("--run", target)
        self.dccc("rollback", target, "--yes")
        assert self.dccc.get_topic_by_id() == expected
        self.edits = list(self.edits_by_run[max(r for r in self.edits_by_run if r <= target)])

    def apply_edit(self, *arguments):
        """Run an edit command, and return the assignments before and after it."""
        before = self.dccc.get_topic_by_id()
        self.dccc(*arguments)
        return before, self.dccc.get_topic_by_id()

    def list_topic_ids(self):
        return [topic["id"] for topic in self.dccc.run_json("topics")]

    @rule(index=document_indices, topic_index=document_indices)
    def move_document(self, index, topic_index):
        ids, topic_ids = sorted(self.dccc.get_topic_by_id()), self.list_topic_ids()
        document_id, topic_id = ids[index % len(ids)], topic_ids[topic_index % len(topic_ids)]
        _, after = self.apply_edit("move", document_id, "--to", topic_id)
        assert after.get(document_id, topic_id) == topic_id
        self.edits.append((document_id, topic_id))

    @precondition(lambda self: len(self.list_topic_ids()) > 1)
    @rule()
    def merge_topics(self):
        merged_ids = self.list_topic_ids()[-2:]
        before, after = self.apply_edit("merge", *merged_ids)
        shared_ids = before.keys() & after.keys()
        assert len({after[i] for i in shared_ids if before[i] in merged_ids}) <= 1
        assert all(after[i] == before[i] for i in shared_ids if before[i] not in merged_ids)
        self.edits.append((None, None))

    @rule()
    def split_topic(self):
        topic_id = self.list_topic_ids()[0]
        before, after = self.apply_edit("split", topic_id)
        assert all(after.get(i, topic) == topic for i, topic in before.items() if topic != topic_id)
        self.edits.append((None, None))

    @precondition(lambda self: any(self.edits))
    @rule()
    def undo_last_edit(self):
        index = max(index for index, edit in enumerate(self.edits) if edit)
        self.dccc("edits", "--undo", index + 1)
        self.edits[index] = None
        assert self.dccc.run_json("verify")["ok"]

    @invariant()
    def check_edits(self):
        """All edits are listed, and each moved document is in its topic or in the successor."""
        undone = [edit["undone"] for edit in self.dccc.run_json("edits")]
        assert undone == [edit is None for edit in self.edits]
        rows = {row["id"]: row for row in self.dccc.run_json("export")}
        moves = {i: topic_id for i, topic_id in filter(None, self.edits) if i in rows}
        assert {i for i, row in rows.items() if row["decided_by"] == "user"} == moves.keys()
        for document_id, topic_id in moves.items():
            members = self.dccc.run_json("documents", "--topic", topic_id, "--limit", len(rows))
            assert document_id in {member["id"] for member in members}
        with open_store(self.dccc.store, self.name) as store:
            self.edits_by_run[store.runs()[0].id] = list(self.edits)

    def list_rollback_targets(self):
        with open_store(self.dccc.store, self.name) as store:
            head = store.published()
            return [r.id for r in store.runs() if r.fit_run_id and not r.freed_by and r != head]


@pytest.mark.both_stores
def test_store_stays_consistent_through_any_history(store):
    options = settings(
        max_examples=5 if "://" not in store else 2,
        stateful_step_count=12,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: StoreMachine(store), settings=options)
