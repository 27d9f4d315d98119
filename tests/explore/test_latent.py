import jax
import numpy as np
import pytest
from scipy import optimize, special

import jaxbandits as jb
from jaxbandits import testing
from jaxbandits.bounds import latent_lower_bound

SIX = jb.models.alzheimers_six_states()
OPTIMA = [1.0019, 0.9033, 0.3598, 0.3726, 0.3861, 0.4854]
THREE_MEANS, THREE_PRIOR = [[1, 0.6, 0.2], [0.7, 0.9, 0.2], [0.7, 0.6, 1]], [0.8, 0.15, 0.05]
RULES = [jb.explore.llpt, jb.explore.divergence, jb.explore.separation]
CONTEXTUAL = jb.LatentModel(
    THREE_MEANS,
    [1.0, 0.5, 2.0],
    THREE_PRIOR,
    context_means=[[0, 0], [1, 0], [0, 2]],
    slopes=np.random.default_rng(0).normal(0, 0.3, (3, 3, 2)),
)


def test_the_six_states_optima():
    times = [jb.bounds.characteristic_time(jb.envs.Latent(SIX, state)) for state in range(6)]
    np.testing.assert_allclose(times, OPTIMA, atol=1e-4)
    population = np.dot(OPTIMA, SIX.prior)
    assert jb.bounds.characteristic_time(jb.envs.Latent(SIX)) == pytest.approx(population, rel=1e-3)
    assert latent_lower_bound(SIX, 0.01) == pytest.approx(population * 0.98 * np.log(99), rel=1e-3)


def test_the_bound_with_a_context_matches_scipy_and_is_differentiable():
    x, level = np.array([0.3, -0.4]), 0.9 * np.log(19)
    means = CONTEXTUAL.means + CONTEXTUAL.slopes @ x
    rivals = means.argmax(1) != means[0].argmax()
    kl, log_p = (
        ((means[0] - means) / CONTEXTUAL.noise) ** 2 / 2,
        -((x - CONTEXTUAL.context_means) ** 2).sum(1) / 2,
    )
    for counts in (False, True):
        needed = level - counts * (log_p[0] - log_p)
        expected = optimize.linprog(np.ones(3), -kl[rivals], -needed[rivals]).fun
        assert latent_lower_bound(CONTEXTUAL, 0.05, 0, x, context_counts=counts) == pytest.approx(
            expected, rel=1e-4
        )
    # The bound is proportional to the variance.
    slope = jax.grad(lambda model: latent_lower_bound(model, 0.01))(SIX).noise
    assert slope == pytest.approx(2 * float(latent_lower_bound(SIX, 0.01)) / 5, rel=1e-4)


@pytest.mark.parametrize(
    ("rule", "expected"), [*zip(RULES, [6.1, 5.6, 5.2], strict=True), (jb.explore.latent_uniform, 11.9)]
)
def test_reference_pulls_with_a_uniform_prior(rule, expected):
    explorer = rule(jb.LatentModel(SIX.means, 5.0), "population")
    assert jb.identify(0, jb.envs.Latent(SIX), explorer, 0.01, 20_000).pulls.mean() == pytest.approx(
        expected, rel=0.03
    )


@pytest.mark.parametrize(
    ("guarantee", "expected"), [("population", [0.005, 0.18, 0.23]), ("patient", [0.001, 0.034, 0.041])]
)
def test_only_the_default_protects_rare_states(guarantee, expected):
    model = jb.LatentModel(THREE_MEANS, 1.0, THREE_PRIOR)
    env = jb.envs.Latent(jb.LatentModel(THREE_MEANS, 1.0))
    result = jb.identify(0, env, jb.explore.llpt(model, guarantee), 0.05, 60_000)
    by_state = result.summary(by_state=True)
    np.testing.assert_allclose(by_state.error_rate, expected, rtol=0.12, atol=0.001)
    assert by_state.runs.tolist() == np.bincount(result.state).tolist()
    assert (by_state.error_high < 0.05).all() == (guarantee == "patient")


@pytest.mark.parametrize("rule", RULES[1:])
def test_an_unknown_level_keeps_the_guarantee_whatever_the_offset(rule):
    model, truth = jb.LatentModel(THREE_MEANS, 1.0, THREE_PRIOR, "unknown"), jb.LatentModel(THREE_MEANS, 1.0)
    results = [
        jb.identify(0, jb.envs.Latent(truth, level_spread=spread), rule(model), 0.05, 20_000)
        for spread in (0, 300)
    ]
    for result in results:
        assert result.stopped.all()
        assert (result.summary(by_state=True).error_high < 0.05).all()
    assert results[0].pulls.mean() == pytest.approx(results[1].pulls.mean(), rel=0.02)


def test_unknown_level_reference_pulls_and_llpts_refusal():
    model = jb.LatentModel(SIX.means, 5.0, level="unknown")
    rivals = {"ours": jb.explore.separation(model), "uniform": jb.explore.latent_uniform(model)}
    summary = jb.identify(
        0, jb.envs.Latent(jb.models.alzheimers_six_states("unknown")), rivals, 0.01, 20_000
    ).summary()
    assert summary.mean_pulls[0] < 10.7 * 1.03
    assert summary.mean_pulls[1] == pytest.approx(22, rel=0.05)
    with pytest.raises(ValueError, match="not linear"):
        jb.explore.llpt(model)


def test_llpt_approaches_the_optimum_as_delta_falls():
    env, deltas = jb.envs.Latent(jb.LatentModel(SIX.means, 5.0)), [1e-2, 1e-10, 1e-100]
    table = jb.identify(0, env, jb.explore.llpt(SIX), deltas, 6000).summary(by_state=True)
    ratios = (table.mean_pulls / -np.log(table.delta)).to_numpy().reshape(6, 3) / np.array(OPTIMA)[:, None]
    assert (np.diff(ratios) < 0).all()
    assert ((ratios[:, -1] > 1) & (ratios[:, -1] < 1.15)).all()


@pytest.mark.parametrize("rule", RULES[1:])
def test_tiny_posteriors_do_not_turn_sampling_uniform(rule):
    result = jb.identify(0, jb.envs.Latent(SIX, 0), rule(SIX), [1e-20, 1e-150, 1e-280], 300)
    early, late = np.diff(result.pulls.mean(axis=0))
    assert late == pytest.approx(early, rel=0.05)
    assert late < 1.3 * 130 * np.log(10) * OPTIMA[0]


def test_the_context_counts_once_in_a_plain_reference():
    env, explorer, stream = jb.envs.Latent(CONTEXTUAL), jb.explore.separation(CONTEXTUAL), jb.Stream.of(0)
    x = env.init(stream).context
    means, state = CONTEXTUAL.means + CONTEXTUAL.slopes @ np.asarray(x), explorer.init(jb.Spec(3, x))
    prior = special.log_softmax(np.log(THREE_PRIOR) - ((x - CONTEXTUAL.context_means) ** 2).sum(1) / 2)
    likelihood = np.zeros(3)
    for arm, reward in [(0, 0.4), (1, 1.3), (1, 0.2), (2, -1.0)]:
        state = explorer.update(state, x, arm, reward)
        likelihood -= ((reward - means[:, arm]) / CONTEXTUAL.noise[arm]) ** 2 / 2
    arm, evidence = explorer.verdict(state, x, stream)
    assert arm == means[likelihood.argmax()].argmax()
    expected = special.logsumexp(prior + likelihood) - likelihood[means.argmax(1) != arm].max()
    assert evidence == pytest.approx(expected, abs=1e-5)


def test_context_dependent_means_keep_the_guarantee():
    summary = jb.identify(0, jb.envs.Latent(CONTEXTUAL), jb.explore.llpt(CONTEXTUAL), 0.1, 5000).summary(
        by_state=True
    )
    assert (summary.error_rate < 0.1).all()
    assert (summary.lower_bound > 0).all()


@pytest.mark.parametrize("rule", RULES)
def test_degenerate_models(rule):
    agreed = jb.LatentModel([[1, 0], [3, 2], [2, -1]], 1.0)
    result = jb.identify(0, jb.envs.Latent(agreed), rule(agreed), 1e-9, 50)
    assert result.stopped.all()
    assert result.correct.all()
    assert (result.pulls == 0).all()
    twins = jb.LatentModel([[1, 0], [1, 0], [0, 1]], 1.0)
    result = jb.identify(0, jb.envs.Latent(twins), rule(twins), 1e-60, 200, max_pulls=1000)
    assert result.stopped.all()
    assert result.correct.all()


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        (
            jb.explore.separation(jb.LatentModel(THREE_MEANS, [1, 2, 3], level="unknown"), "population"),
            CONTEXTUAL,
        ),
        (jb.explore.divergence(CONTEXTUAL), CONTEXTUAL),
        (jb.agents.LatentUCB(CONTEXTUAL), CONTEXTUAL),
        (jb.explore.min_visits(jb.explore.latent_top_two(SIX), 3), SIX),
    ],
)
def test_contract(agent, env):
    testing.check_agent(agent, jb.envs.Latent(env))


def test_a_model_of_another_size_is_refused():
    with pytest.raises(ValueError, match="the model has 3 arms"):
        jb.identify(0, jb.envs.Latent(SIX), jb.explore.divergence(CONTEXTUAL))


def test_separation_by_matrix_product_matches_the_sum_over_pairs():
    rng = np.random.default_rng(0)
    model = jb.LatentModel(rng.normal(size=(20, 5)), 1.0, rng.random(20))
    best, gaps = model.means.argmax(axis=1), model.means[:, None] - model.means
    trace = jb.identify(0, jb.envs.Latent(model), jb.explore.separation(model), 1e-3, runs=1, trace=1).traces[
        0
    ]
    logs = np.log(model.prior)
    for arm, reward in zip(trace.arm, trace.reward, strict=True):
        pairs = np.exp((logs[:, None] + logs) / 2) * (best[:, None] != best)
        assert arm == np.einsum("st,sta->a", pairs, -np.expm1(-(gaps**2) / 8)).argmax()
        logs = logs - (reward - model.means[:, arm]) ** 2 / 2
    assert len(set(trace.arm)) > 1
