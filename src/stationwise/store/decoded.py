"""Decoded series in the compact form from which they are rebuilt whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from stationwise.model.series import Site
from stationwise.precision.result import PER_VALUE_ARRAYS, DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.store.ragged import Ragged
from stationwise.store.record import damaged
from stationwise.store.series import as_ragged, series_in


def encode_decoded(decoded: Sequence[DecodedSeries]) -> bytes:
    """One part's bytes."""
    part = as_ragged([one.series for one in decoded])
    for described, one in zip(part.description, decoded, strict=True):
        described["decoding"] = one.to_json()
    labels = {
        name: np.concatenate([getattr(one, name) for one in decoded]) for name in PER_VALUE_ARRAYS
    }
    return replace(part, columns={**part.columns, **labels}).to_bytes()


@dataclass(frozen=True)
class StoredPart:
    """One part's bytes, with what the rest of the folder says of them."""

    path: Path
    content: bytes
    settings: Settings
    sites: Mapping[str, Site]
    """These replace the stored ones."""

    def decoded(self) -> tuple[DecodedSeries, ...]:
        """The part's series, whole."""
        try:
            rebuilt = _rebuilt(Ragged.from_bytes(self.content))
            return tuple(placed_at(one, self.sites) for one in rebuilt)
        # Format 1 has no checksums, so its damage shows only here, and in any of these ways.
        except (
            OSError,
            pa.ArrowException,
            StopIteration,
            LookupError,
            ValueError,
            TypeError,
        ) as error:
            raise damaged(self.path, "decode") from error


def placed_at(one: DecodedSeries, sites: Mapping[str, Site]) -> DecodedSeries:
    """The series at its station's site among `sites`, if there is one."""
    site = sites.get(one.series.station)
    return replace(one, series=replace(one.series, site=site)) if site else one


def _rebuilt(part: Ragged) -> Iterator[DecodedSeries]:
    for stored, series, span in zip(part.description, series_in(part), part.spans, strict=True):
        labels = {name: part.columns[name][span] for name in PER_VALUE_ARRAYS}
        yield DecodedSeries.from_json(stored["decoding"], series, **labels)
