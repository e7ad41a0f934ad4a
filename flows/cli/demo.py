"""dccc demo"""

from pathlib import Path

import click

from flows.cli.options import add_store_options, direct_option, json_option
from flows.cli.output import print_stderr


@click.command(short_help="Run a demo on SciPy's documentation.")
@direct_option
@add_store_options
@json_option
def command(direct: bool, store: str | None, name: str, as_json: bool) -> None:
    """Sort the docstrings of the installed SciPy into topics, and score them by subpackage.

    The texts are written to dccc-demo.jsonl, beside the store.
    """
    from flows.cli.demo_corpus import SUBPACKAGES, check_demo_corpus, write_demo_corpus
    from flows.cli.run import run_and_print
    from flows.runs.update import Request
    from flows.sources.catalog import locate
    from storage.location import get_store_file, resolve_store_url

    path = (get_store_file(resolve_store_url(store)) or Path.cwd() / "dccc.db").with_name(
        "dccc-demo.jsonl"
    )
    check_demo_corpus(store, name, path)
    write_demo_corpus(path)
    run_and_print(Request(store, name, [locate(path)], {"k": len(SUBPACKAGES)}), direct, as_json)
    print_stderr(
        "\nNext, try `dccc topics`, `dccc lineage`, `dccc explain stats.norm` or `dccc report`."
        "\nTo explore the topics in a browser, run `dccc ui` and open the link that it prints."
    )
