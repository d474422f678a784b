"""Makes a table of successes, or the part of it that is asked for."""

from ved_experiments.tables.engine import Engine
from ved_experiments.tables.report import Report
from ved_experiments.tables.success import Budget, Row, Table


def reproduce(table: Table, rows: list[Row], budget: Budget, engine: Engine) -> Report:
    """Fill in `rows`. The whole table is written first, and again after each new cell."""
    cells = {row.name: row.cell(budget) for row in table.rows}

    def write() -> Report:
        report = Report(table, engine.records(list(cells.values())))
        report.write(engine.out)
        return report

    write()
    engine.fill([cells[row.name] for row in rows], write)
    return Report(table, engine.records(list(cells.values())))
