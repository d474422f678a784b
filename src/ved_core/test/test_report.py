import json
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from ved_core.errors import ConfigError
from ved_core.report import (
    Finding,
    HeatMap,
    Number,
    Picture,
    Pictures,
    Plot,
    Report,
    Section,
    Series,
    Table,
    Text,
    check_destination,
)

NAME = '"><b id=name>$\\é{{ 1 }}$ & co</b>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.attributes, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


def report(*blocks, **figures):
    verdict = Finding("bad", NAME, NAME)
    sections = [Section(NAME, blocks)]
    return Report(NAME, NAME, verdict, sections, figures, [Number(NAME, NAME, NAME)], [verdict])


def test_names_stay_text_and_the_page_holds_all_that_it_shows():
    red = np.full((30, 1280, 3), (255, 0, 0), np.uint8)
    page = Page(
        report(
            Text(NAME),
            Table([NAME] * 4, [[NAME, 0.123456, np.nan, np.float32(1234.5)]], NAME),
            HeatMap(NAME, [[0.25, np.nan]], [NAME], [NAME, NAME], NAME, NAME),
            Plot(NAME, NAME, NAME, [Series(NAME, [0, 1], [1, 2])], marks=[0.5]),
            Pictures([Picture(red, NAME)]),
        ).as_html()
    )
    assert ("id", "name") not in page.attributes
    assert {NAME, "0.123", "\N{EN DASH}", "1,234", "0.25"} <= set(page.texts)
    links = [value for key, value in page.attributes if key in ("src", "href")]
    assert all(link.startswith("data:") for link in links)
    svg, jpeg = (b64decode(link.split(",")[1]) for link in links[1:])
    assert ElementTree.fromstring(svg).tag.endswith("svg")
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_allclose(bgr, np.full((15, 640, 3), (0, 0, 255)), atol=2)


def test_figures_are_written_as_strict_json(tmp_path):
    report(efr=np.float32(0.5), matrix=np.array([[1.0, np.nan]])).write(tmp_path / "a/b.html")
    figures = json.loads((tmp_path / "a/b.json").read_text())
    assert figures == {"verdict": NAME, "efr": 0.5, "matrix": [[1.0, None]]}


def test_a_report_that_cannot_be_drawn_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="reshape"):
        report(HeatMap("", [[1, 2, 3]], ["a"], ["b"])).write(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_report_is_replaced_unasked(tmp_path):
    report().write(tmp_path / "earlier.html")
    check_destination(tmp_path / "earlier.html")
    for name in ("notes.html", "results.json"):
        (tmp_path / name).write_text("mine")
        page = (tmp_path / name).with_suffix(".html")
        with pytest.raises(ConfigError, match=f"{name} exists"):
            check_destination(page)
        check_destination(page, overwrite=True)
    with pytest.raises(ConfigError, match=r"ends in \.html"):
        check_destination(tmp_path / "model.safetensors", overwrite=True)
