//! The tree whose leaves' actions earn the most.
//!
//! With p features, n rows and A actions, depth 2 takes O(p^2 A^2 n log n) time: as the root's cut
//! moves, a segment tree keeps each side's best cut for each pair of actions.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::prefixes::{Prefixes, higher};
use super::require;
use crate::{Result, parallel};

/// Depth 3 tries roots until it has taken about this many steps of depth 2's innermost loop.
const DEEP_WORK: usize = 1 << 25;
const FEWEST_ROOTS: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub enum Tree {
    Action(usize),
    /// A feature, the last of its bins that goes left, and both sides.
    Split(usize, u32, Box<[Tree; 2]>),
}

/// How many of the rising edges lie below each value. NaN gets a last bin of its own.
pub fn bins_of(values: &[f64], edges: &[f64]) -> Vec<u32> {
    let mut bins = vec![0; values.len()];
    parallel::map(
        values.len(),
        parallel::chunks_mut(&mut bins),
        |(rows, bins)| {
            for (&value, bin) in values[rows].iter().zip(bins) {
                let below = edges.partition_point(|&edge| edge < value);
                *bin = if value.is_nan() {
                    edges.len() + 1
                } else {
                    below
                } as u32;
            }
        },
    );
    bins
}

struct Feature {
    /// Each row's place in `used`.
    bins: Vec<u32>,
    /// The caller's bins that hold a row, rising.
    used: Vec<u32>,
}

impl Feature {
    fn of(bins: impl Iterator<Item = u32> + Clone) -> Self {
        let mut places = vec![0; bins.clone().max().map_or(0, |last| last as usize + 1)];
        bins.clone().for_each(|bin| places[bin as usize] = 1);
        let used: Vec<_> = (0..places.len() as u32)
            .filter(|&bin| places[bin as usize] == 1)
            .collect();
        (used.iter().zip(0..)).for_each(|(&bin, place)| places[bin as usize] = place);
        Self {
            bins: bins.map(|bin| places[bin as usize]).collect(),
            used,
        }
    }
}

/// A feature, a place in its `used`, and what a tree with that root earns.
type Cut = (usize, usize, f64);

/// Rows with binned features, and what each action earns on them.
pub struct Rewards<'a> {
    features: Vec<Feature>,
    /// (row, action).
    values: Vec<f64>,
    actions: usize,
    min_leaf: usize,
    stop: &'a AtomicBool,
}

impl<'a> Rewards<'a> {
    /// Values must be finite, and no bin's number may pass the number of rows.
    /// Once `stop` is set, a search soon returns a tree that means nothing.
    pub fn new(
        bins: &[&[u32]],
        values: &[f64],
        actions: usize,
        min_leaf: usize,
        stop: &'a AtomicBool,
    ) -> Result<Self> {
        require(
            actions > 0
                && min_leaf > 0
                && !values.is_empty()
                && values.len().is_multiple_of(actions),
        )?;
        let rows = values.len() / actions;
        require(
            bins.iter()
                .all(|own| own.len() == rows && own.iter().all(|&bin| bin as usize <= rows)),
        )?;
        let features = parallel::shared(bins, |own| Feature::of(own.iter().copied()));
        Ok(Self {
            features,
            values: values.to_vec(),
            actions,
            min_leaf,
            stop,
        })
    }

    /// The best tree and its total, up to depth 2. A deeper one tries only some roots if rows are many.
    pub fn best(&self, depth: usize) -> (Tree, f64) {
        if depth == 0 {
            let totals = self.running_sums(&vec![0; self.rows()], 1).0;
            let best = totals.iter().copied().fold(f64::NEG_INFINITY, higher);
            return (
                Tree::Action(totals.iter().position(|&total| total == best).unwrap_or(0)),
                best,
            );
        }
        // A deeper tree must win by more than rounding.
        let margin = 1e-13 * self.values.iter().map(|value| value.abs()).sum::<f64>();
        let mut best = self.best(depth - 1);
        for (feature, place, _) in self.roots(depth) {
            if self.is_stopped() {
                break;
            }
            let [left, right] =
                [true, false].map(|side| self.side(feature, place, side).best(depth - 1));
            if left.1 + right.1 > best.1 + margin {
                let bin = self.features[feature].used[place];
                best = (
                    Tree::Split(feature, bin, Box::new([left.0, right.0])),
                    left.1 + right.1,
                );
            }
        }
        best
    }

    /// Each feature's best cut, best first, and then the others; as many as this depth needs.
    fn roots(&self, depth: usize) -> Vec<Cut> {
        let by_total = |a: &Cut, b: &Cut| b.2.total_cmp(&a.2);
        let each = parallel::shared(0..self.features.len(), |feature| {
            let totals = self
                .totals_by_cut(feature, depth > 1)
                .into_iter()
                .enumerate();
            let cuts = totals.map(|(place, total)| (feature, place, total));
            cuts.filter(|cut| cut.2.is_finite()).collect::<Vec<_>>()
        });
        let mut roots: Vec<_> = each
            .iter()
            .filter_map(|cuts| cuts.iter().copied().min_by(by_total))
            .collect();
        roots.sort_by(by_total);
        if depth < 3 {
            roots.truncate(1);
            return roots;
        }
        let mut others = each.concat();
        others.retain(|cut| !roots.contains(cut));
        others.sort_by(by_total);
        let work = (self.features.len() * self.actions).pow(2) * self.rows();
        let count = (DEEP_WORK / work.max(1)).max(FEWEST_ROOTS);
        roots
            .into_iter()
            .chain(others)
            .take(count)
            .chain(self.roots(1))
            .collect()
    }

    /// What each cut earns with one action on each side, or with the best further split there.
    fn totals_by_cut(&self, feature: usize, splits_again: bool) -> Vec<f64> {
        if self.is_stopped() {
            return Vec::new();
        }
        let (root, actions) = (&self.features[feature], self.actions);
        let (sums, ends) = self.running_sums(&root.bins, root.used.len());
        let n_cuts = root.used.len() - 1;
        let earned = |side: usize, cut: usize, action: usize| match side {
            0 => sums[cut * actions + action],
            _ => sums[n_cuts * actions + action] - sums[cut * actions + action],
        };
        let mut best = [0, 1].map(|side| {
            let leaf = |cut| {
                (0..actions)
                    .map(|action| earned(side, cut, action))
                    .fold(f64::NEG_INFINITY, higher)
            };
            (0..n_cuts).map(leaf).collect::<Vec<_>>()
        });
        if splits_again {
            let (mut cells, mut prefixes) = (Cells::new(self, root, &ends), Prefixes::default());
            for child in &self.features {
                cells.fill(child, &ends);
                for (a, b) in (0..actions).flat_map(|a| (0..a).map(move |b| (a, b))) {
                    if self.is_stopped() {
                        return Vec::new();
                    }
                    for (side, best) in best.iter_mut().enumerate() {
                        prefixes.reset(child.used.len());
                        for step in 0..n_cuts {
                            let cut = [step, n_cuts - 1 - step][side];
                            prefixes.add(cells.differences(cut + side, a, b));
                            let [high, low] = prefixes.extremes(self.min_leaf);
                            let split =
                                higher(earned(side, cut, b) + high, earned(side, cut, a) - low);
                            best[cut] = higher(best[cut], split);
                        }
                    }
                }
            }
        }
        let total = |cut: usize| match ends[cut].min(self.rows() - ends[cut]) >= self.min_leaf {
            true => best[0][cut] + best[1][cut],
            false => f64::NEG_INFINITY,
        };
        (0..n_cuts).map(total).collect()
    }

    /// Each action's reward, and the number of rows, up to and including each bin.
    fn running_sums(&self, bins: &[u32], count: usize) -> (Vec<f64>, Vec<usize>) {
        let (mut sums, mut ends) = (vec![0.0; count * self.actions], vec![0; count]);
        for (&bin, values) in bins.iter().zip(self.values.chunks_exact(self.actions)) {
            add(&mut sums[bin as usize * self.actions..], values);
            ends[bin as usize] += 1;
        }
        (self.actions..sums.len()).for_each(|at| sums[at] += sums[at - self.actions]);
        (1..count).for_each(|bin| ends[bin] += ends[bin - 1]);
        (sums, ends)
    }

    fn side(&self, feature: usize, place: usize, is_left: bool) -> Self {
        let bins = &self.features[feature].bins;
        let rows: Vec<_> = (0..self.rows())
            .filter(|&row| (bins[row] as usize <= place) == is_left)
            .collect();
        let features = parallel::shared(&self.features, |own| {
            Feature::of(rows.iter().map(|&row| own.used[own.bins[row] as usize]))
        });
        Self {
            features,
            values: self.of_rows(&rows),
            ..*self
        }
    }

    fn of_rows(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter()
            .flat_map(|row| &self.values[row * self.actions..][..self.actions])
            .copied()
            .collect()
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn rows(&self) -> usize {
        self.values.len() / self.actions
    }
}

/// Rewards summed over the rows that share a bin of the root's feature and one of a child's.
struct Cells {
    /// The rows by their root's bin, and their rewards.
    order: Vec<usize>,
    rewards: Vec<f64>,
    actions: usize,
    /// The cells of each of the root's bins.
    ranges: Vec<Range<usize>>,
    /// Each cell's bin of the child, and its number of rows.
    cells: Vec<[usize; 2]>,
    sums: Vec<f64>,
}

impl Cells {
    fn new(rows: &Rewards, root: &Feature, ends: &[usize]) -> Self {
        let (mut order, mut next) = (vec![0; rows.rows()], ends.to_vec());
        for (row, &bin) in root.bins.iter().enumerate().rev() {
            next[bin as usize] -= 1;
            order[next[bin as usize]] = row;
        }
        let (rewards, actions) = (rows.of_rows(&order), rows.actions);
        Self {
            order,
            rewards,
            actions,
            ranges: Vec::new(),
            cells: Vec::new(),
            sums: Vec::new(),
        }
    }

    fn fill(&mut self, child: &Feature, ends: &[usize]) {
        self.ranges.clear();
        self.cells.clear();
        self.sums.clear();
        let bins: Vec<_> = self.order.iter().map(|&row| child.bins[row]).collect();
        // One past the latest cell of each of the child's bins.
        let (mut latest, mut start) = (vec![0; child.used.len()], 0);
        for &end in ends {
            let first = self.cells.len();
            let rewards = self.rewards[start * self.actions..].chunks_exact(self.actions);
            for (&bin, values) in bins[start..end].iter().zip(rewards) {
                let place = &mut latest[bin as usize];
                if *place > first {
                    self.cells[*place - 1][1] += 1;
                    add(&mut self.sums[(*place - 1) * self.actions..], values);
                } else {
                    self.cells.push([bin as usize, 1]);
                    self.sums.extend_from_slice(values);
                    *place = self.cells.len();
                }
            }
            self.ranges.push(first..self.cells.len());
            start = end;
        }
    }

    /// In one of the root's bins, what action `a` earns over `b` in each cell.
    #[inline(always)]
    fn differences(
        &self,
        bin: usize,
        a: usize,
        b: usize,
    ) -> impl ExactSizeIterator<Item = (usize, usize, f64)> {
        self.ranges[bin].clone().map(move |cell| {
            let ([bin, rows], sums) = (self.cells[cell], &self.sums[cell * self.actions..]);
            (bin, rows, sums[a] - sums[b])
        })
    }
}

#[inline(always)]
fn add(sums: &mut [f64], values: &[f64]) {
    (sums.iter_mut().zip(values)).for_each(|(sum, value)| *sum += value);
}
