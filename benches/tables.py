"""Prints the benchmarks' tables."""


def markdown(rows):
    """Each row is a dict by heading."""
    lines = [[name.replace("_", " ") for name in rows[0]]]
    lines += [[str(cell) for cell in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
