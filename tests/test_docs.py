import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """A page's Python blocks as one script, each line where it is on the page."""
    text, script = PAGES[page].read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples_run_in_an_empty_folder_without_measured_data(page, tmp_path):
    script = tmp_path / f"{page}.py"
    script.write_text(examples(page), encoding="utf-8")
    folder = tmp_path / "empty"
    folder.mkdir()
    # With this renderer, figure.show() opens no browser.
    changes = {"VKBENCH_DATA": str(folder), "VKBENCH_CACHE": str(folder), "PLOTLY_RENDERER": "json"}
    result = subprocess.run(
        [sys.executable, script], cwd=folder, env=os.environ | changes, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(
        r"```.*?```|`[^`]*`|\$[^$]*\$", "", PAGES[page].read_text(encoding="utf-8"), flags=re.DOTALL
    )
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_links_lead_to_headings(page):
    def prose(path):
        return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)

    def anchors(path):
        headings = re.findall(r"^#+ (.*)", prose(path), flags=re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\((?!\w+:)([^)#]*)#([^)]+)\)", prose(page))
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []
