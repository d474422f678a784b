"""Which nodes run, with which parameters. Launch files and `ved launch` both start this list."""

from collections.abc import Mapping
from importlib import import_module

from ved_bringup.arguments import LAUNCHES, parse_arguments
from ved_bringup.graph.spec import Graph
from ved_core.errors import ConfigError


def make_graph(launch: str, given: Mapping[str, str]) -> Graph:
    """Return a launch's graph, or refuse arguments that do not fit together."""
    if launch not in LAUNCHES:
        raise ConfigError(f"There is no launch '{launch}'. There are: {', '.join(LAUNCHES)}.")
    setup = import_module(f"{__name__}.{LAUNCHES[launch].setup}")
    graph: Graph = setup.build(launch, parse_arguments(launch, given))
    return graph
