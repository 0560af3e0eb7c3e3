"""The organ-disease graph that LaPA reads: from SLAKE's files, from a table of edges, or built in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import yaml

from whyscan.arrays import Array
from whyscan.data.records import name_key
from whyscan.data.sheets import read_text
from whyscan.data.table import read_table
from whyscan.errors import WhyscanError, some
from whyscan.fence import inside
from whyscan.progress import log

BUILT_IN = "built in (model-labelled)"
MOST_NODES, MOST_EDGES = 5000, 50_000
ENDS = (("organ", "disease"), ("organ", "finding"), ("source", "target"), ("from", "to"), ("head", "tail"))
SLAKE_HEADER = re.compile(rb"\W*\w+#attribute#value\"?[ ,;]*[\r\n]", re.I)
# SLAKE's other rows hold sentences about a node, and not a second node.
SLAKE_RELATIONS = ("location", "belong to")


@dataclass(frozen=True)
class Graph:
    source: str
    nodes: tuple[str, ...]
    edges: Array
    """(edges, 2), each once, without a direction."""

    @classmethod
    def of(cls, source: str, pairs: Iterable[tuple[str, str]]) -> Graph:
        keys = sorted({tuple(sorted(map(name_key, pair))) for pair in pairs})
        nodes = {name: number for number, name in enumerate(sorted({name for pair in keys for name in pair}))}
        edges = [(nodes[one], nodes[other]) for one, other in keys if one != other]
        return cls(source, tuple(nodes), np.array(edges, np.int64).reshape(-1, 2))


def read_graph(place: Path | None) -> Graph:
    if place is None:
        listed = yaml.safe_load(files("whyscan.knowledge").joinpath("organs.yaml").read_text("utf-8"))
        return Graph.of(BUILT_IN, ((node, other) for node, others in listed.items() for other in others))
    if not place.exists():
        raise WhyscanError(f"The graph {place} does not exist. Give a table of edges, or SLAKE's KG folder.")
    pairs = [pair for file in graph_files(place) for pair in (_slake if _is_slakes(file) else _table)(file)]
    graph = Graph.of("from SLAKE's files" if all(map(_is_slakes, graph_files(place))) else "from a table", pairs)
    if not len(graph.edges):
        raise WhyscanError(f"The graph {place} has no edges. Give a table of organ and disease, or SLAKE's KG folder.")
    if len(graph.nodes) > MOST_NODES or len(graph.edges) > MOST_EDGES:
        raise WhyscanError(f"The graph {place} is above {MOST_NODES:,} nodes or {MOST_EDGES:,} edges. Keep a part.")
    return graph


def graph_files(place: Path | None) -> list[Path]:
    return [] if place is None else sorted(place.glob("en_*.csv")) if place.is_dir() else [place]


def _is_slakes(file: Path) -> bool:
    with inside(file).open("rb") as opened:
        return bool(SLAKE_HEADER.match(opened.read(100).replace(b"\0", b"")))


def _slake(file: Path) -> Iterator[tuple[str, str]]:
    for line in read_text(file).splitlines():
        node, relation, others = [*(cell.strip(' "') for cell in line.split("#", 2)), "", ""][:3]
        if node and name_key(relation) in SLAKE_RELATIONS:
            yield from ((node, other) for other in others.split(",") if other.strip())


def _table(file: Path) -> list[tuple[str, str]]:
    table = read_table(file, None, [name for names in ENDS for name in names])
    found = [columns for names in ENDS if len(columns := table.named(names)) == 2]
    if not found:
        raise WhyscanError(
            f"The graph {file} does not say which columns hold an edge's ends. Call them organ and disease, or "
            f"source and target. Its columns are: {some(table.header)}."
        )
    rows = [(number, cells[found[0][0]], cells[found[0][1]]) for number, cells in table.rows]
    if halves := [number for number, one, other in rows if not (one and other)]:
        log.warning("These rows of %s lack an end, and are left out: %s.", file, some(halves))
    return [(one, other) for _, one, other in rows if one and other]
