"""The language step: fixes the settings with which texts are tokenized and stemmed."""

from dccc_core.text.boilerplate import Boilerplate
from dccc_core.text.counts import TextSettings
from dccc_core.text.language import detect_language
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Shard, Snapshot

MAX_SAMPLED_SHARDS = 8


@step("language", version=2)
def choose_language(
    snapshot: Ref[Snapshot],
    language: str,
    stop_words: list[str],
    phrases: bool,
    boilerplate: Ref[Boilerplate] | None = None,
) -> TextSettings:
    rules = boilerplate.load() if boilerplate else None
    if language == "auto":
        language = detect_language(load_text_sample(snapshot.load()), rules)
    return TextSettings(language, tuple(stop_words), phrases, rules)


def load_text_sample(snapshot: Snapshot) -> list[str]:
    """Return the texts of at most MAX_SAMPLED_SHARDS shards."""
    text_shards = [pair for pair in snapshot.list_rows_since() if not pair[0].is_count_matrix]
    # Largest first, so that many small shards cannot outweigh the bulk of the corpus.
    text_shards.sort(key=lambda pair: (-pair[0].live_row_count.bit_length(), pair[0].digest))
    sample: list[str] = []
    for shard, rows in text_shards[:MAX_SAMPLED_SHARDS]:
        texts = Ref(shard.digest, Shard).load().texts
        sample += [texts[row] for row in rows.tolist()]
    return sample
