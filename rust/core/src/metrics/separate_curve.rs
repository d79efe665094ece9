//! The uplift curve that ranks each arm alone, and slices of it.

use super::cuts::{Axis, Cut, cuts};
use super::groups::{Outline, Ranked, Sums};
use super::local_slope::{LocalSlope, even_fractions};
use super::variance::{Estimate, Line, WithReach, reach};
use crate::{CONTROL, TREATED};

pub(crate) struct SeparateCurve<'a, R> {
    ranked: &'a R,
    outline: &'a Outline,
    slopes: [LocalSlope; 2],
}

/// A cut of one arm.
#[derive(Clone, Copy, Default)]
struct Edge {
    above: Sums,
    group: Sums,
    share: f64,
    /// The mean outcome near the cut.
    rate: f64,
}

/// One of some equal slices, from the top down. Arrays are indexed by arm.
#[derive(Debug, Clone, Copy)]
pub struct Slice {
    pub weight: [f64; 2],
    pub rate: [f64; 2],
    pub uplift: Estimate,
}

pub fn quantiles(ranked: &impl Ranked, count: usize) -> WithReach<Vec<Slice>> {
    let outline = Outline::of(ranked);
    let curve = SeparateCurve::new(ranked, &outline);
    let edges = [CONTROL, TREATED].map(|arm| curve.edges(arm, &even_fractions(count)));
    let (all, origin, scale) = (outline.whole.total, ranked.census().origin(), count as f64);
    let slice = |at: usize| {
        let arms =
            [CONTROL, TREATED].map(|arm| between(&edges[arm][at], &edges[arm][at + 1], &all[arm]));
        Slice {
            weight: all.0.map(|arm| arm.w / scale),
            rate: arms.map(|(sum, _)| sum * scale + origin),
            uplift: difference(arms, scale),
        }
    };
    (
        (0..count).map(slice).collect(),
        reach(ranked.census(), &all),
    )
}

impl<'a, R: Ranked> SeparateCurve<'a, R> {
    pub fn new(ranked: &'a R, outline: &'a Outline) -> Self {
        let slopes = [CONTROL, TREATED].map(|arm| {
            let all = outline.whole.total[arm];
            LocalSlope::new(all.effective_rows(), |fractions| {
                let cuts = arm_cuts(ranked, outline, arm, fractions);
                cuts.iter().map(|cut| cut.outcome(arm) / all.w).collect()
            })
        });
        Self {
            ranked,
            outline,
            slopes,
        }
    }

    /// The curve at each of the ascending `fractions`.
    pub fn points(&self, fractions: &[f64]) -> Vec<Estimate> {
        let edges = [CONTROL, TREATED].map(|arm| self.edges(arm, fractions));
        let all = &self.outline.whole.total;
        let top = |arm: usize, at: usize| between(&Edge::default(), &edges[arm][at], &all[arm]);
        (0..fractions.len())
            .map(|at| difference([top(CONTROL, at), top(TREATED, at)], 1.0))
            .collect()
    }

    fn edges(&self, arm: usize, fractions: &[f64]) -> Vec<Edge> {
        let total = self.outline.whole.total[arm].w;
        let edge = |(cut, &fraction): (Cut, &f64)| {
            let (above, group) = (cut.above[arm], cut.group[arm]);
            let rate = self.slopes[arm].at(fraction, group.w / total, group.wy / total);
            Edge {
                above,
                group,
                share: cut.share,
                rate,
            }
        };
        arm_cuts(self.ranked, self.outline, arm, fractions)
            .into_iter()
            .zip(fractions)
            .map(edge)
            .collect()
    }
}

fn arm_cuts(ranked: &impl Ranked, outline: &Outline, arm: usize, fractions: &[f64]) -> Vec<Cut> {
    let total = outline.whole.total[arm].w;
    let weights: Vec<f64> = fractions.iter().map(|fraction| fraction * total).collect();
    cuts(ranked, outline, Axis::Arm(arm), &weights)
}

fn difference(arms: [(f64, f64); 2], scale: f64) -> Estimate {
    let variances = arms.map(|(_, variance)| variance * scale * scale);
    Estimate::new((arms[TREATED].0 - arms[CONTROL].0) * scale, variances)
}

/// The outcome sum between two edges over the arm's weight, and its variance.
///
/// A row's influence on the sum above an edge is `y - rate`, times its share above that edge.
fn between(upper: &Edge, lower: &Edge, all: &Sums) -> (f64, f64) {
    let influence = |above_upper: f64, above_lower: f64| {
        Line::around(lower.rate, above_lower).plus(-1.0, Line::around(upper.rate, above_upper))
    };
    let (middle, upper_group, lower_group) = if upper.above.w == lower.above.w {
        let shared = (lower.group, influence(upper.share, lower.share));
        (Sums::default(), Default::default(), shared)
    } else {
        (
            lower.above - upper.above - upper.group,
            (upper.group, influence(upper.share, 1.0)),
            (lower.group, influence(0.0, lower.share)),
        )
    };
    let below = (*all - lower.above - lower.group, Line::default());
    let pieces = [
        (upper.above, influence(1.0, 1.0)),
        upper_group,
        (middle, influence(0.0, 1.0)),
        lower_group,
        below,
    ];
    let sums = pieces
        .iter()
        .map(|(rows, line)| line.slope * rows.wy + line.intercept * rows.w);
    let mean = sums.sum::<f64>() / all.w;
    let centred = |line: &Line| Line {
        intercept: line.intercept - mean,
        ..*line
    };
    let squares: f64 = pieces
        .iter()
        .map(|(rows, line)| centred(line).squares(rows))
        .sum();
    let top = |edge: &Edge| edge.above.wy + edge.share * edge.group.wy;
    ((top(lower) - top(upper)) / all.w, squares / (all.w * all.w))
}
