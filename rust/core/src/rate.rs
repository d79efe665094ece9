//! Rank-weighted average effects of doubly robust scores (Yadlowsky et al. 2021), with each row's
//! influence in place of a bootstrap. O(n) time.

use crate::{Column, Float, Result, Scores, Values, memory, uplift_order};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Autoc,
    Qini,
}

/// The estimate, and what each row adds to its error. `weights` are above 0 and sum to 1.
///
/// Rows of one priority take their mean weight and score, so that no row order matters.
pub fn rate<T: Float>(
    priority: Scores<T>,
    scores: &[f64],
    weights: &[f64],
    target: Target,
) -> Result<(f64, Vec<f64>)> {
    for (name, values) in [("scores", scores), ("sample_weight", weights)] {
        let values = Values::F64(values);
        priority
            .column()
            .require_length_of(&Column { name, values })?;
    }
    let order = uplift_order(priority)?;
    let mean: f64 = scores.iter().zip(weights).map(|(g, w)| g * w).sum();
    let row_at = |&row: &i64| {
        let row = row as usize;
        (
            priority.values[row].into(),
            weights[row],
            scores[row] - mean,
        )
    };
    let mut ranked: Vec<(f64, f64, f64)> = order.iter().map(row_at).collect();

    // From the bottom up: `reached` is the weight of a row and all above it, `factor` what its
    // score counts for, and `below` what its presence takes from the rows that it outranks.
    let (mut reached, mut factor, mut below) = (1.0, 0.0, 0.0);
    let (mut value, mut centre) = (0.0, 0.0);
    for tie in ranked.chunk_by_mut(|a, b| a.0 == b.0).rev() {
        let count = tie.len() as f64;
        let weight: f64 = tie.iter().map(|row| row.1).sum();
        let score = tie.iter().map(|row| row.1 * row.2).sum::<f64>() / weight;
        let (each, mut factors, mut belows) = (weight / count, 0.0, 0.0);
        for _ in 0..tie.len() {
            let step = match target {
                Target::Autoc => each / f64::max(reached, each),
                Target::Qini => each,
            };
            (factor, below, reached) = (factor + step, below + step * score, reached - each);
            (factors, belows) = (factors + factor, belows + below);
        }
        let (factor, below) = (factors / count, belows / count);
        value += weight * score * factor;
        let factor = match target {
            Target::Autoc => factor - 1.0,
            Target::Qini => factor - each / 2.0 - 0.5,
        };
        for (_, weight, score) in tie {
            *score = *score * factor - below;
            centre += *weight * *score;
        }
    }
    let mut influences = memory::zeroed(order.len())?;
    for (&row, (_, weight, phi)) in order.iter().zip(ranked) {
        influences[row as usize] = weight * (phi - centre);
    }
    Ok((value, influences))
}
