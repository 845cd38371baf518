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
        "TMAX 0.1C": "tx",
        "TMIN 0.1C": "tn",
        "TAVG 0.1C": "tg",
        "PRCP 0.1mm": "rr",
        "ASLP 0.1hPa": "pp",
        "SNWD cm": "sd",
        "RHAV %": "hu",
        "AWDR deg": "dd",
        "AWND 0.1m/s": "fg",
        "WSFG 0.1m/s": "fx",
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
        "TMAX C": "maxtemp maxtemperature meanmaxtemp",
        "TMIN C": "mintemp mintemperature meanmintemp",
        "TAVG C": "meantemp meantemperature",
        "TOBS C": "temp",
        "DEWP C": "dewpointtemp",
        "PRCP mm": "totalprecip totalprecipitation precipamount",
        "RAIN mm": "totalrain",
        "SNOW cm": "totalsnow",
        "SNWD cm": "snowongrnd snowonground",
        "PRES kPa": "stnpress stationpressure",
        "RHAV %": "relhum relativehumidity",
        "AWND km/h": "windspd",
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
        "TMAX C": "tempmax",
        "TMIN C": "tempmin",
        "TAVG C": "tempmoy",
        "TOBS C": "temp",
        "PRCP mm": "preciptot",
        "RAIN mm": "pluietot",
        "SNOW cm": "neigetot",
        "SNWD cm": "neigeausol",
    },
    station="idclimatologique",
    flag="{}indicateur",
)

BOM = Layout(
    "Bureau of Meteorology",
    needs="bureauofmeteorologystationnumber",
    columns={
        "TMAX C": "maximumtemperature meanmaximumtemperature",
        "TMIN C": "minimumtemperature meanminimumtemperature",
        "PRCP mm": "rainfallamount",
    },
    station="bureauofmeteorologystationnumber",
)

DWD = Layout(
    "DWD",
    needs="stationsid",
    columns={
        "TMAX C": "txk motx lufttemperaturmaximum",
        "TMIN C": "tnk motn lufttemperaturminimum",
        "TAVG C": "tmk mott",
        "TOBS C": "tttu tt tt10 ttter",
        "DEWP C": "td",
        "PRCP mm": "rsk rs r1 morr niederschlagshoehe",
        "SNWD cm": "shktag",
        "PRES hPa": "pm p0",
        "ASLP hPa": "p",
        "RHAV %": "upm rftu",
        "AWND m/s": "fm f",
        "WSFG m/s": "fx",
    },
    missing=[-999],
)

KNMI = Layout(
    "KNMI",
    needs="stn yyyymmdd",
    columns={
        "TMAX 0.1C": "tx",
        "TMIN 0.1C": "tn",
        "TAVG 0.1C": "tg",
        "TOBS 0.1C": "t",
        "DEWP 0.1C": "td",
        "PRCP 0.1mm": "rh rd",
        "ASLP 0.1hPa": "pg p",
        "RHAV %": "ug u",
        "AWND 0.1m/s": "fg fh",
        "WSFG 0.1m/s": "fxx",
        "AWDR deg": "ddvec",
    },
    trace_value=-1,
    prepare=lambda table: table.renamed({"h": "hour"}),
)

METEO_FRANCE = Layout(
    "Météo-France",
    needs="numposte nomusuel",
    columns={
        "TMAX C": "tx",
        "TMIN C": "tn",
        "TAVG C": "tm",
        "TOBS C": "t",
        "PRCP mm": "rr rr1",
        "AWND m/s": "ffm",
        "WSFG m/s": "fxi",
    },
    flag="q{}",
    failed=["2"],
    days={key: f"nb{key}" for key in ("tx", "tn", "tm", "rr")},
)


def _dry_as_zero(table: Table) -> Table:
    """FMI writes -1 for a day without rain, and for ground without snow."""
    for at in table.find_all("precipitationamount snowdepth"):
        text = table.columns[at].cast(pa.string())
        table = table.with_cells(at, pc.replace_substring_regex(text, r"^-1(\.0)?$", "0"))
    return table


FMI = Layout(
    "FMI",
    needs="observationstation year month day",
    columns={
        "TMAX C": "maximumtemperature",
        "TMIN C": "minimumtemperature",
        "TAVG C": "averagetemperature",
        "TOBS C": "airtemperature",
        "PRCP mm": "precipitationamount",
        "SNWD cm": "snowdepth",
    },
    prepare=_dry_as_zero,
)
FMI_OLD = replace(FMI, needs="year m d timezone")
FMI_OLD_DAILY = replace(
    FMI,
    needs=f"{FMI_OLD.needs} maximumtemperature",
    columns={**FMI.columns, "TOBS C": "", "TAVG C": "airtemperature averagetemperature"},
)

METEOSTAT = Layout(
    "Meteostat",
    needs="year month day tempsource",
    columns={"TMAX C": "tmax", "TMIN C": "tmin", "TAVG C": "temp", "PRCP mm": "prcp"},
    flag="{}source",
    estimated=["dwd_mosmix", "metno_forecast"],
)
METEOSTAT_HOURLY = replace(
    METEOSTAT, needs=f"{METEOSTAT.needs} hour", columns={"TOBS C": "temp", "PRCP mm": "prcp"}
)

RCLIMDEX_HEADER = "year month day rclimdex_pr rclimdex_tx rclimdex_tn"
RCLIMDEX = Layout(
    "RClimDex/Climpact",
    needs="rclimdexpr",
    columns={"PRCP mm": "rclimdexpr", "TMAX C": "rclimdextx", "TMIN C": "rclimdextn"},
    missing=[-99.9, -99, -999, -999.9, -9999],
)

LAYOUTS = (
    *(ECAD_SOURCES, ECAD, CANADA, CANADA_API, CANADA_OLD, CANADA_FRENCH, BOM, DWD, KNMI),
    *(METEO_FRANCE, FMI, FMI_OLD_DAILY, FMI_OLD, METEOSTAT_HOURLY, METEOSTAT, RCLIMDEX),
)
"""The first that matches a table reads it, so a variant stands before its more general form."""
