"""Weather services' and other archives' tables, each as a short description."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.tables.layout import Layout
from stationwise.io.tables.table import Table

ECAD = Layout(
    "ECA&D",
    needs="souid date",
    columns={
        "tx": "TMAX 0.1C",
        "tn": "TMIN 0.1C",
        "tg": "TAVG 0.1C",
        "rr": "PRCP 0.1mm",
        "pp": "ASLP 0.1hPa",
        "sd": "SNWD cm",
        "hu": "RHAV %",
        "dd": "AWDR deg",
        "fg": "AWND 0.1m/s",
        "fx": "WSFG 0.1m/s",
    },
    station="staid",
    missing=[-9999],
    flag="q{}",
    failed=["1", "9"],
    source="souid",
)
# A station's non-blended series overlap in time, so each is a record of its own.
ECAD_SOURCES = replace(ECAD, station="staid souid", title=r"non-blended|series \(SOUID")

CANADA = Layout(
    "Environment Canada",
    needs="climateid",
    columns={
        "maxtemp": "TMAX C",
        "mintemp": "TMIN C",
        "meantemp": "TAVG C",
        "temp": "TOBS C",
        "maxtemperature": "TMAX C",
        "mintemperature": "TMIN C",
        "meantemperature": "TAVG C",
        "meanmaxtemp": "TMAX C",
        "meanmintemp": "TMIN C",
        "dewpointtemp": "DEWP C",
        "totalprecip": "PRCP mm",
        "totalprecipitation": "PRCP mm",
        "precipamount": "PRCP mm",
        "totalrain": "RAIN mm",
        "totalsnow": "SNOW cm",
        "snowongrnd": "SNWD cm",
        "snowonground": "SNWD cm",
        "stnpress": "PRES kPa",
        "stationpressure": "PRES kPa",
        "relhum": "RHAV %",
        "relativehumidity": "RHAV %",
        "windspd": "AWND km/h",
    },
    flag="{}flag",
    # Besides the two estimates: amounts that are uncertain, and temperatures known only by sign.
    estimated=["E", "F", "C", "L", "N", "Y"],
    incomplete=["I", "^"],
    trace=["T"],
)


CANADA_API = replace(
    CANADA,
    needs="climateidentifier",
    extremes=["maxtemperature", "mintemperature"],
    days={
        "meantemperature": "dayswithvalidmeantemp",
        "totalprecipitation": "dayswithvalidprecip",
    },
    prepare=lambda table: table.renamed({"x": "longitude", "y": "latitude"}),
)
CANADA_OLD = replace(CANADA, needs="datetime", title="Climate Identifier")
CANADA_FRENCH = replace(
    CANADA,
    needs="idclimatologique",
    columns={
        "tempmax": "TMAX C",
        "tempmin": "TMIN C",
        "tempmoy": "TAVG C",
        "temp": "TOBS C",
        "preciptot": "PRCP mm",
        "pluietot": "RAIN mm",
        "neigetot": "SNOW cm",
        "neigeausol": "SNWD cm",
    },
    station="idclimatologique",
    flag="{}indicateur",
)

BOM = Layout(
    "Bureau of Meteorology",
    needs="bureauofmeteorologystationnumber",
    columns={
        "maximumtemperature": "TMAX C",
        "minimumtemperature": "TMIN C",
        "meanmaximumtemperature": "TMAX C",
        "meanminimumtemperature": "TMIN C",
        "rainfallamount": "PRCP mm",
    },
    station="bureauofmeteorologystationnumber",
)

DWD = Layout(
    "DWD",
    needs="stationsid",
    columns={
        "txk": "TMAX C",
        "tnk": "TMIN C",
        "tmk": "TAVG C",
        "tttu": "TOBS C",
        "tt": "TOBS C",
        "td": "DEWP C",
        "tt10": "TOBS C",
        "motx": "TMAX C",
        "motn": "TMIN C",
        "mott": "TAVG C",
        "ttter": "TOBS C",
        "rsk": "PRCP mm",
        "rs": "PRCP mm",
        "r1": "PRCP mm",
        "morr": "PRCP mm",
        "niederschlagshoehe": "PRCP mm",
        "shktag": "SNWD cm",
        "pm": "PRES hPa",
        "p0": "PRES hPa",
        "p": "ASLP hPa",
        "upm": "RHAV %",
        "rftu": "RHAV %",
        "lufttemperaturmaximum": "TMAX C",
        "lufttemperaturminimum": "TMIN C",
        "fm": "AWND m/s",
        "f": "AWND m/s",
        "fx": "WSFG m/s",
    },
    missing=[-999],
)

KNMI = Layout(
    "KNMI",
    needs="stn yyyymmdd",
    columns={
        "tx": "TMAX 0.1C",
        "tn": "TMIN 0.1C",
        "tg": "TAVG 0.1C",
        "t": "TOBS 0.1C",
        "td": "DEWP 0.1C",
        "rh": "PRCP 0.1mm",
        "rd": "PRCP 0.1mm",
        "pg": "ASLP 0.1hPa",
        "p": "ASLP 0.1hPa",
        "ug": "RHAV %",
        "u": "RHAV %",
        "fg": "AWND 0.1m/s",
        "fh": "AWND 0.1m/s",
        "fxx": "WSFG 0.1m/s",
        "ddvec": "AWDR deg",
    },
    trace_value=-1,
    prepare=lambda table: table.renamed({"h": "hour"}),
)

METEO_FRANCE = Layout(
    "Météo-France",
    needs="numposte nomusuel",
    columns={
        "tx": "TMAX C",
        "tn": "TMIN C",
        "tm": "TAVG C",
        "t": "TOBS C",
        "rr": "PRCP mm",
        "rr1": "PRCP mm",
        "ffm": "AWND m/s",
        "fxi": "WSFG m/s",
    },
    flag="q{}",
    failed=["2"],
    days={key: f"nb{key}" for key in ("tx", "tn", "tm", "rr")},
)


def _dry_as_zero(table: Table) -> Table:
    """FMI writes -1 for a day without rain, and for ground without snow."""
    depths = {table.find("precipitationamount"), table.find("snowdepth")}
    columns = [
        pc.replace_substring_regex(cells.cast(pa.string()), r"^-1(\.0)?$", "0")
        if at in depths
        else cells
        for at, cells in enumerate(table.columns)
    ]
    return replace(table, columns=columns)


FMI = Layout(
    "FMI",
    needs="observationstation year month day",
    columns={
        "maximumtemperature": "TMAX C",
        "minimumtemperature": "TMIN C",
        "averagetemperature": "TAVG C",
        "airtemperature": "TOBS C",
        "precipitationamount": "PRCP mm",
        "snowdepth": "SNWD cm",
    },
    prepare=_dry_as_zero,
)
FMI_OLD = replace(FMI, needs="year m d timezone")
FMI_OLD_DAILY = replace(
    FMI,
    needs=f"{FMI_OLD.needs} maximumtemperature",
    columns={**FMI.columns, "airtemperature": "TAVG C"},
)

METEOSTAT = Layout(
    "Meteostat",
    needs="year month day tempsource",
    columns={"tmax": "TMAX C", "tmin": "TMIN C", "temp": "TAVG C", "prcp": "PRCP mm"},
    flag="{}source",
    estimated=["dwd_mosmix", "metno_forecast"],
)
METEOSTAT_HOURLY = replace(
    METEOSTAT, needs=f"{METEOSTAT.needs} hour", columns={"temp": "TOBS C", "prcp": "PRCP mm"}
)

RCLIMDEX_HEADER = "year month day rclimdex_pr rclimdex_tx rclimdex_tn"
RCLIMDEX = Layout(
    "RClimDex/Climpact",
    needs="rclimdexpr",
    columns={"rclimdexpr": "PRCP mm", "rclimdextx": "TMAX C", "rclimdextn": "TMIN C"},
    missing=[-99.9, -99, -999, -999.9, -9999],
)

LAYOUTS = (
    *(ECAD_SOURCES, ECAD, CANADA, CANADA_API, CANADA_OLD, CANADA_FRENCH, BOM, DWD, KNMI),
    *(METEO_FRANCE, FMI, FMI_OLD_DAILY, FMI_OLD, METEOSTAT_HOURLY, METEOSTAT, RCLIMDEX),
)
"""The first that matches a table reads it, so a variant stands before its more general form."""
