"""Monthly means in any source, and the mean temperature from the mean maximum and minimum."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.io.formats.known import STATION_LIST
from stationwise.io.joining import join
from stationwise.io.options import ReadOptions
from stationwise.io.piece import MONTHS, Piece
from stationwise.io.series import report_large_loss
from stationwise.io.sources import Source
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

EXTREMES = ("TMAX", "TMIN")
UNPAIRED = "months with only one of TMAX and TMIN"
_SHARE_IN_SAME_MONTH = 1 / 3
"""Of values that follow another in their month: half for two a month, and 97% for daily ones."""

Reading = tuple[list[Piece], ReadLog]
Reader = Callable[[ReadOptions], Reading]


def read_means(read: Reader, source: Source, options: ReadOptions) -> Reading:
    """The monthly means that `read` finds. Where TAVG is missing, TMAX and TMIN are added."""
    pieces, log = or_problem(read, options)
    if options.elements == ("TAVG",) and _lacks_values(pieces, log):
        extremes, its_log = or_problem(read, replace(options, elements=EXTREMES))
        if pieces and extremes:
            pieces += extremes
            log.merge(replace(its_log, formats=Counter()))
        elif not pieces and (extremes or not _lacks_values(extremes, its_log)):
            pieces, log = extremes, its_log
    if log.problems and not pieces:
        raise log.problems[0].error
    return [_in_months(piece, source) for piece in pieces], log


def midpoint(tmax: Piece, tmin: Piece, measured: Sequence[str], log: ReadLog) -> Piece:
    """TAVG as the mean of two joined pieces, except at stations where it is `measured`.

    The two kinds of mean differ by up to a degree, so one record never mixes them.
    """
    tmax, tmin = (x.of_stations(~pd.Index(x.stations).isin(measured)) for x in (tmax, tmin))
    high, low = (
        pd.MultiIndex.from_arrays([np.repeat(x.stations, np.diff(x.offsets)), x.time.view("i8")])
        for x in (tmax, tmin)
    )
    partner = low.get_indexer(high)
    paired = np.flatnonzero(partner >= 0)
    if len(paired):
        log.assume("TAVG is the midpoint of TMAX and TMIN at stations that have no TAVG")
    its_log = ReadLog()
    tmax = tmax.without(its_log, {UNPAIRED: partner < 0})
    tmin.without(its_log, {UNPAIRED: ~low.isin(high)})
    report_large_loss(len(paired), its_log)
    log.merge(its_log)
    counts = (tmax.counts + tmin.counts[partner[paired]]) // 2
    piece = replace(tmax, element="TAVG", counts=counts, sites={**tmin.sites, **tmax.sites})
    return piece.of_stations(np.diff(piece.offsets) > 0)


def or_problem(read: Reader, options: ReadOptions) -> Reading:
    """What `read` gives. If it fails, no pieces and a log of the problem."""
    try:
        return read(options)
    except InputError as error:
        log = ReadLog()
        log.skip(error)
        return [], log


def _lacks_values(pieces: list[Piece], log: ReadLog) -> bool:
    """Whether a sound source has none of the element, at all or at some of its stations."""
    if pieces:
        return any(np.count_nonzero(np.diff(one.offsets)) < len(one.sites) for one in pieces)
    if log.problems:
        return "`--element" in log.problems[0].problem
    return STATION_LIST not in log.formats


def is_submonthly(piece: Piece) -> bool:
    """Whether a piece has several values a month, and so holds no monthly means."""
    if piece.time.dtype == MONTHS:
        return False
    distinct = join([piece], ReadLog())
    months = distinct.time.astype(MONTHS)
    same_month = np.append(False, months[1:] == months[:-1])
    same_month[distinct.offsets[:-1]] = False
    return bool(same_month.sum() > _SHARE_IN_SAME_MONTH * len(months))


def _in_months(piece: Piece, source: Source) -> Piece:
    """A piece whose times are months, however its means were dated."""
    if is_submonthly(piece):
        raise source.error(
            "Holds several values a month, and an average needs monthly means. Make them with "
            "`stationwise monthly`, or with monthly_means()."
        )
    return replace(piece, time=piece.time.astype(MONTHS, copy=False))
