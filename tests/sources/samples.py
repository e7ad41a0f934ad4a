"""Builders for small files of each format, and helpers that read them."""

import io
import zipfile
from email.message import EmailMessage

from flows.sources.catalog import list_partitions, locate, read_partition
from flows.sources.records import Document, Skip


def read_items(location, *, ignore=(), **options):
    source = locate(location, **options)
    return [
        item
        for part in list_partitions(source, ignore=ignore)
        for item in read_partition(source, part)
    ]


def read_texts(items):
    return {item.id: item.text for item in items if isinstance(item, Document)}


def read_skips(items):
    return [item for item in items if isinstance(item, Skip)]


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_to_bytes(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_xlsx(**sheets):
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return save_to_bytes(workbook.save)


def build_parquet(columns):
    import pyarrow as pa
    import pyarrow.parquet as pq

    return save_to_bytes(lambda buffer: pq.write_table(pa.table(columns), buffer))


def build_docx(paragraphs):
    import docx

    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return save_to_bytes(document.save)


def build_mail(body, headers=(), **content):
    message = EmailMessage()
    for name, value in {"From": "a@example.org", "Subject": "Heading", **dict(headers)}.items():
        message[name] = value
    message.set_content(body, **content)
    return message


def build_mbox(messages):
    separator = b"From a@example.org Mon Jan  1 09:00:00 2024\n"
    return b"".join(separator + bytes(message) + b"\n" for message in messages)


def build_pdf(pages, encrypted=False):
    """Build a PDF with one line of text on each page."""
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        escaped = text.translate({ord(mark): f"\\{mark}" for mark in "()\\"})
        drawing = f"BT /F1 9 Tf 20 700 Td ({escaped}) Tj ET" if text else "0 0 99 99 re f"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 9000 792]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    key = "ab" * 32
    lock = f"/ID[<{key}><{key}>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{lock if encrypted else ''}>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode("ascii", "replace")
