//! Metrics over any number of rows in bounded memory.
//!
//! Rows are summed into bins cut from the leading bits of their float64 keys. Only occupied pages
//! of bins exist, and the fewest bits are dropped that keep them within a fixed size.

mod bins;
mod count;
mod counters;
mod directory;
mod format;
mod influences;
mod insert;
mod place;
mod ranked_bins;

use crate::{Census, Error, Float, Result, Rows, Scores, WeightKind};
use bins::{Bins, Layout};
use directory::Directory;
pub use influences::Influences;
pub use ranked_bins::RankedBins;

pub struct Stream {
    weight_kind: WeightKind,
    census: Census,
    /// All keys, or-ed. Bins that drop only bits which are zero here hold one score each.
    key_bits: u64,
    bins: Bins,
}

/// Validates a chunk exactly as [`Stream::update`] does, for callers that keep the rows themselves.
pub fn check_chunk<T: Float>(scores: Scores<T>, rows: &Rows) -> Result<(Vec<u8>, Census)> {
    let (tags, census) = rows.check_scored(scores)?;
    census.refuse_overflow()?;
    Ok((tags, census))
}

impl Stream {
    pub fn new(weight_kind: WeightKind) -> Self {
        Self {
            weight_kind,
            census: Census::default(),
            key_bits: 0,
            // The first rows decide what room is needed.
            bins: Bins::new(Layout::Counts, Directory::new(0, 0)),
        }
    }

    pub fn ranked(&self) -> Result<RankedBins<'_>> {
        RankedBins::new(self)
    }

    /// Adds rows. After an error the state is as it was.
    pub fn update<T: Float>(&mut self, scores: Scores<T>, rows: &Rows) -> Result<()> {
        self.require_weight_kind(rows.weight_kind)?;
        let (tags, added) = check_chunk(scores, rows)?;
        let census = self.census.merged(&added);
        census.refuse_overflow()?;
        let layout = Layout::of(&census);
        self.key_bits |= insert::insert(&mut self.bins, layout, scores.values, &tags, rows);
        self.census = census;
        Ok(())
    }

    /// Adds the rows that `other` has seen. After an error the state is as it was.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.require_weight_kind(other.weight_kind)?;
        let census = self.census.merged(&other.census);
        census.refuse_overflow()?;
        let sources = [&self.bins, &other.bins];
        self.bins = Bins::combining(Layout::of(&census), &sources, std::iter::empty());
        self.census = census;
        self.key_bits |= other.key_bits;
        Ok(())
    }

    fn require_weight_kind(&self, other: WeightKind) -> Result<()> {
        if self.weight_kind == other {
            return Ok(());
        }
        Err(Error::Mismatch(
            "weight_kind differs between these rows and the stream's; use one kind throughout",
        ))
    }
}
