"""A promotion with a control group: whom to send it to, and what that earns. It is simulated."""

import milift_fast as mf

MONEY = {"value": 10.0, "cost": 0.70}  # the margin of a sale, and the cost of a promotion


def main():
    past, held_out = (mf.datasets.simulate_campaign(30_000, random_state=seed) for seed in (0, 1))
    model = mf.UpliftEstimator(random_state=0).fit(past.X, past.y, past.treatment)
    effect = model.predict(held_out.X)
    y, treatment = held_out.y, held_out.treatment

    contact = mf.policy.choose(effect, **MONEY)
    within_budget = mf.policy.choose(effect, budget=2_000, **MONEY)
    chosen = mf.policy.profit(contact, y, treatment, **MONEY)
    everyone = mf.policy.profit([True] * len(effect), y, treatment, **MONEY)

    print(f"Contacting everyone:\n{everyone}\n")
    print(f"Contacting those whose effect pays for it:\n{chosen}\n")
    print("That list (A) against one held to a budget of 2,000 (B):")
    print(mf.policy.compare(contact, within_budget, y, treatment, **MONEY), end="\n\n")
    print(mf.policy.profit_curve(effect, y, treatment, **MONEY))
    return chosen, everyone


if __name__ == "__main__":
    main()
