"""The `dccc` command. Subcommands import slow libraries lazily."""

import gc
import os
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from dccc_core.errors import InputError
from flows.cli.error_hints import get_hint
from flows.cli.output import print_stderr
from flows.destinations.records import LoadError

# Module names in this package. Each module defines `command`.
COMMANDS = (
    "run",
    "demo",
    "serve",
    "ui",
    "topics",
    "documents",
    "trends",
    "runs",
    "skipped",
    "lineage",
    "explain",
    "predict",
    "calibrate",
    "diff",
    "export",
    "report",
    "rename",
    "merge",
    "split",
    "move",
    "edits",
    "rollback",
    "forget",
    "gc",
    "verify",
    "experiment",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"flows.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            # Flush here: at interpreter exit, a closed pipe or full disk would print a traceback.
            sys.stdout.flush()
            return result
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except InputError as error:
            if error.__cause__ and os.environ.get("DCCC_DEBUG"):
                print_stderr("".join(traceback.format_exception(error.__cause__)).rstrip())
            _print_error(str(error), error)
            ctx.exit(2)
        except LoadError as error:
            _print_error(str(error), error)
            ctx.exit(1)
        except Exception as error:
            if os.environ.get("DCCC_DEBUG"):
                raise
            _print_error(_format_error(error), error)
            ctx.exit(1)


def _print_error(message: str, error: Exception) -> None:
    hint = get_hint(error)
    print_stderr(f"Error: {message} {hint}" if hint else f"Error: {message}")


def _format_error(error: Exception) -> str:
    # SQLAlchemy's own text appends the SQL statement and a URL; `orig` is the driver's error.
    if cause := getattr(error, "orig", None):
        return f"The database failed: {' '.join(str(cause).split())}. Published topics are intact."
    if isinstance(error, OSError):
        return str(error)
    return f"{type(error).__name__}: {error}. Set DCCC_DEBUG=1 for a traceback."


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dccc")
def dccc() -> None:
    """Sort a growing collection of documents into topics.

    Start with `dccc demo`, or with `dccc run SOURCE`.
    """


def main() -> None:
    # Commands allocate many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        dccc(prog_name="dccc")
    finally:
        _drop_unwritable_output()
        gc.freeze()


def _drop_unwritable_output() -> None:
    """Discard buffered output that cannot be written, so that Python does not retry at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
