"""Each reader's throughput and peak memory, on a small and a large input.

    python -m tests.benchmarks.readers [--rows N] [FORMAT...]

Each read has a process of its own, so its time includes the format's imports.
Memory is read from Linux's /proc.
"""

import argparse
import csv
import gzip
import json
import multiprocessing
import random
import re
import sqlite3
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from flows.sources.catalog import list_partitions, locate, read_partition
from flows.sources.records import Document
from tests.sources import samples

SMALL_ROW_COUNT = 100
WORDS_PER_ROW = 40
ROWS_PER_FILE = 20  # where a file is one document, it is this many times as long


def generate_sentences(count):
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnoé", k=3 + n % 7)) for n in range(5000)]
    return [" ".join(generator.choices(words, k=WORDS_PER_ROW)) + ", too." for _ in range(count)]


def write_csv(path, texts):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])


def write_jsonl(path, texts):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt") as file:
        file.writelines(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts))


def write_sqlite(path, texts):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE rows (id integer PRIMARY KEY, text text)")
        connection.executemany("INSERT INTO rows VALUES (?, ?)", enumerate(texts))


def write_matrix(path, texts):
    from scipy.io import mmwrite
    from scipy.sparse import save_npz
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer().fit_transform(texts)
    if path.suffix != ".mat":
        return (mmwrite if path.suffix == ".mtx" else save_npz)(path, counts)
    rows = counts.tolil()
    lines = (
        " ".join(f"{column + 1} {count}" for column, count in zip(*row, strict=True))
        for row in zip(rows.rows, rows.data, strict=True)
    )
    return path.write_text("\n".join(["{} {} {}".format(*counts.shape, counts.nnz), *lines]))


def build_file_writer(build_content):
    return lambda path, texts: samples.write_file(path, build_content(texts))


def build_directory_writer(build_content):
    def write_files(path, texts):
        for start in range(0, len(texts), ROWS_PER_FILE):
            content = build_content(texts[start : start + ROWS_PER_FILE])
            samples.write_file(path / f"{start}{path.suffix}", content)

    return write_files


def format_mail(texts):
    return "From: a@example.org\nContent-Type: text/plain; charset=utf-8\n\n" + "\n".join(texts)


WRITERS = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "jsonl.gz": write_jsonl,
    "json": build_file_writer(
        lambda texts: json.dumps([{"id": n, "text": t} for n, t in enumerate(texts)])
    ),
    "xlsx": build_file_writer(
        lambda texts: samples.build_xlsx(Rows=[("id", "text"), *enumerate(texts)])
    ),
    "parquet": build_file_writer(
        lambda texts: samples.build_parquet({"id": range(len(texts)), "text": texts})
    ),
    "sqlite": write_sqlite,
    "mbox": build_file_writer(
        lambda texts: samples.build_mbox(format_mail([text]).encode() for text in texts)
    ),
    "zip": build_file_writer(
        lambda texts: samples.build_zip({f"{n}.txt": t for n, t in enumerate(texts)})
    ),
    "txt": build_directory_writer("\n".join),
    "html": build_directory_writer(lambda texts: "<nav><a>Home</a></nav><p>" + "<p>".join(texts)),
    "eml": build_directory_writer(format_mail),
    "pdf": build_directory_writer(samples.build_pdf),
    "docx": build_directory_writer(samples.build_docx),
    "mat": write_matrix,
    "mtx": write_matrix,
    "npz": write_matrix,
}


def measure_reader(path):
    started = time.process_time()
    source = locate(path, table="rows" if path.suffix == ".sqlite" else None)
    documents = characters = 0
    for part in list_partitions(source, ignore=()):
        for item in read_partition(source, part):
            assert isinstance(item, Document), item
            documents += 1
            characters += len(item.text)
    seconds = time.process_time() - started
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return (
        f"{documents:,} | {seconds:.2f} | {documents / seconds:,.0f} | "
        f"{characters / seconds / 1e6:.1f} | {peak / 1024:.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(WRITERS))
    parser.add_argument("--rows", type=int, default=50_000, help="the size of the large input")
    arguments = parser.parse_args()
    texts = generate_sentences(arguments.rows)
    print("| format | documents | CPU s | documents/s | M characters/s | peak MiB |")
    print("|---" * 6 + "|")
    for suffix in arguments.formats:
        for rows in (SMALL_ROW_COUNT, arguments.rows):
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, f"input.{suffix}")
                WRITERS[suffix](path, texts[:rows])
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    print(
                        f"| {suffix} | {process.submit(measure_reader, path).result()} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
