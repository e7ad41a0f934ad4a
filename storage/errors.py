"""Typed errors of the store.

Python callers see these messages too, so they name no command or option. A user interface adds its
own advice by error type.
"""

from dccc_core.errors import InputError


class StoreNotFoundError(InputError):
    """No store exists at the location."""


class NotAStoreError(InputError):
    """The location holds a file or a schema that dccc did not create."""


class CorpusNotFoundError(InputError):
    """The store has no corpus of that name. `corpus_names` lists those that it has."""

    def __init__(self, message: str, corpus_names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.corpus_names = corpus_names


class RunNotFoundError(InputError):
    """The corpus has no run with that id."""


class NoPublishedRunError(InputError):
    """The corpus has not published any run."""


class RunNotPublishedError(InputError):
    """The run exists, but published no topics."""


class RunCollectedError(InputError):
    """Garbage collection deleted the results of run `run_id`, and its lineage unless flagged."""

    def __init__(self, message: str, run_id: int = 0, has_lineage: bool = False) -> None:
        super().__init__(message)
        self.run_id = run_id
        self.has_lineage = has_lineage


class TopicNotFoundError(InputError):
    """The published run has no topic with that id or name."""


class DocumentNotFoundError(InputError):
    """The published run has no document with that id."""


class EditNotFoundError(InputError):
    """The published run has no edit with that number."""


class EditConflictError(InputError):
    """The edit or name is valid in form, but conflicts with the published topics or edits."""


class CorpusBusyError(InputError):
    """Another run holds the corpus lock, and the caller chose not to wait."""


class ArtifactDeletedError(InputError):
    """Garbage collection or erasure deleted the artifact's payload."""


class CorruptArtifactError(OSError):
    """The artifact's payload cannot be decoded, or does not match its digest."""


class VacuumError(OSError):
    """The store could not be rewritten, so deleted rows remain in its files."""
