import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import jaxbandits as jb
from jaxbandits.cli import app
from jaxbandits.core import description
from jaxbandits.io import catalogue

EXPLORER = jb.explore.top_two(jb.families.Gaussian(1.0))


@pytest.fixture
def path(tmp_path):
    patient = jb.Session(EXPLORER, ["A", "B", "C"])
    patient.record("A", 1.5)
    patient.save(tmp_path / "p.json")
    return tmp_path / "p.json"


def test_two_writers_lose_no_visit(path):
    first, second = jb.Session.load(path), jb.Session.load(path)
    first.record("B", 2.0)
    second.correct(second.record("C", 30.0), "C", 3.0)
    for patient in (first, second, first, second):
        patient.save(path)
    assert [(x.visit, x.arm, x.reward) for x in first.visits] == [(1, "A", 1.5), (2, "B", 2.0), (3, "C", 3.0)]
    assert first.status() == second.status() == jb.Session.load(path).status()

    def add(number):
        patient = jb.Session.load(path)
        patient.record("A", 1.0, note=str(number))
        patient.save(path)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(24)))
    assert sorted(int(x.note) for x in jb.Session.load(path).visits[3:]) == list(range(24))


def test_a_failed_write_or_another_patient_leaves_the_file_as_it_was(path, monkeypatch):
    path.chmod(0o600)
    before, patient = path.read_bytes(), jb.Session.load(path)
    with pytest.raises(ValueError, match="another patient's file"):
        jb.Session(EXPLORER, ["A", "B", "C"]).save(path)
    patient.record("B", 0.0)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):  # noqa: PT012
        patch.setattr(os, "fsync", full)
        patient.save(path)
    assert path.read_bytes() == before
    (link := path.with_name("link.json")).symlink_to(path)
    patient.save(link)
    assert len(jb.Session.load(path).visits) == 2
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "needs a newer jaxbandits"),
        ('"arm": "A"', '"arm": "Z"', "event 1: unknown treatment 'Z'"),
        ("1.5", "NaN", "event 1: reward must be finite"),
        ('"visit": 1', '"visit": 3', "visit 1 should come next"),
        ('"reward"', '"rewrad"', "rewrad"),
        ('"reward": 1.5, ', "", "'reward' is missing"),
        ('"minimize": false', '"minimize": null', "true or false"),
        ('"noise": 1.0', '"noise": -1', "noise must be positive"),
        ("explore.TopTwo", "os.system", "not built in"),
        (" ]\n}", "", "is damaged"),
    ],
)
def test_a_bad_edit_is_named(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        jb.Session.load(path)


def test_your_own_class_is_passed_again(tmp_path):
    class Mine(jb.agents.UCB):
        pass

    jb.Session(Mine(2.0), 2).save(tmp_path / "p.json")
    for explorer, message in [(None, "uses Mine, which is not built in"), (Mine(3.0), "other parameters")]:
        with pytest.raises(ValueError, match=message):
            jb.Session.load(tmp_path / "p.json", explorer)
    assert jb.Session.load(tmp_path / "p.json", Mine(2.0)).arms == [0, 1]


def test_every_built_in_method_is_stored_whole():
    envs = [
        jb.envs.Bernoulli([0.2, 0.5]),
        jb.envs.Preference([[0, 1], [1, 0]]),
        jb.envs.ContinuousLatent.random(0),
    ]
    for known in (catalogue.AGENTS, catalogue.EXPLORERS):
        for kind in known:
            table = {"kind": kind} | {
                k: 2 - i
                for i, k in enumerate(["batch_size", "max_switches"])
                if k in catalogue.keys_of({"kind": kind}, known)
            }
            needs = set(catalogue.keys_of(table, known))
            env = envs[
                2
                if kind in ("cpg", "fpg", "fpg_thompson", "posterior")
                else 1
                if needs & {"model", "orderings"}
                else 0
            ]
            agent = catalogue.build_method(table, known, env, {}, False)
            rebuilt = description.rebuild(json.loads(json.dumps(description.describe(agent))))
            jax.tree.map(np.testing.assert_array_equal, rebuilt, agent)


def test_format_1_opens():
    patient = jb.Session.load(Path(__file__).with_name("format_1.json"))
    assert [(x.arm, x.reward) for x in patient.visits] == [("placebo", 7.0), (None, None), ("ibuprofén", 2.5)]
    assert patient.status().recommendation == "ibuprofén"


@pytest.fixture
def patient(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda verb, *words, **options: CliRunner().invoke(
        app, ["patient", verb, "p.json", *words], **options
    )


def test_a_trial_from_the_command_line(patient):
    created = patient("new", "--arms", 'A, "B, twice",C', "--noise", "1", input="what\nlower\n")
    assert "Lower is better" in created.stdout
    assert "already exists" in patient("new", "--arms", "A", "--maximize").stderr
    for _ in range(6):
        arm = patient("suggest").stdout.strip()
        assert patient("record", arm, {"A": "2", "B, twice": "-6.5", "C": "3"}[arm]).exit_code == 0
    before = Path("p.json").read_bytes()
    for words, message in [
        (["A", "3,5"], "decimals with a point"),
        (["D", "1"], "unknown treatment"),
        (["A"], "--missed"),
    ]:
        assert message in patient("record", *words).stderr
    assert Path("p.json").read_bytes() == before
    assert "visit 7: no result" in patient("record", "--missed").stdout
    assert "visit 7: A, 2.5 (corrected)" in patient("record", "a", "2.5", "--correct", "7").stdout
    assert "Stop, and recommend: B, twice\nGuarantee: Proven" in patient("status").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--arms A,B", "--minimize or --maximize"),
        ("--maximize", "name the treatments"),
        ("--arms A,a --maximize", "must all differ"),
        ("--model alzheimers_six_states --minimize", "higher is better"),
        ("--model alzheimers_six_states --noise 2", "does not use --noise"),
        ("--arms A,B --method separation", "'model' is missing"),
        ("--arms A,B --method epsilon_greedy --epsilon 0.5", "for a stopping rule"),
        ("--arms A,B --low 0", "--low with --high"),
    ],
)
def test_a_mistake_makes_no_file(patient, words, message):
    assert message in patient("new", *words.split()).stderr
    assert not Path("p.json").exists()


def test_a_studys_method_guides_the_trial_in_the_users_units(patient):
    Path("s.toml").write_text("""
    minimize = true
    environment = { kind = "latent", means = [[10, 30], [30, 10]], noise = 2, labels = ["x", "y"] }
    identify.delta = 0.01
    [[method]]
    kind = "separation"
    [[method]]
    kind = "uniform"
    """)
    assert "separation, uniform" in patient("new", "--study", "s.toml").stderr
    assert patient("new", "--study", "s.toml", "--method", "separation").exit_code == 0
    output = patient("record", "x", "29").stdout
    assert "Stop, and recommend: y" in output
    assert "at most 1%" in output
