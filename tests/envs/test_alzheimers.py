import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxbandits as jb
from jaxbandits.cli import app
from jaxbandits.envs import alzheimers

TRIAL_EFFECTS = [0, -1.95, -2.48, -3.03, -3.20, -2.01, -1.29, -2.64]
PUBLISHED = {
    "TAU": (279.6, 130.0),
    "PTAU": (26.7, 14.2),
    "FDG": (1.2, 0.2),
    "AV45": (1.2, 0.2),
    "ADAS13": (15.4, 9.5),
    "MMSE": (27.6, 2.5),
    "CDRSB": (1.5, 1.7),
}


def per_arm(table, name):
    return table.filter(regex=f"^{name}_\\d$").to_numpy(float)


@pytest.fixture(scope="module")
def table():
    return alzheimers.cohort(1, patients=60_000, gamma=2.0, history=1)


def test_baseline_matches_the_published_summaries(table):
    first = table[table.visit == 0]
    for name, (mean, sd) in PUBLISHED.items():
        assert first[name].mean() == pytest.approx(mean, abs=0.1 * sd)
        assert first[name].std() == pytest.approx(sd, rel=0.15)
    shares = [*first[["female", "black", "hispanic", "married"]].mean(), (~first.black & ~first.other).mean()]
    shares += [
        *first.APOE4.value_counts(normalize=True).sort_index(),
        *first.diagnosis.value_counts(normalize=True, sort=False),
    ]
    np.testing.assert_allclose(
        shares, [0.468, 0.037, 0.036, 0.751, 0.928, 0.545, 0.359, 0.096, 0.326, 0.519, 0.155], atol=0.02
    )
    assert (first.arm == 0).all()


def test_progression_is_as_published_and_scores_stay_in_range(table):
    for visits in (table[table.visit == 1], table[table.visit > 0]):
        assert 0.14 <= (visits.diagnosis[visits.diagnosis_lag1 == 1] == "dementia").mean() <= 0.19
        assert (
            table.outcome_0.diff()[visits.index].groupby(visits.diagnosis_lag1).mean().is_monotonic_increasing
        )
    for name, top in (("ADAS13", 85), ("MMSE", 30), ("CDRSB", 18), ("outcome_4", 85)):
        assert table[name].between(0, top).all()


def test_outcomes_are_consistent_and_effects_do_not_carry_over(table):
    outcomes = per_arm(table, "outcome")
    np.testing.assert_array_equal(table.ADAS13, outcomes[np.arange(len(table)), table.arm])
    np.testing.assert_allclose(
        outcomes, np.clip(outcomes[:, :1] + per_arm(table, "effect"), 0, 85), atol=1e-5
    )
    other = alzheimers.cohort(1, patients=100, gamma=9.0, epsilon=1.0)
    np.testing.assert_array_equal(other.outcome_0, table.outcome_0[:1100])


@pytest.mark.parametrize("variant", ["two_states", "six_states"])
def test_average_effects_are_the_trials_at_every_gamma(variant):
    for gamma in (0.0, 1.0, 2.0, 7.0):
        model = alzheimers.simulator(variant, gamma)
        shares, effects = model.effects.table(model.progression.prior)
        np.testing.assert_allclose(shares @ effects, TRIAL_EFFECTS, atol=1e-5)
        assert (np.ptp(effects, axis=0).max() < 1e-6) == (gamma == (variant == "two_states"))
    simulated = per_arm(alzheimers.cohort(0, 100_000, years=0, variant=variant), "effect")
    np.testing.assert_allclose(simulated.mean(axis=0), TRIAL_EFFECTS, atol=0.08)


def test_uncentred_six_states_are_the_published_table():
    published = jb.models.alzheimers_six_states()
    effects = alzheimers.SixStates(2.0, [*TRIAL_EFFECTS[:-1], -2.69], centred=False)
    np.testing.assert_allclose(effects.table(published.prior)[1], -published.means, atol=1e-5)


@pytest.mark.parametrize("policy", ["diagnosis", "covariates"])
def test_propensities_are_true_and_remove_the_confounding(policy):
    rows = alzheimers.cohort(0, 400_000, years=2, policy=policy, epsilon=0.2).query("visit == 2")
    chances, given = per_arm(rows, "propensity"), np.eye(8)[rows.arm]
    for part in (rows.outcome_0 > 20, rows.outcome_0 < 10):
        np.testing.assert_allclose(given[part].mean(axis=0), chances[part].mean(axis=0), atol=0.004)
    true = per_arm(rows, "outcome").mean(axis=0)
    naive, weighted = (rows.ADAS13.to_numpy() @ w / w.sum(axis=0) for w in (given, given / chances))
    assert np.abs(naive - true).max() > 0.8
    np.testing.assert_allclose(weighted, true, atol=0.25)


def test_outcomes_are_differentiable_in_gamma():
    def outcome(gamma):
        return alzheimers.simulator(gamma=gamma).patient(jb.Stream.of(3), 2)["outcome"][2, 3]

    slope = float(jax.jit(jax.grad(outcome))(2.0))
    assert abs(slope) > 0.1
    assert slope == pytest.approx(float(jax.jit(outcome)(2.05) - jax.jit(outcome)(1.95)) / 0.1, rel=0.01)


def test_bandits_with_and_without_contexts():
    patients = alzheimers.simulator("six_states")
    env = alzheimers.Bandit(patients, "baseline")
    models = {"with": env.latent_model(), "without": alzheimers.Bandit(patients).latent_model()}
    summary = jb.identify(
        0, env, {k: jb.explore.separation(m) for k, m in models.items()}, 0.05, 10_000
    ).summary()
    assert summary.mean_pulls[0] < 0.99 * summary.mean_pulls[1]
    assert (summary.error_high < 0.05).all()
    jb.testing.check_environment(alzheimers.Bandit(alzheimers.simulator("continuous"), "visits"))


def test_a_cohort_as_a_log_gives_the_average_effects():
    effects = jb.learn.arm_effects(alzheimers.log(0, 8000, epsilon=1.0), "no treatment").effect
    np.testing.assert_allclose(effects, TRIAL_EFFECTS, atol=0.5)


@pytest.mark.parametrize(("name", "read"), [("c.csv", pd.read_csv), ("c.parquet", pd.read_parquet)])
def test_the_command_writes_the_cohort(tmp_path, name, read):
    command = ["cohort", str(tmp_path / name), "--patients", "5000", "--years", "2", "--policy", "covariates"]
    assert CliRunner().invoke(app, command).exit_code == 0
    expected = alzheimers.cohort(0, 5000, 2, policy="covariates").astype({"diagnosis": str})
    pd.testing.assert_frame_equal(read(tmp_path / name), expected, check_dtype=False)
    assert "--overwrite" in CliRunner().invoke(app, command).stderr
    assert "state" not in expected


def adnimerge(table):
    """A synthetic table in ADNIMERGE's layout, with missed visits, missing values and censored assays."""
    rng = np.random.default_rng(0)
    table = table[(table.visit == 0) | (rng.random(len(table)) < 0.6)]
    columns = {
        "RID": table.patient,
        "VISCODE": table.visit.map(lambda v: f"m{12 * v}" if v else "bl"),
        "Years.bl": table.visit.mask(rng.random(len(table)) < 0.1),
        "AGE": table.age - table.visit,
        "PTGENDER": np.where(table.female, "Female", "Male"),
        "PTEDUCAT": table.education,
        "PTETHCAT": np.where(table.hispanic, "Hisp/Latino", "Not Hisp/Latino"),
        "PTRACCAT": np.select([table.black, table.other], ["Black", "Asian"], "White"),
        "PTMARRY": np.where(table.married, "Married", "Never married"),
        "APOE4": table.APOE4,
        "ABETA": np.where(table.state == 1, ">1700", "640"),
        "TAU": table.TAU.astype(str).mask(table.TAU < 80, "<80"),
        "ADAS13": table.outcome_0,
        "MMSE": table.MMSE.mask(rng.random(len(table)) < 0.1, -4),
        "DX": table.diagnosis.cat.rename_categories(["NL", "NL to MCI", "Dementia"]),
    }
    return pd.DataFrame(columns).join(table[["PTAU", "FDG", "AV45", "CDRSB"]]).sample(frac=1, random_state=0)


def test_a_fit_to_adnimerges_layout_recovers_other_parameters(tmp_path):
    usual = alzheimers.Progression.calibrated()
    adas = usual.mechanisms["ADAS13"]
    changed = dataclasses.replace(
        adas, baseline=adas.baseline | {"married": -0.4}, persistence=0.8, yearly_noise=0.25
    )
    truth = dataclasses.replace(
        usual,
        population=usual.population | {"female": 0.6, "age_location": 70.0},
        mechanisms=usual.mechanisms | {"ADAS13": changed},
        thresholds=usual.thresholds + 1,
    )
    model = alzheimers.Simulator(truth, alzheimers.TwoStates(average=np.zeros(8)))
    adnimerge(alzheimers.cohort(0, 12_000, 4, model=model, observe_state=True)).to_csv(tmp_path / "a.csv")
    fitted = jb.learn.progression(jb.read_cohort(tmp_path / "a.csv"))
    for name, true in truth.mechanisms.items():
        found = fitted.mechanisms[name]
        assert found.baseline == pytest.approx(true.baseline, abs=0.1), name
        assert found.yearly == pytest.approx(true.yearly, abs=0.06), name
        assert found.persistence == pytest.approx(true.persistence, abs=0.05), name
        assert (found.baseline_noise, found.yearly_noise) == pytest.approx(
            (true.baseline_noise, true.yearly_noise), rel=0.07
        )
    assert fitted.population["female"] == pytest.approx(0.6, abs=0.02)
    np.testing.assert_allclose(fitted.prior, truth.prior, atol=0.015)
    np.testing.assert_allclose(fitted.thresholds[3], truth.thresholds[3], atol=0.15)
    assert fitted.thresholds[1, 1] == pytest.approx(truth.thresholds[1, 1], abs=0.15)


def test_unclear_cohorts_name_the_cause():
    table = pd.DataFrame({"RID": [1, 2], "Month": [0, 0], "MMSE": [28, 35], "PTGENDER": ["Male", "2"]})
    with pytest.raises(ValueError, match="row 2, column 'MMSE'"):
        jb.read_cohort(table.drop(columns="PTGENDER"))
    with pytest.raises(ValueError, match="'2' is not one of"):
        jb.read_cohort(table.drop(columns="MMSE"))
    with pytest.raises(ValueError, match="1 usable baseline"):
        jb.learn.progression(jb.read_cohort(table[:1]))


def test_paquids_mmse_by_age_on_held_out_people(data):
    real = jb.read_cohort(
        data / "cohort/paquid.csv", {"patient": "ID", "age": "age", "MMSE": "MMSE", "male": "male"}
    )
    held_out = real.patient.astype(int) % 2 == 0
    simulated = alzheimers.cohort(0, 5000, years=10, progression=jb.learn.progression(real[~held_out]))
    ages = [65, 75, 80, 85, 90]
    ours, theirs = (
        x.MMSE.groupby(pd.cut(x.age, ages), observed=True).mean() for x in (simulated, real[held_out])
    )
    np.testing.assert_allclose(ours, theirs, atol=1.0)
    assert len(jb.plot.trajectories(real[held_out], simulated, "MMSE").lines) == 2
