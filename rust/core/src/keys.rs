//! Scores as integer keys. A higher score has a lower key, and -0.0 has the key of 0.0.

use std::ops::Sub;

use bytemuck::Zeroable;

use crate::column::first_invalid;
use crate::parallel::{self, CHUNK};
use crate::{Column, Result, Values};

pub trait Float:
    Copy + Send + Sync + PartialOrd + Zeroable + Sub<Output = Self> + Into<f64>
{
    /// Whether keys fit 32 bits.
    const NARROW: bool;

    /// Keys are offsets from a midpoint rather than flipped bits, so that a score's trailing
    /// zero bits stay zero: that is how a stream knows that its bins hold one score each.
    fn key(self) -> u64;

    fn from_f64(value: f64) -> Self;

    fn values(values: &[Self]) -> Values<'_>;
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
        let is_number = |score: T| score.partial_cmp(&score).is_some();
        self.require(is_number, "drop those rows or give them a score")
    }

    pub(crate) fn require(
        &self,
        valid: impl Fn(T) -> bool + Sync,
        remedy: &'static str,
    ) -> Result<()> {
        let rows = self.values.len();
        let found = parallel::map(rows, parallel::pieces(0..rows, CHUNK), |chunk| {
            first_invalid(&self.values[chunk.clone()], &valid).map(|at| chunk.start + at)
        });
        match found.into_iter().flatten().next() {
            None => Ok(()),
            Some(row) => Err(self.column().bad_value(row, remedy)),
        }
    }
}
