"""`read_snapshots`: edge tables, graph files and matrix files."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import networkx as nx

from nx_sbm_multi import _progress
from nx_sbm_multi.container import Snapshots
from nx_sbm_multi.readers.formats import graphs, matrices, timed
from nx_sbm_multi.readers.formats.text_matrices import read_text_matrix
from nx_sbm_multi.readers.sources import PARQUET, Source, find_sources, located
from nx_sbm_multi.readers.tables.columns import AXES, parse_request
lazy from nx_sbm_multi.readers.tables.read import read_tables


def read_snapshots(
    paths: Any,
    *,
    columns: Any = None,
    window: Any = None,
    time_format: str | None = None,
    weight: Any = ...,
    directed: bool = False,
    bipartite: bool = False,
    comments: str | None = None,
    encoding: str = "utf-8",
    progress: bool = False,
) -> Snapshots:
    """Read a file whose edges have a time or a layer, or one file for each snapshot.

    Rows of one pair in one snapshot add up. Names from text files stay text. Tables
    need the ``tables`` extra.

    Parameters
    ----------
    paths : path, pattern, or iterable of them
        Tables (CSV and other text, KONECT, Parquet, ``.xlsx``), graphs (GraphML, GEXF,
        GML, Pajek, node-link JSON) or matrices (text, ``.npy``, ``.npz``, ``.mat``,
        Matrix Market); plain, or packed with gzip, bzip2, xz, zip or tar.
    columns : str, sequence or dict, optional
        The leading columns of a file with no header, as ``"time,source,target"``:
        ``source``, ``target``, ``weight``, ``sign``, one of ``time``, ``snapshot`` and
        ``layer``, and ``_`` to skip one. For a header with names of its own,
        ``"source=caller,target=callee"`` or the same as a dict.
    window : number, str or timedelta, optional
        The span of a snapshot: a number for numeric times, and ``"15min"``,
        ``"1h"``, ``"1D"``, ``"1W"`` or ``"1month"`` for dates.
    time_format : str, optional
        How dates are spelled, as ``"%d/%m/%Y"``, if they could be read two ways.
    weight : str or None, optional
        The column or edge attribute with the weights; None ignores them.
    directed, bipartite : bool
        Read each row as an arc; keep the names of the two columns apart. A file that
        declares its direction or its two sides is believed.
    comments : str, optional
        The characters that begin a comment line; ``""`` for none. By default
        ``#`` and ``%`` do, and a line that could also be an edge is an error.
    encoding : str
        The encoding of text tables.
    progress : bool
        Show a progress line on standard error.

    Examples
    --------
    >>> log = getfixture("tmp_path") / "log.txt"
    >>> _ = log.write_text("20 ann bob\\n40 bob ann\\n3700 bob 007\\n")
    >>> hours = read_snapshots(log, columns="time,source,target", window=3600)
    >>> hours.times, hours.nodes
    ((0, 3600), ('007', 'ann', 'bob'))
    """
    sources, request = find_sources(paths), parse_request(columns)

    def content(source: Source) -> dict[str, Any] | None:
        """Return the graphs or matrices of a file by name; None for a table."""
        if source.suffix in graphs.READERS:
            return {
                str(at): x
                for at, x in enumerate(graphs.read_graph_file(source, weight))
            }
        if source.suffix in matrices.READERS:
            return matrices.read_matrix_file(source)
        if request or window is not None or source.suffix in PARQUET:
            return None
        matrix = read_text_matrix(source, encoding, bipartite)
        return None if matrix is None else {"": matrix}

    def whole(source: Source) -> dict[str, Any]:
        _progress.step("reading")
        if (found := content(source)) is None:
            raise ValueError(
                f"{source} is a table among graphs or matrices: give files of one kind"
            )
        return found

    with _progress.showing(progress):
        first, *others = sources.values()
        if (opening := content(first)) is None:
            if any(x.suffix in graphs.READERS | matrices.READERS for x in others):
                whole(first)

            options = window, time_format, directed, bipartite
            return Snapshots._from_arrays(
                *read_tables(
                    sources, parse_request(columns, weight), options, comments, encoding
                )
            )
        contents, graph = (
            chain([opening], map(whole, others)),
            next(iter(opening.values())),
        )
        axis = None
        if isinstance(graph, nx.Graph) and isinstance(request, dict):
            axis = timed.axis_of_edges(graph, request)
        if axis and (axis == "spans" or not others or request or window is not None):
            found = [x for named in contents for x in named.values()]
            with located(first):
                return _by_time(
                    found, axis, request, window, time_format, weight is None
                )
        if (
            (window, time_format) != (None, None)
            or isinstance(request, list)
            or any(request.values())
        ):
            raise ValueError(
                f"the edges of {first} have no times: leave out columns, window and "
                "time_format"
            )
        return _one_by_one(sources, contents, weight is None, bipartite)


def _by_time(
    found: list[nx.Graph],
    axis: str,
    request: Any,
    window: Any,
    time_format: str | None,
    unweighted: bool,
) -> Snapshots:
    table, left = timed.edge_table(found, axis, window, time_format)
    named: dict[str, Any] = {role: axis for role in AXES if request.get(role) == axis}
    snapshots = Snapshots.from_edgelist(
        table,
        window=left,
        time_format=None if axis == "spans" else time_format,
        weight=None if unweighted else ...,
        directed=found[0].is_directed(),
        **{role.replace("snapshot", "time"): name for role, name in named.items()},
    )
    snapshots._attributes = {
        node: data for graph in found for node, data in graph.nodes(data=True) if data
    }
    return snapshots


def _one_by_one(
    sources: dict[str, Source],
    contents: Iterator[dict[str, Any]],
    unweighted: bool,
    bipartite: bool,
) -> Snapshots:
    labels: list[Any] = []
    opened: list[Source] = []

    def snapshots() -> Iterator[Any]:
        for (label, source), named in zip(sources.items(), contents, strict=True):
            opened.append(source)
            for name, item in named.items():
                own = name if len(sources) == 1 else f"{label} {name}"
                labels.append(
                    label if len(named) == 1 else int(own) if own.isdecimal() else own
                )
                yield (
                    matrices.as_two_mode(item)
                    if bipartite and not isinstance(item, nx.Graph)
                    else item
                )

    try:
        read = Snapshots(snapshots(), weight=None if unweighted else "weight")
    except nx.NetworkXError as error:
        raise nx.NetworkXError(f"{opened[-1]}: {error}") from None
    read._times, read._weight = tuple(labels), "weight"
    return read
