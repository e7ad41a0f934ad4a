import numpy as np
import pytest

from dccc_core.errors import InputError
from flows.api import open_store
from tests.synthetic_documents import make_documents, write_jsonl


@pytest.mark.both_stores
def test_store_reads_topics_assignments_and_model_of_any_run(dccc, store, tmp_path):
    dccc.run(write_jsonl(tmp_path / "a.jsonl", make_documents()), "--k", 3)
    dccc.run(write_jsonl(tmp_path / "b.jsonl", make_documents(["garden"])), "--k", 4)
    dccc("rename", dccc.get_topic_by_id()["garden-0"], "Gardening")
    with open_store(store) as reader:
        assert [run.id for run in reader.runs()] == [2, 1]
        assert [topic.size for topic in reader.topics(run=1)] == [30] * 3
        assert "Gardening" in [topic.name for topic in reader.topics()]
        assert [row._asdict() for row in reader.assignments(1)] == dccc.run_json(
            "export", "--run", 1
        )
        old, new = reader.model(run=1), reader.model()
        with pytest.raises(InputError, match="no run 9"):
            reader.assignments(9)
    assert old.predict(["tomato compost"])[0].topic_id is None
    assert new.predict(iter(["tomato compost"]))[0].topic_name == "Gardening"
    assert new.predict([]) == []
    for invalid_texts in "tomato", ["tomato", None]:
        with pytest.raises(InputError, match="predict takes"):
            new.predict(invalid_texts)


def test_numpy_integers_identify_runs_and_documents(dccc, store, tmp_path):
    documents = [{**document, "id": n} for n, document in enumerate(make_documents())]
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 3)
    with open_store(store) as reader:
        assert reader.topics(np.int64(1)) == reader.topics()
        assert reader.explain(np.int64(7), np.int64(1)) == reader.explain("7")
        with pytest.raises(InputError, match="must be an integer id"):
            reader.topics(reader.published())


def test_opening_missing_store_creates_no_file(tmp_path):
    with pytest.raises(InputError):
        open_store(tmp_path / "typo.db")
    assert list(tmp_path.iterdir()) == []
