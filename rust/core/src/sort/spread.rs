//! An estimate of the keys' distribution, so that buckets come out even however skewed they are.

use crate::column::BLOCK;
use crate::{Float, cpu};

const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;
const SAMPLE: usize = 1 << 13;

/// A piecewise-linear map from keys to positions in `0..2^32` that never reverses their order.
/// A poor sample costs time, never correctness.
pub struct Spread {
    lowest: u64,
    highest: u64,
    /// Moves the top bit of `highest - lowest` to the top of a key.
    scale: u32,
    /// Each cell's width in the low half, and its start in the high half.
    cells: Box<[u64; CELLS]>,
}

impl Spread {
    pub fn estimate<T: Float>(scores: &[T]) -> Self {
        // Steps of the golden ratio cover the rows evenly and lock onto no period in them.
        let mut sample: Vec<u64> = (0..SAMPLE as u32)
            .map(|step| (u64::from(step.wrapping_mul(0x9E37_79B9)) * scores.len() as u64) >> 32)
            .map(|row| scores[row as usize].key())
            .collect();
        // A few outliers must not stretch the cells.
        let trimmed = SAMPLE / 2048;
        let lowest = *sample.select_nth_unstable(trimmed).1;
        let highest = *sample.select_nth_unstable(SAMPLE - 1 - trimmed).1;
        let mut spread = Self {
            lowest,
            highest,
            scale: (highest - lowest).max(1).leading_zeros() - if T::NARROW { 32 } else { 0 },
            cells: Box::new([0; CELLS]),
        };
        for key in sample {
            spread.cells[spread.locate::<T>(key).0 as usize] += 1;
        }
        // A cell that the sample missed still gets a little room.
        const ROOM_PER_HIT: u64 = 64;
        let unit = u64::from(u32::MAX) / (SAMPLE as u64 * ROOM_PER_HIT + CELLS as u64);
        let mut start = 0;
        for cell in spread.cells.iter_mut() {
            let width = (*cell * ROOM_PER_HIT + 1) * unit;
            *cell = start << 32 | width;
            start += width;
        }
        spread
    }

    /// The key's cell, and how far into it the key lies, out of 2^32.
    #[inline(always)]
    fn locate<T: Float>(&self, key: u64) -> (u32, u32) {
        if T::NARROW {
            let (lowest, highest) = (self.lowest as u32, self.highest as u32);
            let offset = ((key as u32).max(lowest).min(highest) - lowest) << self.scale;
            (offset >> (32 - CELL_BITS), offset << CELL_BITS)
        } else {
            let offset = (key.max(self.lowest).min(self.highest) - self.lowest) << self.scale;
            let cell = offset >> (64 - CELL_BITS);
            (cell as u32, (offset << CELL_BITS >> 32) as u32)
        }
    }

    /// The positions of up to [`BLOCK`] scores.
    pub fn positions<'a, T: Float>(&self, scores: &[T], buffer: &'a mut Positions) -> &'a [u32] {
        let Positions { cells, positions } = buffer;
        let positions = &mut positions[..scores.len()];
        cpu::vectorised(
            #[inline(always)]
            || {
                // The table lookup must go row by row, so the arithmetic has a loop to itself.
                for ((cell, within), score) in cells.iter_mut().zip(&mut *positions).zip(scores) {
                    (*cell, *within) = self.locate::<T>(score.key());
                }
                for (position, &cell) in positions.iter_mut().zip(&*cells) {
                    let entry = self.cells[cell as usize % CELLS];
                    let offset = u64::from(entry as u32) * u64::from(*position);
                    *position = (entry >> 32) as u32 + (offset >> 32) as u32;
                }
            },
        );
        positions
    }
}

/// Room for [`Spread::positions`] to work in.
#[derive(bytemuck::Zeroable)]
pub struct Positions {
    cells: [u32; BLOCK],
    positions: [u32; BLOCK],
}
