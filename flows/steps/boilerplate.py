"""The boilerplate step: learns which repeated passages to leave out of counts and embeddings."""

from collections.abc import Iterator

from dccc_core.text.boilerplate import Boilerplate, Passages
from dccc_core.text.passages import learn_boilerplate
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Shard, Snapshot


@step("boilerplate")
def find_boilerplate(
    snapshot: Ref[Snapshot], keep_boilerplate: bool, strip: list[str]
) -> tuple[Boilerplate, Passages]:
    texts = _iter_texts(snapshot.load())
    return learn_boilerplate(texts, strip, find_passages=not keep_boilerplate)


def _iter_texts(snapshot: Snapshot) -> Iterator[str]:
    for shard, rows in snapshot.list_rows_since():
        if not shard.is_count_matrix:
            texts = Ref(shard.digest, Shard).load().texts
            yield from (texts[row] for row in rows.tolist())
