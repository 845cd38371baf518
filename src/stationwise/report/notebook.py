"""How results display in a notebook: the finding, and the head of a table. Nothing is drawn."""

from collections.abc import Sequence

from stationwise.analysis.decoding import Decoding
from stationwise.averaging.result import Average
from stationwise.report import overview, tables, warming
from stationwise.report.average_tables import annual_table
from stationwise.report.markup import ROWS_AT_ONCE, Table, render

_YEARS_SHOWN = 5


def decoding_html(result: Decoding) -> str | None:
    """The eras if they are few, and else each element's totals."""
    if not result.series["n"].any():
        return None
    if len(result.segments) <= ROWS_AT_ONCE:
        table = tables.eras_table(result.segments, result.stations)
    else:
        table = tables.elements_table(result.summaries["overview"], result.series)
    more = "See .segments, .series and .plot()."
    return _card(overview.title(result), overview.finding(result), (), table, more)


def average_html(average: Average) -> str:
    """The latest years."""
    table = annual_table(average, _YEARS_SHOWN)
    more = "See .monthly, .annual, .stations, .breaks, .field and .plot()."
    return _card(warming.title(average), warming.finding(average), average.notes, table, more)


def _card(title: str, finding: str, notes: Sequence[str], table: Table, more: str) -> str:
    return render(
        "notebook.html", title=title, finding=finding, notes=notes, table=table, more=more
    )
