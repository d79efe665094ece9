//! Rows with equal scores form a group, and every metric is a walk over the groups.

use std::ops::{Add, AddAssign, Index, IndexMut, Sub};

use bytemuck::Zeroable;

use crate::column::BLOCK;
use crate::{CONTROL, Census, TREATED, parallel};

/// Sums over rows with weight `w`, variance weight `q` and outcome `y` (less the census's origin).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sums {
    pub w: f64,
    pub wy: f64,
    pub q: f64,
    pub qy: f64,
    pub qyy: f64,
}

impl Sums {
    #[inline]
    pub(crate) fn of_row(w: f64, q: f64, y: f64) -> Self {
        Self::from([w, w * y, q, q * y, q * y * y])
    }

    #[inline]
    pub(crate) fn of_counts(rows: f64, responders: f64) -> Self {
        Self::from([rows, responders, rows, responders, responders])
    }

    /// The sums after `shift` is added to every outcome.
    pub(crate) fn shifted(self, shift: f64) -> Self {
        Self {
            wy: self.wy + shift * self.w,
            qy: self.qy + shift * self.q,
            qyy: self.qyy + shift * (2.0 * self.qy + shift * self.q),
            ..self
        }
    }

    #[inline]
    pub(crate) fn mean(&self) -> f64 {
        self.wy / self.w
    }

    /// The number of equally weighted rows that would give a mean as precise.
    pub(crate) fn effective_rows(&self) -> f64 {
        self.w * self.w / self.q
    }

    #[inline]
    pub(crate) fn fields(self) -> [f64; 5] {
        [self.w, self.wy, self.q, self.qy, self.qyy]
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let (left, right) = (self.fields(), other.fields());
        Self::from(std::array::from_fn(|at| combine(left[at], right[at])))
    }
}

impl From<[f64; 5]> for Sums {
    #[inline]
    fn from([w, wy, q, qy, qyy]: [f64; 5]) -> Self {
        Self { w, wy, q, qy, qyy }
    }
}

impl Add for Sums {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

/// The sums of each arm over some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Group(pub [Sums; 2]);

impl Group {
    /// From the number of unweighted 0/1 rows with each tag.
    #[inline]
    pub(crate) fn of_counts(counts: [f64; 4]) -> Self {
        let arm = |arm: usize| {
            Sums::of_counts(counts[2 * arm] + counts[2 * arm + 1], counts[2 * arm + 1])
        };
        Self([arm(CONTROL), arm(TREATED)])
    }

    #[inline]
    pub(crate) fn weight(&self) -> f64 {
        self[CONTROL].w + self[TREATED].w
    }

    #[inline]
    pub(crate) fn has_both_arms(&self) -> bool {
        (self[CONTROL].w > 0.0) & (self[TREATED].w > 0.0)
    }

    /// The treated rows' mean outcome less the control rows'.
    #[inline]
    pub fn effect(&self) -> f64 {
        self[TREATED].mean() - self[CONTROL].mean()
    }
}

impl Index<usize> for Group {
    type Output = Sums;

    #[inline]
    fn index(&self, arm: usize) -> &Sums {
        &self.0[arm]
    }
}

impl IndexMut<usize> for Group {
    #[inline]
    fn index_mut(&mut self, arm: usize) -> &mut Sums {
        &mut self.0[arm]
    }
}

impl Add for Group {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self([self[0] + other[0], self[1] + other[1]])
    }
}

impl AddAssign<&Group> for Group {
    #[inline]
    fn add_assign(&mut self, other: &Group) {
        *self = *self + *other;
    }
}

/// Some consecutive groups: their total, and how well each arm's are ordered.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stretch {
    pub total: Group,
    /// The sum of `w_i w_j (y_i - y_j)` over pairs in which `i` has the higher score.
    pub concordance: [f64; 2],
}

impl Stretch {
    #[inline]
    pub(crate) fn push(&mut self, below: &Group) {
        for arm in [CONTROL, TREATED] {
            let (above, below) = (self.total[arm], below[arm]);
            self.concordance[arm] += above.wy * below.w - above.w * below.wy;
        }
        self.total += below;
    }

    pub(crate) fn append(&mut self, below: &Stretch) {
        self.push(&below.total);
        for arm in [CONTROL, TREATED] {
            self.concordance[arm] += below.concordance[arm];
        }
    }
}

/// Groups from the highest score down, in parts that threads can walk separately.
/// Both arms are present, and no group is without weight.
pub trait Ranked: Sync + Sized {
    fn census(&self) -> &Census;

    fn parts(&self) -> usize;

    /// About how many steps a walk over every part takes.
    fn size(&self) -> usize;

    fn walk(&self, part: usize, visit: impl FnMut(&Group));

    fn stretch(&self, part: usize) -> Stretch {
        walk_stretch(self, part)
    }

    fn total(&self, part: usize) -> Group {
        self.stretch(part).total
    }

    /// Visits `above` plus the part's groups so far, after each group.
    fn walk_tops(&self, part: usize, above: &Group, visit: impl FnMut(&Tops)) {
        walk_tops(self, part, above, visit);
    }
}

/// A block of running totals, field by field, so that arithmetic on them vectorises.
#[derive(Zeroable)]
pub struct Tops {
    pub(crate) len: usize,
    w: [[f64; BLOCK]; 2],
    wy: [[f64; BLOCK]; 2],
}

impl Tops {
    #[inline(always)]
    pub(crate) fn set(&mut self, at: usize, top: &Group) {
        for arm in [CONTROL, TREATED] {
            (self.w[arm][at], self.wy[arm][at]) = (top[arm].w, top[arm].wy);
        }
    }

    /// Only `w` and `wy` are kept.
    #[inline(always)]
    pub(crate) fn get(&self, at: usize) -> Group {
        let arm = |arm: usize| Sums::from([self.w[arm][at], self.wy[arm][at], 0.0, 0.0, 0.0]);
        Group([arm(CONTROL), arm(TREATED)])
    }
}

pub(crate) fn walk_tops(
    ranked: &impl Ranked,
    part: usize,
    above: &Group,
    mut visit: impl FnMut(&Tops),
) {
    let (mut tops, mut top) = (Tops::zeroed(), *above);
    ranked.walk(part, |group| {
        if tops.len == BLOCK {
            visit(&tops);
            tops.len = 0;
        }
        top += group;
        tops.set(tops.len, &top);
        tops.len += 1;
    });
    visit(&tops);
}

pub(crate) fn walk_stretch(ranked: &impl Ranked, part: usize) -> Stretch {
    let mut stretch = Stretch::default();
    ranked.walk(part, |group| stretch.push(group));
    stretch
}

pub(crate) fn map_parts<R: Send>(ranked: &impl Ranked, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    parallel::map(ranked.size(), 0..ranked.parts(), work)
}

/// What a first walk learns, so that a second can start at any part.
pub(crate) struct Outline {
    /// The sum of all groups above each part.
    pub above: Vec<Group>,
    pub whole: Stretch,
}

impl Outline {
    pub fn of(ranked: &impl Ranked) -> Self {
        let mut whole = Stretch::default();
        let stretches = map_parts(ranked, |part| ranked.stretch(part));
        let above = stretches.iter().map(|stretch| {
            let above = whole.total;
            whole.append(stretch);
            above
        });
        let above = above.collect();
        Self { above, whole }
    }
}
