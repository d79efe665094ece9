"""How many rows an interval needs."""

from typing import NamedTuple

# Skewed amounts need more rows than 0/1 outcomes before their mean is nearly normal.
MIN_RESPONDERS = 30
MIN_AMOUNTS = 100


class Support(NamedTuple):
    """What a result rests on. Lists go: control zeros, control responders, then treated's."""

    rows: list[int]
    effective_rows: list[float]
    binary: bool

    def effective(self, arm: str) -> list[float]:
        """The arm's effective rows without a response, and with one."""
        return self.effective_rows[2:] if arm == "treated" else self.effective_rows[:2]

    def notes(self) -> tuple[str, ...]:
        notes = []
        for arm in ("treated", "control"):
            zeros, responders = self.effective(arm)
            count, what, needed = responders, "non-zero outcomes", MIN_AMOUNTS
            if self.binary:
                count, needed = min(zeros, responders), MIN_RESPONDERS
                what = "responders" if responders <= zeros else "non-responders"
            if round(count) < needed:
                weighted = "" if self.effective_rows == self.rows else " once weights are counted"
                notes.append(
                    f"the {arm} arm has too few {what} ({count:.0f}{weighted}) for intervals and "
                    f"p-values to be trusted; they need about {needed}"
                )
        return tuple(notes)
