"""dccc verify"""

from typing import TYPE_CHECKING

import click

from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_stdout, print_table, show_progress

if TYPE_CHECKING:
    from flows.upkeep.verify import Verification


@click.command(short_help="Check a run's stored data, and compute it again.")
@click.argument("run_id", metavar="[RUN]", type=int, required=False)
@add_store_options
@json_option
def command(run_id: int | None, store: str | None, name: str, as_json: bool) -> None:
    """Check the hashes of RUN, or of the published run, and recompute each of its steps.

    Nothing is stored. The exit code is 1 if anything is damaged or differs.
    """
    from flows.upkeep.verify import verify_run
    from storage.corpus import open_corpus

    with show_progress(), open_corpus(store, name) as corpus:
        report = verify_run(corpus, run_id)
    if as_json:
        print_json(report)
    else:
        _print_verification(report)
    if not report.ok:
        raise click.exceptions.Exit(1)


def _print_verification(report: Verification) -> None:
    fit = "" if report.fit == report.run else f", with its fit in run {report.fit},"
    print_stdout(f"Run {report.run}{fit} {'passed' if report.ok else 'failed'} verification.")
    print_stdout(
        f"Hashes checked: {report.artifacts:,}. Steps recomputed: {report.recomputed:,}. "
        f"Published rows: {'compared' if report.rows_compared else 'not compared'}."
    )
    if report.not_recomputed:
        print_stdout(f"Steps not recomputed: {', '.join(report.not_recomputed)}.")
    if report.from_earlier_release:
        print_stdout("An earlier release made this run. Steps that changed since were only hashed.")
    if report.changed and report.problems:
        print_stdout(f"Code and libraries that changed since: {', '.join(report.changed)}.")
    if report.problems:
        print_stdout()
        rows = [
            (p.state, p.subject, (p.digest or "")[:12], p.step, p.detail) for p in report.problems
        ]
        print_table(("problem", "artifact", "digest", "step", "detail"), rows)
        print_stdout()
        print_stdout(
            "`dccc run --refit` rebuilds computed artifacts. "
            "Damaged documents must be restored from a backup of the store."
        )
