//! A borrowed column of any common dtype. Kernels decode it a block at a time, so that it is
//! never copied whole and they are not compiled once per combination of dtypes.

use std::ops::Range;

use crate::{Error, Result, cpu};

/// Rows decoded at once: several such blocks of float64 fit the first-level cache.
pub(crate) const BLOCK: usize = 512;

#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    U8(&'a [u8]),
    I8(&'a [i8]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Values, and the name of the argument that errors should blame.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    pub name: &'a str,
    pub values: Values<'a>,
}

macro_rules! with_slice {
    ($column:expr, |$slice:ident| $body:expr) => {
        match $column.values {
            Values::U8($slice) => $body,
            Values::I8($slice) => $body,
            Values::I32($slice) => $body,
            Values::I64($slice) => $body,
            Values::F32($slice) => $body,
            Values::F64($slice) => $body,
        }
    };
}

// The macro expands each cast for float64 too.
#[allow(clippy::unnecessary_cast)]
impl Column<'_> {
    pub(crate) fn len(&self) -> usize {
        with_slice!(self, |values| values.len())
    }

    pub(crate) fn get(&self, row: usize) -> f64 {
        with_slice!(self, |values| values[row] as f64)
    }

    pub(crate) fn read(&self, rows: Range<usize>, out: &mut [f64]) {
        cpu::vectorised(
            #[inline(always)]
            || {
                with_slice!(self, |values| {
                    for (out, &value) in out.iter_mut().zip(&values[rows]) {
                        *out = value as f64;
                    }
                })
            },
        );
    }

    pub(crate) fn gather(&self, rows: impl Iterator<Item = usize>, out: &mut [f64]) {
        with_slice!(self, |values| {
            for (out, row) in out.iter_mut().zip(rows) {
                *out = values[row] as f64;
            }
        });
    }

    /// Sets `bit` in the tags of rows that are not 0, and says whether all rows are 0 or 1.
    pub(crate) fn flag_nonzero(&self, rows: Range<usize>, bit: u8, tags: &mut [u8]) -> bool {
        #[inline(always)]
        fn flag<T: Copy + PartialEq + From<bool>>(values: &[T], bit: u8, tags: &mut [u8]) -> bool {
            let mut other = 0;
            for (tag, &value) in tags.iter_mut().zip(values) {
                let nonzero = value != T::from(false);
                other |= u8::from(nonzero & (value != T::from(true)));
                *tag |= if nonzero { bit } else { 0 };
            }
            other == 0
        }
        cpu::vectorised(
            #[inline(always)]
            || with_slice!(self, |values| flag(&values[rows], bit, tags)),
        )
    }

    /// Refuses the first value of `block`, which starts at `first_row`, that is not `valid`.
    pub(crate) fn require(
        &self,
        first_row: usize,
        block: &[f64],
        valid: impl Fn(f64) -> bool,
        remedy: &'static str,
    ) -> Result<()> {
        match first_invalid(block, valid) {
            None => Ok(()),
            Some(at) => Err(self.bad_value(first_row + at, remedy)),
        }
    }

    pub(crate) fn bad_value(&self, row: usize, remedy: &'static str) -> Error {
        Error::BadValue {
            name: self.name.into(),
            row,
            value: self.get(row),
            remedy,
        }
    }

    pub(crate) fn require_length_of(&self, other: &Column) -> Result<()> {
        if self.len() == other.len() {
            return Ok(());
        }
        Err(Error::Length {
            name: self.name.into(),
            found: self.len(),
            other: other.name.into(),
            expected: other.len(),
        })
    }
}

/// The fold has no early exit, so it vectorises; the search runs only on bad input.
pub(crate) fn first_invalid<T: Copy>(values: &[T], valid: impl Fn(T) -> bool) -> Option<usize> {
    if cpu::vectorised(
        #[inline(always)]
        || {
            values
                .iter()
                .fold(0, |bad, &value| bad | u32::from(!valid(value)))
        },
    ) == 0
    {
        return None;
    }
    values.iter().position(|&value| !valid(value))
}

/// Steps of the golden ratio cover the rows evenly and lock onto no period in them.
pub(crate) fn sample_rows(rows: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count as u32)
        .map(move |step| ((u64::from(step.wrapping_mul(0x9E37_79B9)) * rows as u64) >> 32) as usize)
}
