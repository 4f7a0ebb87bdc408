"""The parts of pyarrow that the table readers share."""

from bisect import bisect_left
from typing import Any

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array

pa = require("pyarrow", "tables")
pc = require("pyarrow.compute", "tables")


def is_text(values: Any) -> bool:
    """Tell whether an Arrow array holds strings."""
    return values.type in (pa.string(), pa.large_string())


def flags(mask: Any) -> Array:
    """Return an Arrow array of booleans as a NumPy one."""
    return mask.to_numpy(zero_copy_only=False)


def encode(values: Any) -> tuple[Array, Any]:
    """Return a number for each value, and the distinct values that they index."""
    encoded = values.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def seconds(durations: Any) -> Any:
    """Return durations as numbers of seconds."""
    return pc.divide(durations.cast(pa.duration("us"), safe=False).cast("i8"), 1e6)


def try_cast(values: Any, kind: Any) -> Any:
    """Return `values` as the Arrow type `kind`, or None if one does not fit."""
    try:
        return values.cast(kind)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None


def first_misfit(values: Any, kind: Any) -> int:
    """Return the position of the first value that cannot be cast to `kind`."""
    return bisect_left(
        range(len(values)),
        True,
        key=lambda at: try_cast(values[: at + 1], kind) is None,
    )
