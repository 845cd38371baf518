"""The manual's examples run as they are printed."""

import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted(ROOT.glob("src/**/*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


def test_the_examples_run_and_recover_the_simulated_truth(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("docs/guide/examples.md", "docs/guide/python.md", "README.md"):
        for language, code in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
            if language == "python":
                exec(code, names)
            for line in re.findall(r"^stationwise (.*)", code, re.MULTILINE):
                run = cli(*shlex.split(line, comments=True))
                assert run.status == 0, f"{line}\n{run.err}"

    assert pd.read_csv("out/demo/truth/decoding.csv")["right"].min() > 0.99
    annual = pd.read_csv("out/demo/truth/average.csv")
    assert (annual["anomaly"] - annual["truth"]).std() < 0.2 * annual["truth"].std()
    hot = pd.read_csv("out/hot_days.csv").query("year < 1977")
    assert hot["as_read"].sum() > hot["naive"].sum() > 0
    assert pd.read_csv("out/germany/stations.csv")["station"].nunique() == 6


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(import_module(module))
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
