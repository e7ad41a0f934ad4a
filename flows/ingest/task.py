"""The ingest task: creates the next snapshot and records its lineage."""

import time

from dccc_core.errors import InputError
from flows.engine.context import Ref, get_run_context
from flows.engine.step import build_step_spec, get_output, record_step, task, to_edge
from flows.ingest.delta import IngestDelta, ingest_sources
from flows.ingest.listing import Listing, list_sources
from flows.ingest.relocation import list_moves
from flows.ingest.source_selection import get_source_key, resolve_source
from flows.sources.records import Source
from storage.documents.index import get_forgotten_hashes, list_file_states
from storage.documents.snapshots import Labels, Shard, Snapshot
from storage.lineage.executions import StepResult, compute_digest, find_cached_result
from storage.runs import get_last_configured_run, get_last_finished_run


# Not a dataclass, since Prefect would traverse every id in it.
class IngestResult:
    def __init__(
        self, snapshot: Ref[Snapshot], labels: Ref[Labels], delta: IngestDelta, listing: Listing
    ) -> None:
        self.snapshot, self.labels, self.intake = snapshot, labels, delta
        errors = [] if listing.present else list(listing.missing.values())
        self.all_missing = errors[0] if errors else None
        self.has_changed_attributes = len(delta.changes.changed_attributes) > 0


@task("ingest")
def ingest_documents(
    sources: list[Source], named: list[Source], mirror: bool, settle_seconds: float
) -> IngestResult:
    context, started_at = get_run_context(), time.time()
    corpus = context.corpus
    with corpus.database.read() as connection:
        last_run = get_last_finished_run(connection, corpus)
        moves = list_moves(get_last_configured_run(connection, corpus))
        states = list_file_states(connection, corpus)
        forgotten = get_forgotten_hashes(connection, corpus)
    listing = list_sources(sources, states, corpus.database.file, settle_seconds, forgotten)
    spec = build_step_spec(
        "ingest",
        __name__,
        sources=[source.model_dump(exclude_defaults=True) for source in sources],
        mirror=mirror,
        after_run=last_run.id if last_run else None,
        files=_compute_listing_digest(listing),
    )
    # A cache hit means that a run with identical files was killed before it published.
    if (cached := find_cached_result(corpus, spec)) and len(cached.outputs) > 2:
        record_step(spec, cached, started_at)
        digests = dict(cached.outputs)
        delta = Ref(digests["intake"], IngestDelta).load()
        return IngestResult(
            Ref(digests["snapshot"], Snapshot), Ref(digests["labels"], Labels), delta, listing
        )

    previous, previous_labels = Snapshot(), Labels()
    if last_run:
        snapshot, labels = get_output(last_run, Snapshot), get_output(last_run, Labels)
        previous, previous_labels = snapshot.load(), labels.load()
    # An unreadable source among several is skipped, unless this run names it.
    strict_keys = {
        get_source_key(resolve_source(source))
        for source in (named if len(sources) > 1 else sources)
    }
    new_snapshot, new_labels, delta = ingest_sources(
        previous, previous_labels, listing, states, sources, strict_keys, mirror, moves
    )
    if not len(new_snapshot):
        raise _build_empty_corpus_error(listing, delta)

    is_unchanged = new_snapshot is previous and new_labels is previous_labels
    if not is_unchanged:
        previous_refs = (snapshot, labels) if last_run else None
        snapshot, labels = context.save_artifact(new_snapshot), context.save_artifact(new_labels)
        is_unchanged = (snapshot, labels) == previous_refs
    is_unchanged = is_unchanged and not len(delta.changes.changed_attributes)
    outputs = [to_edge(snapshot), to_edge(labels)]
    if not is_unchanged:
        previous_digests = {shard.digest for shard in previous.shards}
        shards = [
            Ref(shard.digest, Shard)
            for shard in new_snapshot.shards
            if shard.digest not in previous_digests
        ]
        outputs += [to_edge(context.save_artifact(delta)), *map(to_edge, shards)]
    record_step(
        spec, StepResult(outputs, is_unchanged, _format_reason(delta, is_unchanged)), started_at
    )
    return IngestResult(snapshot, labels, delta, listing)


def _compute_listing_digest(listing: Listing) -> str:
    """Hash the listing. A partition without a fingerprint makes the digest unique."""
    return compute_digest(
        [
            [file.part.name, file.part.busy, file.part.fingerprint or time.time(), file.reader]
            for file in listing.present
        ]
    )


def _format_reason(delta: IngestDelta, is_unchanged: bool) -> str:
    if is_unchanged:
        return "the sources have nothing new"
    kinds = [kind for kind in ("new", "changed", "removed") if delta.counts[kind]]
    summary = ", ".join(f"{delta.counts[kind]:,} {kind}" for kind in kinds)
    if kinds:
        return f"documents: {summary}"
    return "time or metadata changed" if len(delta.changes.changed_attributes) else "labels changed"


def _build_empty_corpus_error(listing: Listing, delta: IngestDelta) -> InputError:
    for error in listing.missing.values():
        return error
    if not delta.changes.skipped:
        return InputError("The sources hold no documents. `dccc run --dry-run` shows what is read.")
    first = delta.changes.skipped[0]
    name = next(state.name for state in delta.changes.files if state.id == first.file_id)
    return InputError(
        f"The sources hold no usable document: all {delta.counts['skipped']:,} records were "
        f"skipped. The first is {name} {first.location}".rstrip()
        + f": {first.reason.rstrip('.')}."
    )
