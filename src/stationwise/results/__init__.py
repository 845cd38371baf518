"""The results that users hold: the plain data of the lower layers, with pictures and xarray."""
