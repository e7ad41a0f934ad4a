"""The step that finds the languages of a corpus, and of its documents if there are several."""

import numpy as np

from dccc_core.results import DeduplicatedCounts
from dccc_core.semantic.languages import Languages, label_languages
from dccc_core.text.counts import TextSettings
from dccc_core.text.language import detect_main_languages
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.describe import open_text_source
from flows.steps.language import load_text_sample
from storage.documents.snapshots import Snapshot


@step("languages")
def detect_languages(
    counts: Ref[DeduplicatedCounts], snapshot: Ref[Snapshot], text_settings: Ref[TextSettings]
) -> Languages:
    source = open_text_source(snapshot, text_settings)
    if source is None:
        return Languages([], np.empty(0, np.int32))
    names = detect_main_languages(load_text_sample(snapshot.load()), source.settings.boilerplate)
    return label_languages(counts.load(), names, source)
