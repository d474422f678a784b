"""Turns a graph into `launch_ros` actions, for the launch files."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from ved_bringup.arguments import LAUNCHES, Arguments, argument_names
from ved_bringup.graph import make_graph
from ved_bringup.graph.spec import NodeSpec
from ved_core.errors import VedError


def describe(launch: str) -> LaunchDescription:
    declarations = []
    for name in argument_names(launch):
        field = Arguments.model_fields[name]
        is_open = field.default is None or name in LAUNCHES[launch].from_bag
        default = "" if is_open else str(field.default)
        declarations.append(
            DeclareLaunchArgument(name, default_value=default, description=field.description)
        )
    return LaunchDescription([*declarations, OpaqueFunction(function=partial(_actions, launch))])


def _actions(launch: str, context: LaunchContext) -> list[Any]:
    names = set(argument_names(launch))
    # `ros2 launch` ignores a misspelt argument, which would silently leave a default in force.
    # If this file is included by another, what was typed is that file's business.
    if any(Path(word).name == f"{launch}.launch.py" for word in sys.argv):
        typed = {argument.partition(":=")[0] for argument in context.argv}
        names |= typed - {"launch-prefix", "launch-prefix-filter"}
    graph = make_graph(
        launch, {name: context.launch_configurations.get(name, "") for name in names}
    )
    actions: list[Any] = [SetEnvironmentVariable(*pair) for pair in graph.environment.items()]
    actions += map(_node, graph.nodes)
    if graph.rviz is not None:
        actions.append(ExecuteProcess(cmd=["rviz2", *graph.rviz]))
    return actions


def _node(spec: NodeSpec) -> Node:
    def on_exit(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
        if context.is_shutdown:
            return []
        if spec.finishes and event.returncode == 0:
            return [Shutdown(reason=f"{spec.name} finished")]
        # An exception is the one way to make `ros2 launch` exit with a failing status.
        raise VedError(f"The {spec.name} node ended with status {event.returncode}.")

    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in spec.parameters.items()
    }
    return Node(
        package=spec.package,
        executable=spec.program,
        name=spec.name,
        parameters=[parameters],
        remappings=list(spec.remappings.items()),
        output="screen",
        on_exit=on_exit,
    )
