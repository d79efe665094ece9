//! The bag loss and its gradient, from one partition.

use std::hint::select_unpredictable;

use crate::bags::{Bags, Batch};
use crate::column::{BLOCK, first_invalid};
use crate::memory::{Aligned, gather};
use crate::parallel::{self, CHUNK};
use crate::rows::arm_of;
use crate::{CONTROL, Float, Result, TREATED, cpu, memory};

pub struct Options<'a, T> {
    pub bag_size: usize,
    /// Multiplies the loss and its gradient.
    pub scale: f64,
    /// Whether to divide them by [`Batch::noise`] too.
    pub per_noise: bool,
    /// A permutation of the rows, to cut into bags in place of the order by uplift.
    pub order: Option<&'a [i64]>,
    /// Both arms' logits, when the batch holds their sigmoids. The gradient is then by logit.
    pub logits: Option<[&'a [T]; 2]>,
}

pub struct Loss<T> {
    pub value: f64,
    pub grad_treated: Vec<T>,
    pub grad_control: Vec<T>,
    /// Outcomes are 0 and 1, yet some prediction lies outside 0..1.
    pub looks_like_logits: bool,
}

/// A non-finite prediction makes the value and every gradient NaN, which a gradient scaler skips.
pub fn bag_loss<T: Float>(batch: &Batch<T>, options: &Options<T>) -> Result<Loss<T>> {
    let rows = batch.len();
    let predictions = batch.predictions.map(|scores| scores.values);
    // A thread for each arm clears its gradient and checks its predictions.
    let mut arms = parallel::map(rows, predictions, |values| {
        (
            memory::zeroed(rows),
            options.logits.is_none() && all_within(values, 0.0, 1.0),
        )
    });
    let probabilities = arms.iter().all(|&(_, within)| within);
    let mut loss = Loss {
        value: f64::NAN,
        grad_treated: arms.remove(TREATED).0?,
        grad_control: arms.remove(CONTROL).0?,
        looks_like_logits: false,
    };
    if !probabilities
        && !options
            .logits
            .unwrap_or(predictions)
            .into_iter()
            .all(all_finite)
    {
        loss.grad_treated.fill(T::from_f64(f64::NAN));
        loss.grad_control.fill(T::from_f64(f64::NAN));
        return Ok(loss);
    }
    // A batch of nothing but zeros could as well be revenue.
    let converts = batch.census.binary && batch.census.highest_outcome == 1.0;
    loss.looks_like_logits = converts && !probabilities && options.logits.is_none();

    let bags = match options.order {
        Some(order) => Bags::in_order(order, |row| row as usize, options.bag_size)?,
        None => batch.bags_by_uplift(options.bag_size, &mut loss.grad_treated)?,
    };
    let by_logit = options.logits.is_some();
    let scale = match options.per_noise.then(|| batch.noise(by_logit)) {
        Some(noise) if noise > 0.0 => options.scale / noise,
        Some(_) => 0.0,
        None => options.scale,
    };
    let residuals = sum_residuals(batch, &bags, scale, by_logit, &mut loss.grad_treated)?;
    loss.value = scale * residuals.iter().map(|sum| sum * sum).sum::<f64>();
    let residuals: Vec<T> = residuals.into_iter().map(T::from_f64).collect();
    let tasks =
        parallel::chunks_mut(&mut loss.grad_treated).zip(loss.grad_control.chunks_mut(CHUNK));
    parallel::map(rows, tasks, |((chunk, treated), control)| {
        let (of_row, tags) = (&bags.of_row[chunk.clone()], &batch.tags[chunk]);
        cpu::vectorised(
            #[inline(always)]
            || write_gradients(&residuals, of_row, tags, treated, control),
        );
    });
    Ok(loss)
}

/// Each bag's observed effect less its predicted one. A row's gradient is that times its slope.
fn sum_residuals<T: Float>(
    batch: &Batch<T>,
    bags: &Bags,
    scale: f64,
    by_logit: bool,
    slopes: &mut [T],
) -> Result<Vec<f64>> {
    let scale = -2.0 * scale;
    let share = parallel::share_of_two(batch.len());
    let tasks = parallel::pieces(0..batch.len(), share).zip(slopes.chunks_mut(share));
    parallel::summed(parallel::map(batch.len(), tasks, |(rows, slopes)| {
        let (mut residuals, first) = (memory::zeroed(bags.count)?, rows.start);
        let sums = residuals.as_mut_slice();
        batch.for_each_block(
            rows,
            #[inline(always)]
            move |terms| {
                // The compiler vectorises only what it can see is not shared, such as these copies.
                let (scale, by_logit, sums) = (scale, by_logit, &mut *sums);
                let (mut parts, mut own_slopes) = (Aligned([0.0; BLOCK]), [T::zeroed(); BLOCK]);
                for (at, slope) in own_slopes.iter_mut().enumerate() {
                    let (factor, prediction) = (terms.factor[at], terms.prediction[at]);
                    parts.0[at] = factor * (terms.outcome[at] - prediction);
                    let link = if by_logit {
                        prediction * (1.0 - prediction)
                    } else {
                        1.0
                    };
                    *slope = T::from_f64(scale * factor * link);
                }
                let len = terms.rows.len();
                slopes[terms.rows.start - first..][..len].copy_from_slice(&own_slopes[..len]);
                for (&bag, part) in bags.of_row[terms.rows].iter().zip(&parts.0) {
                    sums[bag as usize] += part;
                }
            },
        );
        Ok(residuals)
    }))
}

/// `treated` holds the slopes at first.
#[inline(always)]
fn write_gradients<T: Float>(
    residuals: &[T],
    bags: &[u32],
    tags: &[u8],
    treated: &mut [T],
    control: &mut [T],
) {
    let mut own = [T::zeroed(); BLOCK];
    for rows in parallel::pieces(0..bags.len(), BLOCK) {
        gather(residuals, &bags[rows.clone()], &mut own);
        let outputs = treated[rows.clone()]
            .iter_mut()
            .zip(&mut control[rows.clone()]);
        for ((treated, control), (&own, &tag)) in outputs.zip(own.iter().zip(&tags[rows])) {
            let gradient = *treated * own;
            let only_if = |arm| select_unpredictable(arm_of(tag) == arm, gradient, T::zeroed());
            (*treated, *control) = (only_if(TREATED), only_if(CONTROL));
        }
    }
}

fn all_within<T: Float>(values: &[T], low: f64, high: f64) -> bool {
    let (low, high) = (T::from_f64(low), T::from_f64(high));
    let within = |value| (value >= low) & (value <= high);
    first_invalid(values, within).is_none()
}

fn all_finite<T: Float>(values: &[T]) -> bool {
    let largest = if T::NARROW { f32::MAX.into() } else { f64::MAX };
    all_within(values, -largest, largest)
}
