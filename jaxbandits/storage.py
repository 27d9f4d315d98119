"""Writing files whole or not at all, and archives of arrays that never hold a pickle."""

import contextlib
import io
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxbandits.core import checks
from jaxbandits.version import __version__

_MAX_ARCHIVE_BYTES = 2**30
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


class UnreadableError(ValueError):
    """A sound file that cannot be read as it was asked for, such as one of a newer format."""


def check_file(path: Path) -> None:
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file"
        )


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write to {folder}: {nearest} is not a writable folder")


def check_format(path: Path, found: Any, known: int) -> None:
    if checks.whole("format", found) > known:
        raise UnreadableError(
            f"{path} has format {found}, which needs a newer jaxbandits; this one reads {known}"
        )


@contextlib.contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a damaged file raises into one error that names it."""
    check_file(path)
    try:
        yield
    except (UnreadableError, PermissionError):
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged, or is not {what} ({cause})") from None


def write_files(folder: Path, contents: Mapping[str, bytes], replacing: Collection[str] = ()) -> None:
    """Write every file before any takes its place, so a full disk or a crash leaves no part of one.

    A file that is replaced keeps its permissions. Files named in `replacing` that are not written again are
    removed, since they describe an earlier result.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
        for name, data in contents.items():
            with Path(staging, name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for name in contents:
            if (folder / name).exists():
                Path(staging, name).chmod((folder / name).stat().st_mode)
            Path(staging, name).replace(folder / name)
    if os.name == "posix":  # the new names must outlast a power cut too
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    for name in set(replacing) - set(contents):
        (folder / name).unlink(missing_ok=True)


def archive_bytes(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    """A `.npz` file with a JSON header."""
    data = io.BytesIO()
    # The lowest level of compression is much faster than that of `np.savez_compressed`.
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"header": json.dumps({**header, "written_by": __version__}), **arrays}.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.save(entry, array, allow_pickle=False)
    return data.getvalue()


def read_archive(path: Path, known_format: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays. The archive's checksums catch damage."""
    with zipfile.ZipFile(path) as archive:
        checks.whole("its size", sum(entry.file_size for entry in archive.infolist()), 0, _MAX_ARCHIVE_BYTES)
    with np.load(path, allow_pickle=False) as file:
        header = json.loads(str(file["header"]))
        check_format(path, header["format"], known_format)
        return header, {name: file[name] for name in file if name != "header"}
