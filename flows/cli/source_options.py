"""Command-line options for reading a source. Each is a field of `Source`."""

import click


def parse_names(_: click.Context, __: click.Parameter, value: str | None) -> list[str] | None:
    """Split a comma-separated option value."""
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]


# The options that select a file's texts and ids, which `predict` takes too.
FILE_OPTIONS = (
    click.option("--id", metavar="COLUMN", help="The column that identifies a document."),
    click.option(
        "--text", callback=parse_names, metavar="A,B", help="The columns to join into the text."
    ),
    click.option(
        "--format", metavar="SUFFIX", help="The file format, such as tsv.  [default: by suffix]"
    ),
    click.option(
        "--delimiter", metavar="CHARACTER", help="The CSV delimiter, or 'tab'.  [default: detected]"
    ),
    click.option(
        "--header-row", type=int, metavar="N", help="The header's row number, or 0 for none."
    ),
    click.option("--records", metavar="PATH", help="The JSON array to read, such as data.tickets."),
    click.option("--encoding", help="The encoding of text files.  [default: detected]"),
    click.option("--sheet", help="The one sheet of a workbook to read."),
)
SOURCE_OPTIONS = (
    *FILE_OPTIONS,
    click.option("--label", metavar="COLUMN", help="Known classes, used only for scores."),
    click.option(
        "--train-label",
        metavar="COLUMN",
        help="Known categories, which steer the topics. Most cells may be blank.",
    ),
    click.option("--time", metavar="COLUMN", help="The column with each document's date."),
    click.option(
        "--metadata",
        callback=parse_names,
        metavar="A,B",
        help="Columns to store with each document. They do not affect the topics.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--table", help="The database table or view to read."),
    click.option("--query", metavar="SELECT", help="A database query to read."),
    click.option(
        "--cursor", metavar="COLUMN", help="A growing column: updates read recent rows only."
    ),
    click.option(
        "--overlap", type=float, help="How far behind the cursor to look for late commits."
    ),
)
