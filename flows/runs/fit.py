"""A full fit: from a snapshot of the documents to described and evaluated topics."""

from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.stages import run_stages
from flows.engine.context import Ref
from flows.engine.step import get_ref, to_outputs, wait_for_results
from flows.runs.categories import load_categories, steer_outputs
from flows.runs.category_topics import identify_categories
from flows.runs.edit_replay import Start, replay_edits, replay_parent_edits
from flows.runs.plan import Plan
from flows.runs.semantic_inputs import get_semantic_inputs
from flows.runs.semantic_stages import SemanticStages
from flows.runs.settings import Settings
from flows.runs.word_stages import WordStages
from flows.steps.boilerplate import find_boilerplate
from flows.steps.describe import describe_topics
from flows.steps.document_languages import detect_languages
from flows.steps.drift import compute_baseline
from flows.steps.embed import choose_model
from flows.steps.evaluate import evaluate_predictions
from flows.steps.language import choose_language
from flows.steps.parents import group_topics
from flows.steps.preprocess import preprocess_shard
from flows.steps.vectorize import vectorize_corpus
from storage.documents.snapshots import Labels, Shard, Snapshot
from storage.run_records import RunOutputs


def fit_topics(
    snapshot: Ref[Snapshot], labels: Ref[Labels], settings: Settings, plan: Plan
) -> RunOutputs:
    """Run every step of a fit, and return the run's outputs."""
    # Resolved first, so that an invalid file or model name fails before any long step.
    categories = load_categories(labels, settings)
    embedding_model = choose_model(snapshot, settings.semantic_model) if settings.semantic else None
    boilerplate, passages = find_boilerplate(snapshot, settings.keep_boilerplate, settings.strip)
    text_settings = choose_language(
        snapshot, settings.language, settings.stop_words, settings.phrases, boilerplate
    )
    shards = [Ref(shard.digest, Shard) for shard in snapshot.load().shards]
    word_counts = wait_for_results(preprocess_shard.submit(s, text_settings) for s in shards)
    counts, vocabulary = vectorize_corpus(snapshot, word_counts, settings.method)
    languages = detect_languages(counts, snapshot, text_settings)

    inputs = snapshot, counts, settings, plan.warm_start
    stages = (
        SemanticStages(*inputs, embedding_model, boilerplate, languages)
        if embedding_model
        else WordStages(*inputs)
    )
    fit = run_stages(stages)

    outputs = (
        to_outputs(snapshot, labels, boilerplate, passages, text_settings, counts, vocabulary)
        | to_outputs(fit.initial_partition, fit.consensus, fit.model, fit.predictions)
        | to_outputs(languages)
        | stages.list_extra_outputs()
    )
    outputs = steer_outputs(outputs, categories, settings)
    if plan.edits:
        outputs |= {"unedited-model": outputs["model"], "unedited-verdicts": outputs["verdicts"]}
        start = Start(topic_ids=list(identify_categories(plan, outputs)))
        outputs |= replay_edits(plan, outputs, settings.method, start)
    counts, predictions = get_ref(outputs, DeduplicatedCounts), get_ref(outputs, Predictions)

    baseline = compute_baseline.submit(counts, predictions)
    described = counts, predictions, vocabulary, snapshot, text_settings
    semantic = get_semantic_inputs(outputs)
    parents = group_topics.submit(*described, settings.parents, *semantic)
    descriptions = describe_topics(*described, semantic.languages)
    evaluation = evaluate_predictions(predictions, labels, descriptions)
    edited_parents = replay_parent_edits(outputs, parents.result())
    return outputs | to_outputs(descriptions, edited_parents, baseline.result(), evaluation)
