"""Matches rows whose ids have changed to the rows of a file's previous read.

A content id changes when its row is edited, and any id may change with the reader's version or
options. Rows that kept their ids are anchors; the rows between two anchors form a gap.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass

from flows.ingest.similarity import (
    MIN_SIMILARITY,
    Shingles,
    compute_containment,
    compute_dice,
    compute_shingles,
    is_distinct_match,
)
from flows.sources.records import Document
from storage.documents.index import Version, compute_short_hash

MIN_MOVED_SIMILARITY = 0.7  # for a row whose position is no evidence
_MAX_SHINGLE_FREQUENCY = 20
_MAX_CANDIDATES = 5

Gap = tuple[str | None, str | None]  # the ids of the anchors around it; None at the file's ends
TextLoader = Callable[[Collection[int]], dict[int, str]]


@dataclass(eq=False, slots=True)
class PreviousRow:
    location: str
    version: Version | None  # None for a forgotten row


@dataclass(eq=False, slots=True)
class NewRow:
    """A row whose id is not stored. `match` is set to the previous row that it replaces."""

    document: Document
    has_content_id: bool
    is_forgotten: bool = False
    match: PreviousRow | None = None


def match_rows(
    previous_rows: list[PreviousRow],
    rows: list[str | NewRow],
    load_texts: TextLoader,
    *,
    reader_changed: bool,
    file_changed: bool,
) -> None:
    """Set `match` on each new row that replaces a previous one. `rows` has ids for stored rows."""
    previous_rows.sort(key=lambda row: _get_sort_key(row.location))
    current_ids = {row for row in rows if isinstance(row, str)}
    removed = [r for r in previous_rows if not (r.version and r.version.id in current_ids)]
    if not removed:
        return
    ids_changed = False
    if reader_changed:
        ids_changed = _match_equal_texts(removed, _list_unmatched(rows), file_changed)
        if not file_changed:
            _match_locations(removed, [row for row in rows if isinstance(row, NewRow)])
    unmatched = _list_unmatched(rows)
    if any(row.has_content_id for row in unmatched):
        _match_edits(*_find_gaps(previous_rows, rows), load_texts, reader_changed)
        ids_changed |= reader_changed and sum(bool(row.match) for row in unmatched) > 1
    if any(row.version is None for row in removed):
        _match_forgotten(*_find_gaps(previous_rows, rows), reader_changed, ids_changed)


def has_unmatched_inner_row(rows: list[str | NewRow]) -> bool:
    """Return whether an unmatched row with a content id lies between two anchors."""
    gaps = _group_by_gap(rows).items()
    return any(
        all(gap) and row.has_content_id and not row.match for gap, group in gaps for row in group
    )


def _match_edits(
    previous_gaps: dict[Gap, list[PreviousRow]],
    gaps: dict[Gap, list[NewRow]],
    load_texts: TextLoader,
    reader_changed: bool,
) -> None:
    """Match similar rows at the same position between anchors, then very similar rows anywhere."""
    if all(_are_opposite_ends(previous_gap, gap) for previous_gap in previous_gaps for gap in gaps):
        return
    candidates = {row: gap for gap, members in previous_gaps.items() for row in members}
    texts = load_texts([row.version.number for row in candidates if row.version])
    shingles = {
        row: compute_shingles(texts[row.version.number])
        for row in candidates
        if row.version and row.version.number in texts
    }
    # A new reader may extract much more, or much less, of the same cell.
    compute_similarity = compute_containment if reader_changed else compute_dice
    for gap, rows in gaps.items():
        old_rows = previous_gaps.get(gap, [])
        if len(old_rows) != len(rows) or not any(gap):
            continue
        for old_row, row in zip(old_rows, rows, strict=True):
            if row.has_content_id and old_row in shingles and _has_same_time(old_row, row):
                row_shingles = compute_shingles(row.document.text)
                if compute_similarity(shingles[old_row], row_shingles) >= MIN_SIMILARITY:
                    row.match = old_row
                    del shingles[old_row]
    _match_similar_texts(shingles, candidates, gaps, reader_changed)


def _match_forgotten(
    previous_gaps: dict[Gap, list[PreviousRow]],
    gaps: dict[Gap, list[NewRow]],
    reader_changed: bool,
    ids_changed: bool,
) -> None:
    """Match forgotten rows by position alone, since their texts are erased."""
    for gap, rows in gaps.items():
        old_rows = previous_gaps.get(gap, [])
        is_aligned = len(old_rows) == len(rows) and any(gap)
        for old_row, row in zip(old_rows, rows, strict=False):
            if old_row.version or row.is_forgotten or not (row.has_content_id or ids_changed):
                continue
            # At either end of a file, a new row may have replaced a deleted one.
            is_in_place = reader_changed and old_row.location == row.document.location
            if (is_aligned and all(gap)) or (is_in_place and (ids_changed or is_aligned)):
                row.match = old_row


def _get_sort_key(location: str) -> tuple[str, int, str]:
    """Sort locations by their table and then by their trailing number."""
    return location.rstrip("0123456789"), len(location), location


def _list_unmatched(rows: list[str | NewRow]) -> list[NewRow]:
    return [r for r in rows if isinstance(r, NewRow) and not (r.match or r.is_forgotten)]


def _has_same_time(old_row: PreviousRow, row: NewRow) -> bool:
    time, version = row.document.time, old_row.version
    return not (time and version and version.time is not None) or time.timestamp() == version.time


def _match_equal_texts(removed: list[PreviousRow], rows: list[NewRow], file_changed: bool) -> bool:
    """Match by text hash, and return whether any row matched."""
    by_hash: dict[int, deque[PreviousRow]] = defaultdict(deque)
    for old_row in removed:
        if old_row.version:
            by_hash[old_row.version.text_hash].append(old_row)
    stored_count = sum(map(len, by_hash.values()))
    pairs = [
        (queue.popleft(), row)
        for row in rows
        if (queue := by_hash.get(compute_short_hash(row.document.text)))
    ]
    # In a rolling export, a few new rows repeat the text of a departed row by chance.
    if file_changed and 2 * len(pairs) <= stored_count:
        return False
    for old_row, row in pairs:
        row.match = old_row
    return bool(pairs)


def _match_locations(removed: list[PreviousRow], rows: list[NewRow]) -> None:
    matched = {row.match for row in rows}
    by_location = {row.location: row for row in removed if row not in matched}
    for row in rows:
        if not (row.match or row.is_forgotten):
            row.match = by_location.pop(row.document.location, None)


def _find_gaps(
    previous_rows: list[PreviousRow], rows: list[str | NewRow]
) -> tuple[dict[Gap, list[PreviousRow]], dict[Gap, list[NewRow]]]:
    """Group the unmatched rows of both reads by the anchors around them."""
    matched = {row.match for row in rows if isinstance(row, NewRow)}
    ids = [
        row
        if isinstance(row, str)
        else row.match.version.id
        if row.match and row.match.version
        else ""
        for row in rows
    ]
    anchors = {row.version.id for row in previous_rows if row.version}.intersection(ids)
    previous_items = [
        row.version.id if row.version and row.version.id in anchors else row
        for row in previous_rows
        if row.version or row not in matched
    ]
    items = [
        row_id if row_id in anchors else row
        for row_id, row in zip(ids, rows, strict=True)
        if row_id in anchors or (isinstance(row, NewRow) and not row.match)
    ]
    return _group_by_gap(previous_items), _group_by_gap(items)


def _group_by_gap[T](items: list[str | T]) -> dict[Gap, list[T]]:
    gaps: dict[Gap, list[T]] = {}
    anchor: str | None = None
    members: list[T] = []
    for item in items:
        if isinstance(item, str):
            if members:
                gaps[anchor, item], members = members, []
            anchor = item
        else:
            members.append(item)
    return gaps | ({(anchor, None): members} if members else {})


def _match_similar_texts(
    shingles: dict[PreviousRow, Shingles],
    previous_gaps: dict[PreviousRow, Gap],
    gaps: dict[Gap, list[NewRow]],
    reader_changed: bool,
) -> None:
    """Match each remaining row to a removed row that is much more similar than any other."""
    if not shingles:
        return
    postings: dict[str, list[PreviousRow]] = defaultdict(list)
    for old_row, old_shingles in shingles.items():
        for shingle in old_shingles:
            postings[shingle].append(old_row)
    rare = {key: rows for key, rows in postings.items() if len(rows) <= _MAX_SHINGLE_FREQUENCY}
    order = {row: index for index, row in enumerate(shingles)}
    first_rows = list(shingles)[:2]  # they supply the baseline where a template hides the others
    proposals = []
    for gap, rows in gaps.items():
        for row in rows:
            if row.match or row.is_forgotten or not row.has_content_id:
                continue
            row_shingles = compute_shingles(row.document.text)
            hits = Counter(old for key in sorted(rare.keys() & row_shingles) for old in rare[key])
            nearest = {old for old, _ in hits.most_common(_MAX_CANDIDATES)}.union(first_rows)
            scores = {old: compute_dice(row_shingles, shingles[old]) for old in nearest}
            best, *others = sorted(nearest, key=lambda old: (-scores[old], order[old]))
            is_in_place = reader_changed and best.location == row.document.location
            if (
                (is_in_place or scores[best] >= MIN_MOVED_SIMILARITY)
                and is_distinct_match(scores[best], scores[others[0]] if others else 0)
                and _has_same_time(best, row)
                and not _are_opposite_ends(previous_gaps[best], gap)
            ):
                proposals.append((scores[best], best, row))
    for _, old_row, row in sorted(proposals, key=lambda proposal: -proposal[0]):
        if shingles.pop(old_row, None):
            row.match = old_row


def _are_opposite_ends(first: Gap, second: Gap) -> bool:
    """A rolling export drops rows at one end and adds rows at the other."""
    ends = {(start is None, end is None) for start, end in (first, second)}
    return ends == {(True, False), (False, True)}
