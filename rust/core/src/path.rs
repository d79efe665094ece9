//! A path from a reference row to each of some rows, on which inputs change over step by step.
//! A model's changes along such paths are the terms of its Shapley values.

use crate::Result;
use crate::error::require;

pub struct Path<'a> {
    pub reference: &'a [f32],
    /// The first point at which each input has the row's value, from 1.
    pub steps: &'a [u32],
    pub n_points: usize,
}

impl Path<'_> {
    /// The number of rows in the row-major matrix `x`, if all fits together.
    pub(crate) fn checked_rows(&self, x: &[f32]) -> Result<usize> {
        let width = self.reference.len();
        let is_inside = |&step: &u32| (1..self.n_points).contains(&(step as usize));
        require(
            width > 0 && x.len().is_multiple_of(width) && self.steps.len() == width,
            "it has another number of inputs",
        )?;
        require(self.steps.iter().all(is_inside), "a step is out of range")?;
        Ok(x.len() / width)
    }
}
