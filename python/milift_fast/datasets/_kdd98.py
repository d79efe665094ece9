"""The KDD Cup 1998 mailing, which has no control group."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from .. import _inputs
from .._inputs import Array
from .._io import amounts, flags, read_table
from ._download import Location, local_file

if TYPE_CHECKING:
    import pandas as pd

_ID, _RESPONDED, _AMOUNT = "CONTROLN", "TARGET_B", "TARGET_D"


@dataclass(frozen=True, eq=False, repr=False)
class Mailing:
    """People who were all contacted: their features, who responded, and with what amount."""

    __module__ = "milift_fast.datasets"

    X: "pd.DataFrame"
    responded: Array
    amount: Array
    description: str

    def __repr__(self) -> str:
        return f"<Mailing: {self.description}; {len(self.X):,} rows, {self.X.shape[1]} features>"


def load_kdd98(
    path: Location | None = None,
    *,
    part: Literal["learning", "test"] = "learning",
    targets: Location | None = None,
    cache: Location | None = None,
) -> Mailing:
    """The donor mailing of KDD Cup 1998 (Ismail Parsa, Epsilon).

    Args:
        path: A local `cup98LRN.txt` or `cup98VAL.txt`, or its zip file; downloaded if omitted.
        part: Which of the cup's two sets.
        targets: A local `valtargt.txt`, the test set's outcomes; downloaded if omitted.
        cache: The folder for downloads.
    """
    _inputs.require_choice("part", part, ("learning", "test"))
    file, outcome_names = local_file(f"kdd98 {part}", path, cache), [_RESPONDED, _AMOUNT]
    if part == "learning":
        table = outcomes = _read(file, [_ID, *outcome_names])
    else:
        table, people_file = _read(file, [_ID]), file
        file = local_file("kdd98 targets", targets, cache)
        outcomes = read_table(file, numbers=[_ID, *outcome_names]).set_index(_ID)
        if not outcomes.index.is_unique or not table[_ID].isin(outcomes.index).all():
            raise ValueError(
                f"{file} does not have one row for each {_ID} of {people_file}; "
                "pass cup98VAL.txt with valtargt.txt"
            )
        outcomes = outcomes.loc[table[_ID]]
    return Mailing(
        table.drop(columns=[_ID, *outcome_names], errors="ignore"),
        flags(outcomes, _RESPONDED, file),
        amounts(outcomes, _AMOUNT, file),
        f"the real KDD Cup 1998 {part} set",
    )


def _read(file: Path, numbers: Sequence[str]) -> "pd.DataFrame":
    if file.suffix.lower() != ".zip":
        return read_table(file, numbers=numbers, text=["ZIP"], rest=True)
    try:
        with zipfile.ZipFile(file) as archive, tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, file.stem + ".txt")
            largest = max(archive.infolist(), key=lambda member: member.file_size)
            with archive.open(largest) as source, unpacked.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            return _read(unpacked, numbers)
    except zipfile.BadZipFile as error:
        raise ValueError(f"{file} is damaged ({error}); download it again") from error
