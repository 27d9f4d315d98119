"""An N-of-1 trial, guided by the agent or explorer that was simulated."""

import math
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from jaxbandits.core import Agent, Explorer, Param
from jaxbandits.explore import Calibrated
from jaxbandits.live import inference, patient_file
from jaxbandits.live.engine import Advice, Engine
from jaxbandits.live.events import CORRECTION, VISIT, Event, History
from jaxbandits.live.guarantees import guarantee
from jaxbandits.live.status import Interval, Status
from jaxbandits.live.trial import Label, Trial
from jaxbandits.models import LatentModel
from jaxbandits.run.lane import check_start_at


class Session:
    """One patient's trial. Outcomes go in and come out in your own units. It is not a medical device.

    Args:
        explorer: Any explorer. An agent works too, but never stops.
        arms: The treatments' labels. By default those of the explorer's model.
        delta: The error level at which to stop, and that of the intervals.
        seed: Seeds the explorer's random choices. Give each patient their own.
        minimize: Whether lower outcomes are better. By default what the model says, and otherwise False.
        context: The patient's baseline context, for a latent model that has one.
        horizon: The planned number of visits, for agents that use it.
        run: With `seed`, the run of a simulation whose random numbers to use.

    >>> import jaxbandits as jb
    >>> patient = Session(jb.explore.top_two(jb.families.Gaussian(0.5)), ["A", "B"], minimize=True)
    >>> while not patient.status().stopped:
    ...     arm = patient.suggest()
    ...     _ = patient.record(arm, {"A": 7.0, "B": 4.0}[arm])
    >>> patient.status().recommendation
    'B'
    """

    def __init__(
        self,
        explorer: Agent,
        arms: Any = None,
        delta: float = 0.05,
        seed: int = 0,
        *,
        minimize: bool | None = None,
        context: Param = None,
        horizon: int | None = None,
        run: int = 0,
    ) -> None:
        trial = Trial(explorer, arms, delta, seed, minimize, context, horizon, run)
        dim = getattr(trial.model, "context_dim", None)
        if dim or not explorer.needs_context:
            check_start_at(explorer, len(trial.arms), np.zeros(dim) if dim else trial.context)
        self._open(secrets.token_hex(8), trial, History(trial))

    def _open(self, identity: str, trial: Trial, history: History) -> None:
        self._identity, self._trial, self._history, self._engine = identity, trial, history, Engine(trial)
        aimed = trial.agent.aimed_at(-math.log(trial.delta)) if isinstance(trial.agent, Explorer) else None
        self._aimed = aimed or trial.agent

    @property
    def arms(self) -> list[Label]:
        return list(self._trial.arms)

    @property
    def minimize(self) -> bool:
        return self._trial.minimize

    @property
    def visits(self) -> list[Event]:
        """Each visit with its latest values: `visit`, `arm`, `reward`, `suggested`, `note` and `time`."""
        return list(self._history.visits)

    @property
    def _agent(self) -> Agent:
        """A calibration holds for one way of choosing treatments, and only on average over contexts."""
        agent, model = self._trial.agent, self._trial.model
        lapses = isinstance(agent, Calibrated) and (
            getattr(model, "has_context", True) or not self._history.as_suggested
        )
        return agent.explorer if lapses else self._aimed  # type: ignore[attr-defined]

    def _advise(self, context: Param) -> Advice:
        return self._engine.advise(self._agent, self._history.results, context)

    def suggest(self, context: Param = None) -> Label:
        """The treatment to give next. It changes nothing, so asking again gives the same answer."""
        arm = self._advise(self._history.checked_context(context)).arm
        if not 0 <= arm < len(self._trial.arms):
            raise ValueError(f"{type(self._agent).__name__} chose arm {arm}, of {len(self._trial.arms)}")
        return self._trial.arms[arm]

    def record(
        self, arm: Label | None, reward: float | None, context: Param = None, note: str | None = None
    ) -> int:
        """Add a visit, and return its number. `arm` is the treatment really given, suggested or not.

        A `reward` of None is a missed result: it stays in the log, and changes no suggestion.
        """
        event = self._history.checked(
            Event(VISIT, len(self._history.visits) + 1, arm, reward, context, note=note)
        )
        if event.reward is not None:
            event = event._replace(suggested=self.suggest(event.context))
        self._history.add(event.stamped())
        return event.visit

    def correct(
        self,
        visit: int,
        arm: Label | None,
        reward: float | None,
        context: Param = None,
        note: str | None = None,
    ) -> None:
        """Replace a visit's treatment and result, and perhaps its context. The log keeps the old values."""
        number = self._history.checked(Event(CORRECTION, visit)).visit
        context = self._history.visits[number - 1].context if context is None else context
        self._history.add(
            self._history.checked(Event(CORRECTION, number, arm, reward, context, note=note)).stamped()
        )

    def _rewards(self) -> inference.Rewards:
        trial, results = self._trial, self._history.results
        arms = np.array([trial.place(result.arm) for result in results], int)
        return inference.Rewards.of(
            arms, trial.turned(np.array([x.reward for x in results], float)), len(trial.arms)
        )

    def status(self) -> Status:
        """The recommendation, how far it is from a stop, and what a stop would guarantee."""
        trial, results, agent, rewards = self._trial, self._history.results, self._agent, self._rewards()
        best, evidence = int(np.argmax(np.where(rewards.counts > 0, rewards.means, -np.inf))), None
        needed, misfit = -math.log(trial.delta), self._misfit(rewards)
        if isinstance(agent, Explorer):
            evidence = -math.inf
            if results or not agent.needs_context:
                _, latest, settled = self._advise(results[-1].context if results else None)
                best, evidence = (settled if settled.evidence >= needed else latest).arm, settled.evidence
        stopped = evidence is not None and evidence >= needed
        recommendation = trial.arms[best] if (results or stopped) and not misfit else None
        promise = guarantee(agent, trial.family, trial.delta)
        return Status(len(results), recommendation, stopped, evidence, needed, promise, misfit)

    def _misfit(self, rewards: inference.Rewards) -> str | None:
        model, noise = self._trial.model, getattr(self._trial.family, "noise", None)
        if isinstance(model, LatentModel):
            means = np.asarray(model.means_at(self._trial.context) if model.means_vary else model.means)
            if inference.fits_no_state(rewards, means, model.noise, model.level == "unknown"):
                return (
                    "The results fit none of the model's states, so its guarantee does not hold. "
                    "Check the results and their units, or go on with an explorer that needs no model."
                )
        elif noise is not None and self._means_are_fixed and inference.too_noisy(rewards, noise):
            return (
                "The results vary more than the stated noise allows, so the guarantee does not hold. "
                "Check the results, or go on with the noise unknown."
            )
        elif isinstance(self._agent, Explorer) and self._family_is_contradicted(rewards):
            return (
                "A treatment's results are all the same, so they are not Gaussian and the guarantee does not "
                "hold. For a scale of a few points, give its range."
            )
        return None

    def _family_is_contradicted(self, rewards: inference.Rewards) -> bool:
        return self._trial.family.needs_variances and inference.repeats(rewards)

    @property
    def _means_are_fixed(self) -> bool:
        return self._trial.model is not None or not self._trial.agent.needs_context

    def differences(self, reference: Label | None = None) -> list[Interval]:
        """Each treatment's mean outcome less that of `reference`, by default the one with the best mean.

        The intervals use this patient's results alone, and no model's means. With chance 1 - δ they all hold
        at every visit, whichever reference you choose. `pandas.DataFrame` makes a table of the list.
        """
        trial, rewards = self._trial, self._rewards()
        tried = np.where(rewards.counts > 0, rewards.means, np.nan)
        place = (
            int(np.argmax(np.nan_to_num(tried, nan=-np.inf))) if reference is None else trial.place(reference)
        )
        bounds = np.full((2, len(tried)), np.nan)
        if self._means_are_fixed and not self._family_is_contradicted(rewards):
            bounds = inference.difference_intervals(
                self._interval_family(rewards), rewards, place, trial.delta
            )
            bounds[:, place] = 0
        means, (low, high) = trial.turned(tried), (-bounds[::-1] if trial.minimize else bounds) + 0.0
        columns = (x.tolist() for x in (rewards.counts, means, means - means[place], low, high))
        return list(map(Interval, trial.arms, *columns))

    def _interval_family(self, rewards: inference.Rewards) -> Any:
        family = self._trial.family
        noise = getattr(family, "noise", None)
        return (
            family._with(noise=None) if noise is not None and inference.too_noisy(rewards, noise) else family
        )

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the file whole or not at all. Visits that another writer saved meanwhile are taken in.

        A file of another patient, or of anything else, is refused unless `overwrite` is set.
        """
        path = Path(path).expanduser().resolve()
        with patient_file.locked(path):
            history = self._history
            if path.exists() and not overwrite:
                _, _, theirs = patient_file.read(path, self._trial.agent, self._identity)
                history = history.after(theirs)
            patient_file.write(path, self._identity, self._trial, history)
        self._history = history

    @classmethod
    def load(cls, path: str | Path, explorer: Agent | None = None) -> "Session":
        """Resume a trial. A file holds no code, so pass `explorer` again if it is of your own class."""
        session = object.__new__(cls)
        session._open(*patient_file.read(Path(path).expanduser(), explorer))
        return session

    def __repr__(self) -> str:
        return f"Session(arms={len(self._trial.arms)}, visits={len(self._history.visits)})"
