import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.live import inference

NOISY, COINS = jb.envs.Gaussian([1.5, 0.5, 0.0], 1.0), jb.envs.Bernoulli([0.8, 0.3, 0.2])
MODEL = jb.models.alzheimers_six_states()
ARMS = ["A", "B", "C"]
TOP_TWO = jb.explore.top_two(NOISY.family)


def session(explorer=TOP_TWO, results=(), **options):
    patient = jb.Session(explorer, ARMS, **options)
    for arm, reward in results:
        patient.record(arm, reward)
    return patient


@pytest.mark.parametrize(
    ("env", "explorer"),
    [
        (NOISY, TOP_TWO),
        (NOISY, jb.explore.sbc(jb.families.Gaussian(None), 6, 1)),
        (COINS, jb.explore.batch_racing(COINS.family, 30, epsilon=0.5)),
        (jb.envs.Latent(MODEL), jb.explore.divergence(MODEL)),
    ],
    ids=["top_two", "sbc", "racing", "divergence"],
)
def test_it_stops_where_the_simulation_does_with_a_save_at_every_visit(env, explorer, tmp_path):
    simulated = jb.identify(7, env, explorer, 0.1, runs=3, trace=3)
    for run, trace in enumerate(simulated.traces):
        patient, path = jb.Session(explorer, env.arms, 0.1, seed=7, run=run), tmp_path / f"{run}.json"
        for arm, reward in zip(trace.arm, trace.reward, strict=True):
            assert not patient.status().stopped
            assert patient.suggest() == arm
            patient.record(arm, reward)
            if run == 0:
                before = patient.status()
                patient.save(path)
                patient = jb.Session.load(path)
                assert patient.status() == before
        assert patient.status().confident
        assert patient.status().recommendation == simulated.arm[run, 0]


def test_agents_with_contexts_choose_as_in_a_simulation(tmp_path):
    env = jb.envs.ContinuousLatent.random(0, arms=3, dim=2)
    for number, agent in enumerate([jb.agents.Posterior(env.model), jb.agents.LinUCB()]):
        log = jb.collect(3, env, agent, subjects=1, visits=12).to_frame()
        patient = jb.Session(agent, 3, seed=3, horizon=12)
        for row, context in zip(log.itertuples(), log.filter(like="x").to_numpy(), strict=True):
            assert str(patient.suggest(context)) == row.arm
            patient.record(row.arm, row.reward, context)
            patient.save(tmp_path / f"{number}.json")
            patient = jb.Session.load(tmp_path / f"{number}.json")
        assert not patient.status().stopped
        assert "no stopping rule" in str(patient.status())
        for context, message in [(None, "needs the visit's context"), ([1.0] * 9, "context must have shape")]:
            with pytest.raises(ValueError, match=message):
                patient.record(0, 1.0, context)


def test_missed_and_corrected_visits_amount_to_the_clean_history():
    clean = session(results=[("A", 1.0), ("C", 0.2), ("B", 0.4)])
    messy = session(results=[("a ", 1.0), (None, None), ("B", 20.0), ("A", 3.0), ("A", None), ("B", 0.4)])
    assert messy.status().misfit
    messy.correct(3, "C", 0.2)
    messy.correct(4, "A", None, note="the sample was lost")
    assert (messy.status(), messy.suggest(), messy.differences()) == (
        clean.status(),
        clean.suggest(),
        clean.differences(),
    )
    assert [visit.reward for visit in messy.visits] == [1.0, None, 0.2, None, None, 0.4]


@pytest.mark.parametrize(
    ("family", "arm", "reward", "message"),
    [
        (COINS.family, "A", 0.3, "reward must be 0 or 1, got 0.3"),
        (jb.families.Bounded(1, 5), "A", 6, "from 1 to 5"),
        (NOISY.family, "A", np.nan, "finite"),
        (NOISY.family, "A", "3", "one number"),
        (NOISY.family, "A", 1e9, "too far from zero"),
        (NOISY.family, "D", 1.0, "unknown treatment 'D'; the treatments are A, B, C"),
        (NOISY.family, None, 1.0, "needs the treatment"),
    ],
)
def test_a_bad_result_changes_nothing(family, arm, reward, message):
    patient = session(jb.agents.Thompson(family), [("B", 1)])
    before = patient.visits, patient.suggest()
    for change in (patient.record, lambda *values: patient.correct(1, *values)):
        with pytest.raises(ValueError, match=message):
            change(arm, reward)
    assert (patient.visits, patient.suggest()) == before


def test_lower_is_better_in_the_users_units():
    patient = session(results=[("A", 20.0), ("B", 10.0), ("C", 30.0)] * 2, minimize=True)
    assert patient.status().recommendation == "B"
    first = patient.differences()[0]
    assert (first.mean, first.difference) == (20, 10)
    assert (first.low + first.high) / 2 == pytest.approx(10)


def test_a_fitted_model_brings_its_direction_and_labels():
    fitted = jb.models.FittedModel(
        jb.LatentModel([[-1, -5, -9], [-9, -5, -1]], 1.0), np.zeros((2, 3)), ARMS, True
    )
    explorer = jb.explore.separation(fitted.model)
    patient = jb.Session(explorer)
    patient.record("A", 9.0)
    assert (patient.status().recommendation, patient.status().confident) == ("C", True)
    with pytest.raises(ValueError, match="lower is better"):
        jb.Session(explorer, minimize=False)
    with pytest.raises(ValueError, match="model's order: A, B, C"):
        jb.Session(explorer, ["B", "A", "C"])
    with pytest.raises(ValueError, match="model has 3 arms"):
        jb.Session(explorer, ["x", "y"])


def test_a_patient_who_fits_no_state_gets_no_recommendation():
    patient = jb.Session(jb.explore.divergence(MODEL), seed=7)
    patient.record("donepezil 5 mg", 45.0)
    patient.record("donepezil 10 mg", -45.0)
    status = patient.status()
    assert (status.stopped, status.confident, status.recommendation) == (True, False, None)
    assert "fit none of the model's states" in str(status)
    wild = session(results=[("A", 50.0), ("A", 30.0), ("B", 0.0), ("C", 0.0)])
    assert "vary more than the stated noise" in str(wild.status())
    assert wild.differences()[1].high > 0


@pytest.mark.parametrize("any_level", [False, True])
def test_false_alarms_are_rare_and_a_wrong_pattern_is_caught(any_level):
    rng, arm = np.random.default_rng(0), np.arange(24) % 8

    def alarm(means):
        rewards = means[arm] + 100 * any_level + 5 * rng.normal(size=24)
        seen = (inference.Rewards.of(arm[:n], rewards[:n], 8) for n in (2, 8, 24))
        return any(inference.fits_no_state(x, MODEL.means, 5.0, any_level) for x in seen)

    assert sum(alarm(MODEL.means[run % 6]) for run in range(1000)) <= 2
    assert sum(alarm(-2 * MODEL.means[3]) for _ in range(100)) > 95


@pytest.mark.parametrize(
    "family", [NOISY.family, jb.families.Gaussian(None), COINS.family], ids=["known", "unknown", "coins"]
)
def test_intervals_hold_at_all_times_and_are_not_idle(family):
    rng, arm, truth = np.random.default_rng(0), np.arange(600) % 3, COINS.means

    def covered():
        coins = isinstance(family, jb.families.Bernoulli)
        rewards = 1.0 * (rng.random(600) < truth[arm]) if coins else rng.normal(truth[arm])
        for n in (3, 9, 30, 100, 600):
            low, high = inference.difference_intervals(
                family, inference.Rewards.of(arm[:n], rewards[:n], 3), 1, 0.5
            )
            if not ((low <= truth - truth[1]) & (truth - truth[1] <= high))[[0, 2]].all():
                return False
        fixed_sample = 2 * 1.96 * np.sqrt((0.37 if coins else 2) / 200)
        assert fixed_sample < high[0] - low[0] < 3 * fixed_sample
        return True

    assert np.mean([covered() for _ in range(60)]) > 0.5


def test_a_calibration_lapses_once_a_suggestion_is_overridden():
    calibrated = jb.explore.Calibrated(jb.explore.divergence(MODEL), -np.log(0.05), np.full(6, 1.0))
    patient = jb.Session(calibrated)
    patient.record(patient.suggest(), 5.0)
    assert "Certified by simulation" in patient.status().guarantee
    patient.record("no treatment", 0.0)
    assert patient.status().guarantee.startswith("Proven for every state")
    with_context = jb.explore.divergence(jb.LatentModel([[1, 0], [0, 1]], 1.0, context_means=[[0], [3]]))
    one_context = jb.Session(jb.explore.Calibrated(with_context, -np.log(0.05), np.ones(2)), 2, context=[1.0])
    assert one_context.status().guarantee.startswith("Proven")
    assert jb.Session(calibrated, delta=0.01).status().guarantee.startswith("Proven")
    assert session(jb.explore.top_two(NOISY.family, "heuristic")).status().guarantee.startswith("None")


def test_unknown_noise_is_not_fooled_by_a_coarse_scale_or_by_rounding():
    explorer = jb.explore.top_two(jb.families.Gaussian(None))
    coarse = session(explorer, [("A", 3), ("B", 4), ("C", 0)] * 12)
    assert (coarse.status().stopped, coarse.status().confident) == (True, False)
    assert np.isnan(coarse.differences()[0].low)
    rounded = session(
        explorer,
        [(arm, 1e8 + x + 0.1 * i) for i in range(20) for arm, x in zip(ARMS, (0, 4.1, 0), strict=True)],
    )
    assert not rounded.status().stopped


def test_within_a_batch_the_evidence_is_that_of_the_last():
    patient = session(jb.explore.min_visits(TOP_TWO, 3), [("A", 1.0), ("B", 0.0), ("C", 0.0)])
    before = patient.status().evidence
    patient.record("A", 1.5)
    assert -np.inf < patient.status().evidence == before
