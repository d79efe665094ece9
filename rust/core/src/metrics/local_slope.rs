//! A curve's slope near a cut. The cut itself moves from sample to sample, and the slope says how
//! much that matters for the curve's standard error.

const STEPS: usize = 128;

pub(crate) struct LocalSlope {
    heights: Vec<f64>,
    half_window: f64,
}

impl LocalSlope {
    /// `heights` gives the curve at each of some ascending fractions.
    pub fn new(effective_rows: f64, heights: impl FnOnce(&[f64]) -> Vec<f64>) -> Self {
        Self {
            heights: heights(&even_fractions(STEPS)),
            half_window: (1.0 / effective_rows.cbrt()).clamp(1.0 / STEPS as f64, 0.25),
        }
    }

    /// At `fraction`, which lies in a group of the given width over which the curve gains `rise`.
    pub fn at(&self, fraction: f64, width: f64, rise: f64) -> f64 {
        if width >= self.half_window {
            return rise / width;
        }
        let (left, right) = (
            (fraction - self.half_window).max(0.0),
            (fraction + self.half_window).min(1.0),
        );
        (self.height(right) - self.height(left)) / (right - left)
    }

    fn height(&self, fraction: f64) -> f64 {
        let place = fraction * STEPS as f64;
        let step = (place as usize).min(STEPS - 1);
        self.heights[step] + (place - step as f64) * (self.heights[step + 1] - self.heights[step])
    }
}

/// 0, 1 and the fractions that cut what lies between into equal steps.
pub(crate) fn even_fractions(steps: usize) -> Vec<f64> {
    (0..=steps).map(|step| step as f64 / steps as f64).collect()
}
