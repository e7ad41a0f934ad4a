"""The preprocess step: boilerplate removal, tokenization, stop words and stems for one shard."""

from dccc_core.text.counts import TextSettings, WordCounts
from dccc_core.text.preprocess import count_words, parse_count_rows
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Shard


@step("preprocess", stored_as={"text_settings": "text"}, version=2)
def preprocess_shard(shard: Ref[Shard], text_settings: Ref[TextSettings]) -> WordCounts:
    return count_shard_words(shard.load(), text_settings.load())


def count_shard_words(shard: Shard, text_settings: TextSettings) -> WordCounts:
    return (
        parse_count_rows(shard.texts)
        if shard.is_count_matrix
        else count_words(shard.texts, text_settings)
    )
