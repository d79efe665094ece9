//! Finds where a ranking is cut after a given weight of rows.

use super::groups::{Group, Outline, Ranked};
use crate::parallel;

/// Whose weight is counted: one arm's, or everyone's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    Arm(usize),
    Joint,
}

impl Axis {
    #[inline]
    pub(crate) fn weight(self, group: &Group) -> f64 {
        match self {
            Self::Arm(arm) => group[arm].w,
            Self::Joint => group.weight(),
        }
    }
}

/// Everything `above` is taken, and the same `share` of each row of `group`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cut {
    pub above: Group,
    pub group: Group,
    pub share: f64,
}

impl Cut {
    pub fn weight(&self, arm: usize) -> f64 {
        self.above[arm].w + self.share * self.group[arm].w
    }

    pub fn outcome(&self, arm: usize) -> f64 {
        self.above[arm].wy + self.share * self.group[arm].wy
    }
}

/// The cuts after each of the ascending `weights`. Only parts that hold a cut are walked.
pub(crate) fn cuts(
    ranked: &impl Ranked,
    outline: &Outline,
    axis: Axis,
    weights: &[f64],
) -> Vec<Cut> {
    let total = axis.weight(&outline.whole.total);
    // A cut belongs to the last part that starts before it, or at 0 to the first with any weight.
    let part_of = |weight: f64| {
        let weight = weight.clamp(f64::MIN_POSITIVE, total);
        outline
            .above
            .partition_point(|above| axis.weight(above) < weight)
            - 1
    };
    let runs = weights.chunk_by(|&left, &right| part_of(left) == part_of(right));
    let found = parallel::map(ranked.size(), runs, |weights| {
        let part = part_of(weights[0]);
        let (mut above, mut last) = (outline.above[part], Cut::default());
        let mut found = Vec::with_capacity(weights.len());
        ranked.walk(part, |group| {
            let (start, width) = (axis.weight(&above), axis.weight(group));
            if width > 0.0 && found.len() < weights.len() {
                last = Cut {
                    above,
                    group: *group,
                    share: 1.0,
                };
                while let Some(weight) = weights
                    .get(found.len())
                    .filter(|&&weight| weight <= start + width)
                {
                    let share = ((weight - start) / width).clamp(0.0, 1.0);
                    found.push(Cut { share, ..last });
                }
            }
            above += group;
        });
        // Rounding can leave a cut just past the part's last group.
        found.resize(weights.len(), last);
        found
    });
    found.concat()
}

/// Each arm's weight and outcome sum among the top `weights` (ascending) along `axis`.
pub fn top_sums(ranked: &impl Ranked, axis: Axis, weights: &[f64]) -> Vec<[[f64; 2]; 2]> {
    let origin = ranked.census().origin();
    let sums = |cut: &Cut| {
        [0, 1].map(|arm| [cut.weight(arm), cut.outcome(arm) + origin * cut.weight(arm)])
    };
    cuts(ranked, &Outline::of(ranked), axis, weights)
        .iter()
        .map(sums)
        .collect()
}
