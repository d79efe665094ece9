//! Row counts that are small enough for the cache while they are being counted.

use crate::memory;

/// Threads that can count at once. Each one more costs a tenth of the bins.
pub const TALLIES: usize = 2;

/// A count is the sum of a one-byte tally per thread and of what overflowed them.
pub struct Counters {
    len: usize,
    /// Each has spare room at its start, so that a page fills exactly one cache line.
    tallies: [Vec<u8>; TALLIES],
    /// Empty until a tally overflows.
    carried: Vec<f64>,
}

const CACHE_LINE: usize = 64;

fn lead(tally: &[u8]) -> usize {
    (tally.as_ptr() as usize).wrapping_neg() % CACHE_LINE
}

impl Counters {
    pub const BYTES_EACH: usize = TALLIES + size_of::<f64>();
    pub const TALLY_OVERFLOW: f64 = 256.0;

    pub fn new(len: usize) -> Self {
        Self {
            len,
            tallies: std::array::from_fn(|_| memory::state(len + CACHE_LINE)),
            carried: Vec::new(),
        }
    }

    pub fn tallies(&mut self) -> [&mut [u8]; TALLIES] {
        self.tallies.each_mut().map(|tally| {
            let lead = lead(tally);
            &mut tally[lead..]
        })
    }

    /// Adds whole numbers to the counts from `first` on. Counts are exact up to 2^53.
    #[inline(always)]
    pub fn add(&mut self, first: usize, counts: &[f64]) {
        let lead = lead(&self.tallies[0]);
        let tallies = self.tallies[0][lead + first..].iter_mut();
        for (place, (tally, &count)) in (first..).zip(tallies.zip(counts)) {
            if let Ok(sum) = u8::try_from((count as i64).saturating_add((*tally).into())) {
                *tally = sum;
                continue;
            }
            if self.carried.is_empty() {
                // Ordinary pages, since the few busy bins may be all that ever overflow.
                self.carried = vec![0.0; self.len];
            }
            self.carried[place] += count;
        }
    }

    #[inline]
    pub fn read(&self, first: usize, counts: &mut [f64]) {
        let [left, right] = self
            .tallies
            .each_ref()
            .map(|tally| &tally[lead(tally) + first..]);
        for ((count, &left), &right) in counts.iter_mut().zip(left).zip(right) {
            *count = f64::from(i32::from(left) + i32::from(right));
        }
        for (count, carried) in counts
            .iter_mut()
            .zip(self.carried.get(first..).unwrap_or(&[]))
        {
            *count += carried;
        }
    }
}
