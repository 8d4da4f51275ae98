"""The folder of the local Prefect server, and the locks by which commands share one server.

The system drops the locks of a process however it dies, so none of this can go stale.
"""

import os
import secrets
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pinxit.errors import BadInput

AGAIN = "--again"  # tells a server that the commands of the one before it are still running


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.users = folder / "users"  # a lock for each command that needs the server
        self.address = folder / "address"  # there while the server takes new users
        self.life = folder / "server.lock"  # held by the server
        self.log = folder / "server.log"
        self.password_file = folder / "password"  # of this server, and of the page of `pinxit open`
        self.gate = FileLock(folder / "gate.lock")  # held to look at any of these

    @classmethod
    def located(cls) -> "Home":
        """Never PREFECT_HOME itself, where the user's own profiles and database are."""
        return cls(Path(os.environ.get("PREFECT_HOME") or "~").expanduser().resolve() / ".pinxit")

    @classmethod
    def of_user(cls) -> "Home":
        """The user's, made if need be, and closed to everyone else."""
        home = cls.located()
        try:
            # It holds scores, the webhook and the password.
            home.folder.mkdir(0o700, parents=True, exist_ok=True)
            home.folder.chmod(0o700)
            home.users.mkdir(exist_ok=True)
        except OSError as error:
            raise BadInput(f"{home.folder}: {error.strerror}. Set PREFECT_HOME to another folder.") from None
        return home

    def password(self) -> str:
        """As Prefect takes it, `pinxit:SECRET`. It is made when first asked for, and only its owner can read it."""
        with self.gate:
            self.password_file.touch(0o600)
            self.password_file.chmod(0o600)
            if not self.password_file.read_text().strip():
                self.password_file.write_text(f"pinxit:{secrets.token_hex(16)}\n")
            return self.password_file.read_text().strip()

    @contextmanager
    def used(self) -> Iterator[None]:
        lock = FileLock(self.users / uuid.uuid4().hex)
        with self.gate:
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def is_used(self) -> bool:
        with self.gate:
            for user in self.users.iterdir():
                if _is_held(user):
                    return True
                user.unlink(missing_ok=True)
            return False

    def has_server(self) -> bool:
        with self.gate:
            return _is_held(self.life)

    def is_serving(self) -> bool:
        """Whether a server is up, and takes new users."""
        return self.address.exists() and self.has_server()
