"""From a path or an s3:// address to its store."""

import os
import re
from pathlib import Path

from pinxit.errors import BadInput
from pinxit.storage.folder import Folder
from pinxit.storage.store import Store

Address = str | os.PathLike[str]

# A bucket's name has no ":" or "@", so nothing that begins with a key and its secret can pass for one.
S3 = re.compile(r"(?is)s3://([a-z0-9._-]+(?:/.*)?)")
SECRET_IN_A_QUERY = re.compile(r"(?i)[?&][\w-]*(?:secret|key|signature|token|password|credential)[\w-]*=")
# A URL, however mistyped; `pathlib` makes "s3:/bucket" of one. A scheme of one letter is a drive.
MEANT_AS_A_URL = re.compile(
    r"""(?isx) (?![a-z]://[^@]*$) .*://
    | [^\w./\\~]* (?: s3[an]?(?: [:;] | // | \\\\ )  |  [a-z][\w+.-]+:(?: [/\\] | .*@ ) )
    | .*[/\\] s3[an]?: .*@"""
)


def normal_address(given: Address) -> str:
    """An address that means the same from any working directory, with "/" between its parts on any system.

    One that is refused as a URL is never repeated, since it may hold a secret.
    """
    address = os.fspath(given).strip()
    if (bucket := S3.fullmatch(address)) and not SECRET_IN_A_QUERY.search(address):
        return f"s3://{bucket[1].rstrip('/')}"
    if MEANT_AS_A_URL.match(address):
        raise BadInput(
            "Give a folder, or s3://bucket/prefix with two slashes and no keys. "
            "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    try:
        path = Path(address)
        if address.startswith("~") and not os.path.lexists(path.parts[0]):
            path = Path(path.parts[0]).expanduser().resolve(strict=True).joinpath(*path.parts[1:])
        return path.resolve().as_posix()
    except (RuntimeError, ValueError, OSError):  # a ~user with no home, a loop of links, a NUL
        raise BadInput(f"{address!r} leads to no folder on this machine. Give its full path.") from None


def open_store(given: Address) -> Store:
    """The folder or the S3 prefix at an address."""
    if (address := normal_address(given)).startswith("s3://"):
        from pinxit.storage.s3 import Bucket  # boto3, which a folder does not need

        return Bucket(address)
    return Folder(address)
