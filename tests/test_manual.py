"""Runs the manual's Python, and holds it to the output that it shows.

With `MILIFT_REWRITE_MANUAL=1`, the pages get today's output instead.
"""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```\n)?", re.S)
NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e-?\d+)?")


def words_and_numbers(text):
    numbers = [float(number.replace(",", "")) for number in NUMBER.findall(text)]
    return NUMBER.sub(" # ", text).split(), numbers


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_they_show(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, outputs = {}, []

    def with_output(example):
        exec(example[1], names)
        printed = re.sub(r" +\n", "\n", capsys.readouterr().out)
        outputs.append((printed, example[2] or ""))
        return f"```python\n{example[1]}```\n" + (f"\n```text\n{printed}```\n" if printed else "")

    rewritten = EXAMPLE.sub(with_output, page.read_text())
    if os.environ.get("MILIFT_REWRITE_MANUAL"):
        page.write_text(rewritten)
        pytest.skip("rewritten")
    assert outputs
    for printed, shown in outputs:
        words, numbers = words_and_numbers(printed)
        shown_words, shown_numbers = words_and_numbers(shown)
        assert words == shown_words
        # Another processor or library's version moves a fit a little.
        assert numbers == pytest.approx(shown_numbers, rel=0.1, abs=0.011)
