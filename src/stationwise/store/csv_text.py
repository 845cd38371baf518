"""Moved to `tables`."""

from stationwise.store.tables import write_csv

__all__ = ["write_csv"]
