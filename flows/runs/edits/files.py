"""Reads moves and names from a table, such as an edited export."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dccc_core.errors import InputError
from flows.runs.edits.requests import Move, TopicReference
from flows.sources.catalog import detect_columns, list_partitions, locate, read_partition
from flows.sources.records import Document, Skip
from flows.sources.tabular.columns import normalize_column_name
from storage.corpus import Corpus
from storage.documents.lookups import get_document_keys
from storage.errors import EditConflictError, RunCollectedError, RunNotFoundError
from storage.results.assignments import iter_assignments
from storage.results.topic_lookup import TopicLookup
from storage.results.topics import list_fit_topics
from storage.runs import get_published_run

_TOPIC_COLUMNS = ("topic", "topic_id", "topic_name")


@dataclass(frozen=True)
class _Row:
    location: str
    id: str
    cells: dict[str, str]  # the non-blank ones


def read_moves(corpus: Corpus, path: str, create_topics: bool = False) -> Move:
    """Read the columns `id` and `topic`, `topic_id` or `topic_name`. Blank topics are skipped.

    A table with a `run_id` column is an export, of which only the changed rows are moves.
    """
    rows = _read_rows(path, ("id",), _TOPIC_COLUMNS, ("run_id",))
    with corpus.database.read() as connection:
        head = get_published_run(connection, corpus)
        lookup = TopicLookup(connection, head)
        escaped_ids = [row.id for row in rows if "'" in row.id]
        literal_ids = get_document_keys(connection, head, escaped_ids)
    rows_by_run: dict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        document_id = row.id if row.id in literal_ids else _unescape_formula(row.id)
        rows_by_run[row.cells.pop("run_id", "")].append(_Row(row.location, document_id, row.cells))
    for run_id, exported_rows in rows_by_run.items():
        if run_id:
            _drop_unchanged_cells(corpus, path, run_id, exported_rows, lookup, create_topics)

    targets: dict[str, TopicReference] = {}
    for row in (row for run_rows in rows_by_run.values() for row in run_rows if row.cells):
        references = {_resolve_reference(lookup, cell) for cell in row.cells.values()}
        references |= {targets[row.id]} if row.id in targets else set()
        if len(references) > 1:
            listed = " and ".join(sorted(f"'{reference}'" for reference in references))
            raise InputError(
                f"{path}, {row.location}: document '{row.id}' has the topics {listed}."
            )
        targets[row.id] = references.pop()
    if not targets:
        raise InputError(f"{path} moves no document: each topic is blank, or as it was exported.")
    return Move(targets, create_topics)


def read_names(path: str) -> dict[str, str]:
    """Return the new name by topic id or name. Rows with a blank name are skipped."""
    name_columns = "new_name", "name", "topic_name"
    names: dict[str, str] = {}
    for row in _read_rows(path, ("topic_id", "topic", "id"), name_columns):
        name = next((row.cells[column] for column in name_columns if column in row.cells), None)
        if name and names.setdefault(row.id, name) != name:
            raise InputError(f"{path}, {row.location}: topic '{row.id}' has two different names.")
    if not names:
        raise InputError(f"{path} renames no topic: each name is blank.")
    return names


def _read_rows(
    path: str, id_names: Sequence[str], value_names: Sequence[str], optional: Sequence[str] = ()
) -> list[_Row]:
    """Read the first of the columns `id_names`, and all of `value_names` that the table has."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"There is no file {path}.")
    source = locate(path)
    [partition] = list_partitions(source, ignore=())
    problem = None
    for id_name in id_names:
        source = locate(path, id=id_name, text=(id_name,))
        try:
            columns = detect_columns(source, partition)
        except InputError as error:
            problem = error
            continue
        available = set(map(normalize_column_name, columns.available if columns else ()))
        names = [n for n in (*value_names, *optional) if normalize_column_name(n) in available]
        if set(names) & set(value_names):
            source = locate(path, id=id_name, text=(id_name,), metadata=tuple(names))
            return list(_convert_items(path, read_partition(source, partition)))
    raise InputError(
        f"{path} must be a readable table with a header, a column {' or '.join(id_names)}, and a "
        f"column {' or '.join(value_names)}."
    ) from problem


def _convert_items(path: str, items: Iterator[object]) -> Iterator[_Row]:
    for item in items:
        # The id serves as the text, so a row without an id is skipped as blank.
        if isinstance(item, Skip) and not item.reason.endswith("is blank"):
            raise InputError(f"{path}, {item.location}: {item.reason}.")
        if isinstance(item, Document):
            cells = {name: _unescape_formula(cell) for name, cell in (item.metadata or {}).items()}
            yield _Row(item.location, item.id, cells)


def _drop_unchanged_cells(
    corpus: Corpus, path: str, run_id: str, rows: list[_Row], lookup: TopicLookup, create: bool
) -> None:
    """Remove from `rows` the topic ids and names that are as run `run_id` exported them."""
    try:
        with corpus.database.read() as connection:
            run = get_published_run(connection, corpus, int(run_id) if run_id.isdecimal() else 0)
            exported = {row.id: row for row in iter_assignments(connection, run)}
            default_names = {
                t.topic_id: t.name for t in list_fit_topics(connection, run.fit_run_id)
            }
    except RunNotFoundError, RunCollectedError:
        raise EditConflictError(
            f"{path} was exported from run {run_id}, which is not in the store, so its changes are "
            "unknown. Keep only the rows to move, and delete the column run_id."
        ) from None
    rows = [row for row in rows if row.id in exported]
    name_counts = Counter((exported[row.id].topic_id, row.cells.get("topic_name")) for row in rows)
    sizes = Counter(exported[row.id].topic_id for row in rows)
    for row in rows:
        original, name = exported[row.id], row.cells.get("topic_name")
        if row.cells.get("topic_id") == str(original.topic_id):
            del row.cells["topic_id"]
        # A topic that was renamed after the export has its earlier name in most of its rows.
        is_earlier_name = 2 * name_counts[original.topic_id, name] > max(
            2, sizes[original.topic_id]
        )
        is_earlier_name &= not (create or lookup.find_topic(name or ""))
        if is_earlier_name or name in (
            original.topic_name,
            default_names.get(original.topic_id or 0),
        ):
            row.cells.pop("topic_name", None)


def _resolve_reference(lookup: TopicLookup, cell: str) -> TopicReference:
    return topic.id if (topic := lookup.find_topic(cell)) else cell


def _unescape_formula(cell: str) -> str:
    """Remove the apostrophe that a CSV export puts before a cell that looks like a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip()[:1] in set("=+-@＝＋－＠") else cell
