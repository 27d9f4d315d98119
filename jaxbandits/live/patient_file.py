"""A patient's file: one JSON document with the trial's settings, and an event on each line."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxbandits import storage
from jaxbandits.core import Agent, checks, description
from jaxbandits.live.events import Event, History
from jaxbandits.live.trial import Trial
from jaxbandits.version import __version__

FORMAT = 1
_KIND = "jaxbandits patient"
_SETTINGS = ("arms", "minimize", "delta", "seed", "run", "horizon", "context")
_MAX_BYTES = 2**29
_PATIENCE_SECONDS = 60


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system lets go of the lock if its holder dies."""
    import filelock

    storage.check_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=_PATIENCE_SECONDS):
        yield


def write(path: Path, identity: str, trial: Trial, history: History) -> None:
    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    fields = {"kind": _KIND, "format": FORMAT, "written_by": __version__, "id": identity}
    fields |= {name: getattr(trial, name) for name in _SETTINGS} | {
        "agent": description.describe(trial.agent)
    }
    head = "".join(f" {line(name)}: {line(value)},\n" for name, value in fields.items())
    events = (
        {name: x for name, x in event._asdict().items() if x is not None or name == "reward"}
        for event in history.events
    )
    body = ",\n".join(f"  {line(event)}" for event in events)
    storage.write_files(path.parent, {path.name: f'{{\n{head} "events": [\n{body}\n ]\n}}\n'.encode()})


def read(path: Path, agent: Agent | None = None, identity: str | None = None) -> tuple[str, Trial, History]:
    """`agent` stands in for one that is not built in. The file must match it, and `identity`."""
    with storage.reading(path, "a patient's file"):
        checks.whole("its size", path.stat().st_size, 0, _MAX_BYTES)
        fields = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        checks.one_of("its kind", fields["kind"], [_KIND])
        storage.check_format(path, fields["format"], FORMAT)
        if not isinstance(fields["minimize"], bool):
            raise ValueError("minimize must be true or false")
        if identity not in (None, fields["id"]):
            raise storage.UnreadableError(f"{path} is another patient's file: choose another name")
        if agent is not None and description.describe(agent) != fields["agent"]:
            raise storage.UnreadableError(f"{path} is of another explorer, or of one with other parameters")
        try:
            trial = Trial(
                agent or description.rebuild(fields["agent"]), **{name: fields[name] for name in _SETTINGS}
            )
        except description.UnknownKindError as error:
            raise storage.UnreadableError(
                f"{path} uses {error}, which is not built in: pass it to Session.load(path, explorer)"
            ) from None
        return fields["id"], trial, History(trial, list(map(_event, fields["events"])))


def _event(fields: dict[str, Any]) -> Event:
    for key in fields:
        checks.one_of("an event's key", key, Event._fields)
    return Event(**fields | {"reward": fields["reward"]})  # a lost key must not pass for a missed visit


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return fields
