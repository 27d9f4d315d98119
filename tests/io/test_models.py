import json
import os

import chex
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.models import FittedModel

MODEL = jb.LatentModel([[0, 1], [2, 0]], [1, 2], [3, 1], "unknown", [[0.0], [1.0]], 2.0, np.ones((2, 2, 1)))
FITTED = FittedModel(MODEL, np.array([[1, 0], [0, 1]]), ["=é", "b"], True)


def format_1(path, **changes):
    """A file as format 1 lays it out, written without the library."""
    header = {
        "kind": "jaxbandits latent model",
        "format": 1,
        "level": "unknown",
        "arms": ["a", "b"],
        "minimize": True,
    }
    arrays = {
        "means": [[1.0, -1.0]],
        "noise": 2.0,
        "prior": [1.0],
        "context_noise": 1.0,
        "orderings": [[0, 1]],
    }
    np.savez(path, header=json.dumps(header | changes), **arrays)
    return path


def test_a_model_returns_whole(tmp_path):
    jb.save_model(tmp_path / "m", FITTED)
    loaded = jb.load_model(tmp_path / "m")
    chex.assert_trees_all_equal((loaded.model, loaded.orderings), (FITTED.model, FITTED.orderings))
    assert (loaded.arms, loaded.minimize) == (FITTED.arms, True)


def test_format_1_opens_and_a_newer_one_is_named(tmp_path):
    assert jb.load_model(format_1(tmp_path / "m.npz")).states().effect.tolist() == [-1, 1]
    with pytest.raises(ValueError, match="newer jaxbandits"):
        jb.load_model(format_1(tmp_path / "m.npz", format=2))


def test_damage_never_gives_another_model(tmp_path):
    path = tmp_path / "m.npz"
    jb.save_model(path, FITTED)
    whole, messages = path.read_bytes(), []
    flipped = [whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(0, len(whole), 7)]
    for damaged in [b"", whole[:500], *flipped]:
        path.write_bytes(damaged)
        try:
            chex.assert_trees_all_equal(jb.load_model(path).model, FITTED.model)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > len(flipped) / 2
    assert all("damaged" in message for message in messages)


def test_a_full_disk_keeps_the_earlier_file(tmp_path, monkeypatch):
    path = format_1(tmp_path / "m.npz")

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        jb.save_model(path, FITTED)
    assert jb.load_model(path).arms == ["a", "b"]
    assert list(tmp_path.iterdir()) == [path]
