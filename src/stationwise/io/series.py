"""Station records from files, in three steps that also serve archives too large for memory."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from stationwise.io.formats import climatol, known, registry
from stationwise.io.joining import REPEATED, joined_series
from stationwise.io.options import UNWANTED, ReadOptions, flag_of
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, INCOMPLETE, SUPERSEDED, Piece
from stationwise.io.sources import Inputs, Source, map_sources, walk
from stationwise.io.tables.flags import DROPPED
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.model.series import SeriesList

_LARGE_SHARE, _FEWEST_LOST = 1 / 3, 20
"""Quality control rejects a few values in a hundred. The rest of a record that loses a third is
a selection, and no longer a sample, of the weather. A handful of values shows nothing."""
_NO_LOSS = (REPEATED, SUPERSEDED, DROPPED)
_FLAGGED = (FAILED_CONTROL, ESTIMATED, INCOMPLETE)


def read_series(
    inputs: Inputs,
    *,
    element: str | Sequence[str] | None = None,
    step: float | str | None = None,
    **table_options: Unpack[TableOptions],
) -> SeriesList:
    """The series in files, folders or archives, sorted by station, with the log of the reading."""
    options = ReadOptions.of(element=element, step=step, **table_options)
    log, pieces = ReadLog(), []
    for found, its_log in map_sources(partial(read_source, options=options), sources(inputs, log)):
        pieces += found
        log.merge(its_log)
    refuse_unused_options(options, log)
    if series := assemble(pieces, options, log):
        return series
    raise nothing_read(log, options)


def sources(inputs: Inputs, log: ReadLog) -> Iterator[Source]:
    """Step 1: the files in `inputs`, with huge line-based ones in blocks."""
    return climatol.paired(walk(inputs, log, registry.divisible))


def read_source(source: Source, options: ReadOptions) -> tuple[list[Piece], ReadLog]:
    """Step 2, for any thread: one source's values. A bad file gives none, and a problem."""
    log = ReadLog()
    try:
        name, pieces = registry.read_any(source, options, log)
    except InputError as error:
        log = ReadLog()
        log.skip(error if source.whole else _with_extent(error, source))
        return [], log
    if source.first_line == 1:
        log.formats[name] += 1
    for option in known.inapplicable(name, pieces, options):
        log.assume(_not_applied(option, name))
    if source.alone:
        refuse_unused_options(options, log)
    # Among the many stations of an archive, a few that its publisher has flagged are no fault.
    report_large_loss(sum(map(len, pieces)), log, () if source.named else _FLAGGED)
    log.problems = [replace(one, file=one.file or source.name) for one in log.problems]
    return [piece.from_file(source.name) for piece in pieces if len(piece)], log


def assemble(pieces: Iterable[Piece], options: ReadOptions, log: ReadLog) -> SeriesList:
    """Step 3: join the pieces of whole stations, and set apart those read only as evidence."""
    pieces = list(pieces)
    if not any(piece.origins for piece in pieces):
        report_large_loss(sum(map(len, pieces)), log)  # Data in memory has skipped step 2.
    joined = joined_series(pieces, log)
    asked = [one for one in joined if not options.elements or one.element in options.elements]
    for element, grid in dict.fromkeys((one.element, one.grid) for one in asked):
        log.assume(f"{element} is in {grid.unit}, archived in steps of {float(grid.step):g}")
    stations, chosen = {one.station for one in asked}, set(asked)
    partners = [one for one in joined if one not in chosen and one.station in stations]
    return SeriesList(tuple(asked), tuple(partners), log)


def refuse_unused_options(options: ReadOptions, log: ReadLog) -> None:
    """Refuse an option that applied to none of the files in `log`."""
    formats = sorted(set(log.formats) - {known.STATION_LIST, registry.DOCUMENT})
    for option in known.given_options(options) if formats and not log.problems else ():
        if all(_not_applied(option, name) in log.assumptions for name in formats):
            raise StationwiseError(
                f"`{flag_of(option)}` does not apply to the format {' or '.join(formats)}, which "
                "settles that itself. Leave it out."
            )


def _not_applied(option: str, name: str) -> str:
    return f"the {option.replace('_', ' ')} that was given does not apply to the format {name}"


def nothing_read(log: ReadLog, options: ReadOptions) -> StationwiseError:
    """The error that says why a whole run found no values."""
    if log.problems:
        first, others = log.problems[0], len(log.problems) - 1
        more = f" {others:,} more inputs could not be read either." if others else ""
        return InputError(first.problem + more, first.file, first.line)
    if UNWANTED in log.examples:
        wanted = " or ".join(options.elements or ["TMAX", "TMIN"])
        held = log.examples[UNWANTED][0]
        return StationwiseError(
            f"No {wanted} values were found: {held}. Choose with `--element NAME`."
        )
    if log.left_out:
        reasons = [f"{n:,} {why} ({log.examples[why][0]})" for why, n in log.left_out.items()]
        return StationwiseError(f"No values are left after leaving out {'; '.join(reasons)}.")
    if set(log.formats) - {known.STATION_LIST, registry.DOCUMENT}:
        return StationwiseError("No values were found: every one is missing.")
    if known.STATION_LIST in log.formats:
        return StationwiseError(
            "The input is a list of stations, and holds no observations: those need a date, or a "
            "year and a month."
        )
    return StationwiseError("The input holds no data files.")


def report_large_loss(kept: int, log: ReadLog, excused: Collection[str] = ()) -> None:
    """Make it a problem, and so the exit status 1, if much of an input was left out."""
    if not log.left_out:
        return
    lost = Counter({why: n for why, n in log.left_out.items() if why not in (*_NO_LOSS, *excused)})
    total = kept + lost.total()
    if lost.total() > max(_LARGE_SHARE * total, _FEWEST_LOST) and not log.problems:
        ((reason, _),) = lost.most_common(1)
        examples = "".join(f", such as {example}" for example in log.examples[reason][:1])
        problem = f"{lost.total():,} of {total:,} values are left out, mostly {reason}{examples}."
        log.skip(InputError(problem))


def _with_extent(error: InputError, block: Source) -> InputError:
    last = block.first_line + block.content.count(b"\n") - 1
    extent = f" Lines {block.first_line:,} to {last:,} were skipped."
    return InputError(error.problem + extent, error.file, error.line)
