//! From any network's logits or scaled amounts to expected outcomes.

use super::require;
use crate::{Result, parallel};

pub struct Outputs {
    /// With the control, which comes last in a row.
    pub n_arms: usize,
    pub is_binary: bool,
    /// Empty, or each treated arm's `[average, slope, centre, share]`: an effect becomes
    /// `average + slope * (effect - centre)`, and the mean outcome at those shares stays.
    pub calibration: Vec<[f64; 4]>,
    /// `[centre, spread]` of the outcome.
    pub scaling: [f64; 2],
}

impl Outputs {
    /// Both are shaped (row, arm).
    pub fn of(&self, raw: &[f32]) -> Result<Vec<f64>> {
        let fits = self.n_arms > 1
            && raw.len().is_multiple_of(self.n_arms)
            && [0, self.n_arms - 1].contains(&self.calibration.len());
        require(fits, "arms differ in number")?;
        let (mut outcomes, size) = (vec![0.0; raw.len()], parallel::CHUNK / 8 * self.n_arms);
        parallel::shared(
            outcomes.chunks_mut(size).zip(raw.chunks(size)),
            |(outcomes, raw)| {
                for (outcome, &raw) in outcomes.iter_mut().zip(raw) {
                    *outcome = match self.is_binary {
                        true => 1.0 / (1.0 + f64::from(-raw).exp()),
                        false => raw.into(),
                    };
                }
                if !self.calibration.is_empty() {
                    outcomes
                        .chunks_exact_mut(self.n_arms)
                        .for_each(|row| self.calibrate(row));
                }
                let [centre, spread] = self.scaling;
                outcomes
                    .iter_mut()
                    .for_each(|outcome| *outcome = *outcome * spread + centre);
            },
        );
        Ok(outcomes)
    }

    fn calibrate(&self, row: &mut [f64]) {
        let (treated, last) = row.split_at_mut(self.n_arms - 1);
        let (mut control, mut lowest, mut highest) = (last[0], 0.0, 1.0);
        for (arm, [average, slope, centre, share]) in treated.iter_mut().zip(&self.calibration) {
            let mut effect = average + slope * (*arm - last[0] - centre);
            if self.is_binary {
                effect = effect.clamp(-1.0, 1.0);
                (lowest, highest) = (f64::max(lowest, -effect), f64::min(highest, 1.0 - effect));
            }
            control += share * (*arm - last[0] - effect);
            *arm = effect;
        }
        last[0] = if self.is_binary {
            control.max(lowest).min(highest)
        } else {
            control
        };
        for arm in treated {
            *arm += last[0];
            if self.is_binary {
                *arm = arm.clamp(0.0, 1.0);
            }
        }
    }
}
