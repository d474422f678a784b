"""The manual, against the code. test_graph.py also compares it with a running graph."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from typer.main import get_command

from ved_bringup.arguments import Arguments
from ved_bringup.cli import app
from ved_core import episodes, frames, model_file, topics
from ved_core.rig import Arm, Limits, Rig
from ved_perception.image_files import MAX_FILE_SIDE_PX

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def section(title):
    return (ROOT / "docs/reference.md").read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]


def rows(title):
    """Return the quoted names in each cell of a section's tables."""
    lines = (line for line in section(title).splitlines() if line.startswith("| "))
    cells = (
        [re.findall(r"`(.+?)`", cell) for cell in re.split(r"(?<!\\)\|", s)[1:]] for s in lines
    )
    return [row for row in cells if any(row)]


def test_the_topics_and_their_types():
    listed = {
        name: row[1][:1]
        for row in rows("Topics") + rows("Episodes")
        for name in row[0]
        if row[1] and "/" in row[1][0]
    }
    listed["gripper/width_command"] = listed["gripper/width"]
    ours = (topic for topic in vars(topics).values() if isinstance(topic, topics.Topic))
    assert listed == {topic.name: [topic.type.replace("/msg", "")] for topic in ours}


def test_the_launch_arguments():
    assert {name for row in rows("Launch arguments") for name in row[0]} == {
        *Arguments.model_fields
    }


def test_each_nodes_parameters():
    declared = {("external_camera", f"{kind}_topic") for kind in ("color", "depth", "info")}
    shared = {"node": "any", "readiness": "any", "trials": "evaluator"}
    for file in ROOT.glob("src/*/ved_*/**/*.py"):
        for name in re.findall(r'\.setting\(\s*"(\w+)"', file.read_text()):
            declared.add((shared.get(file.stem, file.stem), name))
    listed = {((row[0] or ["any"])[0], name) for row in rows("Parameters") for name in row[1]}
    assert listed == declared


def test_the_rigs_keys():
    keys = {*Rig.model_fields, "workspace.low", "workspace.high", "camera.base_from_camera"}
    keys |= {
        f"{part.__name__.lower()}.{key}" for part in (Arm, Limits) for key in part.model_fields
    }
    listed = {name for row in rows("The rig") for name in row[0]}
    assert listed == keys - {"arm", "camera", "limits", "workspace"}


def test_the_formats_and_limits():
    assert f"format version {episodes.FORMAT_VERSION}" in section("Episodes")
    assert f"format version {model_file.FORMAT_VERSION}" in section("Models")
    assert [
        key for key in model_file.ModelCard.model_fields if f"`{key}`" not in section("Models")
    ] == []
    limits = frames.MAX_IMAGE_SIDE_PX, MAX_FILE_SIDE_PX, frames.MAX_POINTS, episodes.MAX_FRAMES
    assert [limit for limit in limits if f"{limit:,}" not in section("Limits")] == []


def options_by_command(command, words=("ved",)):
    if not hasattr(command, "commands"):
        yield " ".join(words), {o for p in command.params for o in (*p.opts, *p.secondary_opts)}
        return
    for name, child in command.commands.items():
        yield from options_by_command(child, (*words, name))


def test_every_command_is_listed():
    listed = " ".join(name for row in rows("Commands") for name in row[0]).split()
    commands = dict(options_by_command(get_command(app)))
    assert [name for name in commands if not set(name.split()) <= set(listed)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_pages_commands_take_their_options_and_its_links_lead_somewhere(page):
    text = page.read_text()
    for name, options in options_by_command(get_command(app)):
        for rest in re.findall(rf"\b{name} ([^`#\n]*)", text.replace("\\\n", "")):
            assert set(re.findall(r"(?<!\S)--[a-z\d-]+", rest)) <= {*options, "--help"}, (
                name,
                rest,
            )
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (unquote(target) or page.name)
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles)
