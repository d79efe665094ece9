//! Spending a budget on rows in a given order.

/// Costs and budgets are decimals that binary cannot hold: three costs of 0.1 must fit in 0.3.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// What is left to spend. Costs and the total must be finite and not negative.
pub struct Budget {
    left: f64,
    /// What rounding has dropped from `left`, so that millions of terms do not drift.
    lost: f64,
}

impl Budget {
    pub fn new(total: f64) -> Self {
        Self {
            left: total,
            lost: total * ROUNDING,
        }
    }

    /// Takes each cost that still fits, in order.
    pub fn spend(&mut self, costs: &[f64]) -> Vec<bool> {
        let take = |&cost: &f64| {
            let after = self.left - cost;
            let fits = cost == 0.0 || after + self.lost >= 0.0;
            if fits {
                self.lost += (self.left - after) - cost;
                self.left = after;
            }
            fits
        };
        costs.iter().map(take).collect()
    }
}
