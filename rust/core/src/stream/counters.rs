//! Row counts that are small enough for the cache while they are being counted.

use super::directory::PAGE_BINS;
use crate::memory::Table;

/// Threads that can count at once. Each one more costs a tenth of the bins.
pub const TALLIES: usize = 2;

/// A count is the sum of a one-byte tally per thread and of what overflowed them.
pub struct Counters {
    /// One tally after the other.
    tallies: Table<u8>,
    /// Empty until a tally overflows.
    carried: Vec<f64>,
}

impl Counters {
    pub const BYTES_EACH: usize = TALLIES + size_of::<f64>();
    pub const TALLY_OVERFLOW: f64 = 256.0;

    pub fn new(len: usize, is_busy: bool) -> Self {
        Self {
            tallies: Table::bounded(TALLIES * len, is_busy),
            carried: Vec::new(),
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.tallies.len() / TALLIES
    }

    pub fn tallies(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let len = self.len();
        self.tallies.chunks_mut(len)
    }

    /// Adds whole numbers to the counts from `first` on. Counts are exact up to 2^53.
    #[inline(always)]
    pub fn add(&mut self, first: usize, counts: &[f64]) {
        let len = self.len();
        for (place, &count) in (first..).zip(counts) {
            let tally = &mut self.tallies[place];
            if let Ok(sum) = u8::try_from((count as i64).saturating_add((*tally).into())) {
                *tally = sum;
                continue;
            }
            if self.carried.is_empty() {
                // Ordinary pages, since the few busy bins may be all that ever overflow.
                self.carried = vec![0.0; len];
            }
            self.carried[place] += count;
        }
    }

    /// Adds a page's counts from `source`, two bins to each one from `first` on. Returns false, with
    /// nothing done, unless the tallies alone can do that.
    #[inline(always)]
    pub fn add_halved(&mut self, first: usize, source: &Self, from: usize) -> bool {
        const HALF: usize = PAGE_BINS / 2;
        let [left, right] = source.tallies_at(from);
        let tallies = &mut self.tallies[first..first + HALF];
        let mut sums = [0; HALF];
        for (bin, sum) in sums.iter_mut().enumerate() {
            let [left, right] = [&left[2 * bin..], &right[2 * bin..]];
            *sum = u16::from(tallies[bin])
                + u16::from(left[0])
                + u16::from(left[1])
                + u16::from(right[0])
                + u16::from(right[1]);
        }
        let carried = source.carried.get(from..from + PAGE_BINS).unwrap_or(&[]);
        let fits = sums.iter().fold(0, |all, sum| all | sum) <= u8::MAX.into()
            && carried.iter().all(|&count| count == 0.0);
        if fits {
            (tallies.iter_mut().zip(sums)).for_each(|(tally, sum)| *tally = sum as u8);
        }
        fits
    }

    #[inline(always)]
    fn tallies_at(&self, first: usize) -> [&[u8]; TALLIES] {
        let page = |first: usize| &self.tallies[first..first + PAGE_BINS];
        [page(first), page(self.len() + first)]
    }

    #[inline(always)]
    pub fn read(&self, first: usize, counts: &mut [f64; PAGE_BINS]) {
        let [left, right] = self.tallies_at(first);
        for bin in 0..PAGE_BINS {
            counts[bin] = f64::from(i32::from(left[bin]) + i32::from(right[bin]));
        }
        if let Some(carried) = self.carried.get(first..first + PAGE_BINS) {
            for (count, carried) in counts.iter_mut().zip(carried) {
                *count += carried;
            }
        }
    }
}
