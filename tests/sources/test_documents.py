import docx
import pytest

from dccc_core.text.markup import extract_cell_text
from tests.sources.samples import (
    build_pdf,
    build_zip,
    read_items,
    read_skips,
    read_texts,
    save_to_bytes,
    write_file,
)


@pytest.mark.parametrize("text", ["The café jams. Пабе Помеме", "café\0\nMüller", "✅"])
def test_unusual_utf8_is_decoded_as_utf8(tmp_path, text):
    assert read_texts(read_items(write_file(tmp_path / "a.txt", text))) == {
        "a.txt": text.replace("\0", " ")
    }


def test_html_excludes_scripts_and_navigation(tmp_path):
    page = """<title>Title</title><style>p {}</style><header>Site</header>
        <nav><nav><a>Home</a></nav></nav><ul class="menu"><li><a>About</a></ul>
        <article><header>Heading</header><p><b>W</b>ord &amp; caf&eacute;</p><p>next<br>line</p>
        <table><tr><td>one<td>two</table>
        <script>alert(1)</script></article><footer>Legal</footer>"""
    [document] = read_items(write_file(tmp_path / "a.html", page))
    assert document.text.split() == [
        "Title",
        "Heading",
        "Word",
        "&",
        "café",
        "next",
        "line",
        "one",
        "two",
    ]


def test_unreadable_pdfs_are_skipped_with_reasons(tmp_path):
    write_file(tmp_path / "a.pdf", b"%PDF-1.4 and nothing more")
    write_file(tmp_path / "b.pdf", build_pdf(["Locked"], encrypted=True))
    write_file(tmp_path / "c.pdf", build_pdf([""]))
    write_file(tmp_path / "d.pdf", build_pdf(["Page one", "Page two"]))
    items = read_items(tmp_path)
    assert read_texts(items) == {"d.pdf": "Page one\nPage two"}
    for skip, cause in zip(read_skips(items), ["damaged", "encrypted", "OCR"], strict=True):
        assert cause in skip.reason


def test_docx_paragraphs_and_tables_are_read_in_order(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Un")
    paragraph.add_run("broken").bold = True
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.text = "left", "right"
    document.add_paragraph("tab\tstop")
    path = write_file(tmp_path / "a.docx", save_to_bytes(document.save))
    assert read_texts(read_items(path)) == {"a.docx": "Unbroken\nleft\nright\ntab stop"}


def test_encrypted_docx_is_reported(tmp_path):
    write_file(tmp_path / "a.docx", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    assert "encrypted" in read_items(tmp_path)[0].reason


def test_pptx_slides_are_read_in_numeric_order(tmp_path):
    slide = '<sld xmlns:a="urn:a"><a:p><a:r><a:t>Slide </a:t><a:t>{}</a:t></a:r></a:p></sld>'
    deck = build_zip({f"ppt/slides/slide{n}.xml": slide.format(n) for n in (10, 2)})
    assert read_texts(read_items(write_file(tmp_path / "a.pptx", deck))) == {
        "a.pptx": "Slide 2\nSlide 10"
    }


@pytest.mark.parametrize(
    ("paragraph", "expected"),
    [
        (
            "<t>Late par</t><txbxContent><p><t>note</t></p></txbxContent><t>cel</t>",
            "Late parcel\nnote",
        ),
        (
            "<t>Late</t><Choice><txbxContent><p><t>note</t></p></txbxContent></Choice>"
            "<Fallback><txbxContent><p><t>note</t></p></txbxContent></Fallback>",
            "Late\nnote",
        ),
        (
            "<ruby><rt><t>にもつ</t></rt><rubyBase><t>荷物</t></rubyBase></ruby><t>です</t>",
            "荷物です",
        ),
    ],
)
def test_docx_text_boxes_and_ruby_leave_words_intact(tmp_path, paragraph, expected):
    data = build_zip({"word/document.xml": f"<document><p>{paragraph}</p></document>"})
    assert read_items(write_file(tmp_path / "a.docx", data))[0].text == expected


@pytest.mark.parametrize(
    ("name", "main_part"), [("a.docx", "word/document.xml"), ("a.pptx", "ppt/slides/slide1.xml")]
)
def test_smartart_is_read_once(tmp_path, name, main_part):
    directory = main_part.partition("/")[0]
    diagram = "<model><t><p><t>Pack</t></p></t><t><p><t>Ship</t></p></t></model>"
    parts = {f"{directory}/diagrams/{stem}1.xml": diagram for stem in ("data", "drawing")}
    data = build_zip({**parts, main_part: "<p><t>Steps</t></p>"})
    assert read_items(write_file(tmp_path / name, data))[0].text == "Steps\nPack\nShip"


@pytest.mark.parametrize(
    "cell",
    [
        "Why is <script> slow after <br> tags?",
        "Should <style> come before </body>?",
        "<br> or <p>, which one ends a line?",
        "I typed `<div>` and `</div>` into <textarea> fields",
    ],
)
def test_cell_that_mentions_tags_is_unchanged(cell):
    assert extract_cell_text(cell) == cell


@pytest.mark.parametrize(
    "text",
    [
        "why is <script> slow?",
        'my <iframe src="a"> is empty',
        "List<String> fails if a<b holds",
        "write to <help@example.org> today",
        "what does <!-- mean?",
        "does <script>run()</script> block?",
    ],
)
def test_html_cell_retains_literal_tags(text):
    assert extract_cell_text(f"Hi,<br>{text}<br><b>Thanks</b>") == f"Hi,\n{text}\nThanks"
