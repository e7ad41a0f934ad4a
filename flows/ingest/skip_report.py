"""Summarises skipped records for a run's result. Reasons never contain document text."""

from collections import Counter, defaultdict

from flows.ingest.id_resolver import SUPERSEDED_PREFIX
from flows.ingest.listing import ListedFile
from flows.ingest.stored_documents import is_forgotten_skip
from storage.documents.index import Skipped

MIN_WARNING_SHARE = 0.1
MAX_LISTED_SKIPS = 20


def build_warnings(present: list[ListedFile], skips: list[Skipped], sources: set[str]) -> list[str]:
    """Return a sentence for each of `sources` that lost a large or unknown share of its records."""
    source_by_file = {file.state.id: file.state.source for file in present}
    record_counts: Counter[str] = Counter()
    for file in present:
        record_counts[file.state.source] += file.state.records
    skips_by_source: dict[str, list[Skipped]] = defaultdict(list)
    for skip in skips:
        is_expected = is_forgotten_skip(skip) or skip.reason.startswith(SUPERSEDED_PREFIX)
        if not is_expected and source_by_file.get(skip.file_id) in sources:
            skips_by_source[source_by_file[skip.file_id]].append(skip)
    file_counts = Counter(source_by_file.values())
    warnings = []
    for source, source_skips in skips_by_source.items():
        total = max(record_counts[source], len(source_skips))
        # One unreadable file counts as a single record, however many rows it has.
        unreadable = [skip for skip in source_skips if skip.unreadable]
        unreadable_count = len({skip.file_id for skip in unreadable})
        if len(source_skips) >= MIN_WARNING_SHARE * total:
            share = f"{len(source_skips):,} of {total:,} records ({len(source_skips) / total:.0%})"
            summary, causes = f"{share} were skipped", source_skips
        elif unreadable_count >= MIN_WARNING_SHARE * file_counts[source]:
            share = f"{unreadable_count:,} of {file_counts[source]:,} files"
            summary, causes = f"{share} could not be read completely", unreadable
        else:
            continue
        [(reason, _)] = Counter(skip.reason for skip in causes).most_common(1)
        warnings.append(f"{source}: {summary}. Most common reason: {reason.rstrip('.')}.")
    return warnings


def list_new_skips(
    present: list[ListedFile], previous: list[Skipped], current: list[Skipped]
) -> list[dict[str, str]]:
    """Return up to MAX_LISTED_SKIPS skips that are not in `previous`, unreadable files first."""
    names = {file.state.id: file.part.name for file in present}
    reported = set(previous) if current else set()
    new_skips = (skip for skip in current if not is_forgotten_skip(skip) and skip not in reported)
    return [
        {"file": names[skip.file_id], "location": skip.location, "reason": skip.reason}
        for skip in sorted(new_skips, key=lambda skip: not skip.unreadable)[:MAX_LISTED_SKIPS]
    ]
