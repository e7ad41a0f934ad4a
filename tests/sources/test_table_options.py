"""Ambiguous tables: what is read without options, and what each reading option changes."""

import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dccc_core.errors import InputError
from flows.cli.predict_inputs import read_inputs
from flows.sources.catalog import check_options_apply, list_partitions, locate, read_partition
from tests.sources.samples import build_parquet, build_xlsx, read_items, read_texts, write_file

JAM, LATE = "The printer jams every day", "The parcel is a week late"
RECORDS = [{"id": 1, "text": JAM}, {"id": 2, "text": LATE}]
EXPECTED = {"1": JAM, "2": LATE}


@pytest.fixture
def read_file(tmp_path):
    def read_content(name, content, **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        return read_texts(read_items(write_file(tmp_path / name, content), **options))

    return read_content


@pytest.mark.parametrize("row_count", [1, 300, 60_000])
def test_stray_byte_in_utf8_is_refused_until_encoding_is_set(read_file, row_count):
    rows = "".join(f"{number},un café très chaud\n" for number in range(row_count))
    content = f"id,text\n{rows}".encode() + b"x,it\x92s\n"
    with pytest.raises(InputError, match="--encoding"):
        read_file("a.csv", content)
    assert read_file("a.csv", content, encoding="utf-8")["0"] == "un café très chaud"


@pytest.mark.parametrize("padding", [0, 3000])
@pytest.mark.parametrize(
    ("delimiter", "rows", "expected"),
    [
        ("\t", 'a\t"one\nb\ttwo\nc\t27"\n', {"a": '"one', "b": "two", "c": '27"'}),
        ("\t", 'a\t"Lost" post\t\nb\ttwo\t\n', {"a": '"Lost" post', "b": "two"}),
        ("\t", 'a\t"one\ntwo"\n', {"a": "one\ntwo"}),
        (",", 'a,"say \\"no\\", then\ngo"\nb,"27\\""\n', {"a": 'say "no", then\ngo', "b": '27"'}),
        (",", 'a,"27\\", cracked"\nb,"C:\\dir\\"\n', {"a": '27", cracked', "b": "C:\\dir\\"}),
    ],
)
def test_quoting_styles_yield_every_row(read_file, padding, delimiter, rows, expected):
    plain = {f"p{number}": "plain" for number in range(padding)}
    head = "".join(f"{id}{delimiter}{text}\n" for id, text in {"id": "text", **plain}.items())
    assert read_file("a.csv", head + rows) == plain | expected


def test_trailing_tabs_do_not_hide_the_delimiter(read_file):
    texts = read_file("a.tsv", f'TI\tAB\n"A" b\t{JAM}\t\nc\t{LATE}\t\n')
    assert list(texts.values()) == [JAM, LATE]


def test_format_csv_forces_quoting_with_tabs(read_file):
    assert read_file("a.tsv", 'id\ttext\na\t"b\nc\td"\n', format="csv") == {"a": "b\nc\td"}


@pytest.mark.parametrize("header", [["Text", "ID"], ["text", "id", "status"]])
def test_repeated_header_sets_the_column_order(read_file, header):
    rows = [["id", "text"], ["1", JAM], header, [LATE, "2", "open"][: len(header)]]
    assert read_file("a.csv", "".join(",".join(row) + "\n" for row in rows)) == EXPECTED
    assert read_file("a.xlsx", build_xlsx(Sheet=rows)) == EXPECTED


@pytest.mark.parametrize(
    ("head", "tail", "prefix"),
    [
        ("id,text\n1,a\ntext,id\nb,2\n", "c,3\n", "3"),
        ("Ticket ID,text\n" + "".join(f"{n},a\n" for n in range(1000)), "1,c\n", "1#"),
    ],
    ids=["reordered", "guessed"],
)
def test_appended_rows_are_read_as_in_a_full_read(tmp_path, head, tail, prefix):
    start = len(head), head.count("\n") + 1
    source = locate(write_file(tmp_path / "a.csv", head + tail))
    [partition] = list_partitions(source, ignore=())
    [document] = read_partition(source, replace(partition, start=start))
    assert document == list(read_partition(source, partition))[-1]
    assert (document.id.startswith(prefix), document.text) == (True, "c")


@pytest.mark.parametrize("unique_count", [9, 1500])
def test_guessed_id_column_loses_no_row(read_file, unique_count):
    ids = [*range(unique_count), 1, 1]
    rows = "".join(f"{id},text {index}\n" for index, id in enumerate(ids))
    assert len(read_file("a.csv", f"Ticket ID,text\n{rows}")) == len(ids)


def test_content_id_is_stable(read_file):
    assert list(read_file("a.csv", "text\nsame\nsame\n")) == [
        "b9a8ca9848bf6e1d",
        "b9a8ca9848bf6e1d-2",
    ]


def test_binary_ids_become_hex_unless_they_are_text(read_file):
    for ids, expected in ([b"\x80\0", b"AB"], ["8000", "4142"]), ([b"T-1", b"AB"], ["T-1", "AB"]):
        assert (
            list(read_file("a.parquet", build_parquet({"id": ids, "text": ["a", "b"]}))) == expected
        )


def test_rounded_workbook_ids_are_skipped_with_a_reason(tmp_path):
    rows = [["id", "text"], [1234567890123456789, JAM], ["1234567890123456790", LATE]]
    skip, document = read_items(write_file(tmp_path / "a.xlsx", build_xlsx(Sheet=rows)))
    assert "rounded" in skip.reason
    assert document.id == "1234567890123456790"


def test_rich_text_field_yields_heading_and_words(read_file):
    spans = [{"type": "text", "text": "Un", "marks": [{"type": "strong"}]}]
    spans += [
        {"type": "text", "text": "paid"},
        {"type": "hardBreak"},
        {"type": "text", "text": "fee"},
    ]
    blocks = [{"type": "paragraph", "content": spans}, {"type": "rule"}]
    fields = {"summary": "Invoice", "description": {"type": "doc", "version": 1, "content": blocks}}
    fields["status"] = {"description": "The issue is open and ready for work"}
    other = fields | {"description": "Late"}
    issues = {"issues": [{"id": "1", "fields": fields}, {"id": "2", "fields": other}]}
    assert read_file("a.json", issues) == {"1": "Invoice\nUnpaid fee", "2": "Invoice\nLate"}


@pytest.mark.parametrize(
    "value",
    [
        {"id": 9, "name": "Chat", "messages": RECORDS},
        [
            {"id": 1, "text": ["The printer ", {"type": "bold", "text": "jams"}, " every day"]},
            RECORDS[1],
        ],
        {"1": {"text": JAM}, "2": {"text": LATE}},
        {"id": {"0": 1, "1": 2}, "text": {"0": JAM, "1": LATE}},
        {"id": [1, 2], "text": [JAM, LATE]},
        {"columns": ["id", "text"], "data": [[1, JAM], [2, LATE]]},
    ],
)
def test_json_layouts_yield_the_same_rows(read_file, value):
    assert read_file("a.json", value) == EXPECTED


def test_records_option_selects_an_array(read_file):
    value = {"users": [{"id": 7}], "chats": [{"messages": [record]} for record in RECORDS]}
    with pytest.raises(InputError, match=r"users, chats.*--records"):
        read_file("a.json", value)
    with pytest.raises(InputError, match="nothing at --records posts"):
        read_file("a.json", value, records="posts")
    assert read_file("a.json", value, records="chats.messages") == EXPECTED
    lines = "\n".join(map(json.dumps, value["chats"]))
    assert read_file("a.jsonl", lines, records="messages") == EXPECTED


def test_record_with_nested_texts_requires_records_option(read_file):
    value = {"id": 9, "description": "Help desk", "messages": RECORDS}
    with pytest.raises(InputError, match="--records"):
        read_file("a.json", value)
    assert read_file("a.json", value, records=".") == {"9": "Help desk"}


def test_table_named_txt_requires_format_option(read_file):
    content = f"id\ttext\n1\t{JAM}\n2\t{LATE}\n"
    with pytest.raises(InputError, match="--format tsv"):
        read_file("a.txt", content)
    assert read_file("a.txt", content, format="tsv") == EXPECTED
    assert list(read_file("a.txt", content, format="txt")) == ["a.txt"]
    with pytest.raises(InputError, match="--format csv"):
        read_file("a.xls", content)


def test_html_table_named_xls_yields_rows(read_file):
    rows = "".join(
        f"<tr><td>{id}</td> <td><b>{text}</b></td></tr>" for id, text in EXPECTED.items()
    )
    html = f"<table><thead><tr><th>id</th> <th>text</th></tr></thead>{rows}</table>"
    assert read_file("a.xls", html) == EXPECTED


def test_survey_question_is_a_column_name(read_file):
    question = "What, if anything, could we do better next time?"
    content = f'Rating,"{question}"\n4,{JAM}\n5,{LATE}\n'
    for text in None, question.split(","):
        assert list(read_file("a.csv", content, text=text).values()) == [JAM, LATE]


def test_secondary_header_rows_are_not_documents(read_file):
    descriptors = ",".join(['"{""ImportId"":""x""}"'] * 3)
    head = f"StartDate,ResponseId,Q1\nStart Date,Response ID,What went wrong?\n{descriptors}\n"
    texts = read_file("a.csv", f"{head}2024-03-04,R1,{JAM}\n2024-03-04,R2,{LATE}\n")
    assert list(texts.values()) == [JAM, LATE]


def test_delimiter_and_header_row_options_override_detection(read_file):
    rows = f"1^{JAM}\n2^{LATE}\n"
    assert (
        read_file("a.csv", f"text^id\n\nid^text\n{rows}", delimiter="^", header_row=3) == EXPECTED
    )
    options = {"delimiter": "tab", "header_row": 0, "id": "column 1"}
    assert read_file("a.csv", rows.replace("^", "\t"), **options) == EXPECTED
    with pytest.raises(InputError, match="--header-row 9"):
        read_file("a.csv", rows, header_row=9)


@pytest.mark.parametrize("option", [{"delimiter": ";;"}, {"format": "doc"}, {"header_row": -1}])
def test_invalid_option_value_is_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        locate("a.csv", **option)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("a.txt", "text", ["body"]),
        ("a.csv", "sheet", "May"),
        ("a.csv.gz", "records", "data"),
        ("a.json", "delimiter", ";"),
        ("a.parquet", "header_row", 2),
        ("a.csv", "date_order", "dmy"),
    ],
)
def test_option_without_effect_is_refused(tmp_path, name, option, value):
    sources = [locate(write_file(tmp_path / name, "words"), **{option: value})]
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        check_options_apply(sources, sources)


def test_option_needs_an_effect_on_only_one_input(tmp_path):
    paths = write_file(tmp_path / "a.txt", JAM), write_file(tmp_path / "a.csv", f"q\n{LATE}\n")
    documents = read_inputs(list(map(str, paths)), {"text": ["q"]}, [], print)
    assert [document.text for document in documents] == [JAM, LATE]
    with pytest.raises(InputError, match="--sheet"):
        list(read_inputs([JAM], {"sheet": "May"}, [], print))


@pytest.mark.parametrize("is_nested", [False, True])
def test_parquet_dictionary_expansion_is_refused_before_any_row(tmp_path, is_nested):
    column = pa.DictionaryArray.from_arrays([0] * 700, ["a" * 1_000_000])
    column = pa.StructArray.from_arrays([column], ["body"]) if is_nested else column
    pq.write_table(
        pa.table({"text": column}), tmp_path / "a.parquet", compression="zstd", store_schema=False
    )
    [skip] = read_items(tmp_path)
    assert "limit of 500 MB" in skip.reason
