from .api.analyses import count_days, quantile_trend, records, restore
from .api.average import average
from .api.check import check
from .api.decode import decode, decode_archive
from .api.demo import demo
from .api.fetch import fetch_daily, fetch_monthly, fetch_stations
from .api.homogenise import homogenise
from .api.indices import indices
from .api.inspect import inspect
from .api.load import load
from .api.monthly import monthly_means
from .api.plot import plot
from .api.reading import read_network, read_series, read_stations
from .model.errors import InputError, StationwiseError
from .model.series import Series
from .precision.protocol import Protocol
from .results.average import Average
from .results.checked import Checked
from .results.decoding import DecodedArchive, Decoding
from .results.homogenised import Homogenised
from .results.indices import Indices
from .results.network import Network
from .results.series import SeriesList

__all__ = [
    "Average",
    "Checked",
    "DecodedArchive",
    "Decoding",
    "Homogenised",
    "Indices",
    "InputError",
    "Network",
    "Protocol",
    "Series",
    "SeriesList",
    "StationwiseError",
    "average",
    "check",
    "count_days",
    "decode",
    "decode_archive",
    "demo",
    "fetch_daily",
    "fetch_monthly",
    "fetch_stations",
    "homogenise",
    "indices",
    "inspect",
    "load",
    "monthly_means",
    "plot",
    "quantile_trend",
    "read_network",
    "read_series",
    "read_stations",
    "records",
    "restore",
]
