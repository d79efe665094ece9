"""`milift reproduce`."""

from collections.abc import Sequence
from pathlib import Path

from .._reproduce import bag_study, profit_table, uplift_tables
from .options import UsageError


def reproduce(
    data: str,
    file: Path | None,
    test_file: Path | None,
    targets: Path | None,
    tables: Sequence[int],
    reduced: bool,
    repeats: int | None,
    out: Path | None,
    study: bool,
) -> str:
    out = out or Path(f"reproduce-{data}{'-study' * study}{'-reduced' if reduced else ''}.json")
    if study and (tables or data == "kdd98"):
        raise UsageError(
            "--study has tables of its own, and needs a control group; drop --table, or use "
            "other data"
        )
    if not study and data in ("starbucks", "social-pressure", "simulated-campaign"):
        raise UsageError(f"the paper has no table for {data}; add --study")
    if data == "kdd98":
        if tables or reduced:
            raise UsageError("kdd98 has one table and one setting; drop --table, --reduced")
        if bool(test_file) != bool(targets) or (test_file and not file):
            raise UsageError("give --file alone, or with both --test-file and --targets")
        text = profit_table(file, test_file, targets, repeats or 3, out)
    else:
        if test_file or targets:
            raise UsageError("--test-file and --targets are for kdd98; leave them out")
        if file and data.startswith("simulated"):
            raise UsageError(f"{data} reads no file; leave out --file")
        if study:
            text = bag_study(data, file, reduced, repeats or 10, out)
        else:
            numbers = sorted(set(tables or (2, 3, 4)))
            text = uplift_tables(data, file, numbers, reduced, repeats or 5, out)
    return f"{text}\n\nEvery fit's figures are in {out}."
