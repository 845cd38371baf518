"""A finished average."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.averaging.cf import ATTRIBUTES, series_dataset
from stationwise.averaging.field import Field
from stationwise.averaging.parts import Parts
from stationwise.averaging.seasons import Season
from stationwise.averaging.selection.caveats import poor_months
from stationwise.averaging.series import MonthlySeries
from stationwise.model.arrays import Floats
from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.month_names import Months

if TYPE_CHECKING:
    import xarray as xr

Result = TypeVar("Result", bound="Average")
PART_TABLES = ("monthly", "seasons", "annual", "normals")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Average(MonthlySeries):
    """A region's temperature series, with all that was learned on the way. Degrees are Celsius."""

    region: str
    element: str
    settings: dict[str, Any]
    """The run's choices, with the defaults resolved."""
    stations: pd.DataFrame
    """station, latitude, longitude, elevation, n, baseline, weight, breaks, name, duplicated,
    inside (whether it stands in the region)."""
    breaks: pd.DataFrame
    """station, year, month (the first of the new level), size (new less old), cause, element,
    uncertainty (of the size), probability, earliest and latest (months), decision."""
    adjusted: pd.DataFrame
    """station, year, month, observed, adjusted (to the latest segment), expected, weight."""
    history: pd.DataFrame
    """One row for each iteration: iteration, breaks, outliers, typical_misfit (the robust spread
    of the standardised leave-one-out residuals), weight_change and series_change (both RMS, since
    the iteration before), weather_variance (the mean of F(t))."""
    converged: bool
    correlation: pd.DataFrame
    """distance_km, pairs, empirical, fitted: how the stations' weather correlates."""
    parameters: dict[str, Any]
    """The fitted covariance and climate, as plain numbers."""
    notes: tuple[str, ...]
    """What a reader of the series must know, as sentences."""
    gridded: Field | None
    log: ReadLog
    binary_outline: bytes | None = None
    region_parts: Parts | None = None
    place_parts: Parts | None = None

    def __repr__(self) -> str:
        first, last = self.monthly["year"].iloc[[0, -1]]
        stations = f"{len(self.stations):,} station{'s' * (len(self.stations) > 1)}"
        return f"<Average {self.element} of {self.region}: {first}-{last}, {stations}>"

    @cached_property
    def regions(self) -> "Averages[Self]":
        """The average of each region of `split`, by name. It is empty without a split."""
        return Averages(self, self.region_parts, "region")

    @cached_property
    def places(self) -> "Averages[Self]":
        """The series of each of `places`, by name. It is empty without any."""
        return Averages(self, self.place_parts, "place")

    @cached_property
    def outline(self) -> NDArray[np.object_] | None:
        """The region's Shapely polygons. All land, and the land around stations, have none."""
        from stationwise.geo.outlines import from_bytes

        return from_bytes(self.binary_outline) if self.binary_outline else None

    @cached_property
    def field(self) -> "xr.Dataset":
        """The anomaly, climatology and coverage on a latitude-longitude grid."""
        import xarray as xr

        return xr.decode_cf(self._grid.encoded().assign_attrs(self.cf_attributes())).load()

    def anomaly_map(self, year: int, months: Months = None) -> Floats:
        """The anomaly of a year or a season in each cell, in the order of `gridded.centres()`.

        Parameters
        ----------
        year : int
            The year, which must have all the months.
        months : int, str or sequence, optional
            The months to average, as in `series`. By default the calendar year.

        Returns
        -------
        numpy.ndarray
            Degrees Celsius from the baseline.
        """
        rows = self._seasons_in(Season.of(months), year, year)[1]
        return self._grid.mean_anomaly(self._numbers[rows[0]])

    def normals_map(self, months: Months = None) -> Floats:
        """The baseline's mean temperature in each cell, in the order of `gridded.centres()`.

        Parameters
        ----------
        months : int, str or sequence, optional
            The months to average, as in `series`. By default the calendar year.

        Returns
        -------
        numpy.ndarray
            Degrees Celsius.
        """
        normals = self._grid.climatology[np.array(Season.of(months).months) - 1]
        return np.asarray(normals.mean(axis=0, dtype=np.float64))

    @property
    def _grid(self) -> Field:
        if self.gridded is None and self.settings["field"]:
            raise StationwiseError(f"{self.region} has no field of its own. Use the whole run's.")
        if self.gridded is None:
            raise StationwiseError("This average has no field. Make it without `--no-field`.")
        return self.gridded

    def cf_attributes(self) -> dict[str, str]:
        """The global attributes of this average's Datasets and NetCDF file."""
        return {
            "Conventions": "CF-1.8",
            "title": f"{self.element} of {self.region}",
            "source": f"stationwise average, {self.settings['method']} method",
            "baseline": "{}-{}".format(*self.baseline),
            "comment": " ".join(self.notes),
        }


class UnknownNameError(StationwiseError, KeyError):
    """A region or a place that a run does not have."""


class Averages(Mapping[str, Result], Generic[Result]):
    """The regions or the places of one run, by name. Each is an `Average` like the run's own.

    They share the run's `stations`, `breaks` and `adjusted` records, but each marks its own
    stations as ``inside``. A place's own are those within 50 km.
    """

    def __init__(self, whole: Result, parts: Parts | None, kind: str) -> None:
        self._whole, self._some, self._kind = whole, parts, kind
        self._numbers = {name: i for i, name in enumerate(parts.table[kind] if parts else ())}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __contains__(self, name: object) -> bool:
        return self._number(str(name)) is not None

    def __repr__(self) -> str:
        names = ", ".join(list(self)[:5]) + ", ..." * (len(self) > 5)
        return f"<{len(self):,} {self._kind}{'s' * (len(self) != 1)}: {names}>"

    def __getitem__(self, name: str) -> Result:
        from stationwise.geo.outlines import from_bytes

        whole, parts = self._whole, self._parts
        if (number := self._number(str(name))) is None:
            hint = "".join(f" Did you mean {x!r}?" for x in near_matches(str(name), self, 1, 0.6))
            raise UnknownNameError(f"This run has no {self._kind} {name!r}.{hint}")
        series, outline = parts.series(number, whole), parts.outlines[number]
        name = parts.table[self._kind].iloc[number]
        return replace(
            whole,
            region=name,
            monthly=series.monthly,
            unadjusted=series.unadjusted,
            errors=series.errors,
            stations=whole.stations.assign(inside=parts.inside[[number]].toarray()[0]),
            notes=(*poor_months(name, series.monthly), *whole.notes),
            gridded=whole.gridded.within(from_bytes(outline))
            if whole.gridded and outline
            else None,
            binary_outline=outline,
            region_parts=None,
            place_parts=None,
        )

    @property
    def table(self) -> pd.DataFrame:
        """Each one's name, latitude, longitude, elevation, area_km2 and number of stations."""
        return self._parts.table

    @property
    def monthly(self) -> pd.DataFrame:
        """All their `Average.monthly` tables in one, with ``region`` or ``place`` first."""
        return self._tables["monthly"]

    @property
    def seasons(self) -> pd.DataFrame:
        """Likewise for `Average.seasons`."""
        return self._tables["seasons"]

    @property
    def annual(self) -> pd.DataFrame:
        """Likewise for `Average.annual`."""
        return self._tables["annual"]

    @property
    def normals(self) -> pd.DataFrame:
        """Likewise for `Average.normals`."""
        return self._tables["normals"]

    def to_xarray(self) -> "xr.Dataset":
        """The monthly series as a Dataset that follows the CF conventions.

        Returns
        -------
        xarray.Dataset
            The columns of `monthly` by ``region`` or ``place`` and by ``time``, with the latitude
            and longitude of each one's centre.
        """
        centres = {
            name: (self._kind, self.table[name].to_numpy(), {"units": ATTRIBUTES[name]["units"]})
            for name in ("latitude", "longitude")
        }
        return series_dataset(self.monthly, self._whole.cf_attributes()).assign_coords(centres)

    @property
    def _parts(self) -> Parts:
        if self._some is None:
            option = "`--split countries`" if self._kind == "region" else "`--places FILE`"
            raise UnknownNameError(f"This average has no {self._kind}s. Make it with {option}.")
        return self._some

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        # Each series' ensemble is large, so all its tables are made while it is unpacked.
        each = (self._parts.series(i, self._whole) for i in range(len(self._parts.table)))
        found = zip(*([getattr(one, name) for name in PART_TABLES] for one in each), strict=True)
        return {
            name: pd.concat(tables, keys=list(self), names=[self._kind])
            .reset_index(0)
            .reset_index(drop=True)
            for name, tables in zip(PART_TABLES, found, strict=True)
        }

    def _number(self, name: str) -> int | None:
        """By its name here, in any spelling, or by another name or code of the same territory."""
        if name in self._numbers:
            return self._numbers[name]
        from stationwise.geo.gazetteer import KINDS, called, name_key

        found = [i for own, i in self._numbers.items() if name_key(own) == name_key(name)]
        split = self._whole.settings.get("split")
        if not found and self._kind == "region" and split in KINDS:
            wanted = {one.full_name for one in called(name) if one.kind == split}
            countries = self.table.get("country", [""] * len(self))
            pairs = enumerate(zip(self, countries, strict=True))
            found = [i for i, (own, country) in pairs if wanted & {own, f"{own}, {country}"}]
        return found[0] if len(found) == 1 else None
