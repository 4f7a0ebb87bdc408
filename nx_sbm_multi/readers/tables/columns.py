"""Which column of a table means what."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

AXES = ("time", "snapshot", "layer")
"""The roles of a column that divides the rows into snapshots."""
ROLES = ("source", "target", "weight", "sign", *AXES)
SKIP = ("_", "-", "", "skip", "ignore")

_END_NAMES = [
    ("source", "target"),
    ("src", "dst"),
    ("src", "tgt"),
    ("src", "dest"),
    ("source", "destination"),
    ("from", "to"),
    ("fromnodeid", "tonodeid"),
    ("sourceid", "targetid"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
    ("i", "j"),
    ("u", "v"),
    ("vertex1", "vertex2"),
    ("ego", "alter"),
    ("origin", "destination"),
]
_OTHER_NAMES = {
    "time": ("time", "t", "ts", "timestamp", "date", "datetime"),
    "snapshot": ("snapshot", "day", "week", "month", "year", "period", "wave"),
    "layer": ("layer",),
    "weight": ("weight", "weights", "w", "count"),
    "sign": ("sign",),
}
_ROLE_OF = {name: role for role, names in _OTHER_NAMES.items() for name in names}
_ROLE_OF |= {
    name: role for pair in _END_NAMES for name, role in zip(pair, ROLES, strict=False)
}

Columns = dict[str, int]
"""The position of the column for each role that the table fills."""
Request = list[str] | dict[str, Any]
"""The roles of the leading columns, or the header name for some roles."""


def _plain(name: object) -> str:
    """Drop case, punctuation and a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name).casefold())


def role_of(name: object) -> str | None:
    """Return the role that a column name usually stands for."""
    return _ROLE_OF.get(_plain(name))


def axis_of(columns: Mapping[str, Any]) -> str | None:
    """Return the role that divides the rows into snapshots, if there is one."""
    return next((axis for axis in AXES if axis in columns), None)


def parse_request(columns: Any, weight: Any = ...) -> Request:
    """Check the `columns` and `weight` arguments; return one of the two forms."""
    if isinstance(columns, str):
        columns = columns.split(",")
        if all("=" in item for item in columns):
            split = (item.partition("=") for item in columns)
            columns = {role: name.strip() or None for role, _, name in split}
    if columns is None or isinstance(columns, Mapping):
        named = {_role(role): name for role, name in (columns or {}).items()}
        named |= {} if weight is ... else {"weight": weight}
        roles = [role for role, name in named.items() if name is not None]
        request: Request = named
    else:
        request = ["_" if n is None or n in SKIP else _role(n) for n in columns]
        if weight not in (..., None):
            raise ValueError("columns gives positions, so put weight among them")
        request = ["_" if weight is None and x == "weight" else x for x in request]
        roles = [role for role in request if role != "_"]
        if not {"source", "target"} <= set(roles):
            raise ValueError("columns must include source and target")
    if len(set(roles)) < len(roles) or sum(role in AXES for role in roles) > 1:
        raise ValueError(
            "columns may name each role once, and one of time, snapshot and layer"
        )
    return request


def _role(name: object) -> str:
    if (role := role_of(name)) is None or "=" in str(name):
        raise ValueError(
            f"{name!r} in columns is not one of {', '.join(ROLES)}, or _ to skip a "
            "column; to pick columns by their header, write source=NAME,target=NAME"
        )
    return role


def _matches(names: Sequence[Any], wanted: Any) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    folded = str(wanted).strip().casefold()
    return exact or [
        at for at, name in enumerate(names) if str(name).strip().casefold() == folded
    ]


def _end_pairs(names: Sequence[Any], named: Mapping[str, Any]) -> list[list[list[int]]]:
    """Return the source and the target positions under each spelling that fits."""
    plain = list(map(_plain, names))
    found = []
    for spelling in _END_NAMES:
        ends = [
            _matches(names, named[role])
            if named.get(role) is not None
            else [at for at, name in enumerate(plain) if name == usual]
            for role, usual in zip(ROLES, spelling, strict=False)
        ]
        if all(ends):
            found.append(ends)
    return found


def names_ends(names: Sequence[Any], request: Request) -> bool:
    """Tell whether `names` include a source and a target column."""
    return bool(_end_pairs(names, request if isinstance(request, dict) else {}))


def by_position(names: Sequence[Any], request: list[str], header: bool) -> Columns:
    """Give the leading columns their roles; a `header` must not say otherwise."""
    if len(request) > len(names):
        raise ValueError(
            f"columns names {len(request)} columns, but the table has {len(names)}"
        )
    columns = {role: at for at, role in enumerate(request) if role != "_"}
    ends = {"source", "target"}
    for role, at in columns.items() if header else ():
        if (usual := role_of(names[at])) and (usual in ends) != (role in ends):
            raise ValueError(
                f"columns says that column {at + 1} is the {role}, but the header "
                f"calls it {names[at]!r}: leave out columns, or correct it"
            )
    return columns


def by_header(names: Sequence[Any], request: Request) -> Columns:
    """Find the columns by their `names`, where `request` does not say."""
    if isinstance(request, list):
        return by_position(names, request, header=True)
    listing = ", ".join(map(repr, names))
    found = {r: _matches(names, n) for r, n in request.items() if n is not None}
    for role, positions in found.items():
        if not positions:
            raise ValueError(f"no column {request[role]!r}: the columns are {listing}")
    if not (spellings := _end_pairs(names, request)):
        raise ValueError(
            f"no source and target among the columns {listing}: "
            "name them, as in source=NAME,target=NAME"
        )
    found["source"], found["target"] = spellings[0]
    taken = {at for positions in found.values() for at in positions}
    spare = {at: name for at, name in enumerate(names) if at not in taken}
    for group in (AXES, ("weight",), ("sign",)):
        if group[0] not in request and not any(role in found for role in group):
            found |= _recognise(spare, [role for role in group if role not in request])
    for role, positions in found.items():
        if len(positions) > 1:
            raise ValueError(
                f"{len(positions)} columns are called {names[positions[0]]!r}: "
                f"rename all but the {role}"
            )
    columns = {role: positions[0] for role, positions in found.items()}
    if len(set(columns.values())) < len(columns):
        raise ValueError("one column is named for two roles: give each its own")
    if "time" in columns and (usual := role_of(names[columns["time"]])) in AXES:
        columns[usual] = columns.pop("time")
    return columns


def _recognise(spare: dict[int, Any], group: Sequence[str]) -> dict[str, list[int]]:
    """Find the one column for a role in `group`; raise if there is room for doubt."""
    sure = [(r, at) for at, name in spare.items() if (r := role_of(name)) in group]
    if len(sure) == 1:
        return {str(role): [at] for role, at in sure}
    doubtful = [spare[at] for _, at in sure] or [
        name
        for name in spare.values()
        for word in re.findall("[A-Z]{2,}|[A-Za-z][a-z]+", str(name))
        if role_of(word) in group and group[0] != "sign"
    ]
    if doubtful:
        role = group[0]
        raise ValueError(
            f"the {role} could be in {' or '.join(map(repr, doubtful))}: choose, as in "
            f"{role}={doubtful[0]}, or use none with {role}= ({role}=None in Python)"
        )
    return {}
