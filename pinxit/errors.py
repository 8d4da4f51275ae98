"""The ways in which pinxit stops with a plain message instead of a traceback."""


class Failure(Exception):
    """The work could not be finished. Exit status 1."""


class ServerLost(Failure):
    """The process must then be ended outright: at exit, Prefect would wait for hours to deliver its events."""


class BadInput(Exception):
    """Something that the user gave is wrong. Each problem is one line: file, cause, cure. Exit status 2."""

    def __str__(self) -> str:
        return "\n".join(self.args)


def require(condition: bool, message: str) -> None:
    """Refuse a setting."""
    if not condition:
        raise ValueError(message)
