//! Which bag each row falls in, mostly without sorting.
//!
//! Rows are counted into fine cells of uplift. A cell that lies inside one bag settles all of its
//! rows, and only the rows of cells that straddle two bags are sorted.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::column::BLOCK;
use crate::flags::Flagged;
use crate::memory::{self, Clamped, Table};
use crate::parallel::{self, CHUNK};
use crate::sort::{self, Positions, Spread, record};
use crate::{Error, Float, Result, cpu};

const ROWS_PER_CELL: usize = 4;
/// With fewer rows, or smaller bags, sorting every row is faster.
const MIN_COUNTED_ROWS: usize = 1 << 13;
const MIN_COUNTED_BAG: usize = 4 * ROWS_PER_CELL;

/// Marks a cell's entry as the next rank in it, rather than its bag.
const STRADDLES: u32 = 1 << 31;

pub struct Bags {
    pub of_row: Vec<u32>,
    pub count: usize,
}

impl Bags {
    pub fn by_uplift<T: Float>(uplift: &[T], bag_size: usize) -> Result<Self> {
        if uplift.len() < MIN_COUNTED_ROWS || bag_size < MIN_COUNTED_BAG {
            let records = sort::sort(uplift, None)?.records;
            return Self::in_order(&records, record::row, bag_size);
        }
        let bag_size = bag_size.min(uplift.len()) as u32;
        let (mut of_row, mut entries) = (
            memory::zeroed(uplift.len())?,
            Table::zeroed(uplift.len() / ROWS_PER_CELL)?,
        );
        find_cells(uplift, entries.len() as u32, &mut of_row);
        count_cells(&of_row, bag_size, &mut entries);
        let straddlers = parallel::map(
            uplift.len(),
            parallel::chunks_mut(&mut of_row),
            |(rows, cells)| cells_to_bags(&entries, rows.start, cells),
        )
        .concat();
        let their_uplift: Vec<T> = straddlers.iter().map(|&row| uplift[row as usize]).collect();
        // The sort is stable, so equal uplifts take their ranks in row order.
        for record in sort::sort(&their_uplift, None)?.records {
            let own = &mut of_row[straddlers[record::row(record)] as usize];
            let next_rank = &mut entries[*own as usize];
            *own = (*next_rank - STRADDLES) / bag_size;
            *next_rank += 1;
        }
        let count = uplift.len().div_ceil(bag_size as usize);
        Ok(Self { of_row, count })
    }

    /// `order` must name each row once.
    pub fn in_order<R: Copy>(
        order: &[R],
        row_of: impl Fn(R) -> usize,
        bag_size: usize,
    ) -> Result<Self> {
        if bag_size == 0 {
            return Err(Error::EmptyBags);
        }
        let mut of_row = memory::zeroed(order.len())?;
        for (bag, members) in (0..).zip(order.chunks(bag_size)) {
            for &member in members {
                if let Some(own) = of_row.get_mut(row_of(member)) {
                    *own = bag;
                }
            }
        }
        let count = order.len().div_ceil(bag_size);
        Ok(Self { of_row, count })
    }
}

fn find_cells<T: Float>(uplift: &[T], count: u32, cells: &mut [u32]) {
    let spread = Spread::estimate(uplift);
    let tasks = uplift.chunks(CHUNK).zip(cells.chunks_mut(CHUNK));
    parallel::map(uplift.len(), tasks, |(uplift, cells)| {
        let mut buffer = Positions::zeroed();
        for (uplift, cells) in uplift.chunks(BLOCK).zip(cells.chunks_mut(BLOCK)) {
            for (cell, &position) in cells.iter_mut().zip(spread.positions(uplift, &mut buffer)) {
                *cell = ((u64::from(position) * u64::from(count)) >> 32) as u32;
            }
        }
    });
}

/// Gives each cell its bag, or else its first rank, marked [`STRADDLES`].
fn count_cells(cells: &[u32], bag_size: u32, entries: &mut [u32]) {
    for &cell in cells {
        entries[cell as usize] += 1;
    }
    let (mut rank, mut bag, mut bag_end) = (0, 0, bag_size);
    for entry in entries {
        let end = rank + *entry;
        *entry = select_unpredictable(end > bag_end, rank | STRADDLES, bag);
        rank = end;
        let is_full = rank >= bag_end;
        bag += u32::from(is_full);
        bag_end += select_unpredictable(is_full, bag_size, 0);
        if rank >= bag_end {
            bag = rank / bag_size;
            bag_end = (bag + 1) * bag_size;
        }
    }
}

/// Returns the rows whose cells straddle bags, and leaves those cells as they are.
fn cells_to_bags(entries: &[u32], first_row: usize, cells: &mut [u32]) -> Vec<u32> {
    cpu::vectorised(
        #[inline(always)]
        || {
            let (entries, mut straddlers) = (Clamped::new(entries), Vec::new());
            let (mut found, mut straddles, mut flagged) =
                ([0; BLOCK], [0; BLOCK], Flagged::zeroed());
            for (first, cells) in (first_row..).step_by(BLOCK).zip(cells.chunks_mut(BLOCK)) {
                for (entry, &cell) in found.iter_mut().zip(&*cells) {
                    *entry = entries.get(cell as usize);
                }
                for ((cell, straddles), &entry) in cells.iter_mut().zip(&mut straddles).zip(&found)
                {
                    *straddles = u8::from(entry >= STRADDLES);
                    *cell = if entry >= STRADDLES { *cell } else { entry };
                }
                let rows = flagged.among(&straddles[..cells.len()]);
                straddlers.extend(rows.map(|row| (first + row) as u32));
            }
            straddlers
        },
    )
}
