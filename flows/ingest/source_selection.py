"""Combines a corpus's saved sources with those that a run names."""

from pathlib import Path

from flows.sources.catalog import detect_columns, list_partitions, locate
from flows.sources.records import Source
from storage.lineage.executions import compute_digest
from storage.runs import Run


def get_source_key(source: Source) -> str:
    """Return the identity of `source`, which excludes its reader options."""
    if source.table:
        return f"{source.location} table {source.table}"
    if source.query:
        return f"{source.location} query {compute_digest(source.query)[:8]}"
    return source.location


def resolve_source(source: Source) -> Source:
    return locate(**source.model_dump(exclude_defaults=True))


def check_named(sources: list[Source]) -> None:
    for source in sources:
        list_partitions(resolve_source(source), ignore=())


def check_columns(saved_run: Run | None, named: list[Source], settle_seconds: float) -> None:
    """Validate the columns of each named file or table that is new or has new options.

    Queries may be slow and a directory's invalid files are only skipped, so neither is checked.
    """
    saved_sources = get_saved_sources(saved_run)
    for source in choose_sources(saved_run, named, replace=True):
        if source not in saved_sources and (source.table or Path(source.location).is_file()):
            [partition] = list_partitions(source, ignore=(), settle_seconds=settle_seconds)
            if not partition.busy:
                detect_columns(source, partition)


def choose_sources(saved_run: Run | None, named: list[Source], replace: bool) -> list[Source]:
    """Return the sources to read. A named source inherits the saved options that it omits."""
    saved_sources = {get_source_key(source): source for source in get_saved_sources(saved_run)}
    selected = {} if replace else dict(saved_sources)
    for source in map(resolve_source, named):
        saved_source = saved_sources.get(get_source_key(source), source)
        selected[get_source_key(source)] = saved_source.model_copy(
            update=source.model_dump(exclude_defaults=True)
        )
    return list(selected.values())


def get_saved_sources(run: Run | None) -> list[Source]:
    """Return the sources of `run`, without the keys that only relocation uses."""
    return [
        Source(**{name: value for name, value in values.items() if name in Source.model_fields})
        for values in (run and run.sources) or []
    ]
