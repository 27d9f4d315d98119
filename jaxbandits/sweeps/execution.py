"""Running a sweep's missing chunks, here or on a Dask cluster."""

import collections
import functools
import hashlib
import itertools
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbandits.core import Environment, Param, PyTree, Stream
from jaxbandits.run import programs
from jaxbandits.run.lane import check_start
from jaxbandits.run.nesting import each, progress_bar
from jaxbandits.sweeps.chunks import Part, Play, play_chunk, play_remotely, replay
from jaxbandits.sweeps.folder import Folder
from jaxbandits.sweeps.layout import Layout
from jaxbandits.sweeps.tables import Gatherer, Sweep

_IN_FLIGHT = 4096
_RETRIES = 2

Build = Callable[[dict[str, int]], tuple[Environment, dict[str, Any]]]
"""From a position on each axis to that cell's environment and methods."""


class Plan(NamedTuple):
    """`twins` names, for each cell and method, a pair of environment and method that other cells share."""

    key: Param
    layout: Layout
    build: Build
    twins: list[list[str | None]]

    @staticmethod
    def checked(key: Param, layout: Layout, build: Build) -> "Plan":
        """Build every cell, so that a bad value is found before any work is done."""
        names, sizes, structures, this_sweep = [], (0, 0), dict[Any, int](), uuid.uuid4().hex
        Stream.of(key)
        layout.check_size(*sizes)
        for cell in range(layout.cells):
            try:
                env, methods = build(layout.place(cell))
                for agent in methods.values():
                    check_start(env, agent, layout.task.kind)
                names.append([this_sweep + _digest((env, agent), structures) for agent in methods.values()])
            except (ValueError, TypeError) as error:
                where = ", ".join(f"{axis} = {label}" for axis, label in layout.labels(cell).items())
                raise ValueError(f"at {where}: {error}" if where else str(error)) from None
            size = env.arms, getattr(getattr(env, "model", None), "states", 0)
            if size > sizes:
                layout.check_size(*(sizes := size))
        counts = collections.Counter(itertools.chain(*names))
        return Plan(
            key, layout, build, [[name if counts[name] > 1 else None for name in row] for row in names]
        )

    def plays(self, chunk: int) -> list[Play]:
        layout, cell = self.layout, chunk // self.layout.chunks_in_cell
        env, methods = self.build(layout.place(cell))
        shared = {"task": layout.task, "keep_runs": layout.keep_runs, "paired": len(methods) > 1}
        return [
            Play(twin, layout.runs_of(chunk), self.key, env, agent, **shared)  # type: ignore[arg-type]
            for twin, agent in zip(self.twins[cell], methods.values(), strict=True)
        ]

    def claim(self, folder: Folder, overwrite: bool) -> "Plan":
        return self._replace(layout=folder.claim(self.layout, overwrite))

    def run(self, folder: Folder | None = None, client: Any = None) -> Sweep:
        """`folder` must have been claimed."""
        layout, gatherer = self.layout, _stored(self.layout, folder)
        missing = [chunk for chunk in range(layout.chunks) if chunk not in gatherer.seen]

        def take(finished: tuple[int, Part]) -> None:
            if folder:
                folder.write(layout, *finished)
            gatherer.add(*finished)

        def play(chunk: int) -> tuple[int, Part]:
            return chunk, play_chunk(self.plays(chunk))

        if client is not None:
            self._on_cluster(client, missing, take)
            return gatherer.result()
        try:
            each([functools.partial(play, chunk) for chunk in missing], "sweep", take, layout.chunk_runs)
        finally:
            replay.cache_clear()
        return gatherer.result()

    def _on_cluster(
        self, client: Any, chunks: Sequence[int], take: Callable[[tuple[int, Part]], None]
    ) -> None:
        from distributed import as_completed

        remaining, running = iter(chunks), dict[Any, int]()
        finished = as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for chunk in itertools.islice(remaining, count):
                work = functools.partial(play_remotely, self.plays(chunk), programs.float64())
                future = client.submit(
                    work, key=f"jaxbandits-{uuid.uuid4().hex}", retries=_RETRIES, priority=-chunk
                )
                running[future] = chunk
                finished.add(future)

        with progress_bar("sweep", len(chunks)) as show:
            try:
                submit(_IN_FLIGHT)
                for done, future in enumerate(finished, 1):
                    take((running.pop(future), future.result()))
                    future.release()
                    submit(1)
                    show(done)
            finally:
                for future in running:
                    future.release()


def _digest(tree: PyTree, structures: dict[Any, int]) -> str:
    leaves, structure = jax.tree.flatten(tree)
    values = b"".join(np.asarray(leaf).tobytes() for leaf in leaves)
    return hashlib.sha256(
        f"{structures.setdefault(structure, len(structures))}{list(map(np.shape, leaves))}".encode() + values
    ).hexdigest()


def _stored(layout: Layout, folder: Folder | None) -> Gatherer:
    gatherer = Gatherer(layout)
    for chunk, part in folder.parts(layout) if folder else ():
        gatherer.add(chunk, part)
    return gatherer


def load_sweep(folder: str | Path) -> Sweep:
    """The results in a sweep's or a study's folder, finished or not. It changes nothing there."""
    return _stored(Folder(folder).layout(), Folder(folder)).result()
