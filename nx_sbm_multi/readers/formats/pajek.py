"""Pajek. NetworkX reads one section of lines at a time, since it would mix them up."""

import re

import networkx as nx


def read_pajek(data: bytes) -> list[nx.Graph]:
    """Return each network; the edges of a numbered relation have it as their layer."""
    text = re.sub(r"(?m)^\s*%.*", "", data.decode("utf-8-sig"))
    if re.search(r"(?m)\[\d+(-[\d*]+)?(,[-\d*,]+)?\]\s*$", text):
        raise ValueError("its times in brackets are not read; export one file for each")
    networks = re.split(r"(?im)^\s*\*vertices", text)[1:]
    graphs = [_network(*re.split(r"(?m)^\s*\*", x)) for x in networks]
    # The vertices of a partition or a vector have no sections of lines.
    if not (graphs := [graph for graph in graphs if graph is not None]):
        raise ValueError("it has no *Vertices with *Edges or *Arcs")
    return graphs


def _network(vertices: str, *sections: str) -> nx.Graph | None:
    sections = tuple(x for x in sections if re.match("(?i)arcs|edges|matrix", x))
    if not sections:
        return None
    counts, *listed = filter(str.strip, vertices.splitlines())
    size, *first_side = map(int, counts.split())
    given = {line.split()[0]: line for line in listed if len(line.split()) > 1}
    head = [
        f"*vertices {size}",
        *(given.get(str(x), f"{x} {x}") for x in range(1, size + 1)),
    ]
    nodes = nx.parse_pajek(head).nodes
    if len(nodes) < size:
        raise ValueError("give each vertex a label of its own")
    arcs = [x for x in sections if x[0] not in "eE" and len(x.strip().splitlines()) > 1]
    graph = nx.MultiDiGraph() if arcs and not first_side else nx.MultiGraph()
    for position, (name, attributes) in enumerate(nodes.items()):
        side = {"bipartite": int(position >= first_side[0])} if first_side else {}
        graph.add_node(
            name, **side, **{x: y for x, y in attributes.items() if x != "id"}
        )
    for section in sections:
        title, *lines = filter(str.strip, section.splitlines())
        rows = [line.split() for line in lines]
        if "list" in title.split()[0].lower():
            lines = [f"{first} {other}" for first, *others in rows for other in others]
        elif title[0] in "mM":
            cells = (
                (i, j, x)
                for i, row in enumerate(rows, 1)
                for j, x in enumerate(row, 1 + sum(first_side))
            )
            lines = [f"{i} {j} {x}" for i, j, x in cells if float(x)]
        part = nx.parse_pajek(
            [*head, "*edges" if title[0] in "eE" else "*arcs", *lines]
        )
        relation = re.search(r':\s*(\d+)(?:\s+"(.*)")?', title)
        layer = {"layer": relation[2] or relation[1]} if relation else {}
        part = part.to_directed() if graph.is_directed() else part
        graph.add_edges_from(part.edges(data=True), **layer)
    return graph
