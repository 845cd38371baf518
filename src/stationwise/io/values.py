"""From a column of numbers to a Piece: missing-value codes, traces, the unit and the grid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from stationwise.io import lattice
from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.missing import missing
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.piece import (
    IMPOSSIBLE_DATES,
    IMPOSSIBLE_VALUES,
    MONTHS,
    Piece,
    impossible_dates,
    runs_of,
)
from stationwise.io.sources import Source
from stationwise.model.arrays import Bytes, Floats, Integers, Mask, Times
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

TOLERATED_SHARE = 0.02
"""Faults in more of a column than this mean a wrong reading of it, not typing errors."""
_SHARE_FOR_CHECKS = 1 / 3
"""So much may be a spell in another unit, which `check` can explain."""
ELEMENT_OF_DIMENSION = {
    "temperature": "TOBS",
    "length": "PRCP",
    "pressure": "PRES",
    "speed": "AWND",
    "direction": "AWDR",
    "percentage": "RHAV",
}
_CODE_LIKE = re.compile(r"-?(?:(\d)(?:\.?\1)+|99\d+(?:\.\d+)?|327\d\d|100+)")
_TRACE_CODES = (0.0001, 0.001, 0.005, 0.01, 0.03, 0.05)
"""Amounts that services write for a trace of rain, in millimetres or in inches."""
_HOTTEST_UNLABELLED = {"TMIN": (38, 34), "TAVG": (44, 37)}
_HOTTEST_OTHERWISE = (52, 44)
"""Of daily values and of monthly means. Beyond these, a cold place in F is likelier than C."""
_FIRST_DATES = 10_000
"""A year of hours, which mostly shows all that the other dates would."""
_MONTHS_THAT_HOLD_A_SUMMER = 9
"""Any nine months of the calendar come within two of the warmest."""


@dataclass(frozen=True)
class Rows:
    """When and where each row of a table was observed."""

    time: Times
    stations: Sequence[str]
    owner: NDArray[np.integer]
    source: Source
    sites: Mapping[str, Site] = field(default_factory=dict)
    date_columns: Sequence[int] = ()
    lines: Integers | None = None
    """Each row's line in a text file."""


@dataclass(frozen=True)
class Measure:
    """What a column's numbers stand for."""

    element: str
    scale: Grid | None
    """What the number 1 stands for, if anything says so."""
    grid: Grid | None = None
    """The archive's grid, if the format fixes it."""
    missing: Sequence[float] | None = None
    """The format's own codes; by default, any usual code that cannot be a value."""


def build_piece(
    rows: Rows,
    measure: Measure,
    numbers: Floats,
    options: ReadOptions,
    log: ReadLog,
    faults: Mapping[str, Mask],
    trace: Mask | None = None,
    source: Bytes | None = None,
) -> Piece:
    """The rows that have a number, on their grid, less those with `faults`."""
    absent, (distinct, times) = missing(
        numbers, measure.element, measure.scale, measure.missing, log
    )
    taken = (~absent).nonzero()[0]
    if len(rows.stations) == 1:
        offsets = np.array([0, len(taken)])
    else:
        order, offsets = runs_of(rows.owner.take(taken), len(rows.stations))
        taken = taken.take(order)
    time, written = rows.time.take(taken), numbers.take(taken)
    scale = measure.scale or _assumed_scale(
        rows, measure.element, (distinct, times), time, options, log
    )
    quantity = quantity_of(measure.element)
    if quantity and quantity.unit.dimension != scale.unit.dimension:
        raise rows.source.error(wrong_unit(measure.element, scale.unit))
    # Most columns have no faults, and need none of the masks.
    marks = {why: marked[taken] for why, marked in faults.items() if np.count_nonzero(marked)}
    if np.count_nonzero(undated := impossible_dates(time)):
        marks[IMPOSSIBLE_DATES] = undated
    unsound = list(options.counted(marks).values()) if marks else []
    if quantity and np.count_nonzero(quantity.excludes(distinct, scale)):
        marks[IMPOSSIBLE_VALUES] = impossible = quantity.excludes(written, scale)
        faulty = taken[impossible & _none_of(unsound, len(taken))]
        if not options.checking or len(faulty) > _SHARE_FOR_CHECKS * len(taken):
            _refuse_many(rows, measure.element, scale, numbers, faulty, len(taken))
        unsound.append(impossible)
    values = written
    tally: lattice.Tally = distinct, times
    if scale.step != 1:
        values, tally = written * float(scale.step), (distinct * float(scale.step), times)
    if scale.unit.dimension == "length":
        coded = _coded_traces(values, _none_of(unsound, len(taken)), scale)
        trace, values = coded if trace is None else coded | trace[taken], np.where(coded, 0, values)
    else:
        trace = None
    if trace is not None or unsound:
        tally = lattice.tally_of(values[_none_of(unsound, len(taken))])
    grid = measure.grid or _grid(tally, scale, options)
    _report_changes(measure.element, tally, scale, grid, options, log)
    counts, fit = lattice.in_steps(values, scale.unit, grid)
    if not (fit or lattice.in_steps(tally[0], scale.unit, grid)[1]):
        raise rows.source.error(f"{measure.element} has values too large to count in {grid}.")
    source = None if source is None else source[taken]
    piece = Piece(
        measure.element,
        grid,
        rows.stations,
        offsets,
        time,
        counts,
        source,
        trace,
        sites=rows.sites,
    )
    return options.sifted(piece, marks, log) if marks else piece


def _none_of(faults: Sequence[Mask], size: int) -> Mask:
    return np.asarray(~np.logical_or.reduce(faults)) if faults else np.ones(size, np.bool_)


def given_scale(options: ReadOptions, element: str) -> Grid | None:
    """The scale of `--unit` that is meant for this element, if any is."""
    for scale in options.scales:
        if not (known := quantity_of(element)) or known.unit.dimension == scale.unit.dimension:
            return scale
    return None


def _assumed_scale(
    rows: Rows, element: str, tally: lattice.Tally, time: Times, options: ReadOptions, log: ReadLog
) -> Grid:
    """Celsius, where decimals rule out tenths and the summers rule out Fahrenheit."""
    quantity, (numbers, counts) = quantity_of(element), tally
    if not len(numbers) or (quantity and quantity.unit.name in ("deg", "%")):
        return Grid((quantity or AIR_TEMPERATURE).unit, Fraction(1))
    # The outermost thousandth may be typing errors.
    highest = numbers[counts.cumsum().searchsorted(round(0.999 * (len(time) - 1)), side="right")]
    if quantity == AIR_TEMPERATURE and (numbers != np.rint(numbers)).any():
        all_year, monthly = _seasons(time[:_FIRST_DATES])
        if len(time) > _FIRST_DATES and (monthly or not all_year):
            all_year, monthly = _seasons(time)
        if all_year and highest < _HOTTEST_UNLABELLED.get(element, _HOTTEST_OTHERWISE)[monthly]:
            log.assume(f"{element} has no stated unit, and its values all year round fit only C")
            return parse_scale("C")
    usual = (quantity or AIR_TEMPERATURE).unit
    others = " or `--unit F`" if usual.name == "C" else ""
    advice = f"Add `--unit {usual}`{others}, for example, or `--unit 0.1{usual}` for tenths."
    if options.unit is not None:
        advice = f"Give it beside the other, as in `--unit {options.unit},{usual}`."
    raise rows.source.error(
        f"Nothing tells the unit of {element}, whose values run from {numbers.min():g} to "
        f"{numbers.max():g}. {advice}"
    )


def _seasons(time: Times) -> tuple[bool, bool]:
    """Whether the dates must include a summer, and whether each is alone in its month."""
    dates = np.unique_counts(time[~np.isnat(time)].view(np.int64)).values.view(time.dtype)
    months = set(dates.astype(MONTHS).view(np.int64).tolist())
    seasons = {month % 12 for month in months}
    return len(seasons) >= _MONTHS_THAT_HOLD_A_SUMMER, len(months) == len(dates)


def wrong_unit(element: str, unit: object) -> str:
    """The message for a unit that measures something else than the element."""
    return f"{element} cannot be in {unit}. Check `--element` and `--unit`."


def _refuse_many(
    rows: Rows, element: str, scale: Grid, numbers: Floats, impossible: NDArray[np.intp], total: int
) -> None:
    """Refuse a column with more impossible values than typing errors or a code explain."""
    distinct = np.unique(numbers[impossible])
    # Such as 88.8 or -7777. A -1 is not among them, since it often stands for a dry day.
    coded = len(distinct) <= 2 and all(map(_CODE_LIKE.fullmatch, map("{:g}".format, distinct)))
    many = len(impossible) > max(TOLERATED_SHARE * total, 2) and not coded
    if many or 0 < total == len(impossible):
        advice = "Give the right `--unit`, such as F, or 0.1C for tenths."
        if len(distinct) == 1 < len(impossible):
            advice = "If it is a code, write 0 for a dry day, or NA for a missing value."
        raise rows.source.error(
            f"{numbers[impossible[0]]:g} is impossible for {element} in "
            f"{scale.unit if scale.step == 1 else scale}, as are {len(impossible):,} of its "
            f"{total:,} values. {advice}",
            None if rows.lines is None else rows.lines[impossible[0]],
        )


def _coded_traces(values: Floats, sound: Mask, scale: Grid) -> Mask:
    """Marks the smallest amount, if it is a usual code for a trace and no other is so fine."""
    wet = values[sound & (values > 0)]
    # A trace is coded as at most half a step, and 0.6 allows for floating point.
    if len(wet) and np.isclose(wet.min(), _TRACE_CODES).any() and wet.max() > wet.min():
        grid = lattice.find_grid(lattice.tally_of(wet[wet > wet.min()]), scale.unit)
        if grid.unit == scale.unit and wet.min() < 0.6 * grid.step:
            return np.asarray(values == wet.min())
    return np.zeros(len(values), np.bool_)


def _grid(tally: lattice.Tally, scale: Grid, options: ReadOptions) -> Grid:
    if options.averaging:
        return lattice.decimal_grid(scale.unit, lattice.AVERAGING_DECIMALS)
    if options.step is not None:
        grid = Grid(scale.unit, _parse_step(options.step))
        shifted = replace(grid, origin=lattice.KELVIN_TENTHS.origin)
        in_kelvin = scale.unit.name == "K" and not lattice.off_grid(tally, scale.unit, shifted)
        return shifted if in_kelvin else grid
    if scale.step != 1 and not lattice.off_grid(tally, scale.unit, scale):
        return scale
    return lattice.find_grid(tally, scale.unit)


def _parse_step(step: object) -> Fraction:
    try:
        exact = Fraction(str(step)).limit_denominator(10**6)
    except (ValueError, ZeroDivisionError):
        exact = Fraction(0)
    if exact <= 0:
        raise StationwiseError(f"The step must be a positive number such as 0.1, not {step!r}.")
    return exact


def _report_changes(
    element: str, tally: lattice.Tally, scale: Grid, grid: Grid, options: ReadOptions, log: ReadLog
) -> None:
    if grid.unit != scale.unit:
        log.assume(
            f"{element} was converted to {scale.unit} from {grid}, and is read back in {grid.unit}"
        )
    if not options.averaging and (moved := lattice.off_grid(tally, scale.unit, grid)):
        log.assume(
            f"{moved:,} {element} values that lie between steps of {grid} are rounded to them"
        )
