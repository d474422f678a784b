"""A diagnosis as one self-contained HTML page, with its figures as JSON beside it."""

from ved_core.report.blocks import Block, HeatMap, Level, Picture, Pictures, Table, Text
from ved_core.report.page import Finding, Number, Report, Section, check_destination
from ved_core.report.plots import Plot, Series

__all__ = [
    "Block",
    "Finding",
    "HeatMap",
    "Level",
    "Number",
    "Picture",
    "Pictures",
    "Plot",
    "Report",
    "Section",
    "Series",
    "Table",
    "Text",
    "check_destination",
]
