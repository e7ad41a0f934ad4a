"""Selection of a table's id, text, label, time and metadata columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from dccc_core.errors import InputError
from flows.sources.records import Columns, Source
from flows.sources.tabular.time_hint import suggest_time_column

Sample = Mapping[str, Sequence[str]]  # the first values of each column

TEXT_NAMES = {"body", "content", "description", "message", "comment", "review", "abstract"}
NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")
_HEADING_NAMES = {"subject", "summary", "title", "headline", "shortdescription"}
# In order of priority, so that the choice does not depend on the column order.
_ID_NAMES = [
    prefix + suffix
    for prefix in ("ticket", "issue", "workitem", "incident", "case", "request", "doc", "document",
                   "message", "review", "conversation")
    for suffix in ("key", "id", "number", "nummer", "no", "nr", "#")
]  # fmt: skip
_TICKET_CODE = re.compile(r"[A-Z][A-Z\d]*-?\d+")
_TIMESTAMP = re.compile(NUMBER.pattern + r"([AP]M ?)?((GMT|UTC)[-+\d:]*)?")
_MIN_PROSE_BYTES = 12  # in bytes, which weigh Chinese and English about equally


def normalize_column_name(name: str) -> str:
    """Remove the case, spacing and Unicode form that vary between exports."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def choose_columns(table: str, sample: Sample, source: Source, primary_key: str | None) -> Columns:
    """Resolve the columns that `source` names, and infer the others from `sample`."""
    has_header = source.header_row is not None or _has_numeric_column(sample)

    def resolve_column(name: str | None, option: str) -> str | None:
        return None if name is None else require_column(table, sample, name, option, has_header)

    id = resolve_column(source.id, "--id") or _find_column(sample, "id") or primary_key
    id_candidates = [id] if id else _list_id_candidates(sample)
    label = resolve_column(source.label, "--label") or _find_column(sample, "label")
    train_label = resolve_column(source.train_label or None, "--train-label")
    time = resolve_column(source.time, "--time")
    metadata = tuple(resolve_column(name, "--metadata") or "" for name in source.metadata or ())
    # --text is split at commas, which a survey question may contain.
    joined = _find_column(sample, ",".join(source.text)) if source.text else None
    text = [joined] if joined else [resolve_column(name, "--text") or "" for name in source.text]
    reserved = {*id_candidates, label, train_label, time, *metadata}
    unused = {name: sample[name] for name in sample if name not in reserved}
    if not (text := text or _infer_text_columns(sample, unused, has_header)):
        hint = _format_hint(sample, "--text", has_header)
        raise InputError(f"{table} has no obvious text column. {hint}")
    guess = None if id else next((n for n in id_candidates if _is_unique(sample, n, text)), None)
    # A repeated header name, numbered by its position, stands for all of its columns.
    repeats = (n for first in text for i, n in enumerate(sample, 1) if n in (first, f"{first} {i}"))
    text = list(dict.fromkeys(repeats))
    return Columns(
        id or guess,
        tuple(text),
        label,
        time,
        tuple(sample),
        is_id_guessed=guess is not None,
        metadata=metadata,
        train_label=train_label,
        suggested_time=None if time else suggest_time_column(sample),
    )


def require_column(
    table: str, names: Collection[str], name: str, option: str, has_header: bool = True
) -> str:
    if column := _find_column(names, name):
        return column
    raise InputError(f"{table} has no column {name!r}. {_format_hint(names, option, has_header)}")


def _find_column(names: Collection[str], name: str) -> str | None:
    key = normalize_column_name(name)
    matches = (column for column in names if normalize_column_name(column) == key)
    return name if name in names else next(matches, None)


def _format_hint(names: Collection[str], option: str, has_header: bool) -> str:
    # Without a header, the names are a document, whose text must stay out of the logs.
    listed = [
        n if has_header or (len(n.encode()) <= 40 and n.count(" ") < 4) else "" for n in names
    ]
    if not has_header and (NUMBER.fullmatch(listed[0]) or 2 * listed.count("") >= len(names)):
        return (
            "Its first row may be data. Set --header-row to the number of the header row, "
            f"or to 0 if there is none, or pick a column with {option}."
        )
    listing = ", ".join(name[:200] or "(a long name)" for name in listed)
    return f"Its columns are: {listing}. Pick one with {option}."


def _has_numeric_column(sample: Sample) -> bool:
    """Detect a header by a name without digits above a column of numbers or dates."""
    return not any(name[:1].isdigit() for name in sample) and any(
        any(values) and all(value[0].isdigit() for value in values if value)
        for name, values in sample.items()
        if not re.search(r"\d", name)
    )


def _list_id_candidates(sample: Sample) -> list[str]:
    names = {normalize_column_name(name).rstrip("."): name for name in sample}
    # A bare "number" may be a telephone number or a row counter, so it must hold ticket codes.
    code_keys = [
        key
        for key in ("key", "number")
        if key in names and all(map(_TICKET_CODE.fullmatch, sample[names[key]][:20]))
    ]
    return [names[key] for key in (*_ID_NAMES, *code_keys) if key in names]


def _is_unique(sample: Sample, name: str, text: Sequence[str]) -> bool:
    """Return whether column `name` is mostly filled and no value has two different texts."""
    rows = set(zip(*(sample[column] for column in (name, *text)), strict=True))
    ids = [row[0] for row in rows if row[0]]
    return len(set(ids)) == len(ids) and len({row[0] for row in rows}) >= 0.75 * len(rows)


def _infer_text_columns(sample: Sample, unused: Sample, has_header: bool) -> list[str]:
    if text := _find_column(sample, "text"):
        return [text]
    bodies = [name for name in unused if normalize_column_name(name) in TEXT_NAMES]
    # A nested name needs a heading beside it: `fields.description`, but not `user.description`.
    bodies = bodies or [
        name
        for name in unused
        if normalize_column_name(name.rpartition(".")[2]) in TEXT_NAMES
        and _list_headings(unused, name.rpartition(".")[0])
    ]
    if not unused or not (body := bodies[0] if len(bodies) == 1 else _find_prose_column(unused)):
        return []
    is_data = any(map(NUMBER.fullmatch, sample)) or len(body.split()) > 2 or len(body.encode()) > 30
    if is_data and len(bodies) != 1 and not has_header:
        return []  # the first row may be a document, which would be lost
    for heading in _list_headings(unused, body.rpartition(".")[0]) + _list_headings(unused, ""):
        # A top-level heading that mostly repeats is a category.
        row_count = len(set(zip(unused[heading], unused[body], strict=True)))
        is_category = "." not in heading and 0 < 2 * len(set(unused[heading])) <= row_count
        if heading != body and not is_category:
            return [heading, body]
    return [body]


def _list_headings(names: Collection[str], parent: str) -> list[str]:
    keys = {normalize_column_name(f"{parent}.{key}" if parent else key) for key in _HEADING_NAMES}
    return sorted((n for n in names if normalize_column_name(n) in keys), key=normalize_column_name)


def _find_prose_column(sample: Sample) -> str | None:
    """Return the column with three times the prose of any other, ignoring codes and numbers."""
    mean_bytes = {
        name: sum(len(v.encode()) for v in values if _is_prose(v)) / max(1, len(values))
        for name, values in sample.items()
    }
    best, *others = sorted(mean_bytes, key=mean_bytes.__getitem__, reverse=True)
    if others:
        return (
            best if mean_bytes[best] >= max(_MIN_PROSE_BYTES, 3 * mean_bytes[others[0]]) else None
        )
    return None if sample[best] and all(map(NUMBER.fullmatch, sample[best])) else best


def _is_prose(value: str) -> bool:
    return (" " in value or not value.isascii()) and not _TIMESTAMP.fullmatch(value)
