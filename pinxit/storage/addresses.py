"""From a path or an s3:// address to its store."""

import os
from pathlib import Path

from pinxit.errors import BadInput
from pinxit.storage.folder import Folder
from pinxit.storage.store import Store

Address = str | os.PathLike[str]


def normal_address(given: Address) -> str:
    """An address that means the same from any working directory."""
    address = os.fspath(given).strip()
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return str(Path(address).expanduser().resolve())
    if scheme.lower() != "s3" or "@" in rest.partition("/")[0]:
        # The address is not repeated: it may hold a password.
        raise BadInput("Give a folder or s3://bucket/prefix. Keys go in AWS_ACCESS_KEY_ID and its kin.")
    return f"s3://{rest.rstrip('/')}"


def open_store(given: Address) -> Store:
    """The folder or the S3 prefix at an address."""
    if (address := normal_address(given)).startswith("s3://"):
        from pinxit.storage.s3 import Bucket  # boto3, which a folder does not need

        return Bucket(address)
    return Folder(address)
