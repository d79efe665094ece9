"""A donor mailing with no control group: whom to write to, and what that earns. It is simulated."""

import numpy as np
import pandas as pd

import milift_fast as mf

COST = 0.68


def past_mailing(n_people, seed):
    """Those who give the most are the least likely to answer, as in real appeals."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "last_gift": random.lognormal(2.5, 0.7, n_people).round(),
            "months_silent": random.integers(1, 37, n_people),
            "channel": random.choice(["post", "event", "web", None], n_people),
        }
    )
    chance = 0.5 * np.exp(-people["months_silent"] / 12) / np.sqrt(1 + people["last_gift"])
    responded = random.random(n_people) < chance * np.where(people["channel"] == "event", 3, 1)
    amount = (2 + people["last_gift"]) * random.lognormal(0, 0.3, n_people)
    return people, responded, amount.where(responded, 0)


def main():
    people, responded, amount = past_mailing(20_000, seed=0)
    decider = mf.cost.DirectDecision(cost=COST, random_state=0).fit(people, responded, amount)

    people, _, amount = past_mailing(50_000, seed=1)
    chosen = mf.policy.mailing_profit(decider.predict(people), amount, cost=COST)
    everyone = mf.policy.mailing_profit([True] * len(people), amount, cost=COST)
    affordable = mf.policy.choose(decider.expected_revenue(people), value=1, cost=COST, budget=3400)

    print(f"Mailing everyone:\n{everyone}\n")
    print(f"Mailing those expected to give more than a letter costs:\n{chosen}\n")
    print(f"On a budget of 3,400:\n{mf.policy.mailing_profit(affordable, amount, cost=COST)}")
    return chosen, everyone


if __name__ == "__main__":
    main()
