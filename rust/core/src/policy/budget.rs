//! Spending a budget on steps in a given order.

use super::require;
use crate::Result;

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

    /// Takes each step that still fits, unless its row's step before it did not.
    ///
    /// A step is a row, its price, and the action that it needs and the one that it gives.
    pub fn spend(
        &mut self,
        steps: impl Iterator<Item = (i64, f64, [u8; 2])>,
        actions: &mut [u8],
    ) -> Result<()> {
        for (row, price, [before, after]) in steps {
            let left = self.left - price;
            require((row as usize) < actions.len())?;
            if (price == 0.0 || left + self.lost >= 0.0)
                && (before == 0 || actions[row as usize] == before)
            {
                self.lost += (self.left - left) - price;
                (self.left, actions[row as usize]) = (left, after);
            }
        }
        Ok(())
    }
}
