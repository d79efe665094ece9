//! A linear or logistic regression.

use super::{Link, Scorer};
use crate::Result;
use crate::error::require;

/// Partial sums that advance together. Their number is fixed, and so is the rounding.
const LANES: usize = 8;

pub struct Linear {
    coefficients: Vec<f64>,
    intercept: f64,
    link: Link,
}

impl Linear {
    pub fn new(coefficients: Vec<f64>, intercept: f64, link: Link) -> Result<Self> {
        let are_finite = intercept.is_finite() && coefficients.iter().all(|c| c.is_finite());
        require(are_finite, "a coefficient is not finite")?;
        Ok(Self {
            coefficients,
            intercept,
            link,
        })
    }
}

impl Scorer for Linear {
    fn link(&self) -> Link {
        self.link
    }

    fn reads(&self, width: usize) -> bool {
        width == self.coefficients.len()
    }

    fn score<T: Copy + Into<f64>>(&self, x: &[T], width: usize, scores: &mut [f64]) {
        let (coefficients, last_coefficients) = self.coefficients.as_chunks::<LANES>();
        for (score, row) in scores.iter_mut().zip(x.chunks_exact(width)) {
            let (inputs, last_inputs) = row.as_chunks::<LANES>();
            let mut sums = [0.0; LANES];
            for (coefficients, inputs) in coefficients.iter().zip(inputs) {
                for lane in 0..LANES {
                    sums[lane] += coefficients[lane] * inputs[lane].into();
                }
            }
            *score = self.intercept + sums.iter().sum::<f64>();
            for (coefficient, &input) in last_coefficients.iter().zip(last_inputs) {
                *score += coefficient * input.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_counts_once() {
        let coefficients: Vec<f64> = (1..=11).map(f64::from).collect();
        let model = Linear::new(coefficients, -66.0, Link::Logistic).unwrap();
        assert_eq!(model.predict(&[1.0f32; 22], 11).unwrap(), [0.5, 0.5]);
        assert!(model.predict(&[1.0f32; 22], 2).is_err());
        assert!(Linear::new(vec![f64::NAN], 0.0, Link::Identity).is_err());
    }
}
