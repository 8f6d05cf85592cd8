"""Every example in the manual runs, its links resolve, and the reference is current."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run_in_order_without_a_warning(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    plt.close("all")
    assert "nostra" in names


@pytest.mark.parametrize(
    ("study", "line"),
    [("table_4", "mon[2,1](1)(1)(1)(1)"), ("independence", "raises independence: holds")],
)
def test_the_studies_run(study, line, capsys):
    runpy.run_path(ROOT / "studies" / f"{study}.py")
    assert line in capsys.readouterr().out


def test_links_between_pages_resolve():
    for page in PAGES:
        for target in re.findall(
            r"\]\(([\w./-]+\.(?:md|png|py))[#)]", page.read_text(encoding="utf-8")
        ):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_api_reference_matches_the_docstrings():
    reference = runpy.run_path(ROOT / "docs" / "make_reference.py")["reference"]()
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == reference
