from typing import Annotated

from typer import Argument, Exit

from ved_core.errors import ConfigError


def command(
    name: Annotated[
        str, Argument(metavar="NAME", help="rotate_plate, policy, rope, record or replay.")
    ],
    arguments: Annotated[list[str] | None, Argument(metavar="[ARGUMENT:=VALUE]...")] = None,
) -> None:
    """Start the node graph, as `ros2 launch ved_bringup NAME.launch.py` does."""
    from ved_bringup.graph import make_graph
    from ved_bringup.supervisor import run_graph

    given = {}
    for argument in arguments or []:
        key, separator, value = argument.partition(":=")
        if not separator:
            raise ConfigError(f"A launch argument is written name:=value; got '{argument}'.")
        given[key] = value
    raise Exit(run_graph(make_graph(name.removesuffix(".launch.py"), given)))
