"""Simulated climates with known truth, and the faulty stations that observe them.

The weather is deliberately unlike the averaging model's: it mixes smooth waves of several scales,
is strongest in high-latitude winters, and persists from month to month and over decades.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.geo.geography import EARTH_RADIUS_KM, elevation_at, unit_vectors
from stationwise.geo.region import Region, all_land
from stationwise.model.arrays import Floats, Integers, Mask, Singles
from stationwise.model.log import ReadLog
from stationwise.model.network import Network


class Scale(NamedTuple):
    """A part of the weather, with the correlation exp(-d^2 / 2 length^2) at distance d."""

    length_km: float
    share: float
    persistence: float
    """The correlation of one month with the next."""
    waves: int


# With the stations' noise, these shares give about the correlations of real pairs of stations:
# 0.9 at 50 km, 0.73 at 500, 0.5 at 1,000 and 0.2 at 2,000.
SCALES = (
    Scale(2200, 0.11, 0.60, 128),
    Scale(1500, 0.02, 0.99, 128),
    Scale(1100, 0.62, 0.20, 640),
    Scale(400, 0.21, 0.15, 896),
    Scale(80, 0.04, 0.30, 256),
)
INSTRUMENT_NOISE = 0.2
"""Degrees Celsius, in a monthly mean."""
SITE_NOISE = 0.2
"""What is particular to a site, as a share of the weather's standard deviation there."""
NOISE_CARRIED_OVER = 0.35
"""The share of a month's noise that recurs in the next: real noise is autocorrelated."""
SITE_OFFSET = 0.7
"""The standard deviation of a site's own level, in degrees."""
LAPSE_RATE = 6.0e-3
"""Degrees per metre."""
SPIKE_SIZES = (3.0, 12.0)
"""The range of a gross error, in degrees."""
BAD_STATION_NOISE = 2.0
"""Degrees: ten times an instrument's usual noise."""
_POINTS_AT_ONCE = 512
"""Bounds the memory of the waves."""
_WEATHER, _NOISE, _STEPS, _SPIKES, _BAD_STATIONS, _LAYOUT = range(6)


@dataclass(frozen=True)
class Faults:
    """What goes wrong at the stations. By default, nothing but noise."""

    years_between_steps: float = np.inf
    step_mean: float = 0.0
    step_deviation: float = 0.7
    spike_share: float = 0.0
    bad_station_share: float = 0.0


@dataclass(frozen=True, eq=False)
class Sample:
    """Simulated observations, and the faults that were put into them."""

    network: Network
    clean: Singles
    """The network's values as they would be without faults."""
    steps: pd.DataFrame
    """station, year, month, size."""
    spikes: Mask
    bad_stations: Mask


class World:
    """The true monthly temperature everywhere, from January `start` to December `end`."""

    def __init__(self, seed: int, start: int = 1850, end: int = 2025) -> None:
        self.seed, self.start, self.end = seed, start, end
        self._months = np.arange(12 * start, 12 * end + 12)
        random = self._random(_WEATHER)
        length, share, persistence, waves = np.repeat(SCALES, [s.waves for s in SCALES], axis=0).T
        wavenumbers = random.normal(size=(3, len(length))) * EARTH_RADIUS_KM / length
        self._wavenumbers = wavenumbers.astype(np.float32)
        self._phases = random.uniform(0, 2 * np.pi, len(length)).astype(np.float32)
        size = np.sqrt(2 * share / waves).astype(np.float32)
        self._landscape = 2 * size * random.standard_normal(len(length), np.float32)
        self._amplitudes = size * _autoregression(random, len(self._months), persistence)
        wobble = 0.1 * _autoregression(random, len(self._months), np.array([0.9]))[:, 0]
        self._warming = _forced_warming(self._months / 12) + wobble

    def truth(self, region: Region, baseline: tuple[int, int] = (1951, 1980)) -> pd.DataFrame:
        """The true area mean: year, month, temperature, and anomaly from the baseline years."""
        calendar = self._months % 12
        weights = region.weight * _weather_deviation(region.latitude).T
        mean_waves, landscape = np.zeros((12, len(self._phases))), 0.0
        for chunk in _chunks(np.arange(len(region.area))):
            waves = self._waves(region.points[chunk])
            mean_waves += weights[:, chunk].astype(np.float32) @ waves
            landscape += region.weight[chunk] @ (waves @ self._landscape)
        temperature = (
            (region.weight @ _climate(region.latitude, region.elevation) + landscape)[calendar]
            + region.weight @ _amplification(region.latitude) * self._warming
            + np.einsum("tk,tk->t", mean_waves[calendar], self._amplitudes)
        )
        year = self._months // 12
        normal = temperature[(year >= baseline[0]) & (year <= baseline[1])].reshape(-1, 12).mean(0)
        anomaly = temperature - normal[calendar]
        return pd.DataFrame(
            {"year": year, "month": calendar + 1, "anomaly": anomaly, "temperature": temperature}
        )

    def observe(self, layout: Network, faults: Faults | None = None) -> Sample:
        """Observe the world at the stations and months of `layout`, whose values are ignored.

        The weather and the noise do not depend on `faults`, so samples can be compared in pairs.
        """
        faults, layout = faults or Faults(), within_years(layout, self.start, self.end)
        owner = np.repeat(np.arange(len(layout)), np.diff(layout.offsets))
        clean = self._clean_values(layout)
        drift, steps = self._steps(layout, owner, faults)
        value = clean + drift

        random = self._random(_SPIKES)
        spikes = random.random(len(value), np.float32) < faults.spike_share
        count = int(spikes.sum())
        value[spikes] += random.choice([-1, 1], count) * random.uniform(*SPIKE_SIZES, count)

        random = self._random(_BAD_STATIONS)
        bad = random.random(len(layout)) < faults.bad_station_share
        value[bad[owner]] += random.normal(0, BAD_STATION_NOISE, bad[owner].sum())

        network = Network(layout.stations, layout.offsets, layout.month, value, layout.element)
        return Sample(network, clean, steps, spikes, bad)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    def _waves(self, points: Floats) -> Singles:
        return np.asarray(np.cos(points.astype(np.float32) @ self._wavenumbers + self._phases))

    def _clean_values(self, layout: Network) -> Singles:
        random, counts = self._random(_NOISE), np.diff(layout.offsets)
        latitude, longitude, elevation = (
            layout.stations[name].to_numpy(float) for name in ("latitude", "longitude", "elevation")
        )
        elevation = np.where(np.isnan(elevation), elevation_at(latitude, longitude), elevation)
        level = _climate(latitude, elevation) + random.normal(0, SITE_OFFSET, (len(layout), 1))
        deviation, amplification = _weather_deviation(latitude), _amplification(latitude)
        noise_deviation = np.hypot(INSTRUMENT_NOISE, SITE_NOISE * deviation)
        white = random.standard_normal(len(layout.value) + 1, np.float32)
        value = (white[1:] + NOISE_CARRIED_OVER * white[:-1]) / (1 + NOISE_CARRIED_OVER**2) ** 0.5

        # Stations that start together are taken together, so few unobserved months are computed.
        for chunk in _chunks(np.argsort(layout.month[layout.offsets[:-1]], kind="stable")):
            where = _ranges(layout.offsets[chunk], counts[chunk])
            row = np.repeat(np.arange(len(chunk)), counts[chunk])
            time, station = layout.month[where] - self._months[0], chunk[row]
            waves = self._waves(unit_vectors(latitude[chunk], longitude[chunk]))
            weather = waves @ self._amplitudes[time.min() : time.max() + 1].T
            place = station, time % 12
            value[where] = (
                level[place]
                + (waves @ self._landscape)[row]
                + amplification[station] * self._warming[time]
                + deviation[place] * weather[row, time - time.min()]
                + noise_deviation[place] * value[where]
            )
        return np.asarray(value, np.float32)

    def _steps(
        self, layout: Network, owner: Integers, faults: Faults
    ) -> tuple[Singles, pd.DataFrame]:
        random, starts = self._random(_STEPS), layout.offsets[:-1]
        elapsed = np.diff(layout.month, prepend=0)
        elapsed[starts] = 0
        chance = elapsed / (12 * faults.years_between_steps)
        at = np.flatnonzero(random.random(len(owner), np.float32) < chance)
        size = np.zeros(len(owner))
        size[at] = random.normal(faults.step_mean, faults.step_deviation, len(at))
        drift = np.cumsum(size)
        steps = {
            "station": layout.stations["station"].to_numpy()[owner[at]],
            "year": layout.month[at] // 12,
            "month": layout.month[at] % 12 + 1,
            "size": size[at],
        }
        return (drift - drift[starts][owner]).astype(np.float32), pd.DataFrame(steps)


def invented_layout(
    stations: int,
    *,
    region: Region | None = None,
    start: int = 1900,
    end: int = 2020,
    seed: int = 0,
) -> Network:
    """Stations to `observe` with: unevenly spread over a region, with staggered, gappy records."""
    region, random = region or all_land(), np.random.default_rng([seed, _LAYOUT])
    density = region.weight * (0.1 + np.exp(-(((region.latitude - 45) / 35) ** 2)))
    cell = random.choice(len(density), stations, p=density / density.sum())
    north, east = random.uniform(-0.25, 0.25, (2, stations)) * region.step
    table = pd.DataFrame(
        {
            "station": [f"SIM{number:05d}" for number in range(stations)],
            "latitude": (region.latitude[cell] + north).round(3),
            "longitude": ((region.longitude[cell] + east + 180) % 360 - 180).round(3),
            "elevation": (region.elevation[cell] * random.uniform(0.5, 1.3, stations)).round(),
            "name": [f"Simulated {number}" for number in range(stations)],
        }
    )
    months = 12 * (end - start + 1)
    first = np.maximum(random.uniform(-0.25, 0.65, stations), 0)
    last = np.minimum(first + random.uniform(0.3, 1.6, stations), 1)
    first[0], last[0] = 0, 1
    progress = np.linspace(0, 1, months)
    present = (progress >= first[:, None]) & (progress <= last[:, None])
    present[1:] &= random.random((stations - 1, months)) > 0.03
    offsets = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    month = (12 * start + np.nonzero(present)[1]).astype(np.int32)
    return Network(table, offsets, month, np.zeros(len(month), np.float32))


def within_years(network: Network, start: int, end: int) -> Network:
    """The part of a network from January `start` to December `end`."""
    return keep_values(network, (network.month >= 12 * start) & (network.month < 12 * end + 12))


def keep_values(network: Network, keep: Mask) -> Network:
    """A network with only some of its values, and without the stations that are left with none."""
    if keep.all():
        return network
    counts = np.add.reduceat(keep, network.offsets[:-1], dtype=np.int64)
    return replace(
        network,
        stations=network.stations[counts > 0].reset_index(drop=True),
        offsets=np.concatenate([[0], np.cumsum(counts[counts > 0])]),
        month=network.month[keep],
        value=network.value[keep],
        log=ReadLog(),
    )


def _forced_warming(year: Floats) -> Floats:
    """Warming to the 1940s, a pause, and a quick rise since 1975."""
    return np.asarray(np.interp(year, [1750, 1900, 1940, 1975, 2100], [-0.6, -0.4, 0, 0, 3.5]))


def _amplification(latitude: Floats) -> Floats:
    """How much faster than the globe a place warms: twice as fast at the North Pole."""
    return np.asarray(0.8 + np.where(latitude > 0, 1.2, 0.5) * np.sin(np.radians(latitude)) ** 4)


def _northern_winter() -> Floats:
    return np.cos(2 * np.pi * np.arange(12) / 12)


def _weather_deviation(latitude: Floats) -> Floats:
    """By place and calendar month: 0.6 C at the equator; at 50 N, 2.6 in winter, 1.2 in summer."""
    sine, winter = np.sin(np.radians(latitude))[:, None], _northern_winter()
    polar = np.where(sine > 0, 2.2 * (1 + 0.55 * winter), 1.4 * (1 - 0.3 * winter))
    return np.asarray(0.6 + polar * sine**2)


def _climate(latitude: Floats, elevation: Floats) -> Floats:
    sine = np.sin(np.radians(latitude))[:, None]
    annual = 27 - 12 * sine**2 - 36 * sine**4 - LAPSE_RATE * elevation[:, None]
    return np.asarray(annual - 18 * sine * np.abs(sine) * _northern_winter())


def _autoregression(random: np.random.Generator, months: int, persistence: Floats) -> Singles:
    """Series of unit variance, one per column."""
    series = random.standard_normal((months, len(persistence)), np.float32)
    fresh = np.sqrt(1 - persistence**2)
    for month in range(1, months):
        series[month] = persistence * series[month - 1] + fresh * series[month]
    return series


def _chunks(indices: Integers) -> Iterator[Integers]:
    return (indices[at : at + _POINTS_AT_ONCE] for at in range(0, len(indices), _POINTS_AT_ONCE))


def _ranges(starts: Integers, counts: Integers) -> Integers:
    shifts = starts - (np.cumsum(counts) - counts)
    return np.asarray(np.repeat(shifts, counts) + np.arange(counts.sum()))
