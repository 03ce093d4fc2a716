"""The manual's examples load, and what it points to exists."""

import json
import re
from pathlib import Path

import pytest

from wakeful.gateway.config.settings import read_settings
from wakeful.lifecycle.job_files.definition import read_definition
from wakeful.lifecycle.prompts import read_prompt
from wakeful.scheduler.jobs.spec import JobSpec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language, *names):
    pages = [page for page in PAGES if not names or page.name in names]
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = [block for page in pages for block in pattern.findall(page.read_text())]
    assert found
    return found


def test_the_settings_examples_load(tmp_path):
    defaults = read_settings(tmp_path / "agent.toml", {})
    for text in examples("toml"):
        if not text.startswith("[project"):
            (tmp_path / "agent.toml").write_text(text)
            assert read_settings(tmp_path / "agent.toml", {}) != defaults, text


def test_the_job_examples_load():
    for text in examples("markdown", "automation.md"):
        assert read_definition(text, "example", None, 1001).spec.body
    for text in examples("json", "schedules.md"):
        assert JobSpec.parse(json.loads(text)).body


async def test_the_lifecycle_examples_load(app):
    for text in examples("markdown", "lifecycle.md"):
        (app.home / "BOOT.md").write_text(f"{text}\nSay hello.")
        assert read_prompt(app.home / "BOOT.md", app.people).prompt.endswith("Say hello.")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_named_tests_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in slugs, f"{path}#{anchor}"
    for path, name in re.findall(r"`([\w/]+\.py)::(\w+)`", text):
        assert f"def {name}(" in (ROOT / "tests" / path).read_text(), name


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`(\w+/[\w/.-]*)`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 30
    assert [path for path in named if not (ROOT / path).exists()] == []
