"""A patient's events, which are only ever added to, and the visits that they amount to."""

import datetime
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxbandits.core import checks
from jaxbandits.live.trial import Label, Trial

MAX_EVENTS = 1_000_000
VISIT, CORRECTION = "visit", "correction"


class Event(NamedTuple):
    """A visit, or new values for an earlier one. `reward` is None if the visit gave no result."""

    event: str
    visit: int
    arm: Label | None = None
    reward: float | None = None
    context: list[float] | None = None
    suggested: Label | None = None
    note: str | None = None
    time: str | None = None
    id: str | None = None

    def stamped(self) -> "Event":
        now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
        return self._replace(time=now, id=secrets.token_hex(6))


class History:
    """`visits` has each visit with its latest values. `results` are those with a reward."""

    def __init__(self, trial: Trial, events: Sequence[Event] = ()) -> None:
        self._trial = trial
        self.events: list[Event] = []
        self.visits: list[Event] = []
        self.results: list[Event] = []
        for number, event in enumerate(events, 1):
            try:
                self._put(self.checked(event))
            except ValueError as error:
                raise ValueError(f"event {number}: {error}") from None
        self._list_results()

    def checked(self, event: Event) -> Event:
        """`event` with its values in their usual form, if it can come next."""
        checks.whole("the number of events", len(self.events) + 1, 1, MAX_EVENTS)
        if checks.one_of("event", event.event, (VISIT, CORRECTION)) == VISIT:
            if event.visit != len(self.visits) + 1:
                raise ValueError(f"visit {len(self.visits) + 1} should come next, not {event.visit!r:.20}")
        elif not self.visits:
            raise ValueError("there is no visit to correct")
        arm = None if event.arm is None else self._trial.arms[self._trial.place(event.arm)]
        if arm is None and event.reward is not None:
            raise ValueError("a reward needs the treatment that was given")
        return event._replace(
            visit=checks.whole("visit", event.visit, 1, len(self.visits) + (event.event == VISIT)),
            arm=arm,
            reward=None if event.reward is None else self._trial.checked_reward(event.reward),
            context=self.checked_context(event.context, needed=event.reward is not None),
            note=None if event.note is None else str(event.note),
        )

    def checked_context(self, context: Any, needed: bool = True) -> list[float] | None:
        agent = self._trial.agent
        if context is None:
            if needed and agent.needs_context:
                raise ValueError(f"{type(agent).__name__} needs the visit's context")
            return None
        if not agent.needs_context:
            raise ValueError(f"{type(agent).__name__} takes no context at a visit")
        values = checks.real("context", context, 1).tolist()
        first = next((len(visit.context) for visit in self.visits if visit.context), len(values))
        checks.shape("context", values, (getattr(self._trial.model, "context_dim", first),))
        return values

    def add(self, event: Event) -> None:
        """`event` must be checked."""
        self._put(event)
        if event.event == CORRECTION:
            self._list_results()
        elif event.reward is not None:
            self.results.append(event)

    def _put(self, event: Event) -> None:
        self.events.append(event)
        if event.event == VISIT:
            self.visits.append(event)
        else:
            first = self.visits[event.visit - 1]
            self.visits[event.visit - 1] = event._replace(
                time=first.time, suggested=first.suggested, note=event.note or first.note
            )

    def _list_results(self) -> None:
        self.results = [visit for visit in self.visits if visit.reward is not None]

    @property
    def as_suggested(self) -> bool:
        """Whether every result is of the suggested treatment, and none was corrected."""
        return len(self.events) == len(self.visits) and all(x.arm == x.suggested for x in self.results)

    def after(self, theirs: "History") -> "History":
        """Their events, and then ours that they lack. Our visits are numbered anew."""
        known, events = {event.id or repr(event): event for event in theirs.events}, list(theirs.events)
        numbers, count = {}, len(theirs.visits)
        for event in self.events:
            same = known.get(event.id or repr(event))
            if event.event == VISIT:
                count += same is None
                numbers[event.visit] = same.visit if same else count
            if same is None:
                # A visit that moves was suggested without the results that now come before it.
                suggested = event.suggested if numbers[event.visit] == event.visit else None
                events.append(event._replace(visit=numbers[event.visit], suggested=suggested))
        return self if events == self.events else History(self._trial, events)
