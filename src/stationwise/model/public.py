"""What makes a function public: every option is spelled out, documented and checked by name."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ForwardRef, ParamSpec, TypeVar, get_args

from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Spell out a function's `**options: Unpack[...]`, and refuse the names that it lacks.

    Editors read the options from the annotation. `help`, notebooks and `inspect` read the
    signature and the docstring, in which each option then stands by itself.
    """
    signature = inspect.signature(function)
    parameters = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
    entries = ""
    if "options" in signature.parameters:
        (group,) = get_args(signature.parameters["options"].annotation)
        for name, declared in group.__annotations__.items():
            kind, help = get_args(declared)
            kind = kind.__forward_arg__ if isinstance(kind, ForwardRef) else kind
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=kind))
            shown = str(kind).replace("collections.abc.", "").removesuffix(" | None")
            entries += f"\n{name} : {shown}, optional\n    {help.text}"
    known = [one.name for one in parameters]

    @wraps(function)
    def checked(*data: Parameters.args, **options: Parameters.kwargs) -> Result:
        for name in options:
            if name not in known:
                close = near_matches(name, known, likeness=0.6)
                advice = f"Did you mean {close[0]}=?" if close else f"It has {', '.join(known)}."
                raise StationwiseError(f"{function.__name__} has no option {name!r}. {advice}")
        return function(*data, **options)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    checked.__doc__ = (inspect.getdoc(function) or "").replace(
        "\n\nReturns\n", f"{entries}\n\nReturns\n", 1
    )
    return checked
