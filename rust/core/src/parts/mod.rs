//! Serves boosted trees and linear models, and sums the outputs of a model's parts.
//!
//! Nothing here knows of training. A row's result does not depend on the rows beside it.

mod formula;
mod linear;
mod trees;

use crate::error::require;
use crate::{Result, parallel};
pub use formula::Formula;
pub use linear::Linear;
pub use trees::{TreeArrays, Trees};

const TASK_ROWS: usize = 512;

/// From a part's raw score to its prediction.
#[derive(Clone, Copy)]
pub enum Link {
    Identity,
    Logistic,
    /// With the highest prediction, since inputs that were never high together can be so later.
    Log(f64),
}

impl Link {
    fn inverse(self, score: f64) -> f64 {
        match self {
            Self::Identity => score,
            Self::Logistic => 1.0 / (1.0 + (-score).exp()),
            Self::Log(highest) => score.exp().min(highest),
        }
    }
}

/// A part that gives one number for each encoded row.
pub trait Scorer: Sync {
    fn link(&self) -> Link;

    /// Whether it can read rows of this many inputs.
    fn reads(&self, width: usize) -> bool;

    /// Writes a raw score for each row of `x`, whose width `reads` has accepted.
    fn score<T: Copy + Into<f64>>(&self, x: &[T], width: usize, scores: &mut [f64]);

    /// The prediction for each row of the row-major matrix `x`.
    fn predict<T: Copy + Into<f64> + Sync>(&self, x: &[T], width: usize) -> Result<Vec<f64>> {
        let fits = width > 0 && x.len().is_multiple_of(width) && self.reads(width);
        require(fits, "it has another number of inputs")?;
        let mut predictions = vec![0.0; x.len() / width];
        let blocks = x.chunks(TASK_ROWS * width);
        parallel::shared(
            predictions.chunks_mut(TASK_ROWS).zip(blocks),
            |(scores, block)| {
                self.score(block, width, scores);
                for score in scores {
                    *score = self.link().inverse(*score);
                }
            },
        );
        Ok(predictions)
    }
}
