//! What validation learns about a set of rows, whatever their order.

use crate::{CONTROL, Error, Result, TREATED};

/// Squared weights times squared outcomes stay finite and normal within this factor of 1.
const MAX_SCALE: f64 = 1e60;

/// Arrays are indexed by tag: `2 * arm + (outcome != 0)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Census {
    pub rows: [u64; 4],
    pub weight: [f64; 4],
    /// The sum of the rows' variance weights; see [`crate::WeightKind`].
    pub q: [f64; 4],
    pub lowest_outcome: f64,
    pub highest_outcome: f64,
    /// Whether every outcome is 0 or 1.
    pub binary: bool,
    /// Whether any row came with a weight or a propensity.
    pub weighted: bool,
}

impl Default for Census {
    fn default() -> Self {
        Self {
            rows: [0; 4],
            weight: [0.0; 4],
            q: [0.0; 4],
            lowest_outcome: f64::INFINITY,
            highest_outcome: f64::NEG_INFINITY,
            binary: true,
            weighted: false,
        }
    }
}

impl Census {
    pub(crate) fn merged(mut self, other: &Self) -> Self {
        for tag in 0..4 {
            self.rows[tag] = self.rows[tag].saturating_add(other.rows[tag]);
            self.weight[tag] += other.weight[tag];
            self.q[tag] += other.q[tag];
        }
        self.lowest_outcome = self.lowest_outcome.min(other.lowest_outcome);
        self.highest_outcome = self.highest_outcome.max(other.highest_outcome);
        self.binary &= other.binary;
        self.weighted |= other.weighted;
        self
    }

    /// Whether four counts say everything about a set of these rows.
    pub(crate) fn is_counts(&self) -> bool {
        self.binary && !self.weighted
    }

    /// Metrics subtract this from every outcome. No difference between arms changes, and
    /// variances keep their digits when outcomes lie far from zero.
    pub(crate) fn origin(&self) -> f64 {
        if self.binary {
            return 0.0;
        }
        self.lowest_outcome.max(0.0) + self.highest_outcome.min(0.0)
    }

    /// For each tag, the number of equally weighted rows that would be as informative.
    pub fn effective_rows(&self) -> [f64; 4] {
        std::array::from_fn(|tag| self.weight[tag].powi(2) / self.q[tag].max(f64::MIN_POSITIVE))
    }

    pub(crate) fn arm_weight(&self, arm: usize) -> f64 {
        self.weight[2 * arm] + self.weight[2 * arm + 1]
    }

    pub(crate) fn require_both_arms(&self) -> Result<()> {
        for (arm, name) in [(TREATED, "treated"), (CONTROL, "control")] {
            if self.arm_weight(arm) == 0.0 {
                return Err(Error::MissingArm(name));
            }
        }
        Ok(())
    }

    pub(crate) fn refuse_overflow(&self) -> Result<()> {
        refuse_large(
            "the largest y_true",
            self.highest_outcome.max(-self.lowest_outcome),
        )?;
        self.refuse_huge_weights()
    }

    pub(crate) fn refuse_huge_weights(&self) -> Result<()> {
        refuse_large(TOTAL_WEIGHT, self.weight.iter().sum())
    }

    /// Refuses rows on which no metric can be computed.
    pub(crate) fn require_measurable(&self) -> Result<()> {
        self.require_both_arms()?;
        self.refuse_overflow()?;
        let value = self.arm_weight(TREATED).min(self.arm_weight(CONTROL));
        if value < 1.0 / MAX_SCALE {
            let what = TOTAL_WEIGHT;
            return Err(Error::OutOfScale { what, value });
        }
        Ok(())
    }
}

const TOTAL_WEIGHT: &str = "the total of sample_weight (divided by any propensity)";

/// NaN, from a weight of 0 over a vanishing propensity, is refused too.
fn refuse_large(what: &'static str, value: f64) -> Result<()> {
    match value <= MAX_SCALE {
        true => Ok(()),
        false => Err(Error::OutOfScale { what, value }),
    }
}
