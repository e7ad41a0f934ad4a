"""Chooses a run's mode: no-op, incremental update (`assign`) or full fit."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal, NamedTuple

from dccc_core.edits.records import Edits
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.engine.context import Ref
from flows.engine.step import get_output, to_outputs
from flows.runs.category_changes import describe_label_change, has_new_categories
from flows.runs.settings import Settings
from storage.artifacts.blobs import has_payloads
from storage.corpus import Corpus
from storage.documents.snapshots import Labels, Snapshot
from storage.lineage.executions import describe_changes
from storage.results.outputs import has_output
from storage.run_records import Cause
from storage.runs import Run, get_head_run, get_last_publishing_run, get_run

# A refit is due once this share of the fit's documents has been added, edited or removed.
REFIT_SHARE = 0.2
_SEMANTIC_MODULES = ("flows.runs.semantic_stages", "flows.steps.embed")


class WarmStart(NamedTuple):
    """The digests of the previous fit's artifacts from which a refit starts."""

    snapshot: str
    predictions: str


@dataclass(frozen=True)
class Plan:
    mode: Literal["fit", "assign", "edit", "none"]
    reason: str
    causes: list[Cause]
    head: Run | None = None  # the published run
    fit: Run | None = None  # the fit or edit run whose model the published run uses
    warm_start: WarmStart | None = None
    base_fit: Run | None = None  # the full fit that `fit` is, or derives from
    edits: Ref[Edits] | None = None  # the users' edits to apply


def get_edits_ref(run: Run) -> Ref[Edits] | None:
    return get_output(run, Edits) if has_output(run, Edits) else None


def compute_fit_code_digest(semantic: bool) -> str:
    """Digest the code and libraries of a fit. Those of embeddings count only if `semantic`."""
    return compute_code_fingerprint("flows.runs.fit", () if semantic else _SEMANTIC_MODULES).digest


def plan_update(
    corpus: Corpus,
    snapshot: Ref[Snapshot],
    labels: Ref[Labels],
    settings: Settings,
    refit: bool,
    *,
    has_changed_attributes: bool = False,
) -> Plan:
    """Return the cheapest plan that brings the published topics up to date with `snapshot`."""
    with corpus.database.read() as connection:
        head = get_head_run(connection, corpus)
        if head is None:
            return Plan("fit", "the corpus has no topics yet", ["data"])
        fit = get_run(connection, corpus, head.fit_run_id)
        base_fit = get_run(connection, corpus, head.base_fit_id)
        has_model = not fit.freed_by and has_payloads(connection, corpus, [fit.outputs["model"]])
        last_run = get_last_publishing_run(connection, corpus)
        assert last_run is not None
        is_rollback = last_run.mode == "rollback"
        undone = get_run(connection, corpus, last_run.replaced_run_id) if is_rollback else head
    build_plan = partial(Plan, head=head, fit=fit, base_fit=base_fit, edits=get_edits_ref(head))
    same_data = to_outputs(snapshot, labels).items() <= last_run.outputs.items()
    is_restored = (
        same_data
        and _is_rollback_in_effect(last_run, settings)
        and not has_new_categories(settings.categories, head, undone)
    )
    if is_restored and has_model and not refit and not has_changed_attributes:
        reason = f"run {head.id} was restored by a rollback, and nothing has changed since"
        return build_plan("none", reason, [])

    # The head's settings are the fit's, except that an incremental update may change `parents`.
    fit_settings = Settings(**head.settings or {})
    reasons: dict[Cause, str] = {}
    if refit:
        reasons["request"] = "a refit was requested"
    if changes := describe_changes(asdict(fit_settings), asdict(settings)):
        reasons["settings"] = f"settings changed: {', '.join(changes)}"
    if base_fit.code != compute_fit_code_digest(fit_settings.semantic):
        reasons["code"] = "dccc or one of its libraries was updated"
    same_texts = snapshot == get_output(base_fit, Snapshot)
    if not has_model:
        reasons["data"] = "documents were forgotten" if fit.freed_by else "the model was lost"
    elif not same_data and not same_texts:
        turnover = _compute_turnover(get_output(base_fit, Snapshot).load(), snapshot.load())
        if turnover >= REFIT_SHARE:
            reasons["data"] = f"the documents changed by {turnover:.0%} since the last fit"

    if has_model and "data" not in reasons:
        if settings.categories == fit_settings.categories and has_new_categories(
            settings.categories, head
        ):
            reasons["data"] = "the categories file changed"
        elif not to_outputs(snapshot, labels).items() <= head.outputs.items() and (
            change := describe_label_change(snapshot, labels, head, base_fit, is_rollback)
        ):
            reasons["data"] = change

    can_warm_start = settings.can_warm_start_from(fit_settings)
    warm_start = _find_warm_start(base_fit, same_texts) if can_warm_start else None
    if reasons:
        data_cause: list[Cause] = [] if same_data or "data" in reasons else ["data"]
        causes, reason = [*reasons, *data_cause], "; ".join(reasons.values())
        same_topics = asdict(fit_settings) | {"parents": settings.parents} == asdict(settings)
        only_regroups = same_topics and list(reasons) == ["settings"]
        return build_plan(
            "assign" if only_regroups else "fit", reason, causes, warm_start=warm_start
        )
    if same_data and has_changed_attributes:
        return build_plan(
            "assign", "only time or metadata changed", ["data"], warm_start=warm_start
        )
    if same_data:
        return build_plan("none", "nothing is new", [])
    return build_plan(
        "assign", "too little has changed for a refit", ["data"], warm_start=warm_start
    )


def _is_rollback_in_effect(run: Run, settings: Settings) -> bool:
    """A schedule that still passes the settings which a rollback undid must not revert it."""
    if run.mode != "rollback":
        return False
    saved_settings = run.settings, run.summary["undone_settings"]
    return any(settings == Settings(**values or {}) for values in saved_settings)


def _compute_turnover(previous: Snapshot, snapshot: Snapshot) -> float:
    """An edit counts once, although it retires one version and adds another."""
    added_count = snapshot.count_since(previous.next_number)
    removed_count = len(previous) - (len(snapshot) - added_count)
    return max(added_count, removed_count) / len(previous)


def _find_warm_start(fit: Run, same_texts: bool) -> WarmStart | None:
    """With unchanged texts, reuse the warm start of `fit`, so that the refit reproduces it."""
    if not same_texts:
        predictions = fit.outputs.get("unedited-verdicts", fit.outputs["verdicts"])
        return WarmStart(fit.outputs["snapshot"], predictions)
    if "earlier-snapshot" in fit.outputs:
        return WarmStart(fit.outputs["earlier-snapshot"], fit.outputs["earlier-verdicts"])
    return None
