"""`TopicModel` on raw texts, and its agreement with `dccc run`."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from selectolax.lexbor import LexborHTMLParser
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dccc_core import TopicModel
from dccc_core.errors import InputError
from tests.conftest import ROOT
from tests.synthetic_documents import TOPIC_WORDS, make_documents

BLANKS = [None, np.nan, pd.NA, "", " \n"]


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(make_documents(tuple(TOPIC_WORDS))[7:], dtype=object).set_index("id")
    frame.iloc[10:15, 0] = BLANKS
    frame.iloc[20, 0] = "<p>parcel &amp; <b>courier</b></p>\r\n<p>depot</p>"
    frame.iloc[21, 0] = 404
    return frame


@pytest.fixture(scope="module")
def model(frame):
    return TopicModel(5, n_parents=2).fit(frame["text"])


@pytest.mark.parametrize("is_steered", [False, True])
def test_topics_and_assignments_equal_those_of_a_run(frame, dccc, tmp_path, is_steered):
    frame = frame.assign(known=frame["label"].where(frame.index.str.match(r"[bg].*1$")))
    source = tmp_path / "tickets.jsonl"
    frame.reset_index().to_json(source, orient="records", lines=True)
    options = ["--train-label", "known"] if is_steered else []
    dccc.run(source, "--text", "text", "--k", 5, "--parents", 2, *options)
    labels = frame["known"] if is_steered else None
    model = TopicModel(5, n_parents=2).fit(frame["text"], train_labels=labels)

    names = ["id", "name", "size", "terms", "parent_id", "parent_name"]
    expected = pd.DataFrame(dccc.run_json("topics"))[names]
    assert pd.DataFrame(model.topics_)[names].equals(expected)
    assert not is_steered or {"battery", "billing", "garden"} < set(expected["name"])
    exported = pd.DataFrame(dccc.run_json("export")).set_index("id")
    actual = model.to_frame().loc[exported.index]
    assert actual["topic_name"].equals(exported["topic_name"])
    assert actual["confidence"].tolist() == pytest.approx(exported["confidence"].tolist(), abs=2e-4)
    [predicted] = dccc.run_json("predict", "parcel courier unheard")
    [assignment] = model.predict_assignments(["parcel courier unheard"])
    assert assignment.topic_id == predicted["topic_id"]
    assert assignment.confidence == pytest.approx(predicted["confidence"], abs=2e-4)


def test_blanks_are_unassigned_and_the_index_is_kept(frame, model):
    assert model.labels_[10:15].tolist() == model.parent_labels_[10:15].tolist() == [-1] * 5
    joined = frame.join(model.to_frame())
    assert joined["topic_id"].fillna(-1).tolist() == model.labels_.tolist()
    assert joined.groupby("label")["topic_name"].nunique().tolist() == [1] * 5
    assert joined["parent_id"].value_counts().to_dict() == {p.id: p.size for p in model.parents_}
    assert len(pd.DataFrame(model.assignments_)) == len(frame)

    new = pd.Series(["tomato compost", None, "xyzzy"], index=[7, 7, 3], dtype="string")
    assert model.predict(new).tolist() == [joined.loc["garden-0", "topic_id"], -1, -1]
    assert model.to_frame(new).index.tolist() == [7, 7, 3]
    assert model.predict([]).shape == (0,)
    assert model.to_frame([]).empty


def test_scikit_learn_conventions(frame, model):
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(["parcel"])
    assert "n_parents" in copy._repr_html_()
    assert copy.fit_predict(iter(frame["text"])).tolist() == model.labels_.tolist()
    restored = pickle.loads(pickle.dumps(model))
    assert restored.predict_assignments(["invoice"]) == model.predict_assignments(["invoice"])
    single_level = copy.set_params(n_parents=None).fit(frame["text"].to_numpy())
    assert (single_level.parents_, *single_level.parent_labels_) == ([], *single_level.labels_)


def test_invalid_input_names_its_cause(frame):
    texts = frame["text"]
    for values, labels, cause in [
        ("one text", None, "one column"),
        (frame, None, "one column"),
        (None, None, "one column"),
        (BLANKS, None, "are blank"),
        ([], None, "no text"),
        (["text", b"bytes"], None, "Item 1 of X is a bytes"),
        (["parcel", "invoice"], None, "word|term"),
        (texts, ["a"], "one item per text"),
        (texts, frame["label"][::-1], "different indexes"),
    ]:
        with pytest.raises(InputError, match=cause):
            TopicModel().fit(values, train_labels=labels)


def test_html_shows_users_text_as_text():
    markup = '<img src=x onerror="alert(1)"><script>'
    documents = make_documents()
    texts = [f"{row['text']} {markup}" for row in documents]
    labels = [markup if row["label"] == "billing" else None for row in documents]
    model = TopicModel(3).fit(texts, train_labels=labels)
    assert model._repr_mimebundle_()["text/html"] == model._repr_html_()
    page = LexborHTMLParser(model._repr_html_())
    assert not page.css("img, script")
    assert {cell.text() for cell in page.css("td:nth-child(2)")} > {markup}
    assert all("<img" in cell.text() for cell in page.css("td:nth-child(5)"))


def test_pandas_and_the_store_are_not_required():
    program = (
        "import sys\n"
        "class Blocker:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name in ('pandas', 'prefect', 'sqlalchemy'):\n"
        "            raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Blocker())\n"
        "from dccc_core import TopicModel\n"
        "from tests.synthetic_documents import make_documents\n"
        "model = TopicModel(3).fit([None, *(row['text'] for row in make_documents())])\n"
        "assert [topic.size for topic in model.topics_] == [30] * 3 and model._repr_html_()"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
