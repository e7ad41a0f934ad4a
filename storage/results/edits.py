"""Reads a run's edits, and keeps the names that edits gave in step with the published run."""

from sqlalchemy import Connection

from dccc_core.edits.records import Edit, Edits
from storage.corpus import Corpus
from storage.results.outputs import has_output, load_output
from storage.results.renaming import set_user_name
from storage.results.topics import get_user_names
from storage.runs import Run


def load_edits(corpus: Corpus, run: Run | None) -> Edits:
    return load_output(corpus, run, Edits) if run and has_output(run, Edits) else Edits()


def update_edit_names(connection: Connection, corpus: Corpus, old: Edits, new: Edits) -> None:
    """Revert the names from edits that only `old` has, and set those that only `new` has."""
    old_edits, new_edits = (
        {e.run_id: e for e in item.get_active().values()} for item in (old, new)
    )
    for run_id in sorted(old_edits.keys() - new_edits.keys(), reverse=True):
        for rename in old_edits[run_id].renames:
            # A later rename takes precedence. A created topic keeps its name in earlier runs.
            is_current = get_user_names(connection, corpus.id).get(rename.topic_id) == rename.name
            if is_current and rename.topic_id not in old_edits[run_id].new_topic_ids:
                set_user_name(connection, corpus, rename.topic_id, rename.previous_name)
    for run_id in sorted(new_edits.keys() - old_edits.keys()):
        for rename in new_edits[run_id].renames:
            if get_user_names(connection, corpus.id).get(rename.topic_id) == rename.previous_name:
                set_user_name(connection, corpus, rename.topic_id, rename.name)


def describe_edit(edit: Edit) -> str:
    """Describe `edit` by ids and counts, which an erasure does not need to remove."""
    first_id, ids = edit.topic_ids[0], _join_ids(edit.topic_ids)
    count = sum(len(group.members) for group in edit.groups)
    documents = f"{count:,} document{'' if count == 1 else 's'}"
    noun = "parent" if "parent" in edit.kind else "topic"
    match edit.kind:
        case "merge" | "merge-parents":
            return f"merged {noun}s {ids} into {first_id}"
        case "split" | "split-parent":
            return f"split {noun} {first_id} into {ids}"
        case "add":
            return f"{'detected' if edit.is_detected else 'added'} topic {first_id}, of {documents}"
        case "move-topics":
            moved = edit.groups[0].members.tolist()
            return f"moved topic{'s' * (len(moved) > 1)} {_join_ids(moved)} to parent {first_id}"
        case "move" if len(edit.topic_ids) > 1:
            return f"moved {documents} to {len(edit.topic_ids)} topics"
        case "move":
            return f"moved {documents} to {'new ' if edit.new_topic_ids else ''}topic {first_id}"


def _join_ids(ids: list[int]) -> str:
    return " and ".join(filter(None, (", ".join(map(str, ids[:-1])), str(ids[-1]))))
