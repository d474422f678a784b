"""What colcon and rosdep are told, against what the code uses."""

import ast
import re
import tomllib
from configparser import ConfigParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ved_core
from ved_core.extras import MODULES

ROOT = Path(__file__).parents[3]
PACKAGES = sorted(path.parent for path in ROOT.glob("src/*/setup.cfg"))
IS_ROS = re.compile(r"^ved_|_msgs$|_srvs$|_interfaces$|^rclpy$|^launch|^ament")
each_package = pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)


def imported(package):
    for file in (package / package.name).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


def setup_of(package):
    (setup := ConfigParser(interpolation=None)).read(package / "setup.cfg")
    return setup


@each_package
def test_a_manifest_names_every_ros_package_that_is_imported(package):
    manifest = ElementTree.parse(package / "package.xml")
    declared = {element.text for element in manifest.iter("exec_depend")}
    assert set(filter(IS_ROS.search, imported(package))) - declared <= {package.name}
    versions = manifest.findtext("version"), setup_of(package)["metadata"]["version"]
    assert versions == (ved_core.__version__,) * 2


@each_package
def test_colcon_installs_every_file_and_node(package):
    setup, code = setup_of(package), package / package.name
    patterns = ["**/*.py", "**/__pycache__/*", *setup["options.package_data"][package.name].split()]
    installed = {path for pattern in patterns for path in code.glob(pattern.rstrip(","))}
    assert set(filter(Path.is_file, code.rglob("*"))) - installed == set()
    assert all(path.with_name("__init__.py").exists() for path in code.rglob("*.py"))

    # `ved operate` starts the console.
    nodes = {path.stem for path in code.glob("nodes/*.py") if "\ndef main" in path.read_text()}
    scripts = setup.get("options.entry_points", "console_scripts", fallback="")
    assert set(re.findall(r"(\w+) = \w+\.nodes\.\1:main", scripts)) == nodes - {"console"}


def test_each_extra_that_a_message_names_exists_and_is_in_all():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert MODULES.keys() <= extras.keys()
    assert extras["all"] == [f"ved[{','.join(sorted(MODULES))}]"]
