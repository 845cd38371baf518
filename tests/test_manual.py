"""The manual's examples run as they are printed."""

import doctest
import re
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import stationwise as sw
from scripts.run_guide import DOCS, PICTURE, guide_pages, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted(ROOT.glob("src/**/*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """The folder in which a reader has run the README's examples, and then the guide's."""
    with chdir(tmp_path_factory.mktemp("guide")):
        run_examples((ROOT / "README.md").read_text(encoding="utf-8"))
        for page in guide_pages():
            run_examples(page.read_text(encoding="utf-8"))
        return Path.cwd()


def test_the_demo_recovers_its_simulated_truth(worked):
    truth = worked.parents[1] / "truth"
    assert pd.read_csv(truth / "decoding.csv")["right"].min() > 0.99
    annual = pd.read_csv(truth / "average.csv")
    assert (annual["anomaly"] - annual["truth"]).std() < 0.2 * annual["truth"].std()


def test_the_guide_finds_the_faults_that_it_says(worked):
    wrong = pd.read_csv(worked / "checked" / "flags.csv").query("verdict == 'wrong'")
    assert set(wrong["check"]) == {"wrong unit", "decimal slip", "swapped", "stuck"}
    for folder, adjusted in {
        "homogenised": {"DAILY02", "DAILY05"},
        "reviewed": {"DAILY02"},
    }.items():
        breaks = pd.read_csv(worked / folder / "breaks.csv").query("decision == 'keep'")
        assert set(breaks["station"]) == adjusted
    hot = pd.read_csv(worked / "hot_days.csv").query("year <= 2000").sum(numeric_only=True)
    assert hot["as_read"] > hot["expected"] > hot["naive"] > 0


@pytest.mark.parametrize("page", sorted(DOCS.glob("guide/*.md")), ids=lambda page: page.name)
def test_each_page_of_the_guide_is_run_and_draws_its_pictures(worked, page):
    assert page in guide_pages()
    pictures = PICTURE.findall(page.read_text(encoding="utf-8"))
    assert [name for name in pictures if not (worked / name).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"\w+", (DOCS / "reference" / "python.md").read_text(encoding="utf-8"))
    assert set(sw.__all__) <= set(listed)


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
