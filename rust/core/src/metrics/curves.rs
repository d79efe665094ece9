//! Whole curves, at given fractions or at every corner.

use super::JointCurve;
use super::cuts::Axis;
use super::groups::{Group, Outline, Ranked, map_parts};
use super::joint_curve::JointPoints;
use super::separate_curve::SeparateCurve;
use super::variance::{Estimate, WithReach, reach};
use crate::parallel::{self, CHUNK};
use crate::{CONTROL, TREATED};

pub struct Curve {
    pub fraction: Vec<f64>,
    pub value: Vec<f64>,
    pub variances: Vec<[f64; 2]>,
}

/// The separate uplift curve if `joint` is `None`. Without `fractions`, which must ascend within
/// 0..=1, the curve has a point wherever it may bend.
pub fn curve(
    ranked: &impl Ranked,
    joint: Option<JointCurve>,
    fractions: Option<&[f64]>,
) -> WithReach<Curve> {
    let outline = Outline::of(ranked);
    let fraction = match (fractions, joint) {
        (Some(fractions), _) => fractions.to_vec(),
        (None, Some(_)) => corners(ranked, &outline, &[Axis::Joint]),
        (None, None) => corners(ranked, &outline, &[Axis::Arm(CONTROL), Axis::Arm(TREATED)]),
    };
    let curve = match joint {
        Some(curve) => {
            let curve = JointPoints::new(ranked, &outline, curve);
            trace(fraction, |fractions| curve.points(fractions))
        }
        None => {
            let curve = SeparateCurve::new(ranked, &outline);
            trace(fraction, |fractions| curve.points(fractions))
        }
    };
    (curve, reach(ranked.census(), &outline.whole.total))
}

/// Goes a chunk at a time, since a cut takes many times the memory of a point.
fn trace(fraction: Vec<f64>, points: impl Fn(&[f64]) -> Vec<Estimate> + Sync) -> Curve {
    let (mut value, mut variances) = (vec![0.0; fraction.len()], vec![[0.0; 2]; fraction.len()]);
    let outputs = value.chunks_mut(CHUNK).zip(variances.chunks_mut(CHUNK));
    parallel::map(
        fraction.len(),
        fraction.chunks(CHUNK).zip(outputs),
        |(fractions, (value, variances))| {
            for (at, point) in points(fractions).into_iter().enumerate() {
                (value[at], variances[at]) = (point.value, point.variances);
            }
        },
    );
    Curve {
        fraction,
        value,
        variances,
    }
}

fn corners(ranked: &impl Ranked, outline: &Outline, axes: &[Axis]) -> Vec<f64> {
    let mut fractions = vec![0.0];
    for &axis in axes {
        let total = axis.weight(&outline.whole.total);
        let corner = |top: &Group| {
            (axis != Axis::Joint || top.has_both_arms()).then(|| axis.weight(top) / total)
        };
        // Sums in another order may end a rounding error short of 1, which is no corner.
        fractions
            .extend(after_each_group(ranked, outline, corner).filter(|&end| end < 1.0 - 1e-13));
    }
    fractions.push(1.0);
    fractions.sort_by(f64::total_cmp);
    fractions.dedup();
    fractions
}

/// The weight of rows and the curve's height, after each group that the curve keeps.
pub fn joint_corners(ranked: &impl Ranked, curve: JointCurve) -> (Vec<f64>, Vec<f64>) {
    let outline = Outline::of(ranked);
    let corner = |top: &Group| Some((top.weight(), curve.height(top, &outline.whole.total)?));
    [(0.0, 0.0)]
        .into_iter()
        .chain(after_each_group(ranked, &outline, corner))
        .unzip()
}

fn after_each_group<T: Send>(
    ranked: &impl Ranked,
    outline: &Outline,
    describe: impl Fn(&Group) -> Option<T> + Sync,
) -> impl Iterator<Item = T> {
    let parts = map_parts(ranked, |part| {
        let (mut top, mut found) = (outline.above[part], Vec::new());
        ranked.walk(part, |group| {
            top += group;
            found.extend(describe(&top));
        });
        found
    });
    parts.into_iter().flatten()
}
