//! Cuts a batch into bags of neighbouring uplift, and sums each bag.

mod partition;

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::column::BLOCK;
use crate::memory::Aligned;
use crate::rows::{Block, arm_of};
use crate::{CONTROL, Census, Float, Result, Rows, Scores, TREATED, cpu, memory, parallel, sort};
pub(crate) use partition::Bags;

/// The bag of each row; bag 0 has the highest uplifts.
pub fn partition<T: Float>(uplift: Scores<T>, bag_size: usize) -> Result<Vec<i64>> {
    sort::require_sortable(uplift.name, uplift.values.len())?;
    uplift.refuse_nan()?;
    let bags = Bags::by_uplift(uplift.values, bag_size)?;
    let mut numbers = memory::zeroed(uplift.values.len())?;
    for (number, bag) in numbers.iter_mut().zip(bags.of_row) {
        *number = bag.into();
    }
    Ok(numbers)
}

/// A validated batch, apart from whether its predictions are finite.
pub struct Batch<'a, T> {
    pub(crate) predictions: [Scores<'a, T>; 2],
    pub(crate) census: Census,
    rows: Rows<'a>,
    pub(crate) tags: Vec<u8>,
    /// Times a row's weight, this gives `w / u` if treated and `-w / (1 - u)` if not.
    arm_factor: [f64; 2],
}

/// The parts that up to [`BLOCK`] rows play in their bags' sums.
pub(crate) struct Terms<'a> {
    pub rows: Range<usize>,
    pub factor: &'a [f64; BLOCK],
    pub outcome: &'a [f64; BLOCK],
    /// The prediction of each row's own arm.
    pub prediction: &'a [f64; BLOCK],
}

pub struct BagSums {
    pub labels: Vec<f64>,
    pub predictions: Vec<f64>,
}

impl<'a, T: Float> Batch<'a, T> {
    pub fn new(treated: Scores<'a, T>, control: Scores<'a, T>, rows: Rows<'a>) -> Result<Self> {
        control.column().require_length_of(&treated.column())?;
        rows.outcome.require_length_of(&treated.column())?;
        sort::require_sortable(treated.name, rows.len())?;
        let (tags, census) = rows.check()?;
        census.refuse_huge_weights()?;
        let (in_control, in_treated) = (census.arm_weight(CONTROL), census.arm_weight(TREATED));
        let total = in_control + in_treated;
        let arm_factor = match rows.propensity {
            Some(_) => [-1.0, 1.0],
            None if in_control == 0.0 || in_treated == 0.0 => [0.0, 0.0],
            None => [-total / in_control, total / in_treated],
        };
        Ok(Self {
            predictions: [control, treated],
            census,
            rows,
            tags,
            arm_factor,
        })
    }

    /// Refuses what a training loop must tolerate: non-finite predictions, and a missing arm.
    pub fn strict(self) -> Result<Self> {
        for arm in [TREATED, CONTROL] {
            let remedy = "predictions must be finite, so check the model that made them";
            self.predictions[arm].require(|value| value.into().is_finite(), remedy)?;
        }
        if self.rows.propensity.is_none() {
            self.census.require_both_arms()?;
        }
        Ok(self)
    }

    pub fn bag_sums(&self, bag_size: usize) -> Result<BagSums> {
        let bags = self.bags_by_uplift(bag_size, &mut memory::zeroed(self.len())?)?;
        let (mut labels, mut predictions) =
            (memory::zeroed(bags.count)?, memory::zeroed(bags.count)?);
        self.for_each_block(0..self.len(), |terms| {
            for (at, &bag) in bags.of_row[terms.rows].iter().enumerate() {
                labels[bag as usize] += terms.factor[at] * terms.outcome[at];
                predictions[bag as usize] += terms.factor[at] * terms.prediction[at];
            }
        });
        Ok(BagSums {
            labels,
            predictions,
        })
    }

    /// The loss that noise alone would give, in the unit of a mean base loss: the log loss of 0/1
    /// outcomes, or else the squared error. `auto_factor` in Python must agree.
    pub(crate) fn noise(&self, by_logit: bool) -> f64 {
        let Census {
            rows, q, binary, ..
        } = self.census;
        let squares = |arm: usize| self.arm_factor[arm].powi(2) * (q[2 * arm] + q[2 * arm + 1]);
        let responders = rows[1] + rows[3];
        let rate = (responders + 1) as f64 / (self.len() + 2) as f64;
        let is_binary = binary && (by_logit || responders > 0);
        (squares(CONTROL) + squares(TREATED)) * if is_binary { rate * (1.0 - rate) } else { 0.5 }
    }

    pub(crate) fn len(&self) -> usize {
        self.tags.len()
    }

    /// `uplift` is room for a value per row.
    pub(crate) fn bags_by_uplift(&self, bag_size: usize, uplift: &mut [T]) -> Result<Bags> {
        let [control, treated] = self.predictions.map(|scores| scores.values);
        parallel::map(self.len(), parallel::chunks_mut(uplift), |(rows, out)| {
            let pairs = treated[rows.clone()].iter().zip(&control[rows]);
            for (out, (&treated, &control)) in out.iter_mut().zip(pairs) {
                *out = treated - control;
            }
        });
        Bags::by_uplift(uplift, bag_size)
    }

    /// Mark `visit` `#[inline(always)]` to have it vectorised.
    #[inline(always)]
    pub(crate) fn for_each_block(&self, rows: Range<usize>, mut visit: impl FnMut(Terms)) {
        let [control, treated] = self.predictions.map(|scores| scores.values);
        let [control_factor, treated_factor] = self.arm_factor;
        cpu::vectorised(
            #[inline(always)]
            || {
                let (mut block, mut factor, mut prediction) = (
                    Block::default(),
                    Aligned([0.0; BLOCK]),
                    Aligned([0.0; BLOCK]),
                );
                let (factor, prediction) = (&mut factor.0, &mut prediction.0);
                for rows in parallel::pieces(rows, BLOCK) {
                    let tags = &self.tags[rows.clone()];
                    self.rows.read(rows.clone(), tags, &mut block);
                    let (control, treated) = (&control[rows.clone()], &treated[rows.clone()]);
                    for at in 0..tags.len().min(BLOCK) {
                        let is_treated = arm_of(tags[at]) == TREATED;
                        factor[at] = block.weight[at]
                            * select_unpredictable(is_treated, treated_factor, control_factor);
                        prediction[at] = select_unpredictable(
                            is_treated,
                            treated[at].into(),
                            control[at].into(),
                        );
                    }
                    visit(Terms {
                        rows,
                        factor,
                        outcome: &block.outcome,
                        prediction,
                    });
                }
            },
        );
    }
}
