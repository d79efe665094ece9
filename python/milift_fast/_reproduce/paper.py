"""The paper's settings and published figures."""

from typing import NamedTuple

MODELS = {
    "tm": "TM",
    "ddr": "DDR",
    "sdr": "SDR",
    "tarnet": "TARNet",
    "cfr": "CFR",
    "ganite": "GANITE",
}
ROWS = {"lenta": 687_029, "criteo": 13_979_592}
BAG_SIZES = (8, 16, 32, 64, 128)
WEIGHTS = (0.0001, 0.001, 0.01)


class Variant(NamedTuple):
    """One way to train."""

    architecture: str = "tarnet"
    mil_weight: float = 0.001
    bag_size: int = 64
    bagging: str = "sorted"
    base_weight: float = 1.0

    @property
    def name(self) -> str:
        if not self.mil_weight:
            return self.architecture
        alone = "" if self.base_weight else ", no base loss"
        bags = f"{self.bagging} bags of {self.bag_size}"
        return f"{self.architecture}, alpha {self.mil_weight}, {bags}{alone}"

    def without_bags(self) -> "Variant":
        return Variant(self.architecture, mil_weight=0.0)


def table_rows(table: int, like: str | None) -> dict[str, Variant]:
    """A table's variants by label. `like` is the paper's data set that the data stands in for."""
    if table == 2:
        rows: dict[str, Variant] = {}
        for architecture, label in MODELS.items():
            heavier = like == "Lenta" and architecture in ("ddr", "sdr")
            variant = Variant(architecture, 0.01 if heavier else 0.001)
            rows |= {label: variant.without_bags(), f"{label} + MIL": variant}
        return rows
    if table == 3:
        pairs = [(size, weight) for size in BAG_SIZES for weight in WEIGHTS]
        return {
            f"bags of {size}, alpha {weight}": Variant("tarnet", weight, size)
            for size, weight in pairs
        }
    return {
        "bag loss alone": Variant(base_weight=0.0),
        "random bags": Variant(bagging="random"),
        "full method": Variant(),
    }


# Published AUUC x 1000, as mean and spread, in the order of `table_rows`.
# fmt: off
PUBLISHED = {
    (2, "Lenta"): [
        (5.694, 0.631), (6.376, 0.301), (5.922, 0.572), (6.072, 0.252), (5.952, 0.412),
        (6.442, 0.250), (6.763, 0.410), (7.111, 0.193), (5.808, 0.435), (6.757, 0.075),
        (6.260, 0.077), (7.839, 0.113),
    ],
    (2, "Criteo"): [
        (9.678, 0.113), (9.827, 0.186), (9.491, 0.132), (9.800, 0.019), (9.755, 0.133),
        (9.880, 0.079), (9.833, 0.096), (9.895, 0.003), (9.849, 0.077), (9.853, 0.063),
        (9.473, 0.181), (9.742, 0.018),
    ],
    (3, "Lenta"): [
        (6.53, 0.39), (6.43, 0.51), (5.99, 0.51),
        (6.30, 0.38), (6.41, 0.38), (5.65, 0.03),
        (6.36, 0.38), (6.44, 0.26), (5.79, 0.18),
        (6.01, 0.31), (7.11, 0.19), (6.44, 0.29),
        (6.28, 0.55), (6.87, 0.40), (6.38, 0.40),
    ],
    (4, "Lenta"): [(5.284, 0.618), (6.059, 0.697), (7.111, 0.193)],
    (4, "Criteo"): [(8.895, 0.787), (9.853, 0.017), (9.895, 0.003)],
}
# fmt: on
