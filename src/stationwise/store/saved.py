"""What the output folders that hold series have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from stationwise.model.series import Series
from stationwise.store.record import Record, is_changed, read_record


@dataclass(frozen=True)
class SavedSeries(ABC):
    """An output folder whose series lie in parts, which are checked as they are read."""

    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read the folder's record."""
        return cls(folder, read_record(folder))

    @property
    def parts(self) -> list[str]:
        """Their names, in order."""
        return list(self.record["parts"])

    @abstractmethod
    def series(self, part: str) -> list[Series]:
        """One part's series."""

    def is_changed(self, name: str) -> bool:
        """Whether a file has been edited or deleted since the run wrote it."""
        return is_changed(self.folder, self.record, name)
