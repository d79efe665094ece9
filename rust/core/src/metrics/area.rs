//! Areas under uplift curves.

use super::groups::{Group, Outline, Ranked, Stretch, map_parts};
use super::{CheckedRows, responders};
use crate::column::BLOCK;
use crate::{CONTROL, Census, Float, Result, Rows, Scores, TREATED, cpu};

/// AUUC with each arm ranked alone.
pub fn auuc(ranked: &impl Ranked) -> f64 {
    auuc_of(&Outline::of(ranked).whole)
}

/// The same, without sorting every row where that is faster.
pub fn auuc_of_rows<T: Float>(scores: Scores<T>, rows: Rows) -> Result<(f64, Census)> {
    if let Some((whole, census)) = responders::stretch(scores, &rows)? {
        return Ok((auuc_of(&whole), census));
    }
    let rows = CheckedRows::new(scores, rows)?;
    Ok((auuc(&rows.rank()?), rows.census))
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

    /// Whether the curve has a point after the rows `top`. Once it has one, it has all later ones.
    #[inline(always)]
    fn keeps(self, top: &Group) -> bool {
        top.has_both_arms() | matches!(self, Self::UpliftInCounts | Self::QiniInCounts)
    }

    #[inline(always)]
    fn scale(self, all: &Group) -> f64 {
        match self {
            Self::Uplift | Self::Qini => self.extent(all),
            Self::UpliftInCounts | Self::QiniInCounts => 1.0,
        }
    }

    /// The height times [`Self::scale`]. An empty arm's rate counts as 0.
    #[inline(always)]
    fn scaled_height(self, top: &Group) -> f64 {
        let rate = |arm: usize| top[arm].wy / if top[arm].w > 0.0 { top[arm].w } else { 1.0 };
        (rate(TREATED) - rate(CONTROL)) * self.extent(top)
    }

    /// The height after the rows `top` of `all`, or `None` if the curve leaves that point out.
    #[inline]
    pub(crate) fn height(self, top: &Group, all: &Group) -> Option<f64> {
        self.keeps(top)
            .then(|| self.scaled_height(top) / self.scale(all))
    }

    /// The weight and scaled height after `top`; the origin for a point that is left out.
    #[inline(always)]
    fn point(self, top: &Group) -> (f64, f64) {
        let kept = if self.keeps(top) { 1.0 } else { 0.0 };
        (kept * top.weight(), kept * self.scaled_height(top))
    }
}

/// The area under `curve` on 0..1, and the curve's last height.
pub fn joint_area(ranked: &impl Ranked, curve: JointCurve) -> (f64, f64) {
    let mut all = Group::default();
    let mut above = map_parts(ranked, |part| ranked.total(part));
    for total in &mut above {
        (all, *total) = (all + *total, all);
    }
    let doubled_areas = map_parts(ranked, |part| {
        let (mut weights, mut heights) = ([0.0; BLOCK + 1], [0.0; BLOCK + 1]);
        (weights[0], heights[0]) = curve.point(&above[part]);
        // A sum per place in the block, since one running sum would not vectorise.
        let mut areas = [0.0; BLOCK];
        ranked.walk_tops(part, &above[part], |tops| {
            cpu::vectorised(
                #[inline(always)]
                || {
                    let len = tops.len.min(BLOCK);
                    for at in 0..len {
                        (weights[at + 1], heights[at + 1]) = curve.point(&tops.get(at));
                    }
                    for at in 0..len {
                        areas[at] +=
                            (weights[at + 1] - weights[at]) * (heights[at + 1] + heights[at]);
                    }
                    (weights[0], heights[0]) = (weights[len], heights[len]);
                },
            );
        });
        areas.iter().sum::<f64>()
    });
    let area = doubled_areas.iter().sum::<f64>() / (2.0 * all.weight() * curve.scale(&all));
    (area, curve.height(&all, &all).unwrap_or(0.0))
}
