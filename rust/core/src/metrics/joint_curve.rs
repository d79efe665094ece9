//! The uplift and Qini curves that rank both arms together, with their standard errors.

use super::JointCurve;
use super::cuts::{Axis, Cut, cuts};
use super::groups::{Group, Outline, Ranked};
use super::local_slope::LocalSlope;
use super::variance::{Estimate, Line};
use crate::{CONTROL, TREATED};

pub(crate) struct JointPoints<'a, R> {
    shape: Shape<'a, R>,
    slope: LocalSlope,
}

struct Shape<'a, R> {
    ranked: &'a R,
    outline: &'a Outline,
    curve: JointCurve,
    /// The groups down to the first that completes both arms. The curve is straight across them.
    leading: Group,
}

impl<'a, R: Ranked> JointPoints<'a, R> {
    pub fn new(ranked: &'a R, outline: &'a Outline, curve: JointCurve) -> Self {
        let part = outline
            .above
            .partition_point(|above| !above.has_both_arms())
            - 1;
        let mut leading = outline.above[part];
        ranked.walk(part, |group| {
            if !leading.has_both_arms() {
                leading += group;
            }
        });
        let shape = Shape {
            ranked,
            outline,
            curve,
            leading,
        };
        let all = outline.whole.total;
        let slope = LocalSlope::new(
            (all[CONTROL] + all[TREATED]).effective_rows(),
            |fractions| {
                shape
                    .cuts(fractions)
                    .iter()
                    .map(|cut| shape.height_and_rise(cut).0)
                    .collect()
            },
        );
        Self { shape, slope }
    }

    /// The curve at each of the ascending `fractions`.
    pub fn points(&self, fractions: &[f64]) -> Vec<Estimate> {
        let cuts = self.shape.cuts(fractions);
        cuts.iter()
            .zip(fractions)
            .map(|(cut, &fraction)| self.point(cut, fraction))
            .collect()
    }

    /// The delta method. A row moves the heights at both ends of the cut group, the total that
    /// scales them, and the place of the cut.
    fn point(&self, cut: &Cut, fraction: f64) -> Estimate {
        let (shape, share) = (&self.shape, cut.share);
        let all = &shape.outline.whole.total;
        let (height, rise) = shape.height_and_rise(cut);
        let slope = self
            .slope
            .at(fraction, cut.group.weight() / all.weight(), rise)
            / all.weight();
        let variance = [CONTROL, TREATED].map(|arm| {
            let at_start = shape.influence(&cut.above, arm);
            let at_end = shape.influence(&(cut.above + cut.group), arm);
            let on_total = -height * shape.curve.counts(arm) / shape.curve.extent(all);
            let taken = |share: f64| Line {
                slope: 0.0,
                intercept: on_total + slope * (fraction - share),
            };
            let below = all[arm] - cut.above[arm] - cut.group[arm];
            taken(1.0)
                .plus(1.0 - share, at_start)
                .plus(share, at_end)
                .squares(&cut.above[arm])
                + taken(share).plus(share, at_end).squares(&cut.group[arm])
                + taken(0.0).squares(&below)
        });
        Estimate::new(height, variance)
    }
}

impl<R: Ranked> Shape<'_, R> {
    fn cuts(&self, fractions: &[f64]) -> Vec<Cut> {
        let total = self.outline.whole.total.weight();
        let weights: Vec<f64> = fractions.iter().map(|fraction| fraction * total).collect();
        let mut cuts = cuts(self.ranked, self.outline, Axis::Joint, &weights);
        for (cut, weight) in cuts.iter_mut().zip(weights) {
            if !cut.above.has_both_arms() {
                let share = (weight / self.leading.weight()).min(1.0);
                *cut = Cut {
                    above: Group::default(),
                    group: self.leading,
                    share,
                };
            }
        }
        cuts
    }

    /// The curve at the cut, and what it gains over the cut's group.
    fn height_and_rise(&self, cut: &Cut) -> (f64, f64) {
        let height = |top: &Group| {
            self.curve
                .height(top, &self.outline.whole.total)
                .unwrap_or(0.0)
        };
        let (start, end) = (height(&cut.above), height(&(cut.above + cut.group)));
        ((1.0 - cut.share) * start + cut.share * end, end - start)
    }

    /// What a unit of weight of one of the rows `top`, in `arm`, adds to the height after them.
    fn influence(&self, top: &Group, arm: usize) -> Line {
        if !top.has_both_arms() {
            return Line::default();
        }
        let whole = self.curve.extent(&self.outline.whole.total);
        let sign = if arm == TREATED { 1.0 } else { -1.0 };
        let mut line = Line::around(
            top[arm].mean(),
            sign * self.curve.extent(top) / whole / top[arm].w,
        );
        line.intercept += top.effect() * self.curve.counts(arm) / whole;
        line
    }
}
