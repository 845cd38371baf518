"""From plain data to the result that a user holds."""

from dataclasses import fields
from typing import Any, TypeVar

Result = TypeVar("Result")


def extended(plain: Any, kind: type[Result]) -> Result:
    """The same data as an instance of `kind`, a subclass that adds only methods."""
    return kind(**{field.name: getattr(plain, field.name) for field in fields(plain)})
