"""A store under an S3 prefix. Endpoint, region and keys are boto3's own settings."""

import hashlib
import io
import os
import random
import shutil
import tempfile
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from mimetypes import guess_type
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import boto3
import botocore.session
import urllib3.exceptions
from botocore import UNSIGNED
from botocore import exceptions as boto
from botocore.config import Config
from cachetools import cached

from pinxit.errors import BadInput, Failure
from pinxit.storage.store import Store, Stored

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")
PATIENCE_SECONDS = 15
LEAST_TRIES = 3  # however long each takes
CONFIG = Config(
    # boto3's own retries cover no broken body, wait under 2 s in all, and stop once 35 are outstanding.
    retries={"mode": "standard", "total_max_attempts": 1},
    connect_timeout=5,
    read_timeout=20,
    max_pool_connections=64,
)
# Many servers other than AWS refuse the checksums that boto3 adds by default, so they are sent only if asked for.
CHECKSUM_SETTINGS = "request_checksum_calculation", "response_checksum_validation"
BROKEN = boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, urllib3.exceptions.HTTPError
BUSY = {408, 429, 500, 502, 503, 504}
KEYLESS = (
    *(boto.NoCredentialsError, boto.PartialCredentialsError, boto.ProfileNotFound),
    *(boto.CredentialRetrievalError, boto.TokenRetrievalError, boto.SSOError),
)
KEYS = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"
NO_KEYS = f"there are no keys for S3. {KEYS}, or AWS_PROFILE."
# S3 answers these as it does wrong keys, with 403.
CURES = {
    "InvalidObjectState": "it is archived. Restore it, and keep it in a storage class that can be read at once.",
    "RequestTimeTooSkewed": "this machine's clock is far from the store's. Set it right.",
}


@cached({}, condition=threading.Condition())
def client() -> "S3Client":
    """One for the process, made when first needed: a Dask scheduler handles stores, and has no keys."""
    core = botocore.session.get_session()
    own: dict[str, Any] = {
        name: "when_required"
        for name in CHECKSUM_SETTINGS
        if f"AWS_{name.upper()}" not in os.environ and name not in core.get_scoped_config()
    }
    if not core.get_credentials():  # a public bucket needs none
        own["signature_version"] = UNSIGNED
    try:
        return boto3.Session(botocore_session=core).client("s3", config=CONFIG.merge(Config(**own)))
    except boto.InvalidChecksumConfigError as error:
        name = f"AWS_{error.kwargs['config_key'].upper()}"
        raise BadInput(f"{name} must be when_required or when_supported.") from None
    except ValueError:
        raise BadInput(
            "AWS_ENDPOINT_URL or the region is malformed. Write it like https://s3.example.org."
        ) from None


def _status(error: boto.ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


def _may_pass(error: Exception) -> bool:
    if isinstance(error, boto.ClientError):
        # The status stands in for the code when the error's own body was cut off.
        status, code = _status(error), error.response["Error"].get("Code")
        return status in BUSY or code in ("RequestTimeout", "BadDigest", str(status))
    return isinstance(error, BROKEN)


def _with_retries(request: Callable[[], T]) -> T:
    deadline, tries = time.monotonic() + PATIENCE_SECONDS, count(1)
    while True:
        try:
            return request()
        except Exception as error:
            tried = next(tries)
            if not _may_pass(error) or (tried >= LEAST_TRIES and time.monotonic() > deadline):
                raise
            time.sleep(random.uniform(0, min(0.05 * 2**tried, 4)))


class Bucket(Store):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.bucket, _, prefix = address.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix}/" if prefix else ""

    def _ask(self, key: str, request: Callable[[], T]) -> T:
        """Put boto3's errors in plain words. Its own text is dropped: it can hold a key or a signed URL."""
        where = self.address_of(key).rstrip("/")
        try:
            return _with_retries(request)
        except boto.ClientError as error:
            code = error.response["Error"].get("Code", "")
            if code in ("NoSuchKey", "PreconditionFailed"):
                raise FileNotFoundError(where) from None
            if code in ("NoSuchBucket", "InvalidBucketName"):
                raise BadInput(f'{where}: there is no bucket "{self.bucket}". Check its name.') from None
            if code in CURES:
                raise BadInput(f"{where}: {CURES[code]}") from None
            if _status(error) in (401, 403) or code in ("ExpiredToken", "InvalidToken"):
                if client().meta.config.signature_version is UNSIGNED:  # type: ignore[attr-defined]
                    raise BadInput(f"{where}: {NO_KEYS}") from None
                raise BadInput(f"{where}: the store refused us ({code}). {KEYS}, and the policy.") from None
            raise Failure(f"{where}: the store answered {code}. Earlier results are whole.") from None
        except KEYLESS:
            raise BadInput(f"{where}: {NO_KEYS}") from None
        except boto.ConfigParseError as error:
            raise BadInput(f"{error.kwargs['path']} is not a file of AWS settings. Correct it.") from None
        except boto.SSLError:
            raise Failure(
                f"{where}: no secure connection could be made. If the store has a certificate of its own, name "
                "that in AWS_CA_BUNDLE. If it has none, begin AWS_ENDPOINT_URL with http://."
            ) from None
        except boto.ParamValidationError:
            raise BadInput(f'{where}: "{self.bucket}" is not a bucket name.') from None
        except (boto.BotoCoreError, *BROKEN) as error:
            cause = type(error).__name__
            raise Failure(
                f"{where}: the store does not answer ({cause}). Earlier results are whole."
            ) from None

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self.bucket, "Key": self.prefix + key}

    def list(self, folder: str = "") -> dict[str, Stored]:
        query: dict[str, Any] = {"Bucket": self.bucket, "Prefix": self.prefix + (folder and f"{folder}/")}
        found = {}
        while True:  # not boto3's paginator, which cannot ask for a page again
            page = self._ask(folder, lambda: client().list_objects_v2(**query))
            for item in page.get("Contents", []):
                key, modified = item["Key"].removeprefix(self.prefix), item["LastModified"].timestamp()
                if not item["Key"].endswith("/"):  # a folder marker
                    found[key] = Stored(key, item["Size"], f"{item['ETag']}-{modified}", modified)
            if not page.get("IsTruncated"):
                return found
            if page.get("NextContinuationToken") in (None, "", query.get("ContinuationToken")):
                raise Failure(
                    f"{self.address_of(folder).rstrip('/')}: the store cut its listing short, and gave no way to "
                    "go on. It must support ListObjectsV2."
                )
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _fetch(self, key: str, file: BinaryIO) -> None:
        """In one request whatever the size, so that it is all of one version of the object."""

        def afresh() -> None:
            file.seek(0)
            file.truncate()
            with closing(client().get_object(**self._at(key))["Body"]) as body:
                shutil.copyfileobj(body, file, 2**20)

        self._ask(key, afresh)

    def read(self, key: str) -> bytes:
        self._fetch(key, file := io.BytesIO())
        return file.getvalue()

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        with ExitStack() as stack:
            try:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pinxit-")), "file")
                with path.open("wb") as file:
                    self._fetch(key, file)
            except OSError as error:
                if not error.errno:  # the key is absent
                    raise
                raise Failure(
                    f"Could not download {self.address_of(key)}: {error.strerror}. Point TMPDIR to a disk "
                    "with more room. Earlier results are whole."
                ) from None
            yield path

    def write(self, key: str, data: bytes, flush: bool = True) -> str:
        return self._put(key, data)

    def write_if_unchanged(self, key: str, data: bytes, before: bytes | None) -> bool:
        """By a conditional write. With a server that has none, a change in the last moment can be missed."""

        def content_and_condition() -> tuple[bytes | None, dict[str, str]]:
            answer = client().get_object(**self._at(key))
            with closing(answer["Body"]) as body:
                return body.read(), {"IfMatch": answer["ETag"]}

        try:
            content, condition = self._ask(key, content_and_condition)
        except FileNotFoundError:
            content, condition = None, {"IfNoneMatch": "*"}
        if content != before:
            return False
        try:
            self._put(key, data, **condition)
            return True
        except FileNotFoundError:  # the condition failed, perhaps on a second try, after this very write
            return self.holds(key, data)
        except Failure as error:
            if "NotImplemented" not in str(error):
                raise
            return super().write_if_unchanged(key, data, before)

    def _put(self, key: str, data: bytes, **condition: Any) -> str:
        kind = guess_type(key)[0] or "application/octet-stream"
        # Object Lock requires a checksum, and this is the one that every server knows.
        md5 = b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        request: dict[str, Any] = self._at(key) | {"Body": data, "ContentType": kind, "ContentMD5": md5}
        return self._ask(key, lambda: client().put_object(**request | condition)).get("ETag", "")

    def keeps_versions(self, key: str) -> bool:
        """Asked of a file, since a bucket's own settings need a further permission."""
        return (
            self._ask(key, lambda: client().head_object(**self._at(key))).get("VersionId", "null") != "null"
        )

    def copy(self, source: Store, source_key: str, key: str) -> None:
        """Within S3 nothing is downloaded: the server checks that a cached file is the one that was written."""

        def on_the_server(**condition: Any) -> None:
            original: Any = Bucket(source.address)._at(source_key)
            self._ask(key, lambda: client().copy_object(**self._at(key), CopySource=original, **condition))

        if isinstance(source, Bucket):
            return on_the_server()
        with suppress(FileNotFoundError):  # damaged, or only moved to where ETags differ: reading it tells
            if source.address.startswith("s3://") and (etag := source.etag(source_key)):
                return on_the_server(CopySourceIfMatch=etag)
        return super().copy(source, source_key, key)

    def delete(self, key: str) -> None:
        self._ask(key, lambda: client().delete_object(**self._at(key)))
