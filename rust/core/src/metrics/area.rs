//! Areas under uplift curves.

use super::groups::{Group, Outline, Ranked, Stretch, map_parts};
use super::{CheckedRows, responders};
use crate::{CONTROL, Float, Result, TREATED};

/// AUUC with each arm ranked alone.
pub fn auuc(ranked: &impl Ranked) -> f64 {
    auuc_of(&Outline::of(ranked).whole)
}

/// The same, without sorting every row where that is faster.
pub fn auuc_of_rows<T: Float>(rows: &CheckedRows<T>) -> Result<f64> {
    if responders::is_faster(&rows.census) {
        return Ok(auuc_of(&responders::stretch(
            rows.scores,
            &rows.tags,
            &rows.census,
        )?));
    }
    Ok(auuc(&rows.rank()?))
}

pub(crate) fn auuc_of(whole: &Stretch) -> f64 {
    whole.total.effect() / 2.0 + gain_over_random(whole)
}

/// `mean(y F(s))` of an arm is half its mean outcome plus `concordance / (2 weight^2)`.
pub(crate) fn gain_over_random(whole: &Stretch) -> f64 {
    let gain = |arm: usize| whole.concordance[arm] / (2.0 * whole.total[arm].w.powi(2));
    gain(TREATED) - gain(CONTROL)
}

/// The curves that rank both arms together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JointCurve {
    Uplift,
    Qini,
    /// As scikit-uplift draws them: in rows, with every point, and an empty arm's rate as 0.
    UpliftInCounts,
    QiniInCounts,
}

impl JointCurve {
    /// 1 if the curve scales the effect by the weight of this arm's rows, else 0.
    #[inline]
    pub(crate) fn counts(self, arm: usize) -> f64 {
        f64::from(arm == TREATED || matches!(self, Self::Uplift | Self::UpliftInCounts))
    }

    #[inline]
    pub(crate) fn extent(self, rows: &Group) -> f64 {
        rows[TREATED].w + self.counts(CONTROL) * rows[CONTROL].w
    }

    /// The height after the rows `top` of `all`, or `None` if the curve leaves that point out.
    #[inline]
    pub(crate) fn height(self, top: &Group, all: &Group) -> Option<f64> {
        if matches!(self, Self::Uplift | Self::Qini) {
            let share = self.extent(top) / self.extent(all);
            return top.has_both_arms().then(|| top.effect() * share);
        }
        let rate = |arm: usize| {
            if top[arm].w > 0.0 {
                top[arm].mean()
            } else {
                0.0
            }
        };
        Some((rate(TREATED) - rate(CONTROL)) * self.extent(top))
    }
}

/// The area under `curve` on 0..1, and the curve's last height.
pub fn joint_area(ranked: &impl Ranked, curve: JointCurve) -> (f64, f64) {
    let outline = Outline::of(ranked);
    let all = outline.whole.total;
    let doubled_areas = map_parts(ranked, |part| {
        let mut top = outline.above[part];
        let (mut left, mut left_height) = match curve.height(&top, &all) {
            Some(height) => (top.weight(), height),
            None => (0.0, 0.0),
        };
        let mut doubled_area = 0.0;
        ranked.walk(part, |group| {
            top += group;
            if let Some(height) = curve.height(&top, &all) {
                doubled_area += (top.weight() - left) * (left_height + height);
                (left, left_height) = (top.weight(), height);
            }
        });
        doubled_area
    });
    let area = doubled_areas.iter().sum::<f64>() / (2.0 * all.weight());
    (area, curve.height(&all, &all).unwrap_or(0.0))
}
