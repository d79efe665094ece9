"""What the defaults earn on real campaigns."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.uplift_tasks import starbucks
from milift_fast._reproduce.donors import Donors
from milift_fast._reproduce.profits import COST, held_out_list, total_profit

pytestmark = pytest.mark.long

TITLE = "Profit in dollars, in total"


def dollars(profit):
    return f"{profit['value']:,.0f} ({profit['low']:,.0f} to {profit['high']:,.0f})"


def test_the_donor_mailing(report, data_file):
    table = pd.read_parquet(data_file("kdd98_donors.parquet")).drop(columns="ID")
    gave, amount = (table.pop("Donate") == "Yes").to_numpy(), table.pop("Donation.Amount")
    donors = Donors(table, gave, amount.fillna(0).to_numpy(), np.where(gave, 1, 90569 / 14529), "")
    deciders = [mf.cost.DirectDecision(COST, random_state=seed) for seed in range(3)]
    ours = total_profit([held_out_list(decider, donors) for decider in deciders], donors)
    everyone = total_profit([np.ones(len(gave))], donors)
    shuffles = ", ".join(f"{total:,.0f}" for total in ours["repeats"])
    report(TITLE, data=f"donors ({shuffles})", default=dollars(ours), everyone=dollars(everyone))
    assert everyone["value"] == pytest.approx(10_788.54, abs=0.01)
    assert ours["value"] >= 15_500


def test_the_starbucks_promotion(report, data_file):
    past, new = (starbucks(data_file, [part]) for part in ("train", "test"))
    effect = mf.UpliftEstimator(random_state=0).fit(past.X, past.y, past.treatment).predict(new.X)
    money = {"value": 10, "cost": 0.15}
    ours, everyone = (
        mf.policy.profit(contact, new.y, new.treatment, **money).total.to_dict()
        for contact in (mf.policy.choose(effect, **money), np.ones(len(effect)))
    )
    report(TITLE, data="Starbucks", default=dollars(ours), everyone=dollars(everyone))
    assert ours["value"] > 0 > everyone["value"]
