"""The entry point for edits, shared by the commands and the HTTP API."""

from dataclasses import dataclass, replace

from dccc_core.edits.records import Edit, Edits
from flows.engine.runners import DirectRunner
from flows.runs.edits.building import build_edit, mark_undone
from flows.runs.edits.execute import publish_edits, record_edits
from flows.runs.edits.published import PublishedState
from flows.runs.edits.requests import EditRequest, Undo
from flows.runs.lifecycle import lock_corpus, start_run
from flows.runs.plan import Plan, get_edits_ref
from flows.runs.stored_documents import reuse_stored_documents
from storage.corpus import Corpus
from storage.errors import EditConflictError
from storage.results.edits import describe_edit
from storage.results.topic_lookup import TopicOrParent
from storage.results.topics import list_topic_events
from storage.runs import get_run


@dataclass(frozen=True)
class EditResult:
    """The field names are the JSON keys."""

    run: int
    edit: int  # its number
    reason: str
    topics: list[TopicOrParent]  # those that the edit names, as they are now
    changed: int  # the number of documents whose topic changed
    followed: int  # of those, the number that the corrected classifier moved
    notes: list[str]


def apply_edit(
    store: str | None,
    corpus_name: str,
    request: EditRequest,
    *,
    expected_run: int | None = None,
    wait: bool = True,
) -> EditResult:
    """Apply `request`, and publish the result as a run.

    Args:
        expected_run: The run whose topics the caller saw. If it has been replaced, the edit is
            only applied if its topics have continued unchanged since.
        wait: If false, raise `CorpusBusyError` instead of waiting for another run.

    Raises:
        TopicNotFoundError, DocumentNotFoundError, EditNotFoundError, EditConflictError, or
        another InputError. Nothing is changed then.
    """
    with lock_corpus(store, corpus_name, wait=wait) as corpus:
        return apply_edit_locked(corpus, request, expected_run)


def apply_edit_locked(
    corpus: Corpus, request: EditRequest, expected_run: int | None = None
) -> EditResult:
    """Like `apply_edit`, for a caller that holds the corpus lock and has no run in progress."""
    with start_run(corpus, DirectRunner()) as context:
        state = PublishedState(corpus)
        if isinstance(request, Undo):
            edits, number = mark_undone(state.edits, request.number), request.number
            edit, reason = edits.items[number - 1], f"edit {number} was undone"
        else:
            edit = replace(build_edit(state, request), run_id=context.run_id)
            edits = Edits([*state.edits.items, edit])
            number, reason = len(edits.items), f"edit {len(edits.items)}: {describe_edit(edit)}"
        if expected_run is not None:
            _check_unchanged(state, edit, expected_run)
        ingested = reuse_stored_documents(corpus, context.run_id, state.head.settings)
        plan = Plan("edit", reason, ["edit"], state.head, state.fit, base_fit=state.base_fit)
        plan = record_edits(replace(plan, edits=get_edits_ref(state.head)), edits)
        publish_edits(plan, ingested, number if edit.undone else None)
        return _build_result(state, PublishedState(corpus), edit, number)


def _check_unchanged(state: PublishedState, edit: Edit, expected_run: int) -> None:
    """Raise unless the head descends from `expected_run` with the topics of `edit` intact."""
    corpus, run, changed_ids = state.corpus, state.head, set[int | None]()
    with corpus.database.read() as connection:
        while run.id > expected_run and run.replaced_run_id and run.freed_by != "gc":
            for is_parent in (False, True):
                for event in list_topic_events(connection, run.id, is_parent=is_parent):
                    changed_ids |= (
                        set() if event.kind == "continued" else {event.topic, event.other}
                    )
            run = get_run(connection, corpus, run.replaced_run_id)
    # An undo names no topic, so it is enough that the expected run had this edit.
    is_changed = edit.run_id > expected_run if edit.undone else changed_ids & set(edit.topic_ids)
    if run.id != expected_run or is_changed:
        raise EditConflictError(
            f"Nothing was changed: the topics have changed since run {expected_run}, and run "
            f"{state.head.id} is now published. Check the topics, and repeat the edit."
        )


def _build_result(old: PublishedState, new: PublishedState, edit: Edit, number: int) -> EditResult:
    old_topics = new.snapshot.reindex_values(old.document_topics + 1, old.snapshot) - 1
    is_changed = (old_topics >= -1) & (old_topics != new.document_topics)
    is_new_move = edit.kind == "move" and not edit.undone
    return EditResult(
        new.head.id,
        number,
        new.head.reason or "",
        [new.lookup.by_id[topic_id] for topic_id in edit.topic_ids if topic_id in new.lookup.by_id],
        int(is_changed.sum()),
        int((is_changed & ~new.predictions.by_user).sum()) if is_new_move else 0,
        new.head.summary["notes"],
    )
