"""Windows: spans of numbers or dates, numbered from a fixed origin."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from nx_sbm_multi._types import Array

MICROSECOND = timedelta(microseconds=1)
DAY = timedelta(days=1) // MICROSECOND
_MICROSECONDS = {
    "ms": 1_000,
    **dict.fromkeys(["s", "sec", "second"], DAY // 86_400),
    **dict.fromkeys(["min", "minute"], DAY // 1_440),
    **dict.fromkeys(["h", "hr", "hour"], DAY // 24),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "week"], 7 * DAY),
}
_MONTHS = {"mo": 1, "month": 1, "y": 12, "year": 12}
# Weeks start on Monday, and 1970 began on a Thursday.
_FIRST_MONDAY = 4 * DAY
# Beyond this, float64 cannot tell one window's number from the next.
MAX_WINDOW_NUMBER = 2**53
# Lets 0.3 / 0.1, which is just under 3 in float64, fall in window 3.
_ROUNDING = 2 * np.finfo(np.float64).eps
# A suggested window leaves about this many snapshots at most.
SUGGESTED_SNAPSHOTS = 100
_SUGGESTIONS = ("1s", "1min", "1h", "1D", "1W")


@dataclass(frozen=True)
class Window:
    """A `width` in the times' own numbers, or in microseconds or months of dates."""

    width: Any
    unit: str | None = None

    @property
    def whole_days(self) -> bool:
        """Whether each window starts at midnight."""
        return self.unit == "M" or (self.unit == "us" and self.width % DAY == 0)

    @property
    def _origin(self) -> int:
        return _FIRST_MONDAY if self.unit == "us" and not self.width % (7 * DAY) else 0

    def numbers(self, times: Array) -> Array:
        """Return the number of the window that each time falls in."""
        if times.dtype.kind == "M" and self.unit is None:
            raise ValueError(
                f"the times are dates, so the window needs a unit: {self.width}s, "
                "15min, 1h, 1D or 1W"
            )
        if self.unit is not None:
            if times.dtype.kind != "M":
                raise ValueError(
                    "the times are plain numbers, so the window must be a number in "
                    "their unit: 3600 for an hour, if they count seconds"
                )
            times = times.astype(f"M8[{self.unit}]").view(np.int64) - self._origin
        if times.dtype.kind == "i" and isinstance(self.width, int):
            return times // self.width
        if np.abs(times).max(initial=0) > MAX_WINDOW_NUMBER * float(self.width):
            raise ValueError(f"a window of {self.width} is too narrow for these times")
        ratios = times / self.width
        return np.floor(ratios + _ROUNDING * np.abs(ratios)).astype(np.int64)

    def starts(self, numbers: Array) -> list[Any]:
        """Return the time at which each numbered window starts."""
        if self.unit is not None:
            ticks = numbers * self.width + self._origin
            return ticks.view(f"M8[{self.unit}]").astype("M8[us]").tolist()
        if isinstance(self.width, int):
            return [number * self.width for number in numbers.tolist()]
        width = Decimal(repr(self.width))
        return [float(number * width) for number in numbers.tolist()]


def parse_window(window: Any) -> Window | None:
    """Check the `window` argument."""
    if window is None:
        return None
    width, unit = _width_and_unit(window)
    if not 0 < width < 2**63 or (unit is not None and width % 1):
        raise ValueError(
            "window must be a positive number, or a span such as 30s, 15min, 1h, 1D, "
            f"1W, 1month or 1year, not {window!r}"
        )
    return Window(width if width % 1 else int(width), unit)


def _width_and_unit(window: Any) -> tuple[float, str | None]:
    if isinstance(window, np.timedelta64):
        return int(window.astype("m8[us]").astype(np.int64)), "us"
    if isinstance(window, timedelta):
        return window // MICROSECOND, "us"
    if isinstance(window, Real) and not isinstance(window, bool):
        return int(window) if isinstance(window, Integral) else float(window), None
    spelled = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?)? *([a-z]*)", str(window).lower())
    # To pandas "MS" is the start of a month, not a millisecond.
    if not spelled or not spelled[0] or str(window).endswith("MS"):
        return 0, None
    count, name = float(spelled[1] or 1), spelled[2]
    name = name.removesuffix("s") if len(name) > 2 else name
    if name in _MICROSECONDS:
        return round(count * _MICROSECONDS[name], 3), "us"
    if name in _MONTHS:
        return count * _MONTHS[name], "M"
    return 0 if name else count, None


def suggest_window(first: Any, last: Any) -> str:
    """Return a round window that cuts the span into a workable number of snapshots."""
    least = (last - first) / SUGGESTED_SNAPSHOTS
    if not isinstance(first, datetime):
        return f"{10.0 ** math.ceil(math.log10(least)):.15g}"
    wide = (s for s in _SUGGESTIONS if _width_and_unit(s)[0] >= least / MICROSECOND)
    return next(wide, "1month")
