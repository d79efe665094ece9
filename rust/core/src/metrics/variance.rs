//! Closed-form standard errors of AUUC, from each row's influence `phi` on it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::area::{auuc_of, gain_over_random};
use super::groups::{Group, Outline, Ranked, Stretch, Sums, map_parts};
use super::{CheckedRows, RankedRows};
use crate::column::BLOCK;
use crate::parallel::{self, CHUNK};
use crate::rows::{Block, arm_of};
use crate::sort::record::{self, Record};
use crate::{CONTROL, Census, Float, Result, TREATED, memory};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// What each arm adds to its variance, if rows are independent.
    pub variances: [f64; 2],
}

impl Estimate {
    pub(crate) fn new(value: f64, variances: [f64; 2]) -> Self {
        // Rounding can take a variance of zero just below it.
        let variances = variances.map(|variance| variance.max(0.0));
        Self { value, variances }
    }
}

/// A result, and how many standard deviations the most extreme outcome lies from the mean.
pub type WithReach<R> = (R, f64);

pub(crate) fn reach(census: &Census, all: &Group) -> f64 {
    let rows = all[CONTROL] + all[TREATED];
    let spread = (Line::around(rows.mean(), 1.0).squares(&rows) / rows.q).sqrt();
    let mean = rows.mean() + census.origin();
    let distance = (census.highest_outcome - mean).max(mean - census.lowest_outcome);
    if spread > 0.0 { distance / spread } else { 0.0 }
}

#[derive(Debug, Clone, Copy)]
pub struct Evaluation {
    pub auuc: Estimate,
    pub ate: Estimate,
    pub over_random: Estimate,
}

/// Within a group, a row's influence is linear in its outcome.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Line {
    pub slope: f64,
    pub intercept: f64,
}

impl Line {
    /// `factor * (y - centre)`.
    #[inline]
    pub fn around(centre: f64, factor: f64) -> Self {
        Self {
            slope: factor,
            intercept: -factor * centre,
        }
    }

    #[inline]
    pub fn plus(self, factor: f64, other: Self) -> Self {
        Self {
            slope: self.slope + factor * other.slope,
            intercept: self.intercept + factor * other.intercept,
        }
    }

    /// The sum of `q phi^2` over the rows.
    #[inline]
    pub fn squares(self, rows: &Sums) -> f64 {
        let Self { slope, intercept } = self;
        slope * (slope * rows.qyy + 2.0 * intercept * rows.qy) + intercept * intercept * rows.q
    }
}

/// One arm's centred influence on its gain over random targeting.
pub(crate) struct GainInfluence {
    per_weight: f64,
    /// The mean of the uncentred influence.
    centre: f64,
}

impl GainInfluence {
    pub fn per_arm(whole: &Stretch) -> [Self; 2] {
        [CONTROL, TREATED].map(|arm| {
            let per_weight = 1.0 / whole.total[arm].w;
            let doubled_gain = whole.concordance[arm] * per_weight * per_weight;
            let centre = whole.total[arm].wy * per_weight / 2.0 + doubled_gain;
            Self { per_weight, centre }
        })
    }

    /// Of an unweighted 0/1 row, below this many responders.
    #[inline]
    pub fn of_non_responder(&self, responders: f64) -> f64 {
        responders * self.per_weight - self.centre
    }

    /// The same, below this many non-responders.
    #[inline]
    pub fn of_responder(&self, others: f64) -> f64 {
        0.5 - others * self.per_weight - self.centre
    }

    /// `y (F(s) - 1/2)`, plus the mean of the outcomes that outrank `s`; ties count half.
    #[inline]
    pub fn line(&self, above: &Sums, group: &Sums) -> Line {
        Line {
            slope: 0.5 - (above.w + group.w / 2.0) * self.per_weight,
            intercept: (above.wy + group.wy / 2.0) * self.per_weight - self.centre,
        }
    }
}

pub fn evaluate(ranked: &impl Ranked) -> WithReach<Evaluation> {
    evaluate_outlined(ranked, &Outline::of(ranked))
}

pub(super) fn evaluate_outlined(ranked: &impl Ranked, outline: &Outline) -> WithReach<Evaluation> {
    let Outline { above, whole } = outline;
    let influence = GainInfluence::per_arm(whole);
    let on_ate = whole.total.0.map(|all| Line::around(all.mean(), 1.0));
    let squares = map_parts(ranked, |part| {
        let (mut above, mut of_auuc, mut of_gain) = (above[part], [0.0; 2], [0.0; 2]);
        ranked.walk(part, |group| {
            for arm in [CONTROL, TREATED] {
                let on_gain = influence[arm].line(&above[arm], &group[arm]);
                of_gain[arm] += on_gain.squares(&group[arm]);
                of_auuc[arm] += on_gain.plus(0.5, on_ate[arm]).squares(&group[arm]);
            }
            above += group;
        });
        [of_auuc, of_gain]
    });
    let summed = |figure: usize| {
        let of_arm = |arm: usize| squares.iter().map(|part| part[figure][arm]).sum();
        [CONTROL, TREATED].map(of_arm)
    };
    evaluation(whole, ranked.census(), summed(0), summed(1))
}

/// From each arm's sums of `q phi^2`, for AUUC and for the gain over random.
pub(super) fn evaluation(
    whole: &Stretch,
    census: &Census,
    of_auuc: [f64; 2],
    of_gain: [f64; 2],
) -> WithReach<Evaluation> {
    let all = &whole.total;
    let estimate = |value, squares| Estimate::new(value, variances(all, [squares].into_iter()));
    let of_ate = all.0.map(|arm| Line::around(arm.mean(), 1.0).squares(&arm));
    let evaluation = Evaluation {
        auuc: estimate(auuc_of(whole), of_auuc),
        ate: estimate(all.effect(), of_ate),
        over_random: estimate(gain_over_random(whole), of_gain),
    };
    (evaluation, reach(census, all))
}

/// From partial sums, per arm, of `q phi^2`.
fn variances(all: &Group, squares: impl Iterator<Item = [f64; 2]> + Clone) -> [f64; 2] {
    [CONTROL, TREATED]
        .map(|arm| squares.clone().map(|part| part[arm]).sum::<f64>() / all[arm].w.powi(2))
}

/// The AUUC of `first` less that of `second`, which must score the same rows.
pub fn compare<A: Float, B: Float>(
    first: &CheckedRows<A>,
    second: &CheckedRows<B>,
) -> Result<WithReach<Estimate>> {
    // Bits of float64; atomic only so that threads may write different rows.
    let influences: Vec<AtomicU64> = memory::zeroed(first.tags.len())?;
    let whole = add_influences(first, 1.0, &influences)?;
    let other = add_influences(second, -1.0, &influences)?;
    let rows = influences.len();
    let squares = parallel::map(rows, parallel::pieces(0..rows, CHUNK), |chunk| {
        let (mut block, mut squares) = (Block::default(), [0.0; 2]);
        for piece in parallel::pieces(chunk, BLOCK) {
            let tags = &first.tags[piece.clone()];
            first.rows.read(piece.clone(), tags, &mut block);
            for ((bits, &tag), q) in influences[piece].iter().zip(tags).zip(&block.q) {
                squares[arm_of(tag)] += q * f64::from_bits(bits.load(Relaxed)).powi(2);
            }
        }
        squares
    });
    let difference = gain_over_random(&whole) - gain_over_random(&other);
    let estimate = Estimate::new(difference, variances(&whole.total, squares.into_iter()));
    Ok((estimate, reach(&first.census, &whole.total)))
}

fn add_influences<T: Float>(
    rows: &CheckedRows<T>,
    sign: f64,
    influences: &[AtomicU64],
) -> Result<Stretch> {
    let ranked = rows.rank()?;
    let outline = Outline::of(&ranked);
    map_parts(&ranked, |part| {
        walk_influences(&ranked, &outline, part, |found| {
            for &Influence {
                member, on_gain, ..
            } in found
            {
                let bits = &influences[record::row(member)];
                let sum = f64::from_bits(bits.load(Relaxed)) + sign * on_gain;
                bits.store(sum.to_bits(), Relaxed);
            }
        });
    });
    Ok(outline.whole)
}

pub(super) struct Influence {
    pub member: Record,
    pub outcome: f64,
    pub on_gain: f64,
}

/// Visits a part's rows a block at a time, which lets the cache misses of scattered rows overlap.
pub(super) fn walk_influences(
    ranked: &RankedRows,
    outline: &Outline,
    part: usize,
    mut visit: impl FnMut(&[Influence]),
) {
    let influence = GainInfluence::per_arm(&outline.whole);
    let (mut above, mut found) = (outline.above[part], Vec::with_capacity(BLOCK));
    ranked.walk_with_members(part, |group, members| {
        let lines = [CONTROL, TREATED].map(|arm| influence[arm].line(&above[arm], &group[arm]));
        for &member in members {
            let (arm, outcome) = ranked.describe(member);
            let on_gain = lines[arm].slope * outcome + lines[arm].intercept;
            found.push(Influence {
                member,
                outcome,
                on_gain,
            });
            if found.len() == BLOCK {
                visit(&found);
                found.clear();
            }
        }
        above += group;
    });
    visit(&found);
}
