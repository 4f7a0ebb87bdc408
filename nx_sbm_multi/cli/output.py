"""Output files: whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

_NOT_CSV = (".gz", ".zip", ".bz2", ".xz", ".parquet", ".xlsx", ".json", ".tsv", ".png")


def check_outputs(tables: list[Path], picture: Path | None, inputs: list[Path]) -> None:
    """Raise, before any work is done, if an output cannot or must not be written."""
    for table in tables:
        if table.suffix.lower() in _NOT_CSV and not _among(table, inputs):
            raise ValueError(
                f"{table}: the output is plain CSV, so end its name in .csv"
            )
    outputs = [*tables, picture] if picture else tables
    for position, path in enumerate(outputs):
        if _among(path, outputs[:position]):
            raise ValueError(f"{path} is named for two outputs: give two names")
        if _among(path, inputs):
            raise ValueError(f"{path} is an input: write to another file")
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name a file")
        if not path.parent.is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written: choose another place")


def _among(path: Path, others: Sequence[Path]) -> bool:
    if path.exists():
        return any(other.exists() and path.samefile(other) for other in others)
    return path.resolve() in map(Path.resolve, others)


def _is_stream(path: Path) -> bool:
    """Tell a pipe, a device or a redirected /dev/stdout, which must not be replaced."""
    standard = (os.fstat(descriptor) for descriptor in (1, 2))
    return not path.is_file() or any(os.path.samestat(path.stat(), s) for s in standard)


@contextmanager
def writing(path: Path | None) -> Iterator[BinaryIO]:
    """Yield a stream that becomes `path` on success; None is standard output."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and _is_stream(path):
        with path.open("ab") as stream:
            yield stream
    else:
        path = path.resolve()
        with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            partial = Path(folder, path.name)
            with partial.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path)
