"""Rebases saved source paths after a directory with a SQLite store is moved or copied.

Each saved source records the store's directory at the time. For a store written without that
record, the former directory is inferred from the files that exist.
"""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flows.ingest.source_selection import get_saved_sources, get_source_key
from flows.sources.paths import is_glob
from flows.sources.records import Source
from storage.corpus import Corpus
from storage.database import Transaction
from storage.documents.index import FileState, list_file_states
from storage.documents.matching import save_file_states
from storage.runs import Run, get_last_configured_run, list_runs, update_run

Move = tuple[str, str]  # the former and the current directory

_SQLITE_PREFIX = "sqlite:///"


@dataclass(frozen=True)
class Relocation:
    run: Run | None  # the last configured run, with current locations
    moves: dict[str, Move]  # by former location

    def rebase_states(self, states: list[FileState]) -> list[FileState]:
        rebased = []
        for state in states:
            for location, move in self.moves.items():
                if _is_source_key(state.source, location):
                    source = _rebase_location(location, move) + state.source.removeprefix(location)
                    state = replace(state, name=_rebase_location(state.name, move), source=source)
                    break
            rebased.append(state)
        return rebased


def find_relocation(transaction: Transaction, corpus: Corpus) -> Relocation:
    """Return the saved sources at their current locations, without writing to the store."""
    run, store = get_last_configured_run(transaction, corpus), corpus.database.file
    if not (run and run.sources and store):
        return Relocation(run, {})
    store = store.resolve()
    moves: dict[str, Move] = {}
    states: list[FileState] | None = None
    for values, source in zip(run.sources, get_saved_sources(run), strict=True):
        path = _get_path(source.location)
        if path is None or values.get("store_directory") == str(store.parent):
            continue
        if former_directory := values.get("store_directory"):
            move = _find_recorded_move(path, Path(former_directory), store.parent, run)
        else:
            states = list_file_states(transaction, corpus) if states is None else states
            key = get_source_key(source)
            move = _infer_move(path, store, [state for state in states if state.source == key])
        if move:
            moves[source.location] = move
    return Relocation(replace(run, sources=_rebase_sources(run, moves, store.parent)), moves)


def get_saved_run(corpus: Corpus) -> Run | None:
    """Return the last configured run, with its sources at their current locations."""
    with corpus.database.read() as transaction:
        return find_relocation(transaction, corpus).run


def apply_relocation(transaction: Transaction, corpus: Corpus, run_id: int) -> Run | None:
    """Store the current locations, and return the last configured run."""
    relocation = find_relocation(transaction, corpus)
    if relocation.moves and (store := corpus.database.file):
        states = relocation.rebase_states(list_file_states(transaction, corpus))
        save_file_states(transaction, corpus, run_id, states)
        # Every run is updated, since `forget` finds a source in them by its current location.
        for run in list_runs(transaction, corpus):
            if run.sources:
                sources = _rebase_sources(run, relocation.moves, store.resolve().parent)
                update_run(transaction, run.id, sources=sources)
    return relocation.run


def serialize_sources(
    sources: list[Source], saved_run: Run | None, store: Path | None
) -> list[dict[str, Any]]:
    """Return the value of `runs.sources`, with the store's directory and earlier moves."""
    saved = (saved_run and saved_run.sources) or []
    moves = {values["location"]: values.get("moves") for values in saved}
    serialized = [source.model_dump(exclude_defaults=True) for source in sources]
    for values in serialized:
        if store and _get_path(values["location"]):
            values["store_directory"] = str(store.resolve().parent)
        if source_moves := moves.get(values["location"]):
            values["moves"] = source_moves
    return serialized


def list_moves(run: Run | None) -> list[Move]:
    """Return the moves of the saved sources, oldest first."""
    sources = (run and run.sources) or []
    return list(dict.fromkeys((old, new) for v in sources for old, new in v.get("moves", ())))


def list_former_paths(path: str, moves: Sequence[Move]) -> list[str]:
    paths = [path]
    for former, current in reversed(moves):
        paths = list(
            dict.fromkeys(paths + [_rebase_location(known, (current, former)) for known in paths])
        )
    return paths[1:]


def _rebase_sources(run: Run, moves: dict[str, Move], directory: Path) -> list[dict[str, Any]]:
    return [
        values
        | {
            "location": _rebase_location(values["location"], move),
            "store_directory": str(directory),
            "moves": [*values.get("moves", ()), list(move)],
        }
        if (move := moves.get(values["location"]))
        else values
        for values in run.sources or []
    ]


def _find_recorded_move(path: Path, former: Path, current: Path, run: Run) -> Move | None:
    if path.is_relative_to(former):
        # If no source came along, only the store was moved, and its sources stay where they are.
        move = str(former), str(current)
        paths = filter(None, (_get_path(source.location) for source in get_saved_sources(run)))
        neighbors = [str(other) for other in paths if other.is_relative_to(former)]
        has_moved = any(
            _has_files(_rebase_location(other, move)) for other in neighbors if other != str(former)
        )
        if path == former:
            has_moved = has_moved or not former.exists() or _has_common_file(former, current)
        return move if has_moved else None
    # The store may be in a subdirectory of the directory that moved, such as project/store/.
    while former.name and former.name == current.name:
        former, current = former.parent, current.parent
        if path.is_relative_to(former):
            move = str(former), str(current)
            return move if _has_files(_rebase_location(str(path), move)) else None
    return None


def _infer_move(path: Path, store: Path, states: list[FileState]) -> Move | None:
    """Accept a move if the source is gone or has a store beside it, and its files are here."""
    if path.is_relative_to(store.parent):
        return None
    is_gone = not _has_files(str(path))
    for former, current in _iter_candidate_moves(path, store):
        if not (is_gone or (former / store.relative_to(current)).is_file()):
            continue
        move = str(former), str(current)
        for state in states:
            file = Path(
                _rebase_location(state.name if state.name.startswith("/") else str(path), move)
            )
            # Beyond the store's own directory, a file's name alone is too little evidence.
            if file.is_file() and (
                current == store.parent
                or not is_gone
                or f":{file.stat().st_size}:" in (state.fingerprint or "")
            ):
                return move
    return None


def _iter_candidate_moves(path: Path, store: Path) -> Iterator[tuple[Path, Path]]:
    for current in store.parents[:2]:
        if not path.is_relative_to(current):
            yield from ((former, current) for former in [*reversed(path.parents), path])


def _has_files(location: str) -> bool:
    if is_glob(location):
        return any(glob.iglob(location, recursive=True))  # noqa: PTH207
    return os.path.exists(location)  # noqa: PTH110 - Path.exists may raise


def _has_common_file(first: Path, second: Path) -> bool:
    """Return whether the directories share an entry other than a store and its companions."""
    names = (path.name for path in second.iterdir() if ".db" not in path.name)
    return any((first / name).exists() for name in names)


def _get_path(location: str) -> Path | None:
    path = location.removeprefix(_SQLITE_PREFIX)
    return Path(path) if path.startswith("/") else None


def _is_source_key(key: str, location: str) -> bool:
    return key == location or key.startswith((f"{location} table ", f"{location} query "))


def _rebase_location(location: str, move: Move) -> str:
    path = _get_path(location)
    if path is None or not path.is_relative_to(move[0]):
        return location
    prefix = _SQLITE_PREFIX if location.startswith(_SQLITE_PREFIX) else ""
    return prefix + str(move[1] / path.relative_to(move[0]))
