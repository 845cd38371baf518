"""The account of a reading: nothing is dropped or assumed in silence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from stationwise.model.errors import InputError

EXAMPLES_PER_REASON = 5


@dataclass(frozen=True)
class Problem:
    """An input that was skipped, and why."""

    file: str
    line: int | None
    problem: str

    @property
    def error(self) -> InputError:
        """What reading this input alone would raise."""
        return InputError(self.problem, self.file, self.line)

    def __str__(self) -> str:
        return str(self.error)


@dataclass
class ReadLog:
    """What was read and assumed, and what was left out."""

    formats: Counter[str] = field(default_factory=Counter)
    """Files read, by the name of their format."""
    assumptions: list[str] = field(default_factory=list)
    """Sentences such as "TMAX is in C, archived in steps of 0.1"."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Values or stations left out, by reason."""
    examples: dict[str, list[str]] = field(default_factory=dict)
    """The first few cases of each reason."""
    problems: list[Problem] = field(default_factory=list)
    """Inputs that were skipped. Any entry makes a command's exit status 1."""
    kept: Counter[str] = field(default_factory=Counter)
    """Values that were kept although their source flags them, by reason."""
    noted: Counter[str] = field(default_factory=Counter)
    """Cases that a reader of the results must know of, by what is to be said of them."""

    @property
    def notes(self) -> list[str]:
        """A sentence for each entry of `noted`, which names its first cases."""
        sentences = []
        for remark, count in self.noted.items():
            cases = self.examples[remark]
            more = [f"and {count - len(cases):,} more"] * (count > len(cases))
            sentences.append(f"{remark}: {'; '.join([*cases, *more])}.")
        return sentences

    def assume(self, sentence: str) -> None:
        """Record an assumption, once."""
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)

    def leave_out(self, reason: str, count: int, *examples: str) -> None:
        """Count what was left out for `reason`."""
        self._count(self.left_out, reason, count, examples)

    def note(self, remark: str, count: int, *examples: str) -> None:
        """Count the cases of which `remark` is true."""
        self._count(self.noted, remark, count, examples)

    def _count(self, tally: Counter[str], reason: str, count: int, examples: Sequence[str]) -> None:
        if count:
            tally[reason] += int(count)
            known = self.examples.setdefault(reason, [])
            known.extend(examples[: EXAMPLES_PER_REASON - len(known)])

    def skip(self, error: InputError) -> None:
        """Record an input that could not be read."""
        self.problems.append(Problem(error.file, error.line, error.problem))

    def merge(self, other: "ReadLog") -> None:
        """Add another log's entries to this one."""
        self.formats.update(other.formats)
        self.problems.extend(other.problems)
        self.kept.update(other.kept)
        for sentence in other.assumptions:
            self.assume(sentence)
        for reason, count in other.left_out.items():
            self.leave_out(reason, count, *other.examples.get(reason, ()))
        for remark, count in other.noted.items():
            self.note(remark, count, *other.examples[remark])

    def to_json(self) -> dict[str, Any]:
        """The log as it stands in a run's record."""
        return {**vars(self), "problems": [asdict(problem) for problem in self.problems]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            Counter(stored["formats"]),
            stored["assumptions"],
            Counter(stored["left_out"]),
            stored["examples"],
            [Problem(**problem) for problem in stored["problems"]],
            Counter(stored.get("kept", {})),  # Format 1 has none.
            Counter(stored.get("noted", {})),
        )
