"""Finds a model's features among a table's columns."""

from .spellings import matched_labels
from .table import Table


def names_in(table: Table, names: list[str], are_real: bool) -> list[str]:
    """What the table calls each. `are_real` says whether the training table had named them."""
    has_names = table.is_records or (are_real and table.has_names)
    if has_names or set(names) == set(table.names):
        if (taken := set(names)) <= set(table.names):
            return names
        places = matched_labels(names, table.names)
        # One column cannot stand for two whose names differ only in their case.
        places = [
            place if place < 0 or table.names[place] not in taken - {name} else -1
            for name, place in zip(names, places, strict=True)
        ]
        if absent := [name for name, at in zip(names, places, strict=True) if at < 0]:
            raise ValueError(
                f"X lacks {', '.join(map(repr, absent))}, which the model was fitted on; "
                "add or rename the column"
            )
        return [table.names[place] for place in places]
    if len(table.names) != len(names):
        raise ValueError(
            f"the number of features in X is {len(table.names)}, but the model was fitted on "
            f"{len(names)}; pass the same columns in the same order"
        )
    return table.names
