import numpy as np
import pandas as pd
import pytest

import jaxbandits as jb


def crossover(seed, subjects=30, spread=0.0):
    """Later periods favour arm c and add a trend; a third of the rows are missing."""
    rng = np.random.default_rng(seed)
    subject, period = np.indices((subjects, 9)).reshape(2, -1)
    arm = np.minimum(rng.integers(3, size=len(period)) + (rng.random(len(period)) < period / 10), 2)
    own = np.array([0, 1, 2]) + spread * rng.normal(size=(subjects, 3))
    y = 50 * rng.normal(size=subjects)[subject] + period + own[subject, arm] + rng.normal(size=len(arm))
    table = pd.DataFrame({"id": subject, "t": period, "drug": np.array(list("abc"))[arm], "y": y})
    return table.sample(frac=0.67, random_state=seed)


def effects(table, **options):
    return jb.learn.arm_effects(jb.read_log(table, "id", "drug", "y", "t"), **options)


def test_matches_dense_least_squares():
    table = crossover(0, spread=1.0)
    design = (
        pd.get_dummies(table[["drug", "id", "t"]].astype(str), drop_first=True, dtype=float)
        .assign(one=1.0)
        .to_numpy()
    )
    coefficients = np.linalg.lstsq(design, table.y)[0]
    errors, bread = table.y.to_numpy() - design @ coefficients, np.linalg.inv(design.T @ design)
    scores = pd.DataFrame(design * errors[:, None]).groupby(table.id.to_numpy()).sum().to_numpy()
    inflation = 30 / 29 * (len(table) - 30) / (len(table) - design.shape[1])
    ours = effects(table, reference="a")
    np.testing.assert_allclose(ours.effect, [0, *coefficients[:2]], atol=1e-9)
    np.testing.assert_allclose(
        ours.se[1:], np.sqrt(inflation * np.diag(bread @ scores.T @ scores @ bread)[:2])
    )


@pytest.mark.parametrize("spread", [0.0, 2.0])
def test_intervals_cover_the_truth(spread):
    rows = pd.concat(effects(crossover(seed, spread=spread), reference="a").loc[["c"]] for seed in range(200))
    assert 0.91 <= ((rows.low < 2) & (rows.high > 2)).mean() <= 0.995


@pytest.mark.parametrize(
    ("drug", "days", "message"),
    [
        (lambda subject, day: day // 3, 6, "confounded with time"),
        (lambda subject, day: day // 151, 400, "confounded with time"),
        (lambda subject, day: subject % 2, 6, "told from subject"),
        (lambda subject, day: 0 * day, 6, "only one arm"),
    ],
)
def test_designs_that_cannot_answer_are_refused(drug, days, message):
    subject, day = np.indices((12, days)).reshape(2, -1)
    noise = np.random.default_rng(0).normal(size=len(day))
    with pytest.raises(ValueError, match=message):
        effects(pd.DataFrame({"id": subject, "t": day, "drug": drug(subject, day), "y": noise}))


def test_real_trials(data):
    log = jb.read_log(data / "crossover/asthma.csv", "subject", "treatment", "log AUC", "period")
    expected = {
        "I24": 0.1881,
        "I12": 0.1725,
        "I6": 0.1514,
        "M24": 0.1292,
        "M12": 0.1106,
        "M6": 0.0750,
        "P": 0,
    }
    assert jb.learn.arm_effects(log, "P").effect.to_dict() == pytest.approx(expected, abs=5e-5)
    log = jb.read_log(data / "crossover/weight_loss.csv", "subject", "condition", "body_weight", "day", True)
    with pytest.raises(ValueError, match="confounded with time"):
        jb.learn.arm_effects(log)
