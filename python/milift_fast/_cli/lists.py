"""`milift predict` and `milift decide`, and the writing of a contact list."""

from collections.abc import Iterable

import click
import numpy as np

from .. import ops, policy
from .._inputs import Array
from .._report.assessment import Money
from .._tables import FileTable
from .._tables.paths import require_table_extension
from .._tables.write import write_rows
from .experiment import read_money
from .features import features_for
from .files import Notes, open_table, require_safe_outputs
from .options import Options


def predict(given: Options) -> None:
    table = open_customers(given, ["uplift"], Notes())
    write_rows(table, {f"{given.prefix}uplift": _uplift(table, given)}, given.out)
    click.echo(f"Wrote {table.n_rows:,} rows to {given.out}.")


def decide(given: Options) -> None:
    table = open_customers(given, ["uplift", "expected_profit"], Notes())
    money = read_money(table, given)
    assert money  # both options are required
    uplift = _uplift(table, given, money)
    write_list(table, uplift, money, {"uplift": uplift}, given)


def open_customers(given: Options, new_columns: Iterable[str], notes: Notes) -> FileTable:
    require_table_extension(given.out)
    inputs = [getattr(given, name, None) for name in ("file", "model", "train")]
    require_safe_outputs([given.out], inputs)
    table = open_table(given.file, given, notes)
    for name in new_columns:
        if given.prefix + name in table:
            raise ValueError(
                f"{given.file} already has a column {given.prefix + name!r}; give the new ones "
                "other names with --prefix new_"
            )
    return table


def write_list(
    table: FileTable, effect: Array, money: Money, added: dict[str, Array], given: Options
) -> None:
    profit, costs = effect * money.value - money.cost, np.broadcast_to(money.cost, len(effect))
    order = ops.uplift_order(profit)
    rows = order[policy.choose(effect, **money._asdict())[order]]
    added = {
        given.prefix + name: own for name, own in (added | {"expected_profit": profit}).items()
    }
    write_rows(table, added, given.out, rows)
    click.echo(f"Wrote {len(rows):,} of {table.n_rows:,} rows to {given.out}, best first.")
    if not len(rows):
        reason = (
            "none that pays fits the limit"
            if profit.max() > 0
            else "no contact is predicted to pay"
        )
        return click.echo(f"The list is empty: {reason}.")
    click.echo(f"Spend: {costs[rows].sum():,.2f} in total.")
    return click.echo(
        f"Forecast profit: {profit[rows].sum():,.2f} in total, {profit[rows].mean():,.3f} per "
        "contact. This is the model's forecast, not a measurement."
    )


def _uplift(table: FileTable, given: Options, money: Money | None = None) -> Array:
    from .._estimator import UpliftEstimator

    model = UpliftEstimator.load(given.model)
    is_turned = (model._model.provenance or {}).get("options", {}).get("lower_is_better")
    if is_turned and money and np.all(np.asarray(money.value) < 0):
        raise ValueError(
            f"{given.model} was fitted with --lower-is-better, so its uplift is the outcome "
            "avoided; give a positive --value"
        )
    return model.predict(features_for(model._model.encoder, table))
