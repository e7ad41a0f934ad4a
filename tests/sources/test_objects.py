"""Sources on S3, served by moto on loopback."""

import gzip
import io
import logging
import os
import socket
import uuid

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3fs
from moto.s3.models import s3_backends
from moto.server import ThreadedMotoServer

from dccc_core.errors import InputError
from flows.orchestration.redaction import remove_passwords
from flows.serve.watcher import Watcher
from flows.sources.catalog import list_partitions, locate
from tests.sources.samples import build_zip, read_items, read_texts

SECRET = "dummy-secret-key"
SUBJECTS = "parcel delivery courier late", "invoice payment refund charged"


@pytest.fixture(scope="module")
def endpoint():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


class Bucket:
    """Writes directly to moto's backend, which is much faster than through HTTP."""

    def __init__(self):
        self.name = uuid.uuid4().hex
        self.url = f"s3://{self.name}"
        self.downloads = []
        boto3.Session().client("s3").create_bucket(Bucket=self.name)
        self.backend = s3_backends["123456789012"]["aws"]

    def put_object(self, key, content):
        data = content.encode() if isinstance(content, str) else content
        self.backend.put_object(self.name, key, data)

    def put_table(self, key, ids):
        rows = (f"{id},{SUBJECTS[id % 2]} number {id}\n" for id in ids)
        self.put_object(key, "id,text\n" + "".join(rows))


@pytest.fixture
def bucket(endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    environment = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    bucket, open_object = Bucket(), s3fs.S3FileSystem._open

    def record_download(self, path, *args, **kwargs):
        bucket.downloads.append(path.partition("/")[2])
        return open_object(self, path, *args, **kwargs)

    monkeypatch.setattr(s3fs.S3FileSystem, "_open", record_download)
    return bucket


def list_names(location):
    return [partition.name for partition in list_partitions(locate(location), ignore=())]


def test_prefix_key_and_glob_are_listed_like_paths(bucket):
    for key in "a/1.txt", "a/b/2.txt", "a/b/3.md", "a/b/", "a/.x/4.txt", "a/_SUCCESS", "ab/5.txt":
        bucket.put_object(key, "text")
    bucket.put_object("c [old]/6 +é%20.txt", "sixth")
    assert list_names(f"{bucket.url}/a/") == ["1.txt", "b/2.txt", "b/3.md"]
    assert list_names(f"{bucket.url}/a/b/2.txt") == ["2.txt"]
    assert list_names(f"{bucket.url}/a/*.txt") == ["1.txt"]
    assert list_names(f"{bucket.url}/a/**/*.txt") == ["1.txt", "b/2.txt"]
    assert list_names(f"{bucket.url}/a?") == ["ab/5.txt"]
    assert len(list_names(bucket.url)) == 5
    assert list(read_texts(read_items(f"{bucket.url}/c [old]/")).values()) == ["sixth"]
    assert locate(f"{bucket.url}/a/") == locate(f"{bucket.url}/a")


def test_seekable_and_compressed_formats_are_downloaded_once(bucket):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": ["p"], "text": ["from parquet"]}), parquet)
    bucket.put_object("a.parquet", parquet.getvalue())
    bucket.put_object("b.csv.gz", gzip.compress(b"id,text\ng,from gzip\n"))
    bucket.put_object("c.zip", build_zip({"z.txt": "from zip"}))
    expected = {"p": "from parquet", "g": "from gzip", "c.zip/z.txt": "from zip"}
    assert read_texts(read_items(bucket.url)) == expected
    assert bucket.downloads == ["a.parquet", "b.csv.gz", "c.zip"]


def test_only_changed_objects_of_a_paginated_listing_are_downloaded(bucket, dccc):
    for index in range(1005):
        # Most keys are ignored files, since moto is slow to serve a download.
        suffix = "txt" if index % 50 == 0 or index > 1000 else "tmp"
        bucket.put_object(f"exports/{index:04}.{suffix}", f"{SUBJECTS[index % 2]} {index}")
    assert dccc.run(f"{bucket.url}/exports/", "--k", 2)["size"] == 25
    assert len(bucket.downloads) == 25

    bucket.downloads.clear()
    bucket.put_object("exports/1003.txt", f"{SUBJECTS[1]} 1003")  # identical content
    assert dccc.run()["mode"] == "none"
    assert not bucket.downloads

    bucket.put_object("exports/1004.txt", f"{SUBJECTS[0]} 4001")  # the same size
    bucket.put_object("exports/new.txt", SUBJECTS[1])
    bucket.backend.delete_object(bucket.name, "exports/0000.txt")
    counts = dccc.run("--mirror")["documents"]
    assert (counts["new"], counts["changed"], counts["removed"]) == (1, 1, 1)
    assert sorted(bucket.downloads) == ["exports/1004.txt", "exports/new.txt"]
    assert SECRET not in str(dccc.execute_sql("SELECT * FROM runs"))


@pytest.mark.parametrize(("error", "code"), [(PermissionError, 0), (TimeoutError, 1)])
def test_failed_download_is_retried_by_the_next_run(bucket, dccc, monkeypatch, error, code):
    bucket.put_table("a.csv", range(30))
    dccc.run(bucket.url, "--k", 2)
    bucket.put_table("b.csv", range(30, 33))

    def fail_download(*_, **__):
        raise error("Refused")

    with monkeypatch.context() as patch:
        patch.setattr(s3fs.S3FileSystem, "_open", fail_download)
        dccc("run", "--direct", code=code)
    assert code or "cannot be downloaded: Refused" in dccc("skipped").stdout
    result = dccc.run()
    assert (result["size"], result["documents"]["skipped"]) == (33, 0)


def test_outage_never_removes_documents(bucket, dccc, monkeypatch):
    bucket.put_table("a.csv", range(30))
    dccc.run(bucket.url, "--k", 2)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        s3fs.S3FileSystem.clear_instance_cache()
        assert "Cannot list" in dccc.run_expecting_error("run", "--direct", "--mirror")
    assert len(dccc.get_topic_by_id()) == 30


def test_invalid_locations_name_their_cause(bucket):
    for location, cause in {
        f"{bucket.url}/missing": "No object matches",
        f"{bucket.url}x/a": "does not exist",
        "s3:///a": "no single bucket",
        f"s3://key:{SECRET}/x@bucket/a": "must not hold credentials",
        f"{bucket.url}/a?X-Amz-Signature={SECRET}": "must not hold credentials",
    }.items():
        with pytest.raises(InputError, match=cause) as caught:
            list_names(location)
        assert SECRET not in str(caught.value) + remove_passwords(location)
    with pytest.raises(InputError, match="is for databases"):
        locate(bucket.url, table="tickets")
    assert remove_passwords("s3://bucket/a b/?.csv") == "s3://bucket/a b/?.csv"


def test_watcher_does_not_poll_a_bucket(bucket):
    bucket.put_table("a.csv", range(3))
    watcher, source = Watcher(None, 0), locate(bucket.url)
    assert not watcher.detect_changes([source], None)
    assert watcher.can_read(source)
