"""What a runner knows of environments, agents and explorers."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from jax import Array

from jaxbandits.core.arms import draw_log
from jaxbandits.core.module import Module, Param, PyTree, static
from jaxbandits.core.random import Stream


class Spec(Module):
    """What an agent is told before a run.

    Attributes:
        arms: The number of arms.
        context: The first context, or None if the environment has none.
        horizon: The most pulls that the run can take, if that is known.
    """

    arms: int = static()
    context: PyTree = None
    horizon: Param = None


class Optimum(NamedTuple):
    """The optimal allocation w*, and the characteristic time T* that it attains."""

    weights: Array
    time: Array


class Environment(Module):
    """A bandit problem. Its state is one run's instance, and whatever changes during that run.

    A subclass gives its number of `arms`, as a property or a static field.
    """

    if TYPE_CHECKING:

        @property
        def arms(self) -> int: ...

    def __init_subclass__(cls, **options: bool) -> None:
        super().__init_subclass__(**options)
        # A parent's shortcut would skip the methods that this class changes.
        if "batch_means" not in vars(cls) and {"reward", "context", "advance"} & set(vars(cls)):
            cls.batch_means = Environment.batch_means  # type: ignore[method-assign]

    def init(self, stream: Stream) -> PyTree:
        """Draw one run's instance. It is always called for a single run."""
        return None

    def context(self, state: PyTree, stream: Stream) -> PyTree:
        """What the agent sees before it chooses."""
        return None

    def reward(self, state: PyTree, context: PyTree, arm: Array, stream: Stream) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define `reward`")

    def advance(self, state: PyTree, context: PyTree, arm: Array, reward: Array, stream: Stream) -> PyTree:
        """The state after a pull of `arm`, for problems that change."""
        return state

    def batch_means(self, state: PyTree, context: PyTree, counts: Array, stream: Stream) -> Array | None:
        """Each arm's mean reward over `counts` pulls, drawn at once; or None, to go pull by pull."""
        return None

    def true_means(self, state: PyTree, context: PyTree) -> Array:
        """Every arm's mean reward. Runners score with it; agents never see it."""
        raise NotImplementedError(f"{type(self).__name__} must define `true_means`")

    def group(self, state: PyTree) -> Array | None:
        """The instance's true latent state, if it has one. Summaries are broken down by it."""
        return None

    def optimum(self, epsilon: Param) -> Optimum | None:
        """w* and T* of a problem that is the same in every run, or None if they are unknown."""
        return None

    def lower_bound(self, state: PyTree, level: Param, epsilon: Param) -> Array | None:
        """The fewest mean pulls on this instance for each `level` = kl(δ, 1 - δ), or None if unknown."""
        optimum = self.optimum(epsilon)
        return None if optimum is None else optimum.time * level


class Agent(Module):
    """A rule for choosing arms. Its state is a function of the history alone."""

    needs_context: ClassVar[bool] = False
    """Whether a live session must give it a context at every visit."""

    def prepare(self) -> Self:
        """Do the work that all runs share. Runners call it once; it changes no choice."""
        return self

    def init(self, spec: Spec) -> PyTree:
        """The state before any pull. It is always called for a single run."""
        raise NotImplementedError(f"{type(self).__name__} must define `init`")

    def select(self, state: Any, context: PyTree, stream: Stream) -> Array:
        """The arm to pull next."""
        raise NotImplementedError(f"{type(self).__name__} must define `select`")

    def update(self, state: Any, context: PyTree, arm: Array, reward: Array) -> PyTree:
        """The state after `arm`, which need not be the one selected, gave `reward`."""
        raise NotImplementedError(f"{type(self).__name__} must define `update`")

    def observed(self, state: Any) -> PyTree:
        """The `ArmStats` of all rewards so far, if the state holds them. Runners otherwise keep their own."""
        return None


class Policy(Agent):
    """An agent that draws its arm from probabilities that are smooth in its parameters.

    `logits` and `update` must be continuous in the parameters, or its gradient is biased.
    """

    def logits(self, state: Any, context: PyTree) -> Array:
        """Each arm's log probability, up to a constant."""
        raise NotImplementedError(f"{type(self).__name__} must define `logits`")

    def select(self, state: Any, context: PyTree, stream: Stream) -> Array:
        return draw_log(self.logits(state, context), stream.uniform())


class Verdict(NamedTuple):
    """The arm to recommend, and the evidence for it: a run stops once evidence ≥ log(1/δ)."""

    arm: Array
    evidence: Array


class Explorer(Agent):
    """An agent that also says when to stop, and what to recommend."""

    def verdict(self, state: Any, context: PyTree, stream: Stream) -> Verdict:
        raise NotImplementedError(f"{type(self).__name__} must define `verdict`")

    @property
    def tolerance(self) -> Param:
        """ε: a recommendation is correct if its mean is within this of the best."""
        return 0.0

    @property
    def short_runs(self) -> bool:
        """Whether runs tend to take hundreds of steps rather than thousands. Short ones suit wider tiles."""
        return False

    def aimed_at(self, level: float) -> "Explorer | None":
        """This explorer for `level` = log(1/δ), or None if nothing in it depends on δ."""
        return None
