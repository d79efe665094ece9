//! Cuts a batch into bags of neighbouring uplift, and sums each bag.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::column::BLOCK;
use crate::parallel::{self, CHUNK};
use crate::rows::{Block, arm_of};
use crate::sort::{self, record};
use crate::{CONTROL, Census, Error, Float, Result, Rows, Scores, TREATED, memory};

/// The bag of each row; bag 0 has the highest uplifts.
pub fn partition<T: Float>(uplift: Scores<T>, bag_size: usize) -> Result<Vec<i64>> {
    sort::require_sortable(uplift.name, uplift.values.len())?;
    uplift.refuse_nan()?;
    let bags = Bags::by_uplift(uplift.values, bag_size)?;
    let mut numbers = memory::zeroed(uplift.values.len())?;
    for (row, number) in numbers.iter_mut().enumerate() {
        *number = bags.of(row) as i64;
    }
    Ok(numbers)
}

pub(crate) struct Bags {
    /// Atomic only so that threads may write different rows; the stores are plain ones.
    of_row: Vec<AtomicU32>,
    pub count: usize,
}

impl Bags {
    pub fn by_uplift<T: Float>(uplift: &[T], bag_size: usize) -> Result<Self> {
        let records = sort::sort(uplift, None)?.records;
        Self::in_order(&records, record::row, bag_size)
    }

    /// `order` must name each row once.
    pub fn in_order<R: Copy + Sync>(
        order: &[R],
        row_of: impl Fn(R) -> usize + Sync,
        bag_size: usize,
    ) -> Result<Self> {
        if bag_size == 0 {
            return Err(Error::EmptyBags);
        }
        let of_row: Vec<AtomicU32> = memory::zeroed(order.len())?;
        let bags_per_task = CHUNK.div_ceil(bag_size);
        let tasks = order.chunks(bags_per_task * bag_size).enumerate();
        parallel::map(order.len(), tasks, |(task, order)| {
            for (bag, members) in (task * bags_per_task..).zip(order.chunks(bag_size)) {
                for &member in members {
                    if let Some(slot) = of_row.get(row_of(member)) {
                        slot.store(bag as u32, Relaxed);
                    }
                }
            }
        });
        let count = order.len().div_ceil(bag_size);
        Ok(Self { of_row, count })
    }

    #[inline]
    pub fn of(&self, row: usize) -> usize {
        self.of_row[row].load(Relaxed) as usize
    }
}

/// A validated batch, apart from whether its predictions are finite.
pub struct Batch<'a, T> {
    pub(crate) predictions: [Scores<'a, T>; 2],
    pub(crate) census: Census,
    rows: Rows<'a>,
    tags: Vec<u8>,
    /// Times a row's weight, this gives `w / u` if treated and `-w / (1 - u)` if not.
    arm_factor: [f64; 2],
}

/// One row's part in its bag's sums.
pub(crate) struct Term {
    pub row: usize,
    pub arm: usize,
    pub factor: f64,
    pub outcome: f64,
    /// The prediction of the row's own arm.
    pub prediction: f64,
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
        let bags = self.bags_by_uplift(bag_size)?;
        let (mut labels, mut predictions) =
            (memory::zeroed(bags.count)?, memory::zeroed(bags.count)?);
        self.for_each_term(0..self.len(), |term| {
            labels[bags.of(term.row)] += term.factor * term.outcome;
            predictions[bags.of(term.row)] += term.factor * term.prediction;
        });
        Ok(BagSums {
            labels,
            predictions,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.tags.len()
    }

    pub(crate) fn bags_by_uplift(&self, bag_size: usize) -> Result<Bags> {
        let [control, treated] = self.predictions.map(|scores| scores.values);
        let mut uplift: Vec<T> = memory::zeroed(self.len())?;
        parallel::map(
            self.len(),
            parallel::chunks_mut(&mut uplift),
            |(rows, out)| {
                let pairs = treated[rows.clone()].iter().zip(&control[rows]);
                for (out, (&treated, &control)) in out.iter_mut().zip(pairs) {
                    *out = treated - control;
                }
            },
        );
        Bags::by_uplift(&uplift, bag_size)
    }

    #[inline]
    pub(crate) fn for_each_term(&self, rows: Range<usize>, mut visit: impl FnMut(Term)) {
        let predictions = self.predictions.map(|scores| scores.values);
        let mut block = Block::default();
        for rows in parallel::pieces(rows, BLOCK) {
            let tags = &self.tags[rows.clone()];
            self.rows.read(rows.clone(), tags, &mut block);
            let values = block.weight.iter().zip(&block.outcome);
            for ((row, &tag), (&weight, &outcome)) in rows.zip(tags).zip(values) {
                let arm = arm_of(tag);
                visit(Term {
                    row,
                    arm,
                    factor: weight * self.arm_factor[arm],
                    outcome,
                    prediction: predictions[arm][row].into(),
                });
            }
        }
    }
}
