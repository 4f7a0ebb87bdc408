"""GEXF. NetworkX reads the graph, once its many ways to write times are taken out."""

import io
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

Span = tuple[str | None, str | None, str | None]
"""The start and the end of an edge, where given, and its weight then."""
_TIMES = "start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"


def read_gexf(data: bytes) -> list[nx.Graph]:
    """Return the graph; an edge that comes and goes has a list of ``spans``."""
    # NetworkX knows the namespace of only some versions, and reads all alike.
    data = re.sub(
        rb'(?<=xmlns=")https?://(www\.)?gexf\.net/[^"/]*',
        b"http://www.gexf.net/1.2draft",
        data,
    )
    if not re.search(rb'mode="dynamic"|\s(start|end|timestamps?|intervals)\w*=', data):
        return [nx.read_gexf(io.BytesIO(data))]
    root = ElementTree.fromstring(data)
    weights = {"weight"} | {
        x.get("id")
        for x in root.iterfind(".//{*}attributes[@class='edge']/*")
        if x.get("title", "").casefold() == "weight"
    }
    spans = {}
    for number, edge in enumerate(root.iterfind(".//{*}edge")):
        values = [x for x in edge.iterfind("{*}attvalues/*") if x.get("for") in weights]
        found = [y for x in values for y in _spans(x, x.get("value"))]
        found = found or [
            y for x in (edge, *edge.iterfind("{*}spells/*")) for y in _spans(x, None)
        ]
        spans[str(number)] = found
        edge.set("id", str(number))
        for listing in edge.iterfind("{*}attvalues"):
            listing[:] = [x for x in listing if x not in values or not _spans(x, None)]
    for element in root.iter():
        element[:] = [x for x in element if not x.tag.endswith("spells")]
        element.attrib = {
            x: y for x, y in element.items() if x not in (*_TIMES, "mode", "timeformat")
        }
    graph = nx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    if any(spans.values()):
        keyed = {"keys": True} if graph.is_multigraph() else {}
        for *ends, attributes in graph.edges(data=True, **keyed):
            attributes["spans"] = spans[attributes.get("id", ends[-1])] or [
                (None, None, None)
            ]
    return [graph]


def _spans(element: Element, weight: str | None) -> list[Span]:
    """Return the spans in the attributes of `element`."""
    get = element.get
    start, end = get("start") or get("startopen"), get("end") or get("endopen")
    stamps = re.findall(
        r"[^<>\[\],;\s][^<>\[\],;]*", get("timestamps") or get("timestamp", "")
    )
    intervals = re.findall(r"[\[(]\s*([^,]*),\s*([^\])]*)", get("intervals", ""))
    bounds = [(x, x) for x in stamps] + intervals + [(start, end)] * bool(start or end)
    return [(first, last, weight) for first, last in bounds]
