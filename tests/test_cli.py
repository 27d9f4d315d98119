import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxbandits as jb
from jaxbandits.cli import app
from jaxbandits.explore import sampling

STUDY = """
runs = 200
[environment]
kind = "gaussian"
file = "arms.csv"
means = "score"
labels = "drug"
noise = 1.0
[identify]
delta = { from = 0.1, to = 0.001, count = 3 }
[[method]]
kind = "top_two"
name = "=mine"
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arms.csv").write_text("drug,score\n=A1,10\nB,11\nC,12\n")

    def invoke(study, *options):
        (tmp_path / "study.toml").write_text(study)
        return CliRunner().invoke(app, ["run", "study.toml", "--out", "out", *options])

    return invoke


def test_a_study_writes_its_results_and_its_settings_reproduce_them(run, tmp_path):
    result = run(STUDY, "--runs", "50", "--seed", "4")
    assert result.exit_code == 0
    assert "=mine" in result.stdout
    summary = pd.read_csv("out/summary.csv")
    assert summary[["method", "runs"]].to_numpy().tolist() == [["'=mine", 50]] * 3
    assert pd.read_csv("out/arms.csv").label.tolist() == ["'=A1", "B", "C"]
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {
        "summary.csv",
        "arms.csv",
        "pulls.png",
        "settings.toml",
        "versions.toml",
        "sweep.json",
        "chunks",
    }
    (tmp_path / "arms.csv").unlink()
    assert CliRunner().invoke(app, ["run", "out/settings.toml", "--out", "again"]).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("again/summary.csv"), summary)


def test_minimize_recommends_the_lowest_in_the_users_units(run):
    assert run("minimize = true" + STUDY).exit_code == 0
    arms = pd.read_csv("out/arms.csv")
    assert arms.recommended[0] > 0.99
    assert arms.mean_reward.round().tolist() == [10, 11, 12]


def test_another_studys_results_are_kept_unless_asked(run, tmp_path):
    regret = STUDY[: STUDY.index("[identify]")] + '[simulate]\nhorizon = 50\n[[method]]\nkind = "thompson"'
    assert run(regret).exit_code == run(regret).exit_code == 0
    assert "--overwrite" in run(STUDY).stderr
    assert (tmp_path / "out/regret.png").exists()
    assert run(STUDY, "--overwrite").exit_code == 0
    assert not (tmp_path / "out/regret.png").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runs =", "rnus =", "unknown key 'rnus'; did you mean 'runs'?"),
        ("runs = 200", "runs = -3", "runs must be"),
        ("runs = 200", "runs = ", "not valid TOML"),
        ("runs = 200", "format = 99", "newer jaxbandits"),
        ("noise", "noize", "did you mean 'noise'?"),
        ("noise = 1.0", "noise = 0", "noise must be positive"),
        ("arms.csv", "gone.csv", "gone.csv: no such file"),
        ('"score"', '"scores"', "no column 'scores'"),
        ("0.001", "2", "delta must be"),
        ("top_two", "top2", "unknown kind 'top2'"),
        ('name = "=mine"', 'family = { kind = "bernoulli" }', "family is Bernoulli"),
        ("[[method]]", "[method]", "double brackets"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(run, tmp_path, old, new, message):
    result = run(STUDY.replace(old, new))
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_real_caption_counts(run, data):
    study = f"""
    runs = 20
    environment.kind = "categorical"
    environment.file = '{data}/captions/509-round2.csv'
    environment.counts = {{ unfunny = 1, somewhat_funny = 2, funny = 3 }}
    identify.delta = 0.1
    method = [{{ kind = "top_two" }}]
    """
    assert run(study).exit_code == 0
    arms = pd.read_csv("out/arms.csv")
    assert len(arms) == 27
    assert arms.mean_reward[:2].tolist() == pytest.approx([1.9773, 1.8860], abs=0.01)


def test_the_built_in_study_runs(run):
    assert CliRunner().invoke(app, ["run", "--runs", "20"]).exit_code == 0
    assert (pd.read_csv("results/demo/summary.csv").not_stopped == 0).all()


LATENT = """
runs = 300
minimize = true
[environment]
kind = "latent"
means = [[10, 14, 12], [14, 10, 12]]
noise = 2
time_effects = { carryover = 0.1 }
[[method]]
kind = "separation"
min_visits = 2
model = { level = "unknown" }
[[method]]
kind = "batched_top_two"
batch_size = 4
"""


def test_latent_models_switch_limits_and_budgets_from_a_study(run, tmp_path):
    assert run(LATENT + "[identify]").exit_code == 0
    states, arms = pd.read_csv("out/states.csv"), pd.read_csv("out/arms.csv")
    assert states.state.tolist() == [0, 1, 0, 1]
    assert (states.mean_pulls / states.mean_batches).round(6).tolist() == [2, 2, 4, 4]
    assert arms.recommended[arms.arm == 2].max() < 0.05
    assert arms.mean_reward.dropna().between(10, 14).all()
    assert (tmp_path / "out/switches.png").exists()
    assert "crossover" in run(LATENT + "[budget]\nvisits = [6, 24]", "--overwrite").stdout


GRID = """
[[method]]
kind = "sbc"
max_switches = 0
[grid]
environment.noise = { from = 0.5, to = 1, count = 2 }
"method.batch_size" = [2, 8]
"""


def test_a_grid_sets_keys_and_parameters(run, tmp_path):
    assert run(STUDY + GRID + '"=mine.penalty" = [0.5]').exit_code == 0
    summary = pd.read_csv("out/summary.csv")
    assert list(summary)[:4] == ["environment.noise", "method.batch_size", "'=mine.penalty", "method"]
    batched = summary.query("method == 'sbc'")
    assert (batched.mean_pulls / batched.mean_batches).round(6).tolist() == batched[
        "method.batch_size"
    ].tolist()
    env = jb.envs.Gaussian([10, 11, 12], 0.5)
    explorer = jb.explore.BestArm(env.family, sampling.TopTwo(0.5))
    assert summary.mean_pulls[0] == pytest.approx(jb.identify(0, env, explorer, [0.1], 200).pulls.mean())
    assert len(pd.read_csv("out/differences.csv")) == 12
    assert CliRunner().invoke(app, ["run", "out/settings.toml", "--out", "out"]).exit_code == 0
    assert "Finished" in CliRunner().invoke(app, ["report", "out", "--out", "copy"]).stdout
    assert (tmp_path / "copy/summary.csv").read_bytes() == (tmp_path / "out/summary.csv").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("method.penalti = [1]", "did you mean 'method.rule.penalty'"),
        ("sbc.batch_size = [16]", "both set batch_size"),
        ("method.epsilon = 1", "needs a list"),
        ("method.epsilon = [0, -1]", "method.epsilon = -1: [[method]] 1: epsilon must be zero or more"),
        ("method.epsilon = { from = 0, to = 1 }", "'count' is missing"),
    ],
)
def test_a_mistake_in_a_grid(run, tmp_path, line, message):
    assert message in run(STUDY + GRID + line).stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_without_chunks_is_reported_and_can_be_run_again(run, tmp_path):
    first = run(STUDY).stdout
    shutil.rmtree(tmp_path / "out/chunks")
    (tmp_path / "out/sweep.json").unlink()
    reported = CliRunner().invoke(app, ["report", "out"]).stdout
    assert reported.replace("'", " ").split() == first.split()[: len(reported.split())]
    assert run(STUDY).stdout == first
    assert "not a study's folder" in CliRunner().invoke(app, ["report", "."]).stderr


def test_minimize_turns_a_methods_model_as_it_turns_coins(run):
    study = """
    minimize = true
    runs = 200
    environment = { kind = "bernoulli", means = [0.2, 0.6] }
    identify.delta = 0.05
    method = [{ kind = "separation", model = { means = [[0.2, 0.6], [0.15, 0.05]], noise = 0.5 } }]
    """
    assert run(study).exit_code == 0
    assert pd.read_csv("out/summary.csv").error_rate[0] < 0.05
    assert (
        CliRunner().invoke(app, ["patient", "new", "p", "--study", "study.toml", "--arms", "x,y"]).exit_code
        == 0
    )
    patient = jb.Session.load("p")
    for _ in range(8):
        patient.record("y", 0.6)
    assert (patient.status().confident, patient.status().recommendation) == (True, "x")
