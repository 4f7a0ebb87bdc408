"""A block of rows from any table, and errors that point into it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nx_sbm_multi._types import Array
from nx_sbm_multi.readers.tables.arrow import flags, is_text, pc


class Column(NamedTuple):
    """The cells of one column in a block of rows."""

    values: Any
    """An Arrow array or, for node names that Arrow has no type for, a list."""
    place: Callable[[int], str]
    """Says where a cell is, in the user's terms."""

    def error(self, at: int, problem: str) -> ValueError:
        """Return the error for the cell at position `at`."""
        return ValueError(f"{self.place(at)}: {self.values[at].as_py()!r} {problem}")

    def matches(self, pattern: str) -> Array:
        """Mark the cells of text in which `pattern` is found."""
        return flags(pc.match_substring_regex(self.values, pattern))

    def all_match(self, pattern: str) -> bool:
        """Tell whether there are cells, and all match; the first mostly settles it."""
        return bool(
            self._replace(values=self.values[:1]).matches(pattern).any()
            and self.matches(pattern).all()
        )

    def with_points(self) -> Column:
        """Respell numbers with a decimal point, if they can be read only one way."""
        if not is_text(self.values):
            return self
        commas = self.matches(r"^[-+−]?\d+,\d+$")
        if np.array_equal(commas, self.matches(r"^[-+−]?[1-9]\d{0,2},\d{3}$")):
            self.refuse(
                commas, "could hold a decimal or a thousands comma: use neither"
            )
        values = pc.replace_substring(self.values, "−", "-")
        # Groups of three are thousands if another mark follows them.
        for marks, point in ((",", "."), (r".\x{a0}\x{202f} ", ",")):
            pattern = rf"^-?\d{{1,3}}([{marks}]\d{{3}})+[{point}]\d+$"
            digits = pc.replace_substring_regex(values, f"[{marks}]", "")
            values = pc.if_else(
                pc.match_substring_regex(values, pattern), digits, values
            )
        return self._replace(
            values=pc.replace_substring_regex(values, r"^([-+]?\d+),(\d+)$", r"\1.\2")
        )

    def refuse(self, faulty: Array, problem: str) -> None:
        """Raise for the first cell that is `faulty`."""
        if faulty.any():
            raise self.error(int(np.argmax(faulty)), problem)

    def refuse_missing(self, missing: Array) -> None:
        """Raise for the first cell that is `missing`."""
        if missing.any():
            raise ValueError(
                f"{self.place(int(np.argmax(missing)))}: the value is missing; "
                "fill it in, or remove the row if it is not an edge"
            )


Rows = dict[str, Column]
"""The column for each role; no cell is missing."""
