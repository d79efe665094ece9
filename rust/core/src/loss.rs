//! The bag loss and its gradient, from one partition.

use crate::bags::{Bags, Batch};
use crate::column::{BLOCK, first_invalid};
use crate::memory::{Aligned, Clamped};
use crate::parallel::{self, CHUNK};
use crate::rows::arm_of;
use crate::{CONTROL, Float, Result, TREATED, memory};

pub struct Options<'a, T> {
    pub bag_size: usize,
    /// Multiplies the loss and its gradient.
    pub scale: f64,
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
    let mut loss = Loss {
        value: f64::NAN,
        grad_treated: memory::zeroed(rows)?,
        grad_control: memory::zeroed(rows)?,
        looks_like_logits: false,
    };
    let probabilities = options.logits.is_none() && all_within(predictions, 0.0, 1.0);
    if !probabilities && !all_finite(options.logits.unwrap_or(predictions)) {
        loss.grad_treated.fill(T::from_f64(f64::NAN));
        loss.grad_control.fill(T::from_f64(f64::NAN));
        return Ok(loss);
    }
    // A batch of nothing but zeros could as well be revenue.
    let converts = batch.census.binary && batch.census.highest_outcome == 1.0;
    loss.looks_like_logits = converts && !probabilities && options.logits.is_none();

    let bags = &match options.order {
        Some(order) => Bags::in_order(order, |row| row as usize, options.bag_size)?,
        None => batch.bags_by_uplift(options.bag_size, &mut loss.grad_treated)?,
    };
    let mut residuals: Vec<f64> = memory::zeroed(bags.count)?;
    batch.for_each_block(
        0..rows,
        #[inline(always)]
        |terms| {
            let parts = &mut Aligned([0.0; BLOCK]).0;
            for (at, part) in parts.iter_mut().enumerate() {
                *part = terms.factor[at] * (terms.outcome[at] - terms.prediction[at]);
            }
            let residuals = residuals.as_mut_slice();
            for (&bag, part) in bags.of_row[terms.rows].iter().zip(&*parts) {
                residuals[bag as usize] += part;
            }
        },
    );
    loss.value = options.scale * residuals.iter().map(|sum| sum * sum).sum::<f64>();

    let (slope, by_logit) = (-2.0 * options.scale, options.logits.is_some());
    let tasks =
        parallel::chunks_mut(&mut loss.grad_treated).zip(loss.grad_control.chunks_mut(CHUNK));
    parallel::map(rows, tasks, |((chunk, treated), control)| {
        let residuals = Clamped::new(&residuals);
        let mut outputs = treated.chunks_mut(BLOCK).zip(control.chunks_mut(BLOCK));
        batch.for_each_block(
            chunk,
            #[inline(always)]
            move |terms| {
                let gradients = &mut Aligned([0.0; BLOCK]).0;
                for (gradient, &bag) in gradients.iter_mut().zip(&bags.of_row[terms.rows]) {
                    *gradient = residuals.get(bag as usize);
                }
                for (at, gradient) in gradients.iter_mut().enumerate() {
                    let chance = terms.prediction[at];
                    *gradient *= slope * terms.factor[at];
                    *gradient *= if by_logit {
                        chance * (1.0 - chance)
                    } else {
                        1.0
                    };
                }
                let Some((treated, control)) = outputs.next() else {
                    return;
                };
                let inputs = gradients.iter().zip(terms.tags);
                for ((treated, control), (&gradient, &tag)) in
                    treated.iter_mut().zip(control).zip(inputs)
                {
                    let only_if =
                        |arm| T::from_f64(if arm_of(tag) == arm { gradient } else { 0.0 });
                    (*treated, *control) = (only_if(TREATED), only_if(CONTROL));
                }
            },
        );
    });
    Ok(loss)
}

fn all_within<T: Float>(arms: [&[T]; 2], low: f64, high: f64) -> bool {
    let (low, high) = (T::from_f64(low), T::from_f64(high));
    let within = |value| (value >= low) & (value <= high);
    first_invalid(arms[TREATED], within).is_none() && first_invalid(arms[CONTROL], within).is_none()
}

fn all_finite<T: Float>(arms: [&[T]; 2]) -> bool {
    let largest = if T::NARROW { f32::MAX.into() } else { f64::MAX };
    all_within(arms, -largest, largest)
}
