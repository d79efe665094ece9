//! An estimate of the keys' distribution, so that buckets come out even however skewed they are.

use crate::column::{BLOCK, sample_rows};
use crate::keys::KeyRange;
use crate::memory::gather;
use crate::{Float, cpu};

const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;

/// A piecewise-linear map from keys to positions in `0..2^32` that never reverses their order.
/// A poor sample costs time, never correctness.
pub struct Spread {
    range: KeyRange,
    /// Each cell's width in the low half, and its start in the high half.
    cells: Box<[u64; CELLS]>,
}

impl Spread {
    pub fn estimate<T: Float>(scores: &[T]) -> Self {
        let sampled = (scores.len() / 32).clamp(1 << 10, 1 << 13);
        let mut sample: Vec<u64> = sample_rows(scores.len(), sampled)
            .map(|row| scores[row].key())
            .collect();
        let mut spread = Self {
            range: KeyRange::of_sample::<T>(&mut sample),
            cells: Box::new([0; CELLS]),
        };
        for key in sample {
            spread.cells[spread.locate::<T>(key).0 as usize] += 1;
        }
        // A cell that the sample missed still gets a little room.
        const ROOM_PER_HIT: u64 = 64;
        let unit = u64::from(u32::MAX) / (sampled as u64 * ROOM_PER_HIT + CELLS as u64);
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
        let offset = self.range.offset::<T>(key);
        (
            (offset >> (64 - CELL_BITS)) as u32,
            (offset << CELL_BITS >> 32) as u32,
        )
    }

    /// The positions of up to [`BLOCK`] scores.
    pub fn positions<'a, T: Float>(&self, scores: &[T], buffer: &'a mut Positions) -> &'a [u32] {
        let positions = &mut buffer.0[..scores.len()];
        cpu::vectorised(
            #[inline(always)]
            || {
                // The lookup may have to go row by row, so the arithmetic has loops to itself.
                let (mut cells, mut entries) = ([0; BLOCK], [0; BLOCK]);
                for ((cell, within), score) in cells.iter_mut().zip(&mut *positions).zip(scores) {
                    (*cell, *within) = self.locate::<T>(score.key());
                }
                gather(&*self.cells, &cells[..scores.len()], &mut entries);
                for (position, &entry) in positions.iter_mut().zip(&entries) {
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
#[repr(align(64))]
pub struct Positions([u32; BLOCK]);
