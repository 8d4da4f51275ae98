"""SQLite refuses a transaction that reads and then writes while another is writing, and Prefect answers 503.

The UI then loses what a form has submitted, and Prefect's client sleeps for seconds. Here it is tried again at once.
"""

import asyncio
from contextlib import suppress

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds


class _Busy(Exception):
    """Ends an answer before any of it is sent."""


class RetryWhenBusy:
    """Puts a request to the app again when it answers 503."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        body = await Request(scope, receive).body()

        async def attempt(send: Send) -> None:
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            await self.app(dict(scope), replay, send)

        async def send_unless_busy(message: Message) -> None:
            if message.get("status") == 503:
                raise _Busy
            await send(message)

        for pause in PAUSES:
            with suppress(_Busy):
                return await attempt(send_unless_busy)
            await asyncio.sleep(pause)
        return await attempt(send)
