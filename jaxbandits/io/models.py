"""Saved models: NumPy arrays and a JSON header in one `.npz` file. Nothing is pickled."""

from pathlib import Path
from typing import Any

from jaxbandits import storage
from jaxbandits.core import checks
from jaxbandits.models import LatentModel
from jaxbandits.models.continuous import ContinuousModel
from jaxbandits.models.encoders import Network
from jaxbandits.models.fitted import FittedModel
from jaxbandits.models.orderings import check_orderings

FORMAT = 1
FILE_NAME = "model.npz"
_DISCRETE, _CONTINUOUS = "jaxbandits latent model", "jaxbandits continuous model"
_DISCRETE_ARRAYS = ("means", "noise", "prior", "context_means", "context_noise", "slopes")
_CONTINUOUS_ARRAYS = (
    "theta",
    "intercepts",
    "noise",
    "feature_covariance",
    "prior_mean",
    "prior_covariance",
    "arm_error",
)
_AFFINE_ARRAYS = ("centre", "linear", "offset")

Saved = FittedModel | ContinuousModel


def model_bytes(model: Saved) -> bytes:
    header: dict[str, Any] = {"format": FORMAT}
    arrays: dict[str, Any]
    if isinstance(model, FittedModel) and type(model.model) is LatentModel:
        header |= {"kind": _DISCRETE, "level": model.model.level, "arms": list(model.arms)}
        arrays = _arrays(model.model, _DISCRETE_ARRAYS) | {"orderings": model.orderings}
    elif isinstance(model, ContinuousModel) and type(model.encoder) is Network:
        header |= {"kind": _CONTINUOUS, "arms": list(model.labels), "layers": len(model.encoder.weights)}
        arrays = _arrays(model, _CONTINUOUS_ARRAYS) | _arrays(model.encoder, _AFFINE_ARRAYS)
        for name in ("weights", "biases"):
            arrays |= {f"{name}_{layer}": x for layer, x in enumerate(getattr(model.encoder, name))}
    else:
        raise TypeError(
            "only models from learn.subtypes, learn.regression, and learn.contrastive with the default "
            "encoder can be saved: a file holds arrays, never your own code"
        )
    return storage.archive_bytes(header | {"minimize": bool(model.minimize)}, arrays)


def _arrays(module: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(module, name)) is not None}


def save_model(path: str | Path, model: Saved) -> None:
    """Write the file whole or not at all."""
    path = Path(path).expanduser()
    storage.write_files(path.parent, {path.name: model_bytes(model)})


def load_model(path: str | Path) -> Saved:
    """Read a saved model, or the one in a folder that `jaxbandits fit` wrote."""
    path = Path(path).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    with storage.reading(path, "a jaxbandits model"):
        header, arrays = storage.read_archive(path, FORMAT)
        checks.one_of("its kind", header["kind"], [_DISCRETE, _CONTINUOUS])
        return (_discrete if header["kind"] == _DISCRETE else _continuous)(header, arrays)


def _discrete(header: dict, arrays: dict[str, Any]) -> FittedModel:
    model = LatentModel(
        level=header["level"], **{name: arrays[name] for name in _DISCRETE_ARRAYS if name in arrays}
    )
    orderings = check_orderings(arrays["orderings"])
    checks.shape("orderings", orderings, model.means.shape)
    checks.shape("arms", header["arms"], (model.arms,))
    return FittedModel(model, orderings, header["arms"], header["minimize"])


def _continuous(header: dict, arrays: dict[str, Any]) -> ContinuousModel:
    weights = tuple(arrays[f"weights_{layer}"] for layer in range(header["layers"]))
    biases = tuple(arrays[f"biases_{layer}"] for layer in range(header["layers"] - 1))
    encoder = Network(**{name: arrays[name] for name in _AFFINE_ARRAYS}, weights=weights, biases=biases)
    described = {
        "context_dim": len(encoder.centre),
        "labels": tuple(header["arms"]),
        "minimize": header["minimize"],
    }
    return ContinuousModel(encoder, **{name: arrays[name] for name in _CONTINUOUS_ARRAYS}, **described)
