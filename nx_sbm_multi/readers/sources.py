"""Paths as a list of files to read, out of their archives and in time order."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from nx_sbm_multi._extras import require
from nx_sbm_multi.limits import MAX_UNPACKED_BYTES, refuse_above
from nx_sbm_multi.readers.labels import natural_key, numbered
from nx_sbm_multi.readers.tables.columns import names_ends

PARQUET = (".parquet", ".pq", ".parq")
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_TAR = re.compile(r"(?i)\.(tar(\.(gz|bz2|xz))?|tgz|tbz2)$")
# What systems and publishers put beside the data.
_BESIDE = re.compile(
    r"(?i)(^|/)(\.[^/.]|__macosx/|(readme|licen[cs]e|copying|citation)(\.[^/]*)?$|_[^/.]*$)|\.(md|pdf)$"
)
_OTHERS = ".xls .ods .jsonl .feather .rds .rda .rdata .h5 .hdf5 .gt .dot .dl .7z .rar"
_UNREAD = {
    ".mpx": "multinet's .mpx files are not read: export the edges as a CSV table "
    "with the header source,target,layer",
    **dict.fromkeys(
        (".pkl", ".pickle", ".gpickle"),
        "pickles are never loaded, since they can run code: save the graph as GraphML",
    ),
    **{x: f"{x} files are not read: save the edges as CSV" for x in _OTHERS.split()},
}


class Source(NamedTuple):
    """A file, a member of an archive or a sheet of a workbook."""

    path: Path
    member: str | None = None
    data: bytes | None = None
    """The bytes, where they are not in a file or a zip archive."""
    is_sheet: bool = False

    def __str__(self) -> str:
        return str(self.path / (self.member or ""))

    @property
    def unpacked(self) -> PurePath:
        """The path without the suffix of its compression."""
        path = PurePath(str(self))
        inner = path.with_suffix("")
        # Parquet packs its own columns, and may say how in a suffix.
        own = inner.suffix.lower() in PARQUET and path.suffix.lower() in (
            ".gzip",
            ".snappy",
            ".zstd",
        )
        return inner if own or path.suffix.lower() in _OPENERS else path

    @property
    def suffix(self) -> str:
        """The suffix that tells the format, in lower case."""
        return ".csv" if self.is_sheet else self.unpacked.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield the unpacked bytes as a stream."""
        opener = _OPENERS.get(PurePath(str(self)).suffix.lower())
        with (
            self._open_packed() as packed,
            _named_damage(self),
            opener(packed) if opener else packed as stream,
        ):
            yield stream

    @contextmanager
    def open_text(self, encoding: str) -> Iterator[Any]:
        """Yield the text as a stream; an error in reading it names the file."""
        with self.open() as stream, located(self):
            try:
                text = io.TextIOWrapper(stream, "utf-8" if self.is_sheet else encoding)
            except LookupError:
                raise ValueError(f"{encoding!r} is not an encoding") from None
            with text:
                yield text

    def _open_packed(self) -> Any:
        if self.data is not None:
            return io.BytesIO(self.data)
        if self.member is None:
            return self.path.open("rb")
        with zipfile.ZipFile(self.path) as archive:
            try:
                return archive.open(self.member)
            except RuntimeError as error:
                raise ValueError(f"{self}: {error}; unpack it first") from None


@contextmanager
def located(source: Source) -> Iterator[None]:
    """Put the name of `source` in the errors of the block."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{source} is not text in the expected encoding ({error}): save it as "
            "UTF-8, or give its encoding, such as utf-16 or cp1252"
        ) from None
    except ValueError as error:
        raise ValueError(
            str(error) if str(source) in str(error) else f"{source}: {error}"
        ) from None


@contextmanager
def _named_damage(source: object) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(
            f"{source} is cut short, or not packed as its name says ({error}): "
            "copy it again, or correct its suffix"
        ) from None


def expand(paths: Any) -> list[Path]:
    """Return paths as a list, with patterns and Parquet folders expanded."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        matches = [] if Path(given).exists() else sorted(glob.glob(str(given)))
        for path in list(map(Path, matches)) or [Path(given)]:
            inside = sorted(path.rglob("*")) if path.is_dir() else []
            found += [
                x
                for x in inside
                if x.is_file() and x.suffix in PARQUET and x.name[0] not in "._"
            ] or [path]
    return found


def find_sources(paths: Any) -> dict[str, Source]:
    """Return the files by their labels, in order of number or else as given."""
    sources: list[Source] = []
    seen = set()
    for path in expand(paths):
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name its files, as in {path}/*.csv")
        if path.resolve() in seen:
            raise ValueError(f"{path} is given twice: name each file once")
        seen.add(path.resolve())
        for source in _members(path):
            if source.suffix in _UNREAD:
                raise ValueError(f"{source}: {_UNREAD[source.suffix]}")
            sources += (
                _sheets(source) if source.suffix in (".xlsx", ".xlsm") else [source]
            )
    if not sources:
        raise ValueError("no files to read: give at least one path")
    labels = [_stem(source) for source in sources]
    if len(set(labels)) < len(labels):
        labels = list(map(str, sources))
    labelled = dict(zip(labels, sources, strict=True))
    if numbered(labels):
        labels.sort(key=natural_key)
    return {label: labelled[label] for label in labels}


def _stem(source: Source) -> str:
    path = source.unpacked
    return path.stem if path.suffix[1:].isalpha() and not source.is_sheet else path.name


def _members(path: Path) -> list[Source]:
    """Return the data files in an archive, which stays in memory; or else the file."""
    found = []
    with _named_damage(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                found = [Source(path, x) for x in archive.namelist() if x[-1] != "/"]
        elif _TAR.search(path.name):
            with tarfile.open(path) as tar:
                size = 0
                for item in filter(tarfile.TarInfo.isfile, tar):
                    stream: Any = tar.extractfile(item)
                    size += item.size
                    refuse_above(
                        MAX_UNPACKED_BYTES, size, f"bytes in {path}", "unpack it first"
                    )
                    found.append(Source(path, _TAR.sub("", item.name), stream.read()))
        else:
            # A pipe can be read only once, and the readers look before they read.
            is_pipe = path.exists() and not path.is_file()
            return [Source(path, None, path.read_bytes() if is_pipe else None)]
    found = [x for x in found if not _BESIDE.search(str(x.member))]
    # KONECT keeps the edges in out.*, and what it knows of them in other files.
    return [x for x in found if x.unpacked.name.startswith("out.")] or found


def _sheets(source: Source) -> list[Source]:
    """Return each sheet as CSV; where some name a source and a target, only those."""
    require("openpyxl", "tables")
    with source.open() as stream, located(source):
        options = {
            "header": None,
            "dtype": object,
            "keep_default_na": False,
            "na_values": [""],
        }
        book = require("pandas", "tables").read_excel(
            stream, None, engine="openpyxl", **options
        )
    book = {name: x.dropna(axis=1, how="all") for name, x in book.items()}
    book = {name: x for name, x in book.items() if x.shape[1] > 1}
    edges = {
        name: x
        for name, x in book.items()
        if any(names_ends(row, {}) for row in x.to_numpy()[:20])
    }
    return [
        Source(
            Path(str(source)),
            name if len(edges or book) > 1 else None,
            x.to_csv(header=False, index=False).encode(),
            True,
        )
        for name, x in (edges or book).items()
    ]
