"""Saved models: NumPy arrays and a JSON header in one `.npz` file. Nothing is pickled."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from jaxbandits import __version__
from jaxbandits.core import checks
from jaxbandits.io.files import check_file, write_files
from jaxbandits.models import LatentModel
from jaxbandits.models.fitted import FittedModel
from jaxbandits.models.orderings import check_orderings

FORMAT = 1
FILE_NAME = "model.npz"
_KIND = "jaxbandits latent model"
_MAX_BYTES = 2**30
_ARRAYS = ("means", "noise", "prior", "context_means", "context_noise", "slopes")


def model_bytes(fitted: FittedModel) -> bytes:
    if not isinstance(fitted, FittedModel) or type(fitted.model) is not LatentModel:
        raise TypeError(f"only a FittedModel that holds a plain LatentModel can be saved, got {fitted!r:.60}")
    header = {"kind": _KIND, "format": FORMAT, "written_by": __version__, "level": fitted.model.level}
    header |= {"arms": list(fitted.arms), "minimize": bool(fitted.minimize)}
    arrays = {name: value for name in _ARRAYS if (value := getattr(fitted.model, name)) is not None}
    data = io.BytesIO()
    np.savez(data, header=json.dumps(header), orderings=fitted.orderings, **arrays)
    return data.getvalue()


def save_model(path: str | Path, fitted: FittedModel) -> None:
    """Write the file whole or not at all."""
    path = Path(path).expanduser()
    write_files(path.parent, {path.name: model_bytes(fitted)})


def load_model(path: str | Path) -> FittedModel:
    """Read a saved model, or the one in a folder that `jaxbandits fit` wrote."""
    path = Path(path).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            checks.whole("its size", sum(entry.file_size for entry in archive.infolist()), 0, _MAX_BYTES)
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            checks.one_of("its kind", header["kind"], [_KIND])
            if header["format"] <= FORMAT:
                return _rebuild(header, dict(file))
    except (
        zipfile.BadZipFile,
        OSError,
        zlib.error,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{path} is damaged, or is not a jaxbandits model ({error})") from None
    raise ValueError(
        f"{path} has format {header['format']}, which needs a newer jaxbandits; this one reads {FORMAT}"
    )


def _rebuild(header: dict, arrays: dict[str, np.ndarray]) -> FittedModel:
    model = LatentModel(level=header["level"], **{name: arrays[name] for name in _ARRAYS if name in arrays})
    orderings = check_orderings(arrays["orderings"])
    checks.shape("orderings", orderings, model.means.shape)
    checks.shape("arms", header["arms"], (model.arms,))
    return FittedModel(model, orderings, header["arms"], header["minimize"])
