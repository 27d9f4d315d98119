import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxbandits as jb
from jaxbandits.cli import app


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(path, subject, arm, reward, *options):
        columns = ["--subject", subject, "--arm", arm, "--reward", reward]
        return CliRunner().invoke(app, ["fit", str(path), *columns, "--out", "model", *options])

    return invoke


def test_a_lower_is_better_log_becomes_a_model_that_a_study_can_name(fit, tmp_path):
    truth = jb.LatentModel([[8.0, 11, 14], [11.0, 8, 14]], 1.0, [2, 1])
    table = jb.collect(0, jb.envs.Latent(truth), jb.agents.Uniform(), 200, 12).to_frame()
    table.assign(arm=table.arm.cat.rename_categories(["=low", "$a^$", "worst"])).to_csv("log.csv")
    assert "Verdict: gain" in fit("log.csv", "subject", "arm", "reward", "--minimize").stdout
    states = pd.read_csv("model/states.csv")
    assert states[states["rank"] == 1].arm.tolist() == ["'=low", "$a^$"]
    assert states[states.arm == "worst"].effect.round().tolist() == [3, 3]
    assert "--overwrite" in fit("log.csv", "subject", "arm", "reward").stderr

    study = '[environment]\nmodel = "model"\n[identify]\n[[method]]\nkind = "separation"\nmodel = "model"'
    (tmp_path / "study.toml").write_text(study)
    assert CliRunner().invoke(app, ["run", "study.toml", "--out", "out"]).exit_code == 0
    assert pd.read_csv("out/arms.csv", index_col="label").recommended["'=low"] == pytest.approx(
        2 / 3, abs=0.1
    )
    assert CliRunner().invoke(app, ["run", "out/settings.toml", "--out", "out"]).exit_code == 0
    (tmp_path / "study.toml").write_text("minimize = false\n" + study)
    assert "minimize = true" in CliRunner().invoke(app, ["run", "study.toml"]).stderr


@pytest.mark.parametrize(
    ("file", "columns", "verdict"),
    [
        ("crossover/asthma.csv", ("subject", "treatment", "log AUC"), "no gain"),
        ("crossover/dysmenorrhea.csv", ("subject", "treatment", "relief"), "cannot tell"),
        ("movielens/ratings.csv", ("userId", "movieId", "rating", "--states", "3"), ""),
    ],
)
def test_real_tables(fit, data, file, columns, verdict):
    assert f"Verdict: {verdict}" in fit(data / file, *columns).stdout
    assert jb.load_model("model").model.level == "unknown"


def test_a_confounded_trial_is_refused_even_when_time_is_not_named(fit, data, tmp_path):
    result = fit(data / "crossover/weight_loss.csv", "subject", "condition", "body_weight", "--minimize")
    assert result.exit_code == 1
    assert "confounded with time" in result.stderr
    assert not (tmp_path / "model").exists()
