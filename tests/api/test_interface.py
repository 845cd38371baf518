"""Every public function can be explained by an editor, and every message by its reader."""

import ast
import inspect
import re
from pathlib import Path
from typing import get_type_hints

import pytest
from typer.main import get_command

import stationwise as sw
from stationwise.cli import app
from stationwise.model.errors import with_flags, with_keywords

PUBLIC = [getattr(sw, name) for name in sw.__all__]
FUNCTIONS = [*filter(inspect.isfunction, PUBLIC), sw.Network.from_frame]
METHODS = [
    method
    for kind in (sw.Average, sw.Decoding, sw.Indices, sw.Network, sw.SeriesList)
    for name, method in inspect.getmembers(kind, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("stationwise")
]


@pytest.mark.parametrize("function", FUNCTIONS + METHODS, ids=lambda one: one.__qualname__)
def test_every_parameter_is_spelled_out_and_typed(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert name == "self" or parameter.annotation is not parameter.empty
        assert str(parameter.annotation) not in ("Any", "typing.Any")


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda one: one.__qualname__)
def test_every_docstring_has_its_parameters_result_and_example(function):
    text = inspect.getdoc(function)
    listed = re.findall(r"^(\w[\w, ]*) : ", text.partition("\nReturns\n-------\n")[0], re.MULTILINE)
    assert set(", ".join(listed).split(", ")) == set(inspect.signature(function).parameters)
    assert ">>>" in text.partition("\nReturns\n")[2].partition("\nExamples\n--------\n")[2]


@pytest.mark.parametrize(
    "function", [sw.decode, sw.restore, sw.count_days, sw.monthly_means, sw.load]
)
def test_the_types_can_be_resolved_at_run_time(function):
    assert "return" in get_type_hints(function)


def flags_of(command):
    own = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_messages_name_only_options_that_exist():
    flags = flags_of(get_command(app))
    keywords = {name for one in FUNCTIONS for name in inspect.signature(one).parameters}
    below_the_commands = [p for p in Path(sw.__file__).parent.rglob("*.py") if "cli" not in p.parts]
    for path in below_the_commands:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            text = node.value if isinstance(node, ast.Constant) else None
            for marked, flag in re.findall(r"(.?)(?<![\w-])(--[a-z][a-z-]+)", str(text)):
                assert marked == "`" or flag == text, f"{path}: {flag} would reach Python"
                assert flag in flags or with_keywords(f"`{flag}`")[:-1] in keywords, flag


@pytest.mark.parametrize(
    ("written", "keyword"),
    [
        ("`--date-format %d/%m/%y`", "date_format='%d/%m/%y'"),
        ("`--century 1900`", "century=1900"),
        ("`--no-field`", "field=False"),
        ("`--stations FILE`", "stations="),
        ("`--protocol 1F`", "protocols='1F'"),
    ],
)
def test_an_option_is_respelt_for_its_reader(written, keyword):
    assert with_keywords(f"In a--b.csv, add {written}.") == f"In a--b.csv, add {keyword}."
    assert with_flags(written) == written.strip("`")
