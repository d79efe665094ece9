//! Which bag each row falls in, mostly without sorting.
//!
//! Rows are counted into fine cells of uplift. A cell that lies inside one bag settles all of its
//! rows, and only the rows of cells that straddle two bags are sorted.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::column::BLOCK;
use crate::flags::Flagged;
use crate::memory::{self, gather};
use crate::parallel;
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
            return Self::by_sorting(uplift, bag_size);
        }
        let bag_size = bag_size.min(uplift.len()) as u32;
        let mut of_row = memory::zeroed(uplift.len())?;
        let mut entries = count_cells(uplift, &mut of_row)?;
        if number_cells(bag_size, &mut entries) > uplift.len() / 3 {
            drop((of_row, entries));
            return Self::by_sorting(uplift, bag_size as usize);
        }
        let chunks = parallel::chunks_mut(&mut of_row);
        let found = parallel::map(uplift.len(), chunks, |(rows, cells)| {
            cells_to_bags(&entries, uplift, rows.start, cells)
        });
        let (straddlers, their_uplift): (Vec<_>, Vec<T>) = found.concat().into_iter().unzip();
        // The sort is stable, so equal uplifts take their ranks in row order.
        for record in sort::sort(&their_uplift, None)?.records {
            let [row, cell] = straddlers[record::row(record)];
            let next_rank = &mut entries[cell as usize];
            of_row[row as usize] = (*next_rank - STRADDLES) / bag_size;
            *next_rank += 1;
        }
        let count = uplift.len().div_ceil(bag_size as usize);
        Ok(Self { of_row, count })
    }

    fn by_sorting<T: Float>(uplift: &[T], bag_size: usize) -> Result<Self> {
        Self::in_order(&sort::sort(uplift, None)?.records, record::row, bag_size)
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

/// Writes each row's cell, and returns each cell's number of rows.
fn count_cells<T: Float>(uplift: &[T], cells: &mut [u32]) -> Result<Vec<u32>> {
    let (spread, count) = (Spread::estimate(uplift), uplift.len() / ROWS_PER_CELL);
    let share = parallel::share_of_two(uplift.len());
    let tasks = uplift.chunks(share).zip(cells.chunks_mut(share));
    let tallies = parallel::map(uplift.len(), tasks, |(uplift, cells)| {
        let (mut buffer, mut tally) = (Positions::zeroed(), memory::zeroed::<u32>(count)?);
        for (uplift, cells) in uplift.chunks(BLOCK).zip(cells.chunks_mut(BLOCK)) {
            let (positions, count) = (spread.positions(uplift, &mut buffer), count as u32);
            cpu::vectorised(
                #[inline(always)]
                || {
                    for (cell, &position) in cells.iter_mut().zip(positions) {
                        *cell = ((u64::from(position) * u64::from(count)) >> 32) as u32;
                    }
                },
            );
            cells.iter().for_each(|&cell| tally[cell as usize] += 1);
        }
        Ok(tally)
    });
    parallel::summed(tallies)
}

/// Replaces each cell's count by its bag, or else by its first rank, marked [`STRADDLES`].
/// Returns how many rows the latter hold, which is most of them if ties are heavy.
fn number_cells(bag_size: u32, entries: &mut [u32]) -> usize {
    let (mut rank, mut bag, mut bag_end, mut straddlers) = (0, 0, bag_size, 0);
    for entry in entries {
        let end = rank + *entry;
        straddlers += select_unpredictable(end > bag_end, *entry, 0);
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
    straddlers as usize
}

/// Leaves the cells that straddle bags, and returns their rows: number, cell and uplift.
fn cells_to_bags<T: Float>(
    entries: &[u32],
    uplift: &[T],
    first_row: usize,
    cells: &mut [u32],
) -> Vec<([u32; 2], T)> {
    cpu::vectorised(
        #[inline(always)]
        || {
            let mut straddlers = Vec::new();
            let (mut found, mut straddles, mut flagged) =
                ([0; BLOCK], [0; BLOCK], Flagged::zeroed());
            for (first, cells) in (first_row..).step_by(BLOCK).zip(cells.chunks_mut(BLOCK)) {
                gather(entries, cells, &mut found);
                for ((cell, straddles), &entry) in cells.iter_mut().zip(&mut straddles).zip(&found)
                {
                    *straddles = u8::from(entry >= STRADDLES);
                    *cell = if entry >= STRADDLES { *cell } else { entry };
                }
                let rows = flagged.among(&straddles[..cells.len()]);
                straddlers
                    .extend(rows.map(|at| ([(first + at) as u32, cells[at]], uplift[first + at])));
            }
            straddlers
        },
    )
}
