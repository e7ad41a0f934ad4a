"""Command-line advice for the store's typed errors, whose own messages name no command."""

from storage import errors


def get_hint(error: BaseException) -> str | None:
    """Return the advice to print after the message of `error`, or None if there is none."""
    match error:
        case errors.StoreNotFoundError():
            return "Create one with `dccc run SOURCE`, or select one with --store."
        case errors.NotAStoreError():
            return "Select another store with --store."
        case errors.CorpusNotFoundError(corpus_names=()):
            return "Create one with `dccc run SOURCE`."
        case errors.CorpusNotFoundError():
            return "Select one with --corpus."
        case errors.RunNotFoundError() | errors.RunNotPublishedError():
            return "`dccc runs` lists the runs."
        case errors.NoPublishedRunError():
            return "Run `dccc run SOURCE` first."
        case errors.RunCollectedError(run_id=run_id):
            lineage_hint = f"`dccc lineage --run {run_id}` still shows its lineage. "
            return (
                f"`dccc gc` removed the results of run {run_id}. "
                f"{lineage_hint if error.has_lineage else ''}"
                "Use a later run, and retain more runs with `dccc gc --keep`."
            )
        case errors.TopicNotFoundError():
            return "`dccc topics` lists the topic ids."
        case errors.DocumentNotFoundError():
            return "`dccc export` lists the document ids."
        case errors.EditNotFoundError():
            return "`dccc edits` lists the edits."
        case errors.ArtifactDeletedError():
            return (
                "`dccc gc` or `dccc forget` removed it. "
                "Use a later run, or create one with `dccc run --refit`."
            )
        case errors.CorruptArtifactError():
            return (
                "`dccc verify` lists all damaged artifacts, and `dccc run --refit` rebuilds the "
                "computed ones. Documents must be restored from a backup of the store."
            )
    return get_hint(error.__cause__) if error.__cause__ else None
