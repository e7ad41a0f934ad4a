"""The inputs that a semantic corpus adds to the steps which follow its classifier."""

from typing import NamedTuple

from dccc_core.results import DeduplicatedCounts
from dccc_core.semantic.languages import Languages
from dccc_core.stored_names import get_kind
from dccc_core.text.boilerplate import Boilerplate
from dccc_core.text.counts import TextSettings
from flows.embedding_model import DEFAULT_MODEL, MINILM_MODEL, MULTILINGUAL_MODEL, ModelVersion
from flows.engine.context import Ref
from flows.engine.step import get_ref
from flows.steps.document_languages import detect_languages
from flows.steps.embed import Embeddings, embed_shards
from storage.documents.snapshots import Snapshot
from storage.run_records import RunOutputs


class SemanticInputs(NamedTuple):
    embeddings: list[Ref[Embeddings]]
    languages: Ref[Languages] | None


def get_semantic_inputs(outputs: RunOutputs) -> SemanticInputs:
    """Return the inputs for the documents of `outputs`; empty ones for a fit on words alone."""
    if get_kind(ModelVersion) not in outputs:
        return SemanticInputs([], None)
    boilerplate = get_ref(outputs, Boilerplate) if get_kind(Boilerplate) in outputs else None
    snapshot, model = get_ref(outputs, Snapshot), get_ref(outputs, ModelVersion).load()
    return SemanticInputs(
        embed_shards(snapshot.load(), model, boilerplate),
        detect_languages(
            get_ref(outputs, DeduplicatedCounts), snapshot, get_ref(outputs, TextSettings)
        ),
    )


def list_language_notes(outputs: RunOutputs) -> list[str]:
    """Return advice if the fit with `outputs` cannot compare documents in their languages."""
    languages = get_ref(outputs, Languages).load()
    listed = ", ".join(name.capitalize() for name in languages.names)
    if get_kind(ModelVersion) in outputs:
        name = get_ref(outputs, ModelVersion).load().name
        if name in (DEFAULT_MODEL, MINILM_MODEL) and set(languages.names) - {"english"}:
            return [
                f"The documents are in {listed}, but the model {name} reads only English. "
                f"Use --semantic-model {MULTILINGUAL_MODEL}."
            ]
    elif languages.is_mixed:
        return [
            f"The documents are in several languages ({listed}), which share no words, so the "
            "topics follow the languages. Add --semantic to group them by subject."
        ]
    return []
