"""xarray, imported when it is first used. Most commands never need it, and it is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, ForwardRef, TypeAlias

__all__ = ["Xarray", "xr"]

if TYPE_CHECKING:
    import xarray as xr

    Xarray: TypeAlias = xr.DataArray | xr.Dataset
else:
    # `importlib.util.LazyLoader` would do this, but is not safe between threads in Python 3.11.
    class _Deferred:
        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(import_module("xarray"), name)

    xr = _Deferred()
    # Naming the module lets `typing.get_type_hints` resolve this wherever it is used.
    Xarray = ForwardRef("xr.DataArray | xr.Dataset", module=__name__)
