"""Known categories in a run: steers its fit, and labels the documents added after it."""

import time

from dccc_core.categories.records import Categories, Steering
from dccc_core.errors import InputError
from dccc_core.results import Consensus, DeduplicatedCounts, Model, Predictions
from dccc_core.stored_names import get_kind
from dccc_core.text.counts import TextSettings, Vocabulary
from flows.engine.context import Ref, get_run_context
from flows.engine.step import (
    build_step_spec,
    get_output,
    get_ref,
    record_step,
    task,
    to_edge,
    to_outputs,
)
from flows.runs.semantic_inputs import get_semantic_inputs
from flows.runs.settings import Settings
from flows.sources.categories import read_categories
from flows.sources.records import SourceNotFoundError
from flows.steps.categories import apply_train_labels, select_train_labels, steer_topics
from storage.artifacts.blobs import has_payloads
from storage.documents.snapshots import Labels, Snapshot
from storage.lineage.executions import StepResult
from storage.results.categories import list_category_clusters
from storage.results.outputs import has_output
from storage.run_records import RunOutputs, RunSummary
from storage.runs import Run, get_head_run


def load_categories(labels: Ref[Labels], settings: Settings) -> Ref[Categories] | None:
    """Return the content of the categories file. Call it first, so that bad input fails early."""
    if settings.method == "paper" and (settings.categories or labels.load().train):
        raise InputError(
            "--method paper uses neither train labels nor categories. Use --method ensemble."
        )
    return _store_categories(settings.categories) if settings.categories else None


@task("categories")
def _store_categories(path: str) -> Ref[Categories]:
    context, started_at = get_run_context(), time.time()
    try:
        categories, reason = context.save_artifact(read_categories(path)), "the file was read"
    except SourceNotFoundError as error:
        with context.corpus.database.read() as connection:
            head = get_head_run(connection, context.corpus)
            is_saved = head and (head.settings or {}).get("categories") == path
            digest = head.outputs.get(get_kind(Categories)) if head and is_saved else None
            if not (digest and has_payloads(connection, context.corpus, [digest])):
                raise InputError(
                    f"{error} Name it again with --categories, or remove it with --categories ''."
                ) from None
        categories, reason = Ref(digest, Categories), "the file is missing, so its copy is used"
    spec = build_step_spec("categories", __name__, path=path)
    record_step(spec, StepResult([to_edge(categories)], False, reason), started_at)
    return categories


def steer_outputs(
    outputs: RunOutputs, categories: Ref[Categories] | None, settings: Settings
) -> RunOutputs:
    """Return the outputs of an unsupervised fit, with its model and predictions steered."""
    labels = get_ref(outputs, Labels)
    if not (categories or labels.load().train):
        return outputs
    embeddings, languages = get_semantic_inputs(outputs)
    steered = steer_topics(
        get_ref(outputs, DeduplicatedCounts),
        get_ref(outputs, Model),
        get_ref(outputs, Predictions),
        select_train_labels(labels),
        get_ref(outputs, Vocabulary),
        get_ref(outputs, TextSettings),
        settings.k if isinstance(settings.k, int) else settings.k_range or "auto",
        categories,
        get_ref(outputs, Snapshot) if embeddings else None,
        embeddings or None,
        languages,
    )
    return outputs | to_outputs(*steered, *([categories] if categories else []))


def label_new_documents(
    predictions: Ref[Predictions], snapshot: Ref[Snapshot], labels: Ref[Labels], fit: Run
) -> Ref[Predictions]:
    """Return `predictions` with the labeled documents added since `fit` in their categories."""
    if not (has_output(fit, Steering) and labels.load().train):
        return predictions
    current = snapshot.load()
    first_row = len(current) - current.count_since(get_output(fit, Snapshot).load().next_number)
    steering = get_output(fit, Steering)
    clusters = list_category_clusters(get_run_context().corpus, fit, steering.load().names)
    train_labels = select_train_labels(labels)
    return apply_train_labels(predictions, train_labels, steering, clusters, first_row)


def get_category_names(outputs: RunOutputs) -> list[str]:
    """Return the names of the leading clusters, which are the categories."""
    return get_ref(outputs, Steering).load().names if get_kind(Steering) in outputs else []


def summarize_categories(outputs: RunOutputs) -> RunSummary:
    labels = get_ref(outputs, Labels).load()
    return {
        "scored": int((labels.get_scored_codes() >= 0).sum()),
        "categories": len(get_category_names(outputs)),
        "train_labels": int((labels.get_train_labels().codes >= 0).sum()),
    }


def list_fit_notes(outputs: RunOutputs) -> list[str]:
    """Return the notes on a fit's topics. Those of the consensus are outdated by steering."""
    if get_kind(Steering) in outputs:
        return get_ref(outputs, Steering).load().notes
    return get_ref(outputs, Consensus).load().notes
