"""Readers for single-document files: text, HTML, PDF, Word and PowerPoint."""

import io
import re
import threading
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from dccc_core.errors import InputError
from dccc_core.text.markup import extract_page_text
from flows.sources import limits
from flows.sources.cleaning import build_document
from flows.sources.input_file import InputFile
from flows.sources.readers.archives import check_zip
from flows.sources.records import Item, Skip

_MAX_TEXT_BYTES = 4 * limits.DOCUMENT_CHARACTERS
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe
_TEXT_PART = re.compile(
    r"(word/(document\d*|(foot|end)notes)|ppt/slides/slide\d+|(word|ppt)/diagrams/data\d*)\.xml"
)
_TAG_CHARACTERS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "ptab": " ", "noBreakHyphen": "-"}
# Duplicates of text boxes and moved text, tab stop definitions, and ruby annotations.
_IGNORED_TAGS = {"Fallback", "moveFrom", "pPr", "rt"}


def read_text(file: InputFile) -> Iterator[Item]:
    yield build_document(file.name, file.text(_MAX_TEXT_BYTES))


def read_html(file: InputFile) -> Iterator[Item]:
    if (text := extract_page_text(file.text(_MAX_TEXT_BYTES), file.name)) is not None:
        yield build_document(file.name, text)


def read_pdf(file: InputFile) -> Iterator[Item]:
    import pypdfium2

    with file.seekable() as stream, _PDFIUM_LOCK:
        try:
            pdf = pypdfium2.PdfDocument(stream)
        except pypdfium2.PdfiumError as error:
            cause = "encrypted" if re.search("password|security", str(error), re.I) else "damaged"
            raise InputError(
                f"{file.name} is {cause}. Save it again, without a password."
            ) from None
        try:
            text = _join_up_to_limit(_iter_page_texts(pdf))
        finally:
            pdf.close()
    if text.strip():
        # PDFium marks hyphenation at a line break with U+0002 or U+FFFE.
        yield build_document(file.name, re.sub("[\x02\ufffe]", "", text))
    else:
        yield Skip("", "it has no text, only images; run OCR on it first", file.name)


def read_office(file: InputFile) -> Iterator[Item]:
    with file.seekable() as stream:
        check_zip(file, stream)
        with zipfile.ZipFile(stream) as archive:
            parts = sorted(filter(_TEXT_PART.fullmatch, archive.namelist()), key=_get_part_sort_key)
            if not parts:
                raise InputError(
                    f"{file.name} contains no Word or PowerPoint text part. Save it again."
                )
            text = _join_up_to_limit(
                fragment for name in parts for fragment in _iter_xml_texts(archive.open(name))
            )
    yield build_document(file.name, text)


def _get_part_sort_key(part_name: str) -> tuple[bool, str]:
    """Order parts by number (slide2 before slide10), with SmartArt last."""
    return "/diagrams/" in part_name, re.sub(r"\d+", lambda match: match[0].zfill(6), part_name)


def _iter_page_texts(pdf: Any) -> Iterator[str]:
    for page in pdf:
        yield page.get_textpage().get_text_range() + "\n"
        page.close()


def _iter_xml_texts(xml: IO[bytes]) -> Iterator[str]:
    """Yield the text of an Office XML part. A text box follows the paragraph that anchors it."""
    ignored_depth = text_box_depth = 0
    text_box_fragments: list[str] = []
    with xml:
        for event, element in iterparse(xml, ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if tag in _IGNORED_TAGS:
                ignored_depth += 1 if event == "start" else -1
            elif tag == "txbxContent":
                text_box_depth += 1 if event == "start" else -1
            elif event == "end":
                fragment = element.text if tag == "t" else _TAG_CHARACTERS.get(tag)
                element.clear()
                if ignored_depth or not fragment:
                    continue
                if text_box_depth:
                    text_box_fragments.append(fragment)
                    continue
                yield fragment
                if tag == "p":
                    yield from text_box_fragments
                    text_box_fragments.clear()
    yield from text_box_fragments


def _join_up_to_limit(fragments: Iterable[str]) -> str:
    """Concatenate `fragments`, stopping once the text exceeds the document length limit."""
    text = io.StringIO()
    for fragment in fragments:
        text.write(fragment)
        if text.tell() > limits.DOCUMENT_CHARACTERS:
            break
    return text.getvalue()
