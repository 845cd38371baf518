"""What the names of a table's columns say: dates, stations, positions, elements and units."""

import re
import unicodedata
from functools import lru_cache

from stationwise.io.elements import quantity_of
from stationwise.io.options import parse_scale
from stationwise.io.piece import FIRST_YEAR, LAST_YEAR
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid

ANY_TEMPERATURE = "TOBS"
"""What a column that is only called "temperature" holds."""
WITHIN_YEAR = frozenset({"month", "day", "day of year"})

_remembered = lru_cache(maxsize=1 << 16)
"""Every file of an archive has the same names. The size is above any table's width."""
_TIME_ZONE = re.compile(r"(?i)[ ,_]+(?:GMT|UTC) ?[-+][\d:]+$")
_BRACKETED = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]?")
_STATISTIC_IN_BRACKETS = re.compile(r"(?i)[(\[]((?:max|min)(?:imum)?|high|low|mean|avg)\.?[)\]]")
# A unit at the end of a name without brackets, as in `tmax_c`, `Temp °F` or `tmaxf`.
_UNIT_SUFFIX = re.compile(
    r"(?i)(?:(?:[\s_.,/-]+(?:in[\s_])?|(?=[°º]))((?:[°º]|deg(?:rees?)?[\s_.]?)?"
    r"(?:[cfk]|celsius|fahrenheit|kelvin)|mm|cm|in|inch|inches|hpa|mb|inhg)|(?:(?<=temp|tmax|tmin)|(?<=tmp))([cf]))$"
)
_T = "(?:air)?(?:t|ta|temp|tmp|temperatur|temperature?s?|temperatura|lufttemperatur)(?:2m)?"
_ANGLE_FORM = "(?:deg|degrees|dd|dec|decimal|dms)?"
_PERIOD = "(?:mensal|diaria)?"

# Each role's patterns, best first, for names as `key` reduces them.
_ROLES = {
    "date": (
        "(?:obs|observation|local|mess)?(?:date|datum)(?:time|local|utc|beginn)?|timestamp"
        "|yyyymm(?:dd)?(?:hh)?|aaaamm(?:jj)?(?:hh)?|yearmoda|年月日時?|年月|日期|날짜|일시|дата",
        "data(?:medicao)?|fecha|dato|valid|yearmonth|period|representativ(?:tdygn|manad)",
    ),
    "year": ("(?:local)?year|yyyy|yy|yr|jahr|annee|anno|ano|ar|jaar|vuosi|rok|年|год",),
    "month": (
        "(?:local)?month|mon|mo|monat|mois|mese?|manad|maand|kk|kuukausi|月|месяц",
        "mm|mn|m",
    ),
    "day": ("(?:local)?day|dy|tag|jour|giorno|dia|dag|pv|paiva|日|день", "dd|d"),
    "day of year": ("doy|dayofyear|yday|jday|julianday|diajuliano|jourjulien",),
    "time": ("(?:local)?hour|hh|hora(?:utc|medicao)?|heure|stunde|uur|時", "time|tid|zeit|klo|hr"),
    "minute": ("minute",),
    "station": (
        "(?:stations?|stn|site|wmo|climate)(?:id|code|number|no|nr|identifier)|staid|numposte"
        "|(?:id|code?|codigo)(?:station|estacao|estacion)|indicativo|fmisid",
        "(?:observation)?station|stn|site|stasjon|estacao|estacion|stazione|wmo|지점",
        "id|code",
    ),
    "name": (
        "(?:stations?|sta|site)name|name|navn|nom|nomusuel|nombre|nome|nomdelastation|location|city",
    ),
    "latitude": (
        "(?:station|decimal)?(?:lat|latitude?|latitudine)(?:[ns]|north|south|norte|sur)?"
        f"{_ANGLE_FORM}|breite|geo(?:gr)?breite|широта|緯度",
    ),
    "longitude": (
        "(?:station|decimal)?(?:lon|long|longitude?|longitudine)(?:[ewo]|east|west|o?este)?"
        f"{_ANGLE_FORM}|lng|lange|geo(?:gr)?laenge|долгота|経度",
    ),
    "elevation": (
        "(?:elev|elevation|alt|alti|altitude?|height|hght|stnelev|elevacion|altitudine|hoogte"
        "|(?:stations)?hoe?he)(?:m|ft|masl)?",
    ),
    "element": ("element|variable|datatype|parameter",),
    "unit": ("units?",),
    "value": ("value|datavalue|val|wert|valor|valeur|archived",),
}
_CLAIMS = [(role, rank) for role, patterns in _ROLES.items() for rank in range(len(patterns))]
_ANY_ROLE = re.compile("|".join(f"({_ROLES[role][rank]})" for role, rank in _CLAIMS))
_ELEMENTS = {
    "TMAX": f"tx|tasmax|(?:daily)?(?:max|maximum|high|hi(?!t$)){_T}|"
    f"{_T}(?:max|maximum|high|(?<!^t)hi|maxima|maximale){_PERIOD}"
    "|maxtp|maksimumstemperatur|hochsttemperatur|ylinlampotila|日?最高[気气]温|최고기온",
    "TMIN": f"tn|tasmin|(?:daily)?(?:min|minimum|low|lo(?!t$)){_T}|"
    f"{_T}(?:min|minimum|low|lo|minima|minimale){_PERIOD}"
    "|mintp|minimumstemperatur|tiefsttemperatur|alinlampotila|日?最低[気气]温|최저기온",
    "TAVG": f"tg|tm|tas|(?:daily|monthly)?(?:mean|avg|average){_T}|middeltemperatur"
    f"|{_T}(?:comp)?(?:mean|avg|ave|average|med|media|moy|moyenne|mittel){_PERIOD}"
    "|日?平均[気气]温|평균기온",
    "TOBS": f"{_T}|tair|tobs|(?:hourly)?drybulb(?:temperature)?|気温"
    "|temperaturadoarbulbosecohoraria",
    "PRCP": "pr|rr|ppt|(?:total)?(?:precip|precipitation|rain|rainfall)(?:amount|sum)?|nedbør"
    "|precipitacao(?:total)?(?:mensal|diario|horario)?|precipitacion|niederschlag|降水量の合計",
    "PRES": "(?:air|station)?pressure|press|luftdruck|lufttryck|pressaoatmosferica(?:mediamensal)?",
    "ASLP": "slp|mslp|psl|sealevelpressure",
    "DEWP": "dewpoint(?:temperature)?|td",
    "AWND": "windspeed|wspd|sfcwind|middelvind",
    "AWDR": "winddirection|winddir|wdir",
    "RHAV": "(?:relative)?humidity|hurs|relativluftfuktighet|umidaderelativamedia",
    "SNWD": "snowdepth|snødybde",
}
# These could be of anything, so they count only beside a unit of temperature: `High (°F)`.
_BARE_STATISTICS = {
    "TMAX": "(?:daily|day|daytime)?(?:high|hi|highest|max|maximum|maxima|maxi)",
    "TMIN": "(?:daily|night|overnight)?(?:low|lo|lowest|min|minimum|minima|mini)",
    "TAVG": "(?:daily)?(?:mean|avg|average|media|moyenne|mittel)",
}
_MONTH_NAMES = (
    *("jan|ene|gen", "feb|fev", "mar|mrz|mrt", "apr|avr|abr", "may|mai|mag|mei|maj"),
    *("jun|juin|giu", "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|out|ott", "nov"),
    "dec|dez|dic|des",
)


@_remembered
def words(name: str) -> str:
    """A name's words in lower case, without accents, punctuation and whatever is in brackets."""
    plain = _BRACKETED.sub("", unicodedata.normalize("NFKD", name)).casefold()
    letters = "".join(c if c.isalnum() else " " for c in plain if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", " ".join(letters.split()))


@_remembered
def key(name: str) -> str:
    """A name's `words` without the spaces: `Max Temp (°C)` is maxtemp."""
    return words(name).replace(" ", "")


@_remembered
def role_of(name: str) -> tuple[str, int] | None:
    """The part that a column plays, such as "date", and the rank of its claim to it."""
    match = _ANY_ROLE.fullmatch(key(_TIME_ZONE.sub("", name)))
    return _CLAIMS[match.lastindex - 1] if match and match.lastindex else None


def role_name(name: str) -> str | None:
    """The part that a column plays, without the rank."""
    return claim[0] if (claim := role_of(name)) else None


@_remembered
def element_of(name: str) -> str | None:
    """GHCN's name for what a column holds, if the column's name is a common one."""
    # Brackets mostly hold a unit, but those of `Temperature (max)` are part of the name.
    name = _STATISTIC_IN_BRACKETS.sub(r" \1", name) if re.fullmatch(_T, key(name)) else name
    for plain in (key(name), key(_UNIT_SUFFIX.sub("", _BRACKETED.sub("", name).strip()))):
        for element, pattern in _ELEMENTS.items():
            if re.fullmatch(pattern, plain):
                return element
        if quantity_of(plain.upper()):
            return plain.upper()
    bare = (one for one, pattern in _BARE_STATISTICS.items() if re.fullmatch(pattern, plain))
    statistic = next(bare, None)
    scale = scale_in(name) if statistic else None
    return statistic if scale and scale.unit.dimension == "temperature" else None


@_remembered
def scale_in(name: str) -> Grid | None:
    """The unit that a name carries, as in `Tmax (°C)`, `TX [0.1 degC]` or `temp_f`."""
    name = unicodedata.normalize("NFKC", name.replace("º", "°")).strip()
    suffix = _UNIT_SUFFIX.search(_BRACKETED.sub("", name).strip())
    for text in [
        *reversed(_BRACKETED.findall(name)),
        *([suffix[1] or suffix[2]] if suffix else []),
    ]:
        spelled = re.sub(r"(?i)^(?:tenths? of(?: an?)?|1/10|0,1)", "0.1", text.strip())
        spelled = re.sub(r"(.+?) ?/ ?10$", r"0.1\1", spelled)
        try:
            # A lone symbol before C or F is a degree sign, however an encoding has garbled it.
            return parse_scale(re.sub(r"[^\x00-\x7f]+(?=\s?[CF]$)", "", spelled))
        except StationwiseError:
            continue
    return None


def scale_of(cell: str) -> Grid | None:
    """The unit that a cell holds by itself, with or without brackets."""
    return scale_in(f"({cell.strip('()[] ')})")


def month_of(name: str) -> int | None:
    """The month, from 1, whose name or abbreviation this is."""
    plain = key(name)
    return next((n for n, names in enumerate(_MONTH_NAMES, 1) if re.match(names, plain)), None)


def year_of(name: str) -> int | None:
    """The year that a column is named after, if any."""
    return int(name) if name.isdecimal() and FIRST_YEAR <= int(name[:5]) <= LAST_YEAR else None


def meaning_of(name: str) -> str | None:
    """A column's role, or else its element."""
    return role_name(name) or element_of(name)


def is_known(name: str) -> bool:
    """Whether a cell reads like a column's name."""
    return meaning_of(name) is not None
