"""dccc rollback"""

import click

from flows.cli.options import add_store_options, json_option, require_confirmation, yes_option
from flows.cli.output import print_json, print_stdout, show_progress


@click.command(short_help="Publish an earlier run again.")
@click.argument("run_id", metavar="[RUN]", type=int, required=False)
@yes_option
@add_store_options
@json_option
def command(run_id: int | None, yes: bool, store: str | None, name: str, as_json: bool) -> None:
    """Publish RUN again, or the run before the published one, and restore its settings.

    It stays published until the documents or the settings change.
    """
    from flows.runs.lifecycle import lock_corpus
    from flows.runs.rollback import find_rollback_target, roll_back
    from storage.corpus import open_corpus
    from storage.documents.snapshots import Snapshot
    from storage.results.outputs import get_output_digest

    with open_corpus(store, name) as corpus:
        target = find_rollback_target(corpus, run_id)
    require_confirmation(
        f"Publish run {target.id} again, with its {target.summary['k']} topics?", yes
    )
    with show_progress(), lock_corpus(store, name) as corpus:
        run = roll_back(corpus, find_rollback_target(corpus, target.id))
    if as_json:
        print_json({"run": run.id, "published": target.id, "replaced": run.replaced_run_id})
    else:
        print_stdout(f"Run {target.id} is published again, in place of run {run.replaced_run_id}.")
        if get_output_digest(run, Snapshot) != get_output_digest(target, Snapshot):
            print_stdout(
                "Documents added or edited after that run are hidden until the next update "
                "or `dccc run --refit`."
            )
