"""Downloads from NOAA."""

from stationwise.io.fetch import fetch_daily, fetch_monthly, fetch_stations

__all__ = ["fetch_daily", "fetch_monthly", "fetch_stations"]
