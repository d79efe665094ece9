//! A stream's bins as groups, and how far treating them so can be from the truth.

use super::Stream;
use super::bins::Page;
use super::directory::PAGE_BINS;
use crate::metrics::{Group, Ranked};
use crate::{CONTROL, Census, Result, TREATED};

const PAGES_PER_PART: usize = 512;

/// Covers float64 rounding, as a share of the outcomes' range, when the worst order occurs.
const ROUNDING: f64 = 1e-12;

pub struct RankedBins<'a> {
    stream: &'a Stream,
    pages: Vec<(u64, usize)>,
}

impl<'a> RankedBins<'a> {
    pub(super) fn new(stream: &'a Stream) -> Result<Self> {
        stream.census.require_measurable()?;
        let pages = stream.bins.pages_in_order();
        Ok(Self { stream, pages })
    }

    /// The most by which AUUC over these bins can differ from AUUC over their rows.
    ///
    /// Only the order inside a bin is lost. It moves an arm's concordance by at most the sum of
    /// `w_i w_j |y_i - y_j|` over the bin's pairs, and that is largest when every outcome lies at
    /// an end of the outcomes' range. For 0/1 outcomes it is responders times non-responders.
    pub fn error_bound(&self) -> f64 {
        let census = self.census();
        if self.stream.bins.directory.dropped_bits <= self.stream.key_bits.trailing_zeros() {
            return 0.0;
        }
        let low = census.lowest_outcome - census.origin();
        let high = census.highest_outcome - census.origin();
        let mut slack = [0.0; 2];
        for part in 0..self.parts() {
            self.walk(part, |group| {
                for (slack, sums) in slack.iter_mut().zip(group.0) {
                    *slack += ((sums.wy - low * sums.w) * (high * sums.w - sums.wy)).max(0.0);
                }
            });
        }
        if high == low || slack == [0.0; 2] {
            return 0.0;
        }
        let bound = |arm| slack[arm] / (high - low) / (2.0 * census.arm_weight(arm).powi(2));
        bound(TREATED) + bound(CONTROL) + ROUNDING * (high - low)
    }
}

impl Ranked for RankedBins<'_> {
    fn census(&self) -> &Census {
        &self.stream.census
    }

    fn parts(&self) -> usize {
        self.pages.len().div_ceil(PAGES_PER_PART)
    }

    fn size(&self) -> usize {
        self.pages.len() * PAGE_BINS
    }

    #[inline]
    fn walk(&self, part: usize, mut visit: impl FnMut(&Group)) {
        let (bins, mut page) = (&self.stream.bins, Page::default());
        for &(_, number) in self.pages[part * PAGES_PER_PART..]
            .iter()
            .take(PAGES_PER_PART)
        {
            bins.read_page(number, &mut page);
            for bin in 0..PAGE_BINS {
                let group = bins.layout.group(&page, bin);
                if group.weight() > 0.0 {
                    visit(&group);
                }
            }
        }
    }
}
