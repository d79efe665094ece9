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

_ID = "CONTROLN"
_RESPONDED = "TARGET_B"
_AMOUNT = "TARGET_D"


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
    file = local_file(f"kdd98 {part}", path, cache)
    if part == "learning":
        outcomes_file = file
        table = outcomes = _read(file, [_ID, _RESPONDED, _AMOUNT])
    else:
        table = _read(file, [_ID])
        outcomes_file = local_file("kdd98 targets", targets, cache)
        outcomes = read_table(outcomes_file, numbers=[_ID, _RESPONDED, _AMOUNT]).set_index(_ID)
        if not outcomes.index.is_unique or not table[_ID].isin(outcomes.index).all():
            raise ValueError(
                f"{outcomes_file} does not have one row for each {_ID} of {file}; "
                "pass cup98VAL.txt with valtargt.txt"
            )
        outcomes = outcomes.loc[table[_ID]]
    return Mailing(
        X=table.drop(columns=[_ID, _RESPONDED, _AMOUNT], errors="ignore"),
        responded=flags(outcomes, _RESPONDED, outcomes_file),
        amount=amounts(outcomes, _AMOUNT, outcomes_file),
        description=f"the real KDD Cup 1998 {part} set",
    )


def _read(file: Path, numbers: Sequence[str]) -> "pd.DataFrame":
    """Every column of one of the cup's files, or of the largest file in a zip archive."""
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
