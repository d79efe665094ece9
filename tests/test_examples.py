import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if "```python" in page.read_text()
]


@pytest.mark.filterwarnings("ignore")
def test_the_lightning_model_beats_random():
    pytest.importorskip("lightning", reason="pip install lightning")
    from examples import lightning_model

    auuc, random = lightning_model.main()
    assert auuc > random + 0.005


def test_the_promotion_earns_where_contacting_everyone_loses():
    from examples import promotion

    chosen, everyone = promotion.main()
    assert chosen.low > 0 > everyone.high


def test_the_donor_mailing_beats_mailing_everyone():
    from examples import donor_mailing

    chosen, everyone = donor_mailing.main()
    assert chosen.value > 1.5 * everyone.value > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.S):
        exec(block, names)
    assert "mf" in names
