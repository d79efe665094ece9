"""Which files a name stands for, and what their extensions mean."""

import glob
from pathlib import Path

_EXTENSIONS = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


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
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
            raise ValueError(f"{path} is not CSV or Parquet; unpack it, or save it as CSV UTF-8")
    return sorted(files)


def for_duckdb(path: Path) -> str:
    """DuckDB reads any name as a pattern, and some as addresses."""
    return glob.escape(str(path.absolute()))
