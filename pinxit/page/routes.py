"""What the page answers, once its owner has signed in."""

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from pinxit.catalogue.rewriting import REGIONS_CSV, RegionsSheet, Shape
from pinxit.catalogue.spelling import tidy
from pinxit.deployments.loopback import SANDBOX
from pinxit.errors import BadInput, Failure
from pinxit.geometry import Outline
from pinxit.page import pictures
from pinxit.page.checking import Checker
from pinxit.page.rendering import rendered
from pinxit.page.running import StartedRun
from pinxit.page.saving import ChangedMeanwhile, Saver
from pinxit.results import Run
from pinxit.storage.addresses import open_store
from pinxit.storage.pointers import RUN_ID, read_pointer

# A picture's address holds its version.
LASTING = {"Cache-Control": "private, max-age=86400, immutable"}


class _SentShape(BaseModel):
    name: Annotated[str, Field(max_length=1000)]
    points: list[tuple[int, int]]  # none if its row could not be read
    cells: tuple[str, ...] = ()


class _Drawing(BaseModel):
    version: str
    shapes: list[_SentShape]


class Page:
    """One study's page. Each public method but `close` answers a request."""

    def __init__(self, checker: Checker, run_command: Sequence[str]) -> None:
        self.checker, self.run_command, self.saver = checker, run_command, Saver()
        self.results = open_store(checker.request.out)
        self.run: StartedRun | None = None
        self._starting = threading.Lock()
        photograph = "/photograph"
        self.app = Starlette(
            routes=[
                Route("/", self.collection),
                Route("/status", self.status),
                Route("/run", self.start, methods=["POST"]),
                Route("/stop", self.stop, methods=["POST"]),
                Route("/reports/{run}", self.report),
                Route(f"/{REGIONS_CSV}", self.download),
                Route(photograph, self.photograph),
                Route(f"{photograph}/analysis", self.analysis),
                Route(f"{photograph}/outlines", self.outlines),
                Route(f"{photograph}/outlines", self.save, methods=["PUT"]),
                Route(f"{photograph}/thumbnail", self._picture(pictures.thumbnail, "jpeg")),
                Route(f"{photograph}/veil", self._picture(pictures.veil, "png")),
                Route(
                    photograph + "/{level:int}/{column:int}/{row:int}", self._picture(pictures.tile, "jpeg")
                ),
            ],
            exception_handlers=dict.fromkeys(
                [BadInput, Failure, FileNotFoundError, ValidationError], _refusal
            ),
        )

    def close(self) -> None:
        if self.run:
            self.run.stop()
        self.checker.close()

    def collection(self, _: Request) -> Response:
        overview = self.checker.refresh()
        if self.saver.unwritten:
            with suppress(BadInput):  # which is among the collection's problems
                self.saver.sheet(overview.files)
        return rendered("collection.html", **self._state())

    def status(self, _: Request) -> Response:
        """The progress of the check or the run."""
        return rendered("status.html", **self._state())

    def start(self, request: Request) -> Response:
        with self._starting:
            if not (self.run and self.run.is_running):
                self.run = StartedRun(self.run_command, self.checker.request)
        return self.status(request)

    def stop(self, request: Request) -> Response:
        if self.run:
            self.run.stop()
        return self.status(request)

    def report(self, request: Request) -> Response:
        if not re.fullmatch(RUN_ID, run := request.path_params["run"]):
            raise FileNotFoundError(run)
        return HTMLResponse(Run(self.results, run).store.read("report.html"), headers=SANDBOX)

    def download(self, _: Request) -> Response:
        saving = {"Content-Disposition": f'attachment; filename="{REGIONS_CSV}"', "Content-Type": "text/csv"}
        return Response(self.saver.sheet(self.checker.list_files()).content(), headers=saving)

    def photograph(self, request: Request) -> Response:
        overview, file = self.checker.overview, _file(request)
        source, order = (
            pictures.stored(overview, file),
            [f for each in overview.by_role.values() for f in each],
        )
        at = order.index(file)
        neighbours = {"Previous": order[:at][-1:], "Next": order[at + 1 :][:1]}
        return rendered("photograph.html", overview=overview, file=file, source=source, neighbours=neighbours)

    def analysis(self, request: Request) -> Response:
        """What the check says of a photograph, as its outlines were last saved."""
        overview, file = self.checker.overview, _file(request)
        return rendered("analysis.html", overview=overview, file=file, source=pictures.stored(overview, file))

    def outlines(self, request: Request) -> Response:
        overview, file = self.checker.overview, _file(request)
        size, sheet = pictures.size(overview, file), self.saver.sheet(overview.files)
        return JSONResponse({"size": size, **self._drawing(sheet, overview.keys[file])})

    async def save(self, request: Request) -> Response:
        return await run_in_threadpool(
            self._save, _file(request), _Drawing.model_validate_json(await request.body())
        )

    def _save(self, file: str, drawing: _Drawing) -> Response:
        overview = self.checker.overview
        key, size = pictures.stored(overview, file).key, pictures.size(overview, file)
        shapes = [
            Shape(tidy(each.name), Outline(tuple(each.points)) if each.points else None, each.cells)
            for each in drawing.shapes
        ]
        try:
            sheet = self.saver.save(self.checker.list_files(), key, shapes, drawing.version, size)
        except ChangedMeanwhile:
            return JSONResponse(self._drawing(self.saver.sheet(self.checker.list_files()), key), 409)
        with suppress(BadInput, Failure):  # it is saved, whatever else is now wrong
            self.checker.refresh()
        return JSONResponse(self._drawing(sheet, key))

    def _drawing(self, sheet: RegionsSheet, key: str) -> dict[str, Any]:
        shapes = [
            {"name": each.name, "points": each.outline.points if each.outline else [], "cells": each.cells}
            for each in sheet.shapes(key)
        ]
        unwritten = self.saver.why if key in self.saver.unwritten else ""
        return {"version": sheet.version(key), "shapes": shapes, "unwritten": unwritten}

    def _picture(self, draw: Callable[..., bytes], kind: str) -> Callable[[Request], Response]:
        def picture(request: Request) -> Response:
            content = draw(self.checker.overview, _file(request), **request.path_params)
            return Response(content, headers=LASTING, media_type=f"image/{kind}")

        return picture

    def _state(self) -> dict[str, Any]:
        overview, latest = self.checker.overview, None
        # Read first: what is shown may be newer than this, but never older.
        is_checking = overview.is_checking
        if not is_checking and not (self.run and self.run.is_running):
            with suppress(BadInput, Failure):  # the check has met the same
                latest = read_pointer(self.results)
        return {
            "overview": overview,
            "is_checking": is_checking,
            "run": self.run,
            "latest": latest,
            "saver": self.saver,
        }


def _file(request: Request) -> str:
    return request.query_params.get("file", "")


def _refusal(request: Request, error: Exception) -> Response:
    status, problems = (502 if isinstance(error, Failure) else 422), str(error).splitlines()
    if isinstance(error, FileNotFoundError):
        status, problems = 404, ["That is not in the collection or its results."]
    elif isinstance(error, ValidationError):
        problems = ["That is not a drawing that pinxit can save. Shorten any very long name."]
    if request.headers.get("sec-fetch-mode") == "navigate":
        return rendered("refusal.html", status, problems=problems, home=f"{request.scope['root_path']}/")
    return JSONResponse({"problems": [line.encode(errors="replace").decode() for line in problems]}, status)
