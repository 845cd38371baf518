"""The options of every function that decodes, declared once for Python and the command line."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from stationwise.model.options import Help, TableOptions
from stationwise.model.progress import Progress

if TYPE_CHECKING:
    from stationwise.precision.protocol import Protocol


class Method(StrEnum):
    """Ours, or the published procedure."""

    robust = "robust"
    paper = "paper"


class RunOptions(TableOptions, total=False):
    """How to read, and where the work runs."""

    step: Annotated[float | str | None, Help("The archive's step, if the values do not show it.")]
    station: Annotated[str | None, Help("A name for data in memory that have none.")]
    jobs: Annotated[
        int | None, Help("Threads to use, by default all. No result depends on it.", "N", int)
    ]
    scheduler: Annotated[
        str | None, Help("The address of a Dask scheduler, whose workers do the work.", "ADDRESS")
    ]
    progress: Annotated[
        Progress | None, Help("Called with a stage's name, the amount done and the total.")
    ]


class PipelineOptions(RunOptions, total=False):
    """The same, and how to decode."""

    check: Annotated[
        bool | None,
        Help(
            "Whether to leave out the values that are wrong by the quality checks, as by default.",
            "FLAG",
            bool | None,
        ),
    ]
    method: Annotated[
        str | None,
        Help("The decoder: robust, which is the default, or paper.", "NAME", Method),
    ]
    protocols: Annotated[
        "Sequence[Protocol | str] | Protocol | str | None",
        Help("A further candidate, such as 0.25F; repeatable.", "NAME", list[str], "--protocol"),
    ]
    forbid_transitions: Annotated[
        bool | None, Help("The paper's method: no direct move between 0.1F and Celsius.")
    ]
    thinning: Annotated[int | None, Help("The paper's method: use only every so many values.")]


class DecodeOptions(PipelineOptions, total=False):
    """The same, for the functions that have no seed of their own."""

    seed: Annotated[int | None, Help("The paper's method: seeds its first transition matrix.")]
