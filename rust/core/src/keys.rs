//! Scores as integer keys. A higher score has a lower key, and -0.0 has the key of 0.0.

use std::ops::{Mul, Range, Sub};

use bytemuck::Zeroable;

use crate::column::first_invalid;
use crate::parallel::{self, CHUNK};
use crate::{Column, Result, Values};

pub trait Float:
    Copy + Send + Sync + PartialOrd + Zeroable + Sub<Output = Self> + Mul<Output = Self> + Into<f64>
{
    /// Whether keys fit 32 bits.
    const NARROW: bool;

    /// Keys are offsets from a midpoint rather than flipped bits, so that a score's trailing
    /// zero bits stay zero: that is how a stream knows that its bins hold one score each.
    fn key(self) -> u64;

    fn from_f64(value: f64) -> Self;

    fn values(values: &[Self]) -> Values<'_>;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

impl Float for f32 {
    const NARROW: bool = true;

    #[inline(always)]
    fn key(self) -> u64 {
        let (sign, magnitude) = (self.to_bits() as i32 >> 31, self.abs().to_bits() as i32);
        u64::from((1u32 << 31).wrapping_sub(((magnitude ^ sign) - sign) as u32))
    }

    #[inline]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    fn values(values: &[Self]) -> Values<'_> {
        Values::F32(values)
    }
}

impl Float for f64 {
    const NARROW: bool = false;

    #[inline(always)]
    fn key(self) -> u64 {
        let (sign, magnitude) = (self.to_bits() as i64 >> 63, self.abs().to_bits() as i64);
        (1u64 << 63).wrapping_sub(((magnitude ^ sign) - sign) as u64)
    }

    #[inline]
    fn from_f64(value: f64) -> Self {
        value
    }

    fn values(values: &[Self]) -> Values<'_> {
        Values::F64(values)
    }
}

/// Where nearly all keys lie.
#[derive(Clone, Copy)]
pub(crate) struct KeyRange {
    lowest: u64,
    highest: u64,
    /// Moves the top bit of `highest - lowest` to the top of a key.
    scale: u32,
}

impl KeyRange {
    /// A few outliers do not stretch it.
    pub fn of_sample<T: Float>(keys: &mut [u64]) -> Self {
        let trimmed = keys.len() / 2048;
        let lowest = *keys.select_nth_unstable(trimmed).1;
        let highest = *keys.select_nth_unstable(keys.len() - 1 - trimmed).1;
        let scale = (highest - lowest).max(1).leading_zeros() - if T::NARROW { 32 } else { 0 };
        Self {
            lowest,
            highest,
            scale,
        }
    }

    /// How far into the range a key lies, out of 2^64.
    #[inline(always)]
    pub fn offset<T: Float>(&self, key: u64) -> u64 {
        if T::NARROW {
            let (lowest, highest) = (self.lowest as u32, self.highest as u32);
            u64::from(((key as u32).max(lowest).min(highest) - lowest) << self.scale) << 32
        } else {
            (key.max(self.lowest).min(self.highest) - self.lowest) << self.scale
        }
    }

    #[inline(always)]
    pub fn leading_bits<T: Float>(&self, key: u64) -> u32 {
        (self.offset::<T>(key) >> 32) as u32
    }
}

/// Scores in the precision given, and the name of the argument that errors should blame.
#[derive(Debug, Clone, Copy)]
pub struct Scores<'a, T> {
    pub name: &'a str,
    pub values: &'a [T],
}

impl<'a, T: Float> Scores<'a, T> {
    pub(crate) fn column(&self) -> Column<'a> {
        Column {
            name: self.name,
            values: T::values(self.values),
        }
    }

    pub(crate) fn refuse_nan(&self) -> Result<()> {
        self.by_chunk(|rows| self.refuse_nan_in(rows))
    }

    pub(crate) fn refuse_nan_in(&self, rows: Range<usize>) -> Result<()> {
        self.require_in(
            rows,
            |score| !score.is_nan(),
            "drop those rows or give them a score",
        )
    }

    pub(crate) fn require(
        &self,
        valid: impl Fn(T) -> bool + Sync,
        remedy: &'static str,
    ) -> Result<()> {
        self.by_chunk(|rows| self.require_in(rows, &valid, remedy))
    }

    fn require_in(
        &self,
        rows: Range<usize>,
        valid: impl Fn(T) -> bool,
        remedy: &'static str,
    ) -> Result<()> {
        match first_invalid(&self.values[rows.clone()], valid) {
            None => Ok(()),
            Some(at) => Err(self.column().bad_value(rows.start + at, remedy)),
        }
    }

    fn by_chunk(&self, check: impl Fn(Range<usize>) -> Result<()> + Sync) -> Result<()> {
        let rows = self.values.len();
        let chunks = parallel::pieces(0..rows, CHUNK);
        parallel::map(rows, chunks, check).into_iter().collect()
    }
}
