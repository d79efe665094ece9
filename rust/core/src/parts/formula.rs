//! A weighted sum of the outputs of a model's parts.

use crate::{Error, Result};

pub struct Formula {
    pub constant: f64,
    /// Each term's weight, and the numbers of the outputs that it multiplies.
    pub terms: Vec<(f64, Vec<usize>)>,
}

impl Formula {
    /// Its value for one row. It rounds as the package's path for whole tables does.
    pub fn of(&self, outputs: &[f64]) -> Result<f64> {
        let mut sum = self.constant;
        for (weight, factors) in &self.terms {
            let mut term = *weight;
            for &factor in factors {
                term *= outputs
                    .get(factor)
                    .ok_or(Error::BadModel("a term names no part"))?;
            }
            sum += term;
        }
        Ok(sum)
    }
}
