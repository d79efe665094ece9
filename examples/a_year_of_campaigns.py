"""A simulated year: plan and assign a test, then each month explore, measure and learn again."""

import warnings

import numpy as np
import pandas as pd

import milift_fast as mf

MONEY = {"value": 10, "cost": 0.5}
LOG = {"outcome": "bought", "control": "none", "log": True, "id": "customer_id"}


def customers_of(month, n_customers):
    random = np.random.default_rng(month)
    table = pd.DataFrame(random.normal(size=(n_customers, 3)), columns=["age", "visits", "spend"])
    return table.assign(customer_id=np.arange(n_customers))


def true_effect(customers, has_drifted):
    return 0.2 * (customers["visits" if has_drifted else "age"] > 0.3)


def true_profit(customers, is_contacted, has_drifted):
    earned = MONEY["value"] * true_effect(customers, has_drifted) - MONEY["cost"]
    return (earned * is_contacted).mean()


def returned(log, has_drifted, random):
    """The log, once the campaign is over."""
    chance = 0.1 + 0.1 * (log["spend"] > 0) + true_effect(log, has_drifted) * (log["arm"] == "mail")
    return log.assign(bought=random.random(len(log)) < chance)


def year(drifts_in=5, n_months=12, n_customers=10_000, seed=0):
    """Each month's profit per 1,000 customers: measured, true, and with the first model kept."""
    random = np.random.default_rng(seed)
    n_tested = max(mf.plan(base_rate=0.15, lift=0.5).rows_to_target, n_customers)
    arms = {"none": 0.5, "mail": 0.5}
    test = mf.assign(customers_of(0, n_tested), id="customer_id", arms=arms, salt=f"test {seed}")
    logs = [returned(test, False, random)]
    first = model = mf.Experiment(logs, **LOG).fit(**MONEY, detail=False).model
    months = []
    for month in range(1, n_months + 1):
        customers, has_drifted = customers_of(month, n_customers), month >= drifts_in
        exploring = {"explore": 0.2, "id": "customer_id", "salt": f"{seed}-{month}"}
        log = mf.decide(model, customers, **MONEY, **exploring)
        kept = mf.decide(first, customers, **MONEY, **exploring)
        logs.append(returned(log, has_drifted, random))
        result = mf.Experiment(logs[-1], **LOG).measure(**MONEY)
        figures = {
            "low": result.profit.low,
            "high": result.profit.high,
            "true": true_profit(log, log["arm"] == "mail", has_drifted),
            "first model": true_profit(kept, kept["arm"] == "mail", has_drifted),
        }
        months.append({name: 1_000 * each for name, each in figures.items()})
        months[-1]["stale"] = result.campaign.is_stale
        model = mf.Experiment(logs[-3:], **LOG).fit(**MONEY, detail=False).model
    return pd.DataFrame(months, index=range(1, n_months + 1))


if __name__ == "__main__":
    warnings.simplefilter("ignore", mf.DataWarning)
    print(year().round())
