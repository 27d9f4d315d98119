import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxbandits as jb


def test_classes_with_the_same_fields_never_share_compiled_code():
    apply = jax.jit(lambda module: module.value())
    for number in range(40):
        members = {"__annotations__": {"x": float}, "value": lambda self, number=number: self.x + number}
        assert apply(type("Same", (jb.Module,), members)(1.0)) == 1 + number


def test_a_gradient_does_not_run_the_constructors_checks():
    assert jax.grad(lambda env: -env.noise)(jb.envs.Gaussian([0.0], 1.0)).noise == -1


def test_importing_is_light_and_makes_no_array():
    code = "import sys, jax, jaxbandits\n"
    code += "print({'pandas', 'flax', 'matplotlib'} & set(sys.modules), jax.live_arrays())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set() []"


ENV = jb.envs.Gaussian([0.0, 1.0], 1.0)
EXPLORER = jb.explore.top_two(ENV.family)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: jb.identify(0, ENV, EXPLORER, delta=0.0), "delta"),
        (lambda: jb.identify(0, ENV, EXPLORER, delta=[0.1, 1.0]), "delta"),
        (lambda: jb.identify(0, ENV, EXPLORER, runs=0), "runs"),
        (lambda: jb.identify(0, ENV, EXPLORER, runs=10**9), "keep_runs"),
        (lambda: jb.identify(0, ENV, jb.agents.UCB()), "explorer"),
        (lambda: jb.simulate(0, ENV, jb.agents.UCB, 10), "agent"),
        (lambda: jb.simulate(0, ENV, jb.agents.UCB(), 2.5), "horizon"),
        (lambda: jb.simulate(-1, ENV, jb.agents.UCB(), 2), "seed"),
        (lambda: jb.envs.Gaussian([0.0], 0.0), "noise"),
        (lambda: jb.envs.Gaussian([0.0, 1.0], [1.0] * 3), "noise"),
        (lambda: jb.envs.Gaussian([], 1.0), "means"),
        (lambda: jb.envs.Gaussian([0.0, np.nan], 1.0), "means"),
        (lambda: jb.envs.Gaussian([1e9, 1e9 + 1], 1.0), "means"),
        (lambda: jb.envs.Bernoulli([0.5, 1.2]), "means"),
        (lambda: jb.envs.Categorical([1, 2], [[1, 1], [0, 0]]), "counts"),
        (lambda: jb.simulate(0, ENV, jb.agents.Thompson(jb.families.Gaussian([1.0] * 3)), 5), "noise"),
        (lambda: jb.simulate(0, ENV, jb.agents.Thompson(jb.families.Bernoulli()), 5), "family"),
        (lambda: jb.identify(0, ENV, jb.explore.top_two(jb.families.Bounded(0, 1))), "family"),
        (lambda: jb.simulate(0, ENV, jb.agents.LinUCB(), 5), "context"),
        (lambda: jb.explore.track_and_stop(ENV.family, threshold="proven"), "threshold"),
        (lambda: jb.explore.top_two(ENV.family, epsilon=-1), "epsilon"),
    ],
)
def test_bad_arguments_are_named(call, named):
    with pytest.raises((ValueError, TypeError), match=named):
        call()
