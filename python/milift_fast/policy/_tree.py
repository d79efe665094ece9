"""A rule that people can read."""

import copy
import inspect
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _inputs, _values
from .._data import MIN_ROWS_TO_SHOW, MOST_ARMS, Labels, Table, by_arm, matched_labels
from .._inputs import Array
from .._results import Floats, Result
from ._conditions import Condition, printable
from ._dialects import dialect_named
from ._limited import Search
from ._orders import Order, orders_of
from ._sql import sql_test, sql_text

# Plain data, so that a pickle names no private class. See `to_dict`.
Node = dict[str, Any]

_MOST_EXACT_ROWS = 1_000
_MOST_TOY_ROWS = 100
_BINS = 128
_FEW_BINS = 32
_ROWS_PER_BIN = 8
_QUICK_WORK = 5e9  # steps of the search, of one to three nanoseconds each
_MOST_WORK = 1e11


class PolicyTree(Result):
    """The small tree whose actions earn the most, as in the R package policytree.

    Args:
        depth: The most questions asked of a row. Up to 2 the tree is the best one. At 3 it is at
            least as good, but of many rows only the likeliest first questions are tried.
        min_leaf: The fewest rows in a leaf.
        max_bins: The most cuts to try in a column of numbers, or `None` for every one. `"auto"`
            tries every one up to 1,000 rows, and past that 128, or 32 of a large table.
        min_label_rows: A rule never names a label that fewer rows share, since it could point to
            a person. `"auto"` is 20, except in a table of up to 100 rows.

    Attributes:
        total_reward_: The sum over the training rows, which flatters the tree.
        action_names_: What each action is called.

    >>> tree = PolicyTree(depth=1).fit([{"age": 20}, {"age": 45}], [[0, -1], [0, 1]])
    >>> tree
    If age <= 20: no contact (50% of rows)
    If age > 20: contact (50% of rows)
    """

    __module__ = "milift_fast.policy"

    notes = ()
    # For a tree that was pickled without them.
    min_label_rows: int | Literal["auto"] = "auto"
    _spellings: Mapping[str, list[str]] = {}
    _notations: Mapping[str, Any] = {}

    def __init__(
        self,
        depth: int = 2,
        min_leaf: int = 1,
        max_bins: int | Literal["auto"] | None = "auto",
        *,
        min_label_rows: int | Literal["auto"] = "auto",
    ) -> None:
        self.depth = depth
        self.min_leaf = min_leaf
        self.max_bins = max_bins
        self.min_label_rows = min_label_rows

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, for scikit-learn's `clone`."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        for name in params:
            _inputs.require_choice("a setting", name, tuple(self.get_params()))
        vars(self).update(params)
        return self

    def fit(
        self,
        X: Any,
        rewards: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        action_names: Sequence[Any] | None = None,
        budget: float | None = None,
        cost: ArrayLike = 1.0,
    ) -> Self:
        """Finds the tree. Judge it on other rows, with `profit`.

        Args:
            X: A raw table: numbers, text, categories, booleans, dates and missing values.
            rewards: What each action earns on each row, after costs, as `Effects.rewards` gives.
            sample_weight: By default, the weights that `Effects.rewards` left on `rewards`.
            action_names: One for each column of `rewards`, such as `["none", *model.arms_]`.
            budget: The most that the tree may spend on these rows. By default, any amount.
            cost: What a contact takes from the budget: a number, one per treated arm, or (n, arms).
                With the default, the budget is a number of contacts.
        """
        _inputs.require_same_index({"X": X, "rewards": rewards, "sample_weight": sample_weight})
        if sample_weight is None and isinstance(rewards, np.ndarray) and rewards.ndim == 2:
            sample_weight = getattr(rewards, "sample_weight", None)
        table = Table(X)
        depth = _inputs.whole_number("depth", self.depth, 0, 3)
        min_leaf = min(_inputs.whole_number("min_leaf", self.min_leaf), table.n_rows + 1)
        earned = _checked_rewards(rewards, table.n_rows)
        columns = _inputs.column_names(rewards)
        if action_names is None:
            action_names = columns or None
        elif places := _values.places_of_arms(columns, list(action_names)):
            earned = earned[:, places]
        names = _action_names(action_names, earned)
        weight = _values.weights(sample_weight, table.n_rows)
        costs = _values.costs_by_arm(cost, table.n_rows, _priced_arms(cost, names))
        if sample_weight is not None:
            counted = np.flatnonzero(weight)
            table = table.take(counted)
            weight = weight[counted]
            earned = earned[counted] * weight[:, None]
            costs = costs[counted] * weight[:, None]
        max_bins = self._bins_for(len(table.names), table.n_rows, len(names))
        min_label_rows = self._min_label_rows_for(table.n_rows)
        orders = [
            order
            for name in table.names
            for order in orders_of(name, table.column(name), earned, max_bins, min_label_rows)
        ]
        if _work(len(orders), len(earned), len(names), max_bins, depth) > _MOST_WORK:
            raise ValueError(
                f"a tree of depth {depth} on {table.n_rows:,} rows, {len(table.names):,} columns "
                f"and {len(names)} actions would take too long; use fewer columns, rows or bins, "
                "or less depth"
            )
        bins = [order.bins for order in orders]
        if budget is None:
            nodes, total = _core.best_tree(bins, earned.ravel(), len(names), depth, min_leaf)
        else:
            search = Search(bins, earned, np.c_[np.zeros(len(costs)), costs], min_leaf)
            nodes, total, _ = search.best_within(_inputs.non_negative("budget", budget), depth)
        self._root = _grown(iter(nodes), orders, np.arange(table.n_rows), weight / weight.sum())
        self._remember_how_written(table)
        self._columns_seen = table.names
        self._has_names = table.has_names
        self.total_reward_ = total
        self.action_names_ = names
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Each row's action. Only the columns that the tree asks about are needed."""
        table = Table(X)

        def actions(node: Node) -> Array:
            if "action" in node:
                return np.full(table.n_rows, node["action"], np.intp)
            condition = Condition(**node["condition"])
            column = table.column_like(
                self._name_in(table, condition.column),
                condition.kind.replace("flags", "numbers"),
                self._notations.get(condition.column),
            )
            holds = condition.holds(column, self._spellings.get(condition.column))
            return np.where(holds, actions(node["yes"]), actions(node["no"]))

        return actions(self._fitted)

    def to_sql(self, *, labels: bool = False, dialect: str | None = None) -> str:
        """One `CASE` expression that gives each row the action of `predict`, or stops the query.

        Args:
            labels: Give the action's name, and not its number.
            dialect: `"duckdb"`, `"postgres"`, `"sqlite"`, `"spark"`, `"mysql"`, `"bigquery"` or
                `"snowflake"`. Without one it runs in the first three, and the next three reject it.
        """
        engine = dialect_named(dialect)

        def sql(node: Node) -> str:
            if "action" in node:
                action = node["action"]
                return sql_text(self.action_names_[action], engine) if labels else str(action)
            condition = Condition(**node["condition"])
            test = sql_test(condition, self._spellings.get(condition.column), engine)
            return f"CASE WHEN {test} THEN {sql(node['yes'])} ELSE {sql(node['no'])} END"

        text = sql(self._fitted)
        if "action" in self._fitted:
            text = f"CASE WHEN {engine.text.format(cell=1)} = '1' THEN {text} END"
        return text if dialect else f"/* For DuckDB, PostgreSQL and SQLite */ {text}"

    def to_dict(self) -> dict[str, Any]:
        """A leaf has an `action` and a `share`, and a split a `condition`, `yes` and `no`."""
        return {"tree": copy.deepcopy(self._fitted), "action_names": list(self.action_names_)}

    def __repr__(self) -> str:
        if not hasattr(self, "_root"):
            return f"PolicyTree({self.depth}, {self.min_leaf}, {self.max_bins!r})"
        return "\n".join(
            f"{'For' if 'action' in self._root else 'If'} {rule}: {action} ({share} of rows)"
            for rule, action, share in self.table_cells()[1:]
        )

    def _columns(self) -> dict[str, Any]:
        def leaves(node: Node, path: dict[Any, str]) -> Iterator[tuple[Any, ...]]:
            if "action" in node:
                name = self.action_names_[node["action"]]
                yield " and ".join(path.values()) or "everyone", node["action"], name, node["share"]
                return
            condition = Condition(**node["condition"])
            for holds, side in ((True, "yes"), (False, "no")):
                # A second cut on the same side of a column implies the first.
                is_cut = condition.kind != "text" and condition.if_missing is None
                key = (condition.column, holds) if is_cut else id(node)
                yield from leaves(node[side], path | {key: condition.words(holds)})

        columns = zip(*leaves(self._fitted, {}), strict=True)
        return dict(zip(("rule", "action", "name", "share"), columns, strict=True))

    def table_cells(self) -> list[list[str]]:
        leaves = zip(*self._columns().values(), strict=True)
        body = [[rule, printable(name), f"{share:.0%}"] for rule, _, name, share in leaves]
        return [["who", "action", "share"], *body]

    @property
    def _fitted(self) -> Node:
        if not hasattr(self, "_root"):
            raise ValueError("this PolicyTree is not fitted; call fit(X, rewards) first")
        return self._root

    def _remember_how_written(self, table: Table) -> None:
        """Keeps the listed labels and their other spellings, which training told from them."""
        listed: dict[str, list[str]] = {}
        for condition in conditions_of(self._root):
            labels = condition.value if condition.kind == "text" else None
            listed.setdefault(condition.column, []).extend(labels or ())
        spellings = {}
        notations = {}
        for name, labels in listed.items():
            column = table.column(name)
            if isinstance(column, Labels):
                places = np.array(matched_labels(column.labels, sorted(set(labels))))
                spellings[name] = list(itertools.compress(column.labels, places >= 0))
            else:
                notations[name] = column.notation
        self._spellings = spellings
        self._notations = notations

    def _name_in(self, table: Table, name: str) -> str:
        """Returns what `table` calls a fitted column. Names match where both sides have them."""
        if (
            (self._has_names and table.has_names)
            or table.is_records
            or table.names == self._columns_seen
        ):
            if name not in table.names:
                raise ValueError(f"X lacks {name!r}, which the tree asks about; add that column")
            return name
        if len(table.names) != len(self._columns_seen):
            raise ValueError(
                f"the number of features in X is {len(table.names)}, but the tree was fitted on "
                f"{len(self._columns_seen)}; pass the same columns in the same order"
            )
        return name if name in table.names else table.names[self._columns_seen.index(name)]

    def _min_label_rows_for(self, n_rows: int) -> int:
        if self.min_label_rows == "auto":
            return MIN_ROWS_TO_SHOW if n_rows > _MOST_TOY_ROWS else 1
        return _inputs.whole_number("min_label_rows", self.min_label_rows)

    def _bins_for(self, n_columns: int, n_rows: int, n_actions: int) -> int | None:
        if self.max_bins == "auto":
            if _work(n_columns, n_rows, n_actions, _BINS, self.depth) >= _QUICK_WORK:
                return _FEW_BINS
            return _BINS if n_rows > _MOST_EXACT_ROWS else None
        most = None if self.max_bins is None else _inputs.whole_number("max_bins", self.max_bins)
        return most if most and most < n_rows - 1 else None


def discreet_tree(
    depth: int, min_leaf: int, n_rows: int, most_bins: int | None = None
) -> PolicyTree:
    """Returns a tree to show to others: it names no rare label, and cuts at round numbers."""
    max_bins: int | Literal["auto"] = "auto"
    if most_bins or n_rows <= _MOST_EXACT_ROWS:
        max_bins = min(max(n_rows // _ROWS_PER_BIN, 1), most_bins or _BINS)
    return PolicyTree(depth, min_leaf, max_bins, min_label_rows=MIN_ROWS_TO_SHOW)


def conditions_of(node: Node) -> Iterator[Condition]:
    """Yields the questions of a tree, as `to_dict` has it."""
    if "condition" in node:
        yield Condition(**node["condition"])
        yield from conditions_of(node["yes"])
        yield from conditions_of(node["no"])


def _work(n_orders: int, n_rows: int, n_actions: int, max_bins: int | None, depth: int) -> float:
    """Returns roughly how many steps the search takes."""
    cuts = min(n_rows * math.log2(n_rows + 1), (max_bins or math.inf) ** 2)
    one = n_rows * n_actions + cuts * n_actions**2
    return one * (n_orders if depth < 2 else n_orders**2 * 5 ** (depth - 2))


def _checked_rewards(rewards: Any, n_rows: int) -> Floats:
    given = _inputs.to_numpy("rewards", rewards)
    if (
        given.ndim != 2
        or len(given) != n_rows
        or not n_rows
        or not 1 < given.shape[1] <= MOST_ARMS + 1
    ):
        raise ValueError(
            f"rewards has shape {given.shape}, and X {n_rows:,} rows; pass a row for each, and a "
            f"column for each of 2 to {MOST_ARMS + 1} actions, with no contact first"
        )
    return by_arm("rewards", given, *given.shape)


def _action_names(names: Any, rewards: Floats) -> list[str]:
    if names is None or list(names) == list(range(rewards.shape[1])):
        treated = [f"arm {arm}" for arm in range(1, rewards.shape[1])]
        return ["no contact", *(treated if len(treated) > 1 else ["contact"])]
    if len(names) != rewards.shape[1]:
        raise ValueError(
            f"action_names has {len(names)} names for {rewards.shape[1]} actions; name no contact "
            "first, and then each treated arm"
        )
    return list(map(str, names))


def _priced_arms(cost: Any, names: list[str]) -> Sequence[Any]:
    """What `cost` calls the treated actions: their names, or their numbers."""
    numbers = range(1, len(names))
    given = _values.arm_names(cost)
    is_numbered = _values.places_of_arms(given, numbers) is not None
    is_named = _values.places_of_arms(given, names[1:]) is not None
    return numbers if is_numbered and not is_named else names[1:]


def _grown(
    nodes: Iterator[tuple[int | None, int]], orders: list[Order], rows: Array, weight: Floats
) -> Node:
    """Returns the tree of these rows, from the core's nodes in preorder."""
    feature, value = next(nodes)
    if feature is None:
        return {"action": value, "share": float(weight[rows].sum())}
    is_left = orders[feature].bins[rows] <= value
    sides = rows[is_left], rows[~is_left]
    condition, holds_left = orders[feature].condition(left=sides[0], right=sides[1])
    left, right = (_grown(nodes, orders, side, weight) for side in sides)
    yes, no = (left, right) if holds_left else (right, left)
    return {"condition": condition._asdict(), "yes": yes, "no": no}
