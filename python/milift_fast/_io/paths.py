"""Which files a name stands for, and what their extensions mean."""

import glob
import itertools
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

_EXTENSIONS = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
_OTHER_FORMATS = {
    ".dta": "a Stata file",
    ".sav": "an SPSS file",
    ".sas7bdat": "a SAS file",
    ".xpt": "a SAS file",
    ".rds": "an R file",
    ".rdata": "an R file",
    ".rda": "an R file",
    ".feather": "an Arrow file",
    ".arrow": "an Arrow file",
    ".orc": "an ORC file",
    ".avro": "an Avro file",
    ".pkl": "a pickle",
    ".json": "JSON",
    ".jsonl": "JSON",
    ".zip": "an archive",
    ".zst": "an archive",
    ".bz2": "an archive",
    ".xz": "an archive",
}
# Their folders keep deleted rows, which only their own readers know to skip.
_TABLE_FORMATS = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def has_table_extension(path: Path) -> bool:
    return path.name.lower().endswith(_EXTENSIONS)


def require_table_extension(path: Path) -> None:
    if not has_table_extension(path):
        raise ValueError(f"{path} has no known extension; end it in {', '.join(_EXTENSIONS)}")


def files_of(source: Path) -> list[Path]:
    """A file, the tables in and under a folder, or a glob's matches, in order of name."""
    if source.is_file():
        files = [source]
    elif source.is_dir():
        # Spark leaves its own files and folders beside the parts.
        files = [
            path
            for path in source.rglob("*")
            if path.is_file()
            and has_table_extension(path)
            and not any(part[0] in "._" for part in path.relative_to(source).parts)
        ]
    else:
        files = [
            path for path in map(Path, glob.glob(str(source), recursive=True)) if path.is_file()
        ]
    if not files:
        raise FileNotFoundError(
            f"{source} is not a file, and holds or matches none; check the path"
        )
    if len({is_parquet(path) for path in files}) > 1:
        raise ValueError(f"{source} has both Parquet and text files; pick one kind with a glob")
    for path in files:
        if kind := _OTHER_FORMATS.get(path.suffix.lower()):
            raise ValueError(f"{path} is {kind}; unpack it, or save it as CSV UTF-8 or as Parquet")
    if not source.is_file():
        _refuse_table_formats(files)
    return sorted(files)


def _refuse_table_formats(files: list[Path]) -> None:
    for folder in {above for path in files for above in path.absolute().parents}:
        for marker, name in _TABLE_FORMATS.items():
            if any(folder.glob(marker)):
                raise ValueError(
                    f"{folder} is a table of {name}, whose files still hold deleted and older "
                    "rows; export its current rows as plain Parquet, as with Spark's "
                    f"spark.read.format('{name.split()[0].lower()}').load(...).write.parquet(...)"
                )


def would_hold(source: Path, path: Path) -> bool:
    """Whether a new file would be among those of this folder or glob."""
    root, pattern = _root_and_pattern(source)
    if source.is_file() or not path.resolve().is_relative_to(root.resolve()):
        return False
    if source.is_dir():
        return has_table_extension(path)
    return _matches(pattern, path.resolve().relative_to(root.resolve()).parts)


def partitions(source: Path, files: list[Path]) -> dict[str, list[str | None]]:
    """Folders such as arm=treated hold a column, but those above the source do not."""
    root = source if source.is_dir() else _root_and_pattern(source)[0]
    folders = [() if source.is_file() else path.relative_to(root).parts[:-1] for path in files]
    pairs = [[name.partition("=") for name in own if "=" in name] for own in folders]
    each = [{unquote(key): unquote(value) for key, _, value in own} for own in pairs]
    keys = dict.fromkeys(key for own in each for key in own)
    nulls = "__HIVE_DEFAULT_PARTITION__", "NULL"
    return {key: [None if own.get(key) in nulls else own.get(key) for own in each] for key in keys}


def _root_and_pattern(source: Path) -> tuple[Path, tuple[str, ...]]:
    fixed = list(
        itertools.takewhile(lambda part: source.exists() or not glob.has_magic(part), source.parts)
    )
    return Path(*fixed), source.parts[len(fixed) :]


def _matches(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    if not pattern or not parts:
        return pattern == parts
    if pattern[0] == "**":
        return any(_matches(pattern[1:], parts[at:]) for at in range(len(parts) + 1))
    return fnmatch(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])


def for_duckdb(path: Path) -> str:
    """DuckDB reads any name as a pattern, and some as addresses."""
    return glob.escape(str(path.absolute()))
