from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flows.experiment.rendering import format_table
from flows.experiment.tables import COMPARED, CONSENSUS, build_experiment_results
from flows.experiment.trials import Trials
from flows.rendering.markdown import render_markdown_table


def make_trials(corpus, k, members, dccc):
    """Each list has a score per seed. Every method but DCCC scores as the members do."""
    scores = [
        {"method": method, "seed": seed} | dict.fromkeys(("bcubed_f", "accuracy", "nmi"), value)
        for method in {*COMPARED, *CONSENSUS}
        for seed, value in enumerate(dccc if method == "DCCC" else members)
    ]
    return Trials(corpus, {"K": k}, scores)


def build_table2(*corpora):
    header, rows = format_table(build_experiment_results(corpora).tables["table2"])
    return [
        (row[0], row[header.index("DCCC")], row[header.index("DCCC's gain, %")]) for row in rows
    ]


def test_table_two_has_means_deviations_and_gains_in_order_of_k():
    large = make_trials("large", 20, members=[0.2, 0.3, 0.4], dccc=[0.4, 0.5, 0.6])
    small = make_trials("small", 2, members=[0.8, 0.8, 0.8], dccc=[0.9, 0.7, 0.5])
    assert build_table2(large, small) == [
        ("small", "0.700 ± 0.200", "-12.5"),
        ("large", "0.500 ± 0.100", "+66.7"),
        # The seeds' means over both corpora are 0.65, 0.60 and 0.55.
        ("Mean", "0.600 ± 0.050", "+9.1"),
    ]


def test_one_seed_shows_no_deviation():
    assert build_table2(make_trials("only", 2, members=[0.5], dccc=[0.6]))[0] == (
        "only",
        "0.600",
        "+20.0",
    )


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"a1 .-+()[]<>|*_`~!\\&#;:/@'\"é±", "&amp;", "www."]), min_size=1))
def test_any_cell_is_rendered_as_the_text_that_it_was(pieces):
    cell = f"x{''.join(pieces)}x"
    tokens = (
        MarkdownIt()
        .enable(["table", "strikethrough"])
        .parse(render_markdown_table(["h"], [[cell]]))
    )
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in item] for item in cells] == [
        [("text", "h")],
        [("text", cell)],
    ]
