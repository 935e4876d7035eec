"""The examples in the manual and in docstrings run, and generated pages are current."""

import doctest
import importlib
import pkgutil
import re
import textwrap
from pathlib import Path

import pytest
import settings_reference

import pelton

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class BoxChecker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        """Spare the pages the empty line below a table."""
        return super().check_output(want, got.replace("┘\n\n", "┘\n"), optionflags)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    examples = doctest.DocTestParser().get_doctest(page.read_text("utf-8"), names, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(BoxChecker()).run(examples)
    assert outcome.failed == 0 < outcome.attempted


def test_examples_in_docstrings():
    packages = [importlib.import_module(name) for name in ("pelton", "pelton.kernels", "pelton.planner")]
    found = (pkgutil.walk_packages(p.__path__, f"{p.__name__}.", lambda name: None) for p in packages)
    # Another system's modules can't be imported, apart from the one that spells paths.
    names = {each.name for walk in found for each in walk if not each.name.startswith("pelton.platform.")}
    modules = [importlib.import_module(name) for name in sorted({*names, "pelton.platform.windows.paths"})]
    outcomes = [doctest.testmod(each) for each in modules if ">>>" in Path(each.__file__).read_text("utf-8")]
    assert sum(outcome.failed for outcome in outcomes) == 0 < sum(outcome.attempted for outcome in outcomes)


def test_links_and_paths_lead_somewhere():
    for page in PAGES:
        text = page.read_text("utf-8")
        targets = [page.parent / link for link in re.findall(r"\]\(([\w./-]+\.md)", text)]
        targets += [
            ROOT / path for path in re.findall(r"`((?:engine|kernels|planner|examples)/[\w./]*)`", text)
        ]
        assert [target for target in targets if not target.exists()] == []


def test_excerpts_are_in_the_source():
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    excerpts = re.findall(r"`([\w/]+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL)
    assert len(excerpts) == page.count("```python") > 0
    for path, excerpt in excerpts:
        source = (ROOT / path).read_text("utf-8")
        assert excerpt in source or textwrap.indent(excerpt, "    ") in source


def test_settings_page_is_current(regenerate):
    if regenerate:
        settings_reference.PAGE.write_text(settings_reference.render(), "utf-8")
    assert settings_reference.PAGE.read_text("utf-8") == settings_reference.render()


def test_every_public_name_exists():
    assert [name for name in pelton.__all__ if not hasattr(pelton, name)] == []
    assert not hasattr(pelton, "Connexion")
