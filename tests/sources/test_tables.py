import csv
import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest

from dccc_core.errors import InputError
from flows.sources.catalog import detect_columns, list_partitions, locate
from tests.sources.samples import (
    build_parquet,
    build_xlsx,
    read_items,
    read_skips,
    read_texts,
    write_file,
)

TICKETS = {
    "007": "The café printer jams, again; it’s the third time",
    "12": 'She wrote "refund"\non two lines',
    "x-3": "NA",
}
ROWS = [["id", "text", "label"], *([id, text, "a"] for id, text in TICKETS.items())]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
TITLES = [["Ticket export", "", ""], ["Exported:", "today", ""], []]


def build_csv(rows=ROWS, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def read_columns(path, **options):
    source = locate(path, **options)
    return detect_columns(source, list_partitions(source, ignore=())[0])


FILE_VARIANTS = {
    "clean.csv": build_csv,
    "bom.csv": lambda: build_csv().encode("utf-8-sig"),
    "crlf.csv": lambda: build_csv().replace("\n", "\r\n"),
    "cr.csv": lambda: build_csv().replace("\n", "\r"),
    "semicolons.csv": lambda: build_csv(delimiter=";"),
    "hint.csv": lambda: "sep=;\n" + build_csv(delimiter=";"),
    "pipes.csv": lambda: build_csv(delimiter="|"),
    "tabs.tsv": lambda: build_csv(delimiter="\t"),
    "utf-16.csv": lambda: build_csv(delimiter="\t").encode("utf-16"),
    "windows.csv": lambda: build_csv().encode("cp1252"),
    "quoted.csv": lambda: build_csv(quoting=csv.QUOTE_ALL),
    "titles.csv": lambda: build_csv(TITLES + ROWS),
    "empty-rows.csv": lambda: build_csv([[], *ROWS[:2], ["", "", ""], [], *ROWS[2:], []]),
    "header-case.csv": lambda: build_csv([[" ID", "Text ", "LABEL"], *ROWS[1:]]),
    "header-again.csv": lambda: build_csv([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "joined.csv": lambda: "".join(
        "\ufeff" + build_csv([ROWS[0], row], quoting=csv.QUOTE_ALL) for row in ROWS[1:]
    ),
    "notes.csv": lambda: build_csv([["Report", "Open"], ["Description", "This week"], *ROWS]),
    "groups.xlsx": lambda: build_xlsx(Tickets=[["Ticket", "Content"], *ROWS]),
    "old.xls": Path(__file__).with_name("tickets.xls").read_bytes,  # ROWS, saved by xlwt
    "misnamed.xls": lambda: build_xlsx(Tickets=ROWS),
    "empty-columns.csv": lambda: build_csv([["", *row, ""] for row in ROWS]),
    "PACKED.CSV.GZ": lambda: gzip.compress(build_csv().encode()),
    "lines.jsonl": lambda: JSONL,
    "lines.json": lambda: JSONL,
    "utf-16.jsonl": lambda: JSONL.encode("utf-16"),
    "list.json": lambda: json.dumps(RECORDS, indent=2),
    "list.jsonl": lambda: json.dumps(RECORDS, indent=2),
    "colours.csv": lambda: build_csv().replace("NA", "\x1b[32mNA\x1b[0m"),
    "envelope.json": lambda: json.dumps({"count": 3, "data": {"tickets": RECORDS}}),
    "sheet.xlsx": lambda: build_xlsx(Tickets=TITLES + ROWS),
    "table.parquet": lambda: build_parquet(pa.Table.from_pylist(RECORDS)),
}


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_every_file_variant_yields_the_same_documents(tmp_path, name):
    items = read_items(write_file(tmp_path / name, FILE_VARIANTS[name]()))
    assert [(item.id, item.text, item.label) for item in items] == list(map(tuple, ROWS[1:]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_encoding_is_detected_after_an_ascii_megabyte(tmp_path, encoding):
    rows = "".join(f"{number},{'plain words ' * 100}\n" for number in range(1000))
    path = write_file(tmp_path / "a.csv", f"id,text\n{rows}last,the café\n".encode(encoding))
    assert read_texts(read_items(path))["last"] == "the café"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_long_multibyte_file_is_decoded(tmp_path, encoding):
    text = "打印机坏了请尽快维修" * 100
    rows = "".join(f"{number},{text}\n" for number in range(600))
    path = write_file(tmp_path / "a.csv", f"id,text\n{rows}".encode(encoding))
    assert set(read_texts(read_items(path)).values()) == {text}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zásilka nedorazila, prosím o vrácení peněz, děkuji. Příliš dlouho čekám."),
        ("cp1254", "Kargom gelmedi, lütfen paramı iade edin, teşekkürler."),
        ("cp1251", "Принтер не работает, помогите пожалуйста"),
        ("gb18030", "打印机坏了，请尽快维修，我们已经等了三天。"),
        ("utf-16-le", "The printer jams"),
        ("cp1252", "The café printer jams again, and it’s the third time this week."),
    ],
)
def test_legacy_encodings_are_detected(tmp_path, encoding, text):
    path = write_file(tmp_path / "a.csv", f"id;text\n1;{text}\n".encode(encoding))
    assert read_texts(read_items(path)) == {"1": text}


@pytest.mark.parametrize("text", ["très bien", "Müller " + "0.4711 2024-01-01 " * 50 + "ok"])
def test_ambiguous_code_page_requires_encoding_option(tmp_path, text):
    path = write_file(tmp_path / "a.csv", f"id;text\n1;{text}\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"ambiguous.*--encoding"):
        read_items(path)
    assert read_texts(read_items(path, encoding="cp1252")) == {"1": text}


def test_invalid_utf8_requires_encoding_option(tmp_path):
    text = "打印机坏了，请尽快维修，我们已经等了三天。" * 5
    path = write_file(tmp_path / "a.csv", f"id;text\n1;{text}\n2;cut ".encode() + b"\xe4\n")
    with pytest.raises(InputError, match="--encoding"):
        read_items(path)
    assert read_texts(read_items(path, encoding="utf-8")) == {"1": text, "2": "cut \ufffd"}


def test_large_multiline_cell_is_intact(tmp_path):
    cell = "one, line\n" * 100_000 + "end"
    path = write_file(tmp_path / "a.csv", build_csv([["id", "text"], ["1", cell], ["2", "next"]]))
    assert read_texts(read_items(path)) == {"1": cell, "2": "next"}


@pytest.mark.parametrize("last", ["d", '"d"'])
def test_unclosed_quote_skips_one_row(tmp_path, last):
    items = read_items(write_file(tmp_path / "a.csv", f'id,text\n1,a\n2,"secret\n3,c\n4,{last}\n'))
    assert read_texts(items) == {"1": "a", "3": "c", "4": "d"}
    [skip] = read_skips(items)
    assert (skip.location, skip.unreadable) == ("line 3", True)
    assert "secret" not in skip.reason


def test_row_with_unquoted_delimiter_is_skipped(tmp_path):
    items = read_items(write_file(tmp_path / "a.csv", "id,text\n1,a\n2,left, right\n3,c\n"))
    assert read_texts(items) == {"1": "a", "3": "c"}
    assert [skip.location for skip in read_skips(items)] == ["line 3"]


def test_truncated_last_row_is_skipped(tmp_path):
    items = read_items(write_file(tmp_path / "a.csv", "id,text,label\n1,short row\n2,half a sen"))
    assert read_texts(items) == {"1": "short row"}
    assert [(skip.location, skip.unreadable) for skip in read_skips(items)] == [("line 3", True)]


def test_single_column_allows_unquoted_commas(tmp_path):
    items = read_items(write_file(tmp_path / "a.csv", 'text\nleft, right\n"up, down"\nin, out\n'))
    assert [item.text for item in items] == ["left, right", "up, down", "in, out"]


def test_unquoted_tsv_retains_quotes(tmp_path):
    items = read_items(write_file(tmp_path / "a.tsv", 'id\ttext\n1\t"Hello" she said\n2\tb\n'))
    assert read_texts(items) == {"1": '"Hello" she said', "2": "b"}


def test_invalid_json_lines_are_skipped_by_line(tmp_path):
    lines = ['{"id": 1, "text": "a"}', '{"id": 2, "te', "", "[1]", '{"id": 5, "text": null}']
    lines += ['{"id": 6, "text": 42}', json.dumps({"id": "é" * 251, "text": "a"})]
    items = read_items(write_file(tmp_path / "a.jsonl", "\n".join(lines)))
    assert read_texts(items) == {"1": "a", "6": "42"}
    assert [(skip.location, skip.id, skip.unreadable) for skip in read_skips(items)] == [
        ("line 2", None, True),
        ("line 4", None, False),
        ("line 5", "5", False),
        ("line 7", None, False),
    ]


def test_invalid_json_error_names_the_line(tmp_path):
    with pytest.raises(InputError, match=r"a\.json is not valid JSON at line 3"):
        read_items(write_file(tmp_path / "a.json", '[\n{"text": "a"},\n{"text": }\n]'))


def test_nul_and_lone_surrogates_are_replaced(tmp_path):
    path = write_file(tmp_path / "a.jsonl", r'{"id": "a\ud800", "text": "b\u0000c \udc00"}')
    assert read_texts(read_items(path)) == {"a\ufffd": "b c \ufffd"}


def test_nested_text_columns_are_joined(tmp_path):
    record = {"id": "1", "fields": {"subject": "Jam", "cc": None, "body": "It jams."}}
    names = ["fields.subject", "fields.cc", "fields.body"]
    for path in (
        write_file(tmp_path / "a.jsonl", json.dumps(record)),
        write_file(tmp_path / "a.parquet", build_parquet(pa.Table.from_pylist([record]))),
    ):
        assert read_texts(read_items(path, text=names)) == {"1": "Jam\nIt jams."}


def test_content_ids_are_stable_when_rows_are_added(tmp_path):
    before = read_texts(read_items(write_file(tmp_path / "a.csv", "text\nsame\nother\nsame\n")))
    after = read_texts(read_items(write_file(tmp_path / "b.csv", "text\nnew\nsame\nsame\nother\n")))
    assert len(before) == 3
    assert before.items() < after.items()


def test_helpdesk_columns_are_inferred(tmp_path):
    rows = [["Ticket ID", "Customer ID", "Subject", "Description"], [1, 9, "Jam", "It jams"]]
    columns = read_columns(write_file(tmp_path / "a.csv", build_csv(rows)))
    assert (columns.id, columns.text) == ("Ticket ID", ("Subject", "Description"))


def test_repeating_subject_is_excluded_from_text(tmp_path):
    path = write_file(tmp_path / "a.csv", "subject,abstract\nphysics,a\nphysics,b\nlaw,c\nlaw,d\n")
    assert read_columns(path).text == ("abstract",)


@pytest.mark.parametrize(
    ("name", "value", "is_id"),
    [
        ("Ticket-Nr.", 7, True),
        ("Case #", 7, True),
        ("number", "INC007", True),
        ("number", 7, False),
    ],
)
def test_ticket_number_column_is_inferred(tmp_path, name, value, is_id):
    path = write_file(tmp_path / "a.csv", build_csv([[name, "text"], [value, "It jams"]]))
    assert read_columns(path).id == (name if is_id else None)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (
            '<div dir="ltr"><p>It&#39;s <b>j</b>ammed</p><style>p {}</style>now</div>',
            "It's jammed now",
        ),
        ("It jams<br/>daily", "It jams daily"),
        ("It&nbsp;jams", "It jams"),
        ("{color:#172b4d}It jams{color} !scan 1.png|thumbnail! [~accountid:5b10]", "It jams"),
        ("Why does <div> or <script> eat & in List<String>?", None),
        ("It&#39;s &quot;R&amp;D&quot; &lt;b&gt; at ?a&copy=2", 'It\'s "R&D" <b> at ?a&copy=2'),
        ("Help! See scan.png {now}!", None),
    ],
)
def test_cell_markup_is_removed_but_literal_tags_remain(tmp_path, cell, expected):
    [document] = read_items(write_file(tmp_path / "a.csv", build_csv([["id", "text"], [1, cell]])))
    assert document.text.split() == (expected or cell).split()


def test_deeply_nested_cell_skips_one_row(tmp_path):
    items = read_items(write_file(tmp_path / "a.csv", f"id,text\n1,{'<div>' * 6000}</div>\n2,b\n"))
    assert read_texts(items) == {"2": "b"}
    assert [skip.id for skip in read_skips(items)] == ["1"]


def test_repeated_column_name_selects_all_its_columns(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,Comment,Status,Comment\n1,first,open,second\n")
    assert read_texts(read_items(path, text=["comment"])) == {"1": "first\nsecond"}


def test_total_rows_are_skipped(tmp_path):
    items = read_items(
        write_file(tmp_path / "a.csv", "id,text\n1,Total\n,Subtotal\nGrand Total,1 ticket\n")
    )
    assert read_texts(items) == {"1": "Total"}
    assert [skip.location for skip in read_skips(items)] == ["line 3", "line 4"]


def test_repeating_ticket_id_is_not_the_id(tmp_path):
    path = write_file(tmp_path / "a.csv", "ticket_id,comment\n1,a\n1,b\n1,c\n2,d\n")
    assert len(read_texts(read_items(path))) == 4


def test_prose_column_is_inferred_in_any_language(tmp_path):
    rows = [["Nr", "Datum", "Anliegen"], [1, "2024-01-01 10:00", "Der Drucker geht nicht mehr"]]
    assert read_columns(write_file(tmp_path / "a.csv", build_csv(rows))).text == ("Anliegen",)


def test_date_column_is_not_the_text(tmp_path):
    with pytest.raises(InputError, match="no obvious text column"):
        read_items(write_file(tmp_path / "a.csv", "id,created\n1,2024-03-25 10:00\n"))


def test_ambiguous_text_column_error_lists_columns(tmp_path):
    path = write_file(tmp_path / "a.csv", "question,answer\nhow do I do this,you do it like that\n")
    with pytest.raises(InputError, match=r"columns are: question, answer\. Pick one with --text"):
        read_items(path)
    with pytest.raises(InputError, match=r"a\.csv has no column 'body'"):
        read_items(path, text=["body"])
    assert [skip.unreadable for skip in read_items(tmp_path)] == [True]


@pytest.mark.parametrize("row", ["1,secret words here", "a secret that is told at some length"])
def test_missing_header_error_quotes_no_text(tmp_path, row):
    with pytest.raises(InputError, match="header row") as error:
        read_items(write_file(tmp_path / "a.csv", f"{row}\n{row} too\n"))
    assert "secret" not in str(error.value)


def test_workbook_values_and_row_numbers_are_preserved(tmp_path):
    timestamp = datetime(2024, 1, 2, 9, 30)
    rows = [[], [None, "id", "text", "at"], [None, 12, 3.5, timestamp], [None, 13, None, timestamp]]
    document, skip = read_items(write_file(tmp_path / "a.xlsx", build_xlsx(Sheet=rows)), time="at")
    assert (document.id, document.text, document.time) == (
        "12",
        "3.5",
        timestamp.replace(tzinfo=UTC),
    )
    assert (skip.id, skip.location) == ("13", "row 4")


def test_sheets_are_read_or_skipped_unless_one_is_selected(tmp_path):
    sheets = {"Notes": [["Notes"], ["Read me"]], "May": ROWS[:3], "Blank": [], "June": ROWS[::3]}
    path = write_file(tmp_path / "a.xlsx", build_xlsx(**sheets))
    assert list(read_texts(read_items(path))) == ["007", "12", "x-3"]
    [skip] = read_skips(read_items(path))
    assert skip.location == "sheet Notes"
    assert "not those of sheet May" in skip.reason
    assert [item.id for item in read_items(path, sheet="june")] == ["x-3"]
    with pytest.raises(InputError, match="Notes, May, Blank, June"):
        read_items(path, sheet="July")


def test_parquet_nanosecond_timestamps_are_read(tmp_path):
    times = pa.array([10**18 + 1], pa.timestamp("ns"))
    [document] = read_items(
        write_file(tmp_path / "a.parquet", build_parquet({"text": ["a"], "t": times})), time="t"
    )
    assert document.time == datetime(2001, 9, 9, 1, 46, 40, tzinfo=UTC)


def test_out_of_range_parquet_value_becomes_none(tmp_path):
    columns = {
        "text": ["a", "b"],
        "due": pa.array([2**62, 0], pa.timestamp("us")),
        "took": pa.array([1, 2], pa.duration("ns")),
    }
    items = read_items(write_file(tmp_path / "a.parquet", build_parquet(columns)), time="due")
    assert [item.time for item in items] == [None, datetime(1970, 1, 1, tzinfo=UTC)]


@pytest.mark.parametrize("id_format", ["{}.0", "{},00", "{:,}", '="{}"', "'{}"])
def test_number_formatting_is_removed_from_ids(tmp_path, id_format):
    rows = [["id", "text"], *([id_format.format(id), "It jams"] for id in (999, 1000))]
    assert list(read_texts(read_items(write_file(tmp_path / "a.csv", build_csv(rows))))) == [
        "999",
        "1000",
    ]


def test_decimal_ids_are_unchanged(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,text\n2.0,a\n2.1,b\n2.10,c\n")
    assert list(read_texts(read_items(path))) == ["2.0", "2.1", "2.10"]


def test_rounded_id_is_skipped(tmp_path):
    [skip] = read_items(write_file(tmp_path / "a.csv", "id,text\n1.23457E+15,It jams\n"))
    assert "rounded" in skip.reason
    assert skip.unreadable


def test_column_choice_ignores_duplicate_rows_and_column_order(tmp_path):
    header = ["Case No", "Ticket ID", "Title", "Subject", "Description"]
    rows = [[f"C{n}", n, f"Title {n}", f"Jam {n}", f"Printer {n} jams daily"] for n in range(3)]
    tables = [header, *rows], [header, *rows, *rows], [row[::-1] for row in (header, *rows)]
    for table in tables:
        columns = read_columns(write_file(tmp_path / "a.csv", build_csv(table)))
        assert (columns.id, columns.text) == ("Ticket ID", ("Subject", "Description"))


def test_header_with_unnamed_column_is_detected(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,text,\n1,It jams,comment\n2,It smokes,review\n")
    assert read_texts(read_items(path)) == {"1": "It jams", "2": "It smokes"}


def test_longer_lookup_sheet_is_not_the_main_sheet(tmp_path):
    users = [["id", "Full name"], *([n, f"Annabel Smithson{n}"] for n in range(30))]
    path = write_file(tmp_path / "a.xlsx", build_xlsx(Users=users, Tickets=ROWS))
    assert read_texts(read_items(path)) == TICKETS
