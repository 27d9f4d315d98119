import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import jaxbandits as jb
from jaxbandits.io import catalogue

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})
    plt.close("all")


def test_the_study_page_is_valid_and_complete(tmp_path):
    page = ROOT / "docs/studies.md"
    (tmp_path / "study.toml").write_text(blocks(page, "toml")[0])
    assert list(jb.read_study(tmp_path / "study.toml").methods) == ["top_two", "SBC, one switch"]
    (tmp_path / "study.toml").write_text("".join(blocks(page, "toml")[:2]))
    assert jb.read_study(tmp_path / "study.toml").plan.layout.cells == 36
    kinds = {*catalogue.ENVIRONMENTS, *catalogue.AGENTS, *catalogue.EXPLORERS}
    assert kinds <= set(re.findall(r"`(\w+)`", page.read_text(encoding="utf-8")))


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./]+\.md)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).is_file(), f"{page.name} links to {target}"


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_api.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == page, "run docs/make_api.py"


def test_every_experiment_is_listed():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/experiments.md").read_text(encoding="utf-8")))
    assert {path.stem for path in ROOT.glob("experiments/[a-z]*.py")} - {"output"} <= listed
