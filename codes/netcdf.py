"""Classic netCDF files in memory, through scipy."""

from functools import cache
from io import BytesIO
from typing import Any


def open_netcdf(buffer: BytesIO, mode: str = "r", **options: Any) -> Any:
    return _netcdf_class()(buffer, mode, mmap=False, **options)


def plain_attribute(value: Any) -> Any:
    """Text without its padding, a number or a list of numbers."""
    return value.decode(errors="replace").rstrip() if isinstance(value, bytes) else value.tolist()


def text_attribute(variable: Any, name: str) -> str:
    """Empty if the variable lacks it. A number becomes text, since programs write `units = 1`."""
    return str(plain_attribute(getattr(variable, name, b"")))


@cache
def _netcdf_class() -> Any:
    from scipy.io import netcdf_file  # Here, since it would add a third of a second to every command.

    class InMemory(netcdf_file):
        def __del__(self) -> None:
            """scipy's own closes the file, which fails for a damaged one."""

    return InMemory
