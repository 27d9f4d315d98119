"""A sweep's folder: `sweep.json` holds the layout, and `chunks/` an archive for each finished chunk."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbandits import storage
from jaxbandits.core import checks
from jaxbandits.run.comparison import Difference
from jaxbandits.run.intervals import Mean
from jaxbandits.run.results import Moments
from jaxbandits.run.tally import MOST_PULLS, Group, Tally
from jaxbandits.sweeps.chunks import Part, Played
from jaxbandits.sweeps.layout import Layout
from jaxbandits.sweeps.tasks import Task

FORMAT = 1
MANIFEST = "sweep.json"
_NO_STATE = "all"


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    def layout(self) -> Layout:
        path = self.path / MANIFEST
        with storage.reading(path, "the layout of a sweep"):
            fields = json.loads(path.read_text(encoding="utf-8-sig"))
            storage.check_format(path, fields.pop("format"), FORMAT)
            checks.one_of("its task", fields["task"]["name"], ("simulate", "identify", "budget"))
            counts = {name: checks.whole(name, fields[name]) for name in ("runs", "chunk_runs")}
            return Layout(**fields | counts | {"task": Task(**fields["task"])})

    def claim(self, layout: Layout, overwrite: bool) -> Layout:
        """Make it this sweep's folder. Chunks that are already there decide how the rest are cut."""
        storage.check_writable(self.path)
        try:
            stored = self.layout()
            owner, chunk_runs = stored.fingerprint, stored.chunk_runs
        except (FileNotFoundError, ValueError) as error:
            if isinstance(error, storage.UnreadableError) and not overwrite:
                raise
            header: dict = next((h for h, _ in filter(None, map(self._read, self._files().values()))), {})
            owner, chunk_runs = header.get("fingerprint", ""), header.get("chunk_runs", 0)
        if owner not in ("", layout.fingerprint) and not overwrite:
            raise ValueError(f"{self.path} holds another study: choose another folder, or overwrite it")
        if overwrite:
            for file in self._files().values():
                file.unlink()
        elif owner and self._files():
            layout = dataclasses.replace(layout, chunk_runs=chunk_runs)
        fields = {"format": FORMAT} | vars(layout) | {"task": layout.task._asdict()}
        storage.write_files(self.path, {MANIFEST: json.dumps(fields, indent=1).encode()})
        return layout

    def write(self, layout: Layout, chunk: int, part: Part) -> None:
        header = {
            "format": FORMAT,
            "chunk": chunk,
            "fingerprint": layout.fingerprint,
            "chunk_runs": layout.chunk_runs,
        }
        try:
            storage.write_files(
                self.path / "chunks", {f"{chunk:06d}.npz": storage.archive_bytes(header, _arrays(part))}
            )
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot write to {self.path}: {error.strerror}. Nothing is lost: run again to resume",
            ) from None

    def parts(self, layout: Layout) -> Iterator[tuple[int, Part]]:
        """The sound chunks of this sweep, in order."""
        for chunk, file in self._files().items():
            header, arrays = self._read(file) or ({}, {})
            expected = {"chunk": chunk, "fingerprint": layout.fingerprint, "chunk_runs": layout.chunk_runs}
            if expected.items() <= header.items():
                yield chunk, _part(len(layout.runs_of(chunk)), arrays)

    def _files(self) -> dict[int, Path]:
        return {int(file.stem): file for file in sorted(self.path.glob(f"chunks/{'[0-9]' * 6}.npz"))}

    @staticmethod
    def _read(file: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
        try:
            with storage.reading(file, "a chunk"):
                return storage.read_archive(file, FORMAT)
        except ValueError:
            return None


def _arrays(part: Part) -> dict[str, Any]:
    """Arrays by paths such as "methods/0/states/2/arm_pulls"."""

    def group(group: Group) -> dict[str, Any]:
        cells = group.histogram  # the steps between its columns are small, and so compress well
        packed = {"runs": cells.data, "steps": np.diff(cells.indices, prepend=0), "rows": cells.indptr}
        return vars(group) | {"histogram": {k: x.astype(np.int32) for k, x in packed.items()}}

    def by_state(values: dict) -> dict[str, Any]:
        return {_NO_STATE if state is None else str(state): value for state, value in values.items()}

    def method(played: Played) -> dict[str, Any]:
        totals, shared = played.totals, {"bounds": by_state(played.bounds), "rows": played.rows}
        if isinstance(totals, Moments):
            return shared | {"moments": vars(totals) | {"regret": vars(totals.regret)}}
        return shared | {"states": by_state({state: group(x) for state, x in totals.groups.items()})}

    differences = [vars(mean) | {"capped": capped} for mean, capped in part.differences]
    tree = {"methods": list(map(method, part.methods)), "differences": differences}
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): x
        for path, x in jax.tree.leaves_with_path(tree)
    }


def _part(runs: int, arrays: dict[str, np.ndarray]) -> Part:
    from scipy.sparse import csr_array

    tree: dict[str, Any] = {}
    for path, array in arrays.items():
        *parents, name = path.split("/")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = array[()]

    def group(histogram: dict[str, np.ndarray], **fields: Any) -> Group:
        cells = histogram["runs"].astype(np.int64), np.cumsum(histogram["steps"]), histogram["rows"]
        return Group(csr_array(cells, shape=(len(histogram["rows"]) - 1, MOST_PULLS)), **fields)

    def by_state(values: dict[str, Any]) -> dict:
        return {None if state == _NO_STATE else int(state): value for state, value in values.items()}

    def method(node: dict[str, Any]) -> Played:
        totals: Moments | Tally
        if "moments" in node:
            totals = Moments(**node["moments"] | {"regret": Mean(**node["moments"]["regret"])})
        else:
            totals = Tally(by_state({state: group(**fields) for state, fields in node["states"].items()}))
        return Played(totals, by_state(node.get("bounds", {})), list(node.get("rows", {}).values()))

    def difference(capped: np.ndarray, **mean: np.ndarray) -> Difference:
        return Difference(Mean(**mean), capped)

    differences = [difference(**node) for node in tree.get("differences", {}).values()]
    return Part(runs, [method(node) for node in tree["methods"].values()], differences)
