import hashlib
import io
import json
import os
import random
import time
from itertools import chain, cycle, repeat
from urllib.parse import urlsplit

import pytest
from boto3.s3.transfer import TransferConfig
from botocore.stub import Stubber

from benchmarks.faulty_s3 import faulty_s3
from pinxit.cache.entries import Cache, Damaged
from pinxit.errors import BadInput, Failure
from pinxit.results import open_run
from pinxit.storage import s3
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently
from servers import free_port
from studies import run_study
from unattended import toy_collection

PAINT = random.Random(0).randbytes(3 * 2**20)


@pytest.fixture
def environment(minio, monkeypatch):
    """Settings changed through it reach the next request."""
    s3.client.cache_clear()
    yield monkeypatch
    s3.client.cache_clear()


@pytest.fixture
def proxy(environment):
    with faulty_s3(urlsplit(os.environ["AWS_ENDPOINT_URL"]).port) as proxy:
        environment.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def operations(store):
    def download():
        with store.local("a") as path:
            return path.read_bytes()

    return {
        "write": (lambda: store.write("a", PAINT), f'"{hashlib.md5(PAINT).hexdigest()}"'),
        "read": (lambda: store.read("a"), PAINT),
        "download": (download, PAINT),
        "copy": (lambda: store.copy(store, "a", "b"), None),
        "delete": (lambda: store.delete("a"), None),
        "list": (lambda: list(store.list()), ["b"]),
    }.values()


def assert_each_fails(store, kind, words):
    for operation, _ in operations(store):
        with pytest.raises(kind, match=words) as caught:
            operation()
        assert "\n" not in str(caught.value)
        assert os.environ.get("AWS_SECRET_ACCESS_KEY", "no secret") not in str(caught.value)


def test_folder_markers_are_not_files(minio, bucket):
    for key in ("study/", "study/images/", "study/images/a.jpg"):
        minio.put_object(Bucket=bucket.removeprefix("s3://"), Key=key, Body=b"")
    assert list(open_store(f"{bucket}/study/").list()) == ["images/a.jpg"]


def test_a_multipart_upload_is_absent_until_complete_and_then_whole(minio, bucket):
    name, store = bucket.removeprefix("s3://"), open_store(bucket)
    upload = minio.create_multipart_upload(Bucket=name, Key="begun.tif")["UploadId"]
    minio.upload_part(Bucket=name, Key="begun.tif", UploadId=upload, PartNumber=1, Body=PAINT)
    minio.upload_fileobj(io.BytesIO(PAINT * 4), name, "a.tif", Config=TransferConfig(2**20, 1, 5 * 2**20))
    [stored] = store.list().values()
    assert (stored.key, stored.size) == ("a.tif", 4 * len(PAINT))
    assert '-3"' in stored.stamp  # three parts
    with store.local("a.tif") as path:
        assert path.read_bytes() == PAINT * 4


def test_a_report_is_stored_so_that_a_browser_shows_it(minio, bucket):
    store = open_store(bucket)
    store.write("report.html", b"<p>")
    assert minio.head_object(Bucket=store.bucket, Key="report.html")["ContentType"] == "text/html"


def test_each_operation_is_one_request(bucket, proxy):
    for operation, _ in operations(open_store(bucket)):
        operation()
    assert [request.split()[0] for request in proxy.requests] == ["PUT", "GET", "GET", "PUT", "DELETE", "GET"]


@pytest.mark.parametrize("name", ["no-such-bucket", "Not a name", ""])
def test_a_missing_bucket_is_one_plain_line(minio, name):
    assert_each_fails(s3.Bucket(f"s3://{name}/study"), BadInput, "no bucket|not a bucket name")


@pytest.mark.parametrize("setting", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys_are_one_plain_line(bucket, environment, setting):
    environment.setenv(setting, "mistyped-key")
    assert_each_fails(open_store(bucket), BadInput, "refused us .* Check AWS_ACCESS_KEY_ID")


@pytest.fixture
def lose_keys(environment, tmp_path):
    def lose_keys():
        for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_ENDPOINT_URL"]:
            environment.delenv(name)
        environment.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
            environment.setenv(name, str(tmp_path / "absent"))
        s3.client.cache_clear()

    return lose_keys


def test_no_keys_are_one_plain_line(bucket, lose_keys):
    lose_keys()
    assert_each_fails(open_store(bucket), BadInput, "there are no keys")


def test_a_public_bucket_is_read_without_keys(minio, bucket, lose_keys):
    (store := open_store(bucket)).write("a.jpg", b"paint")
    anyone = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    anyone["Resource"] = [f"arn:aws:s3:::{store.bucket}{end}" for end in ("", "/*")]
    minio.put_bucket_policy(
        Bucket=store.bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [anyone]})
    )
    lose_keys()
    assert (list(store.list()), store.read("a.jpg")) == (["a.jpg"], b"paint")
    with pytest.raises(BadInput, match="there are no keys"):
        store.write("b.jpg", b"")


def test_a_bucket_with_object_lock_is_written_to_and_known_to_keep_versions(minio, bucket, proxy):
    plain, locked = open_store(bucket), open_store(f"{bucket}-locked")
    minio.create_bucket(Bucket=locked.bucket, ObjectLockEnabledForBucket=True)
    rule = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}}
    minio.put_object_lock_configuration(Bucket=locked.bucket, ObjectLockConfiguration=rule)
    for store in (plain, locked):
        store.write("a", b"paint")
        assert "content-md5" in proxy.last_headers  # AWS insists on it; MinIO may not
    assert (plain.keeps_versions("a"), locked.keeps_versions("a")) == (False, True)


@pytest.mark.parametrize("asked", ["nowhere", "environment", "profile"])
def test_boto3s_own_checksum_is_sent_only_if_it_is_asked_for(bucket, proxy, environment, tmp_path, asked):
    if asked == "environment":
        environment.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    if asked == "profile":
        (tmp_path / "config").write_text("[default]\nrequest_checksum_calculation = when_supported")
        environment.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    open_store(bucket).write("a", b"paint")
    assert any(name.startswith("x-amz-checksum") for name in proxy.last_headers) == (asked != "nowhere")


def test_a_mistyped_checksum_setting_is_named(bucket, environment):
    environment.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "always")
    with pytest.raises(BadInput, match="AWS_REQUEST_CHECKSUM_CALCULATION must be"):
        open_store(bucket).list()


@pytest.mark.parametrize("token", [{}, {"NextContinuationToken": "the same"}])
def test_a_listing_that_cannot_be_continued_is_not_taken_for_whole(bucket, environment, token):
    with Stubber(s3.client()) as store, pytest.raises(Failure, match="cut its listing short"):
        for _ in range(2):
            store.add_response("list_objects_v2", {"IsTruncated": True, **token})
        open_store(bucket).list()


def test_a_socks_proxy_is_a_plain_failure(bucket, environment):
    environment.setattr(s3, "PATIENCE_SECONDS", 0)
    for name in ("no_proxy", "NO_PROXY"):
        environment.delenv(name, raising=False)
    environment.setenv("http_proxy", f"socks5://127.0.0.1:{free_port()}")
    with pytest.raises(Failure, match="does not answer"):
        open_store(bucket).list()


def test_an_endpoint_without_its_scheme_is_one_plain_line(bucket, environment):
    environment.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    assert_each_fails(open_store(bucket), BadInput, "AWS_ENDPOINT_URL .* malformed")


@pytest.mark.parametrize(
    ("code", "cause"), [("InvalidObjectState", "archived"), ("RequestTimeTooSkewed", "clock")]
)
def test_a_refusal_that_is_not_about_keys_names_its_own_cause(bucket, environment, code, cause):
    with Stubber(s3.client()) as store, pytest.raises(BadInput, match=cause):
        store.add_client_error("get_object", code, http_status_code=403)
        open_store(bucket).read("master.tif")


def test_a_connection_that_cannot_be_secured_says_so(bucket, environment):
    environment.setattr(s3, "PATIENCE_SECONDS", 0)
    environment.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].replace("http:", "https:"))
    with pytest.raises(Failure, match="AWS_CA_BUNDLE"):
        open_store(bucket).list()


def test_a_broken_file_of_aws_settings_is_named(bucket, environment, tmp_path):
    (tmp_path / "config").write_text("region = eu-west-1")
    environment.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert_each_fails(open_store(bucket), BadInput, "config is not a file of AWS settings")


@pytest.mark.parametrize("fault", ["throttle", "drop", "cut"])
def test_a_fault_that_passes_is_retried(bucket, proxy, fault):
    store = open_store(bucket)
    for operation, expected in operations(store):
        proxy.faults = iter([fault] * 2)
        assert operation() == expected
    proxy.faults = iter([fault])
    with pytest.raises(FileNotFoundError):
        store.read("a")
    assert store.read("b") == PAINT


def test_many_requests_dropped_at_once_are_all_retried(bucket, proxy):
    store, keys = open_store(bucket), {str(number) for number in range(64)}
    proxy.faults = iter(["drop"] * 100)
    concurrently(lambda key: store.write(key, b""), keys)
    assert store.list().keys() == keys


@pytest.mark.parametrize(("fault", "words"), [("throttle", "answered SlowDown"), ("drop", "does not answer")])
def test_a_fault_that_stays_is_a_plain_failure(bucket, proxy, environment, fault, words):
    environment.setattr(s3, "PATIENCE_SECONDS", 0)
    proxy.faults = repeat(fault)
    assert_each_fails(open_store(bucket), Failure, words)


def test_a_store_that_is_down_fails_once_patience_runs_out(bucket, environment):
    environment.setattr(s3, "PATIENCE_SECONDS", 0.5)
    environment.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    began = time.monotonic()
    with pytest.raises(Failure, match="does not answer"):
        open_store(bucket).list()
    assert time.monotonic() - began > 0.5


@pytest.mark.slow
def test_a_study_outlasts_faults_and_an_outage_leaves_earlier_results_whole(
    tmp_path, bucket, proxy, environment
):
    small_collection = toy_collection(tmp_path / "collection", 2)
    sound = run_study(small_collection, small_collection.with_name("out"))
    proxy.faults = cycle(["throttle", *["pass"] * 4, "drop", *["pass"] * 4, "cut", *["pass"] * 4])
    earlier = run_study(small_collection, bucket)
    assert earlier.scores.equals(sound.scores)

    environment.setattr(s3, "PATIENCE_SECONDS", 0)
    proxy.faults = chain(repeat("pass", 60), repeat("drop"))
    with pytest.raises(Failure, match="does not answer"):
        run_study(small_collection, bucket, seed=1)
    proxy.faults = iter([])
    assert open_run(bucket).id == earlier.id
    assert open_run(bucket).scores.equals(sound.scores)


def test_the_server_copies_a_cached_file_only_if_it_is_the_one_that_was_written(bucket, proxy):
    raw, run = open_store(f"{bucket}/cache"), open_store(f"{bucket}/run")
    (cache := Cache.at(raw)).write_entry("fit/a", b"1", {".bin": PAINT})
    proxy.requests.clear()
    run.copy(cache, "fit/a.bin", "model")
    assert [request.split()[0] for request in proxy.requests] == ["PUT"]
    assert run.read("model") == PAINT
    for harm in (lambda: raw.write("fit/a.bin", PAINT[:-1]), lambda: raw.delete("fit/a.bin")):
        harm()
        with pytest.raises(Damaged):
            run.copy(cache, "fit/a.bin", "model")
