"""Generates the source files and the embedding model of a frozen store."""

import csv
import json
import os
from email.message import EmailMessage
from pathlib import Path

import numpy as np

from tests.synthetic_documents import FILLER, TOPIC_WORDS, make_documents, write_jsonl

MODEL_NAME = "dccc-tests/tiny"
MODEL_CACHE = "models"


def generate_texts(prefix, count):
    return [document["text"] for document in make_documents(each=count, prefix=prefix)]


def write_csv(name, header, rows, modified_time=1_700_000_000):
    path = Path("formats", name)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    # Of two files that share an id, the one with the later modification time has precedence.
    os.utime(path, (modified_time, modified_time))


def build_message(key, subject, body):
    message = EmailMessage()
    message["From"] = "support@example.org"
    message["Subject"] = subject
    message["Date"] = "Mon, 01 Jan 2024 09:00:00 +0000"
    message["Message-ID"] = f"<{key}@example.org>"
    message.set_content(body)
    return message


def write_mail():
    subjects = "Parcel is late", "Battery drains", "Refund request"
    bodies = generate_texts("eml", 1)
    for index, (subject, body) in enumerate(zip(subjects, bodies, strict=True)):
        message = build_message(f"eml-{index}", subject, body)
        Path(f"formats/mail/{index}.eml").write_bytes(bytes(message))
    quote = f"On Mon, 1 Jan 2024 at 09:00, support@example.org wrote:\n> {bodies[0]}"
    body = f"{generate_texts('reply', 1)[0]}\n\n{quote}\n\n-- \nHelp desk"
    reply = build_message("reply", f"Re: {subjects[0]}", body)
    reply["In-Reply-To"] = "<eml-0@example.org>"
    Path("formats/mail/reply.eml").write_bytes(bytes(reply))

    bodies = generate_texts("mbox", 1)
    messages = list(
        map(build_message, ["mbox-0", "mbox-1", "mbox-2"], subjects, bodies, strict=True)
    )
    del messages[-1]["Message-ID"]
    separator = b"From support@example.org Mon Jan  1 09:00:00 2024\n"
    mailbox = b"".join(separator + bytes(message) + b"\n" for message in messages)
    Path("formats/archive.mbox").write_bytes(mailbox)


def write_tables():
    rows = [(f"T-{index}", text) for index, text in enumerate(generate_texts("ids", 3))]
    write_csv("with_id.csv", ["id", "text"], [*rows, ("T-blank", "")])

    # These ids are hashes of the cleaned text, so a change in cleaning changes them.
    templates = "{}", "<p>{}</p><p>Second <b>line</b><br>here</p>", "{} &amp; &quot;more&quot;"
    texts = generate_texts("no-ids", 3)
    cells = [templates[index % 3].format(text) for index, text in enumerate(texts)]
    write_csv("without_id.csv", ["channel", "text"], [("web", cell) for cell in [*cells, cells[0]]])

    # 9 of 12 values are distinct, which is the minimum for a detected id column.
    rows = [(f"G-{index % 9}", text) for index, text in enumerate(generate_texts("repeated", 4))]
    write_csv("repeated_id.csv", ["Ticket ID", "description"], rows)

    # E-3 to E-5 are in both exports, and E-4 has another text in the later one.
    rows = [(f"E-{index}", text) for index, text in enumerate(generate_texts("export", 3))]
    write_csv("export_1.csv", ["id", "text"], rows[:6])
    rows[4] = "E-4", f"{rows[4][1]} charger replaced"
    write_csv("export_2.csv", ["id", "text"], rows[3:], modified_time=1_700_086_400)


def write_format_sources():
    import docx

    Path("formats/mail").mkdir(parents=True)
    write_mail()
    write_tables()
    first, second, third = generate_texts("files", 1)
    Path("formats/note.txt").write_text(first + "\n")
    document = docx.Document()
    document.add_paragraph(second)
    document.add_paragraph(third)
    document.save("formats/letter.docx")


def write_experiment_sources():
    write_jsonl(Path("corpora/tickets.jsonl"), make_documents(each=8))


def encode_varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def encode_protobuf(*fields):
    """Serializes (field number, value) pairs, in which a value is an int or bytes."""
    return b"".join(
        encode_varint(number << 3) + encode_varint(value)
        if isinstance(value, int)
        else encode_varint(number << 3 | 2) + encode_varint(len(value)) + value
        for number, value in fields
    )


def encode_onnx_lookup(weights):
    """Returns an ONNX model with one Gather node. Field numbers are those of onnx.proto."""
    float32, int64 = 1, 7

    def encode_value_info(name, element_type):
        return encode_protobuf((1, name), (2, encode_protobuf((1, bytes([8, element_type])))))

    dimensions = [(1, size) for size in weights.shape]
    tensor = encode_protobuf(*dimensions, (2, float32), (8, b"weights"), (9, weights.tobytes()))
    graph = encode_protobuf(
        (1, encode_protobuf((1, b"weights"), (1, b"input_ids"), (2, b"vectors"), (4, b"Gather"))),
        (2, b"lookup"),
        (5, tensor),
        (11, encode_value_info(b"input_ids", int64)),
        (12, encode_value_info(b"vectors", float32)),
    )
    return encode_protobuf((1, 8), (7, graph), (8, encode_protobuf((2, 13))))


def write_embedding_model():
    """Writes a Hugging Face cache entry, as a store saves a directory's absolute path."""
    groups = ["[UNK]", FILLER, *TOPIC_WORDS.values()]
    words = {word: index for index, group in enumerate(groups) for word in group.split()}
    noise = np.random.default_rng(0).normal(0, 0.1, (len(words), 16))
    weights = (np.eye(16)[list(words.values())] + noise).astype("<f4")
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: index for index, word in enumerate(words)},
        },
    }
    repository, revision = Path(MODEL_CACHE, f"models--{MODEL_NAME.replace('/', '--')}"), "0" * 40
    snapshot = repository / "snapshots" / revision
    (snapshot / "onnx").mkdir(parents=True)
    (snapshot / "onnx/model_quantized.onnx").write_bytes(encode_onnx_lookup(weights))
    (snapshot / "tokenizer.json").write_text(json.dumps(tokenizer))
    (snapshot / "1_Pooling").mkdir()
    (snapshot / "1_Pooling/config.json").write_text('{"pooling_mode": "mean"}')
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
