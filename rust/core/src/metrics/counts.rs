//! Unweighted 0/1 rows, counted from their tags alone.

use super::groups::{Group, Sums};
use crate::rows::arm_of;
use crate::sort::record::{self, Record};

/// Control rows are counted in the low half of each word, and treated rows in the high half.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub rows: u64,
    pub responders: u64,
}

impl Counts {
    /// The shift to the record's half, and its outcome.
    #[inline]
    pub fn lane(record: Record) -> (u32, u64) {
        let tag = record::tag(record);
        (32 * arm_of(tag) as u32, u64::from(tag & 1))
    }

    #[inline]
    pub fn add(&mut self, record: Record) {
        let (shift, responded) = Self::lane(record);
        self.rows += 1 << shift;
        self.responders += responded << shift;
    }

    #[inline]
    pub fn all_rows(self) -> usize {
        self.rows as u32 as usize + (self.rows >> 32) as usize
    }

    #[inline]
    pub fn less(self, other: Self) -> Self {
        Self {
            rows: self.rows - other.rows,
            responders: self.responders - other.responders,
        }
    }

    #[inline(always)]
    pub fn group(self) -> Group {
        let half = |word: u64, shift: u32| f64::from((word >> shift) as i32);
        Group(
            [0, 32]
                .map(|shift| Sums::of_counts(half(self.rows, shift), half(self.responders, shift))),
        )
    }
}
