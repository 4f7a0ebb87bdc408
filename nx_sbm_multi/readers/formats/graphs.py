"""GraphML, GEXF, GML, Pajek and node-link JSON, through NetworkX."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import networkx as nx
from networkx.readwrite.graphml import GraphMLReader

from nx_sbm_multi.readers.formats.gexf import read_gexf
from nx_sbm_multi.readers.formats.pajek import read_pajek
from nx_sbm_multi.readers.sources import Source

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"


def _read_graphml(data: bytes) -> list[nx.Graph]:
    if _GRAPHML.encode() not in data:
        data = data.replace(b"<graphml", f'<graphml xmlns="{_GRAPHML}"'.encode(), 1)
    if len(re.findall(rb"<graph[\s>]", data)) > 1:
        # NetworkX would leave out what is inside a nested graph.
        root = ElementTree.fromstring(data)
        for graph in root.findall("{*}graph"):
            ends = {
                x.get(y)
                for x in graph.iterfind(".//{*}edge")
                for y in ("source", "target")
            }
            nodes = (
                x
                for x in graph.iterfind(".//{*}node")
                if x.get("id") in ends or x.find("{*}graph") is None
            )
            graph[:] = [*nodes, *graph.iterfind(".//{*}edge")]
            for node in graph:
                node.attrib.pop("yfiles.foldertype", None)
        data = ElementTree.tostring(root)
    # nx.read_graphml would drop every graph but the first, and the default values.
    graphs = list(GraphMLReader()(string=data))
    for graph in graphs:
        for name, default in graph.graph["edge_default"].items():
            for *_, attributes in graph.edges(data=True):
                attributes.setdefault(name, default)
    return graphs


def _read_gml(data: bytes) -> list[nx.Graph]:
    # The standard says Latin-1, and most programs write UTF-8.
    text = data.decode("utf-8-sig", "replace")
    text = data.decode("latin-1") if "\ufffd" in text else text
    # NetworkX needs a point in every real, and to be told of parallel edges.
    text = re.sub(
        r'("[^"]*")|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)',
        lambda x: x[1] or x[2] + ".0",
        text,
    )
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text)
    graph = nx.parse_gml(
        re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None
    )
    labels = nx.get_node_attributes(graph, "label")
    if labels and len(set(labels.values())) < len(graph):
        raise ValueError("give each node a label of its own, or none a label")
    return [nx.relabel_nodes(graph, labels) if labels else graph]


def _read_json(data: bytes) -> list[nx.Graph]:
    content = json.loads(data)
    # The name of this option differs between releases of NetworkX.
    option = (
        "edges"
        if "edges" in inspect.signature(nx.node_link_graph).parameters
        else "link"
    )
    graphs = []
    for item in content if isinstance(content, list) else [content]:
        keys = {"links", "edges"} & set(item) if isinstance(item, dict) else set()
        if not keys or "nodes" not in item:
            raise ValueError(
                'it is not node-link data, with "nodes" and "links" or "edges"'
            )
        graph = nx.node_link_graph(item | {"multigraph": True}, **{option: min(keys)})
        if len(graph) > len(item["nodes"]):
            raise ValueError('some links name a node that is not the "id" of any')
        graphs.append(graph)
    return graphs


READERS: dict[str, Callable[[bytes], list[nx.Graph]]] = {
    ".graphml": _read_graphml,
    ".gexf": read_gexf,
    ".gml": _read_gml,
    ".net": read_pajek,
    ".paj": read_pajek,
    ".json": _read_json,
}


def read_graph_file(source: Source, weight: Any) -> list[nx.Graph]:
    """Return the graphs in `source`, with names, and with "weight" as a number."""
    with source.open() as stream:
        data = stream.read()
    try:
        graphs = READERS[source.suffix](data)
        return [_named(_weighted(graph, weight)) for graph in graphs]
    # The XML parser raises a SyntaxError, and the readers trust what it finds.
    except (nx.NetworkXError, SyntaxError, LookupError, TypeError, ValueError) as error:
        kind = source.suffix[1:].upper()
        raise ValueError(f"{source} cannot be read as {kind}: {error}") from None


def _named(graph: nx.Graph) -> nx.Graph:
    """Name the nodes by their ``name`` or ``label``, if their ids only count them."""
    ids = {str(node).removeprefix("n") for node in graph}
    if not any(ids == set(map(str, range(x, x + len(graph)))) for x in (0, 1)):
        return graph
    for attribute in ("name", "label", "Name", "Label"):
        names = nx.get_node_attributes(graph, attribute)
        if len(set(names.values())) == len(graph) and any(
            map(str.__ne__, map(str, names), map(str, names.values()), strict=True)
        ):
            return nx.relabel_nodes(graph, names)
        if names and attribute == "name":
            raise ValueError("give each node a name of its own, or none a name")
    return graph


def _weighted(graph: nx.Graph, weight: Any) -> nx.Graph:
    """Put the attribute that holds the weights, in any letter case, under "weight"."""
    edges = [attributes for *_, attributes in graph.edges(data=True)]
    if weight is None or not edges:
        return graph
    names = sorted(set().union(*edges) - {"id", "spans"})
    wanted = ("weight", "value") if weight is ... else (str(weight).casefold(),)
    found = [weight] * (weight in names) + [
        x for y in wanted for x in names if x.casefold() == y
    ]
    if not found and weight is not ...:
        raise ValueError(
            f"no edge has the attribute {weight!r}; they have: "
            f"{', '.join(map(repr, names)) or 'none'}"
        )
    for attributes in edges if found else ():
        value = attributes.get(found[0], 1)
        attributes["weight"] = float(value) if isinstance(value, str) else value
    return graph
