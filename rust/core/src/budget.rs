//! Spending a budget on rows in a given order.

/// Costs and budgets are decimals that binary cannot hold: three costs of 0.1 must fit in 0.3.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// Takes each cost that still fits, in order. Costs and budget must be finite and not negative.
pub fn fill_budget(costs: &[f64], budget: f64) -> Vec<bool> {
    // `lost` is what rounding has dropped from `left`, so millions of terms do not drift.
    let (mut left, mut lost) = (budget, budget * ROUNDING);
    let take = |&cost: &f64| {
        let after = left - cost;
        let fits = cost == 0.0 || after + lost >= 0.0;
        if fits {
            lost += (left - after) - cost;
            left = after;
        }
        fits
    };
    costs.iter().map(take).collect()
}
