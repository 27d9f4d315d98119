import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.explore.batch_rules import SparseGreedy, SparseProportional
from jaxbandits.solvers.rounding import Ranking

EIGHT = jb.envs.Gaussian([0.8, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35], 1.0)
FOUR = jb.envs.Gaussian([1.0, 0.6, 0.5, 0.0], 1.0)
RECIPES = [jb.explore.sbc, jb.explore.spb, jb.explore.batched_top_two]


def fill(rule, deficits):
    plan = jax.jit(jax.vmap(lambda rule, d, run: rule.fill(d, jb.Stream.of(0, run)), (None, 0, 0)))
    return np.asarray(plan(rule, deficits, jnp.arange(len(deficits))))


def deficits(count, arms, size, seed=0):
    values = (
        np.random.default_rng(seed).normal(size=(count, arms)) * np.geomspace(0.01, 3 * size, count)[:, None]
    )
    values[::3] = values[::3].round()
    return (values - values.mean(axis=1, keepdims=True) + size / arms).astype("f")


@pytest.mark.parametrize(("size", "limit"), [(1, 0), (5, 0), (5, 1), (7, 2), (9, 3)])
def test_sbc_attains_the_brute_force_minimum(size, limit):
    wanted = deficits(400, 4, size)
    options = np.array([c for c in itertools.product(range(size + 1), repeat=4) if sum(c) == size])
    options = options[(options > 0).sum(axis=1) <= limit + 1]
    least = np.maximum(wanted[:, None] - options, 0).sum(axis=2).min(axis=1)
    np.testing.assert_allclose(
        np.maximum(wanted - fill(SparseGreedy(size, limit), wanted), 0).sum(1), least, atol=1e-4
    )


@pytest.mark.parametrize("rule", [SparseGreedy, SparseProportional])
@pytest.mark.parametrize("arms", [3, 10, 100])
def test_plans_have_the_size_and_keep_the_limit(rule, arms):
    for size, limit in [(1, 0), (4, 3), (100, 9), (1000, 200), (2**20, 2)]:
        plans = fill(rule(size, limit), deficits(300, arms, size))
        assert (plans.sum(axis=1) == size).all()
        assert plans.min() >= 0
        assert (plans > 0).sum(axis=1).max() <= limit + 1


def test_spb_shares_in_proportion():
    assert fill(SparseProportional(10, 1), np.float32([[4, -5, 8, 3]])).tolist() == [[3, 0, 7, 0]]


@pytest.mark.parametrize("recipe", RECIPES)
def test_played_batches_keep_their_limits_and_match_batches_drawn_at_once(recipe):
    for size, limit in [(3, 0), (12, 1), (10, 2)]:
        explorer = recipe(FOUR.family, size, limit, "heuristic")
        slow, fast = (jb.identify(0, FOUR, explorer, 0.01, 3000, trace=trace) for trace in (16, 0))
        for run, trace in enumerate(slow.traces):
            batches = trace.arm.reshape(-1, size)
            within, between = (np.diff(batches) != 0).sum(axis=1), batches[1:, 0] != batches[:-1, -1]
            assert within.max() <= limit
            assert not (between & (batches[1:] == batches[:-1, -1:]).any(axis=1)).any()
            counted = slow.batches[run, 0], slow.switches_within[run, 0], slow.switches_between[run, 0]
            assert counted == (len(batches), within.sum(), between.sum())
        np.testing.assert_array_equal(fast.pulls, size * fast.batches)
        assert (fast.switches_within <= limit * fast.batches).all()
        assert (fast.counts > 0).all()
        for name in ("pulls", "switches", "switches_between"):
            assert getattr(fast, name).mean() == pytest.approx(getattr(slow, name).mean(), rel=0.06)


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_first_batch_spreads_over_the_arms(recipe):
    env = jb.envs.Gaussian(np.arange(10.0))
    assert (jb.identify(0, env, recipe(env.family, 100, 9), runs=20, max_pulls=100).counts == 10).all()
    assert jb.identify(0, env, recipe(env.family, 3, 2), runs=20).correct.all()


@pytest.mark.parametrize("recipe", RECIPES[:2])
def test_reference_table_with_one_compilation(recipe, compiled):
    pulls = [[4600, 4680, 9600], [4700, 4670, 6800], [4700, 4850, 5490]]
    switches = [[143, 36, 8], [250, 62, 12], [920, 265, 38]]
    grid = [
        jb.identify(0, EIGHT, recipe(EIGHT.family, size, limit, "heuristic"), 0.01, 10_000)
        for limit in (0, 1, 7)
        for size in (32, 128, 1024)
    ]
    assert len(compiled) <= 1
    np.testing.assert_allclose([r.pulls.mean() for r in grid], np.ravel(pulls), rtol=0.05)
    # The references are rounded to whole switches.
    np.testing.assert_allclose([r.switches.mean() for r in grid], np.ravel(switches), rtol=0.05, atol=0.5)


def test_batched_top_two_beats_sbc():
    def costs(env, explorer):
        result = jb.identify(0, env, explorer, 0.01, 5000)
        return result.pulls.mean(), result.switches.mean()

    rivals = [
        jb.explore.sbc(EIGHT.family, 32, 0, "heuristic"),
        jb.explore.batched_top_two(EIGHT.family, 32, 0, "heuristic"),
        jb.explore.batched_top_two(EIGHT.family, 64, 0, "heuristic", growth=0.25),
    ]
    sbc, fixed, growing = (costs(EIGHT, explorer) for explorer in rivals)
    assert fixed == pytest.approx((3760, 101), rel=0.05)
    assert fixed[0] <= 0.85 * sbc[0]
    assert growing[0] <= 4300
    assert growing[1] <= 40
    other = jb.envs.Gaussian([0.0, 0.1, 0.5, 0.3, 0.3, -0.2, 0.25, 0.3], 1.0)
    sbc, fixed, growing = (costs(other, explorer) for explorer in rivals)
    assert max(fixed[0], growing[0]) < sbc[0]
    assert growing[1] < sbc[1] / 2


def test_racing_reference_pulls_and_the_batched_bound():
    for radius, expected in (("proven", 71_000), ("unscaled", 18_000)):
        result = jb.identify(0, EIGHT, jb.explore.batch_racing(EIGHT.family, 128, radius), 0.01, 2000)
        assert result.pulls.mean() == pytest.approx(expected, rel=0.05)
    assert result.correct.mean() > 0.99
    assert jb.bounds.batched_lower_bound(EIGHT, 0.01, 128) == pytest.approx(
        530.18 * 0.98 * np.log(99) / 128, rel=1e-4
    )


def test_latent_explorers_stay_for_the_minimum_visits():
    model = jb.models.alzheimers_six_states()
    explorer = jb.explore.min_visits(jb.explore.separation(model), 3)
    for trace in jb.identify(0, jb.envs.Latent(model), explorer, 1e-6, 16, trace=16).traces:
        assert (np.ptp(trace.arm.reshape(-1, 3), axis=1) == 0).all()
    limited, free = (
        jb.identify(0, jb.envs.Latent(model), x, 0.05, 5000) for x in (explorer, explorer.explorer)
    )
    assert limited.switches.mean() < 0.7 * free.switches.mean()
    assert limited.correct.mean() > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0), "batch_size"),
        ((2.5, 0), "batch_size"),
        ((8, -1), "max_switches"),
        ((8, 8), "at most 7 switches"),
    ],
)
def test_impossible_limits(arguments, message):
    with pytest.raises(ValueError, match=message):
        jb.explore.sbc(EIGHT.family, *arguments)


@pytest.mark.parametrize("leading", [3, 70])
def test_ranking_the_leading_arms_matches_a_sort(leading):
    rng = np.random.default_rng(0)
    scores, values = rng.integers(0, 30, (90, 4)).astype(np.float32), rng.integers(1, 9, (90, 4))
    priority = rng.permuted(np.tile(np.arange(90, dtype=np.uint32)[:, None], 4), axis=0)
    found = np.asarray(Ranking(scores, priority, np.int32(leading)).ahead(values.astype(np.int32)))
    for run in range(4):
        order = np.lexsort((priority[:, run], scores[:, run]))[::-1]
        sums = np.cumsum(values[order, run]) - values[order, run]
        np.testing.assert_array_equal(found[order[:leading], run], sums[:leading])
        assert (found[order[leading:], run] >= sums[leading]).all()
