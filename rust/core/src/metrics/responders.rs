//! Concordance when few rows respond: only the responders are sorted, and every row then looks up
//! its rank among those of its arm.

use bytemuck::Zeroable;

use super::groups::{Group, Stretch};
use crate::column::BLOCK;
use crate::parallel::{self, CHUNK};
use crate::rows::arm_of;
use crate::sort::{self, Positions, Spread, record};
use crate::{CONTROL, Census, Float, Result, TREATED, cpu, memory};

/// Responders compared with a score at once.
const WINDOW: usize = 8;
const _: () = assert!(2 * WINDOW * BLOCK < 1 << 16);
const RESPONDERS_PER_CELL: usize = 2;

/// With more responders than this their index leaves the cache, and sorting every row is faster.
pub fn is_faster(census: &Census) -> bool {
    let (rows, responders) = (
        census.rows.iter().sum::<u64>(),
        census.rows[1] + census.rows[3],
    );
    census.is_counts() && rows >= 1 << 16 && (1..=(rows / 5).min(1 << 22)).contains(&responders)
}

pub fn stretch<T: Float>(scores: &[T], tags: &[u8], census: &Census) -> Result<Stretch> {
    let index = Index::of(scores, tags)?;
    let tasks = scores.chunks(CHUNK).zip(tags.chunks(CHUNK));
    let sums = parallel::map(scores.len(), tasks, |(scores, tags)| {
        let mut buffers = Buffers::zeroed();
        let blocks = scores.chunks(BLOCK).zip(tags.chunks(BLOCK));
        blocks
            .map(|(scores, tags)| index.doubled_ranks(scores, tags, &mut buffers))
            .fold([0; 2], add)
    });
    let doubled_ranks = sums.into_iter().fold([0; 2], add);
    let concordance = [CONTROL, TREATED].map(|arm| {
        let responders = census.rows[2 * arm + 1];
        let rows = census.rows[2 * arm] + responders;
        // A row adds the responders above it less those below: its rank's offset from the middle.
        let doubled_middle = 2 * index.arm_starts[arm] as u64 + responders;
        (doubled_ranks[arm] as i64 - (rows * doubled_middle) as i64) as f64
    });
    let total = Group::of_counts(census.rows.map(|count| count as f64));
    Ok(Stretch { total, concordance })
}

fn add(left: [u64; 2], right: [u64; 2]) -> [u64; 2] {
    [left[0] + right[0], left[1] + right[1]]
}

#[derive(Zeroable)]
struct Buffers {
    positions: Positions,
    cells: [u32; BLOCK],
    starts: [u32; BLOCK],
    ones: [u32; BLOCK],
}

struct Index<T> {
    /// Each arm's responders' scores, highest first, then a window of NaN, which outranks nothing.
    ranked: Vec<T>,
    arm_starts: [usize; 2],
    spread: Spread,
    /// Each arm's first cell and number of cells.
    arm_cells: [(u32, u32); 2],
    /// Where in `ranked` each cell of positions starts. One more per arm marks its end.
    cell_starts: Vec<u32>,
}

impl<T: Float> Index<T> {
    fn of(scores: &[T], tags: &[u8]) -> Result<Self> {
        let (responders, their_tags) = responders(scores, tags);
        let sorted = sort::sort(&responders, Some(&their_tags))?;
        let treated = their_tags.iter().map(|&tag| arm_of(tag)).sum::<usize>();
        let counts = [responders.len() - treated, treated];
        let arm_starts = [0, counts[CONTROL] + WINDOW + 1];
        let mut ranked = memory::zeroed(responders.len() + 2 * (WINDOW + 1))?;
        ranked.fill(T::from_f64(f64::NAN));
        let mut next = arm_starts;
        for &record in &sorted.records {
            let next = &mut next[arm_of(record::tag(record))];
            ranked[*next] = responders[record::row(record)];
            *next += 1;
        }
        let cells = counts.map(|count| (count / RESPONDERS_PER_CELL + 1) as u32);
        let mut index = Self {
            ranked,
            arm_starts,
            spread: Spread::estimate(&responders),
            arm_cells: [(0, cells[CONTROL]), (cells[CONTROL] + 1, cells[TREATED])],
            cell_starts: memory::zeroed((cells[CONTROL] + cells[TREATED] + 2) as usize)?,
        };
        for arm in [CONTROL, TREATED] {
            index.fill_cells(arm, counts[arm]);
        }
        Ok(index)
    }

    fn fill_cells(&mut self, arm: usize, count: usize) {
        let mut positions = Positions::zeroed();
        for scores in self.ranked[self.arm_starts[arm]..][..count].chunks(BLOCK) {
            for &position in self.spread.positions(scores, &mut positions) {
                self.cell_starts[cell_of(self.arm_cells[arm], position) as usize] += 1;
            }
        }
        let (first, cells) = self.arm_cells[arm];
        let mut start = self.arm_starts[arm] as u32;
        for count in &mut self.cell_starts[first as usize..=(first + cells) as usize] {
            start += std::mem::replace(count, start);
        }
    }

    /// Per arm, the sum over a block of rows of the first and the last place in `ranked` at
    /// which the row's score could be inserted.
    fn doubled_ranks(&self, scores: &[T], tags: &[u8], buffers: &mut Buffers) -> [u64; 2] {
        let Buffers {
            positions,
            cells,
            starts,
            ones,
        } = buffers;
        let positions = self.spread.positions(scores, positions);
        let (cell_starts, ranked) = (self.cell_starts.as_slice(), self.ranked.as_slice());
        let [control_cells, treated_cells] = self.arm_cells;
        cpu::vectorised(
            #[inline(always)]
            || {
                // One short loop per step keeps many cache misses in flight.
                let outputs = cells.iter_mut().zip(&mut *ones);
                for ((cell, one), (&position, &tag)) in outputs.zip(positions.iter().zip(tags)) {
                    let treated = (arm_of(tag) as u32).wrapping_neg();
                    let choose = |left: u32, right: u32| left ^ (left ^ right) & treated;
                    let first = choose(control_cells.0, treated_cells.0);
                    *cell = cell_of((first, choose(control_cells.1, treated_cells.1)), position);
                    *one = choose(1, 1 << 16);
                }
                let starts = &mut starts[..scores.len()];
                for (start, &cell) in starts.iter_mut().zip(&*cells) {
                    *start = cell_starts[cell as usize];
                    cpu::prefetch(ranked.as_ptr().wrapping_add(*start as usize));
                }
                let mut sums = [0; 2];
                // Each lane counts for control rows in its low half, and for treated in its high.
                let mut lanes = [0u32; WINDOW];
                for (row, ((&start, &score), &one)) in
                    starts.iter().zip(scores).zip(&*ones).enumerate()
                {
                    // The window's first line was fetched above; its end may lie in the next.
                    let ahead = starts[(row + 16).min(starts.len() - 1)] as usize;
                    cpu::prefetch(ranked.as_ptr().wrapping_add(ahead + WINDOW));
                    let window = &ranked[start as usize..start as usize + WINDOW + 1];
                    if window[WINDOW] >= score {
                        let rank = self.doubled_rank_by_search(cells[row] as usize, score);
                        sums[arm_of(tags[row])] += u64::from(rank - 2 * start);
                        continue;
                    }
                    let one_if = |condition: bool| u32::from(condition).wrapping_neg() & one;
                    for (lane, &other) in lanes.iter_mut().zip(window) {
                        *lane += one_if(other > score) + one_if(other >= score);
                    }
                }
                let (mut both_arms, mut treated) = (0, 0);
                for (&start, &one) in starts.iter().zip(&*ones) {
                    both_arms += u64::from(start);
                    treated += u64::from(start & (one >> 16).wrapping_neg());
                }
                let in_windows = u64::from(lanes.iter().sum::<u32>());
                sums = add(sums, [in_windows & 0xFFFF, in_windows >> 16]);
                add(sums, [2 * (both_arms - treated), 2 * treated])
            },
        )
    }

    /// For a score whose place lies past the window.
    #[inline(never)]
    fn doubled_rank_by_search(&self, cell: usize, score: T) -> u32 {
        let (start, end) = (self.cell_starts[cell], self.cell_starts[cell + 1]);
        let members = &self.ranked[start as usize..end as usize];
        if members.first() == Some(&score) && members.last() == Some(&score) {
            return start + end;
        }
        let above = members.partition_point(|&other| other > score);
        let not_below = members.partition_point(|&other| other >= score);
        2 * start + (above + not_below) as u32
    }
}

#[inline(always)]
fn cell_of((first, cells): (u32, u32), position: u32) -> u32 {
    first + ((u64::from(position) * u64::from(cells)) >> 32) as u32
}

/// The scores and tags of the rows that responded.
fn responders<T: Float>(scores: &[T], tags: &[u8]) -> (Vec<T>, Vec<u8>) {
    let tasks = scores.chunks(CHUNK).zip(tags.chunks(CHUNK));
    let found = parallel::map(scores.len(), tasks, |(scores, tags)| {
        let (mut found_scores, mut found_tags) = (Vec::new(), Vec::new());
        for (scores, tags) in scores.chunks(64).zip(tags.chunks(64)) {
            let mut responded = outcome_bits(tags);
            while responded != 0 {
                let row = responded.trailing_zeros() as usize;
                found_scores.push(scores[row]);
                found_tags.push(tags[row]);
                responded &= responded - 1;
            }
        }
        (found_scores, found_tags)
    });
    let (scores, tags): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    (scores.concat(), tags.concat())
}

/// Bit `i` says whether row `i` of up to 64 responded.
#[inline]
fn outcome_bits(tags: &[u8]) -> u64 {
    let mut padded = [0; 64];
    let tags: &[u8; 64] = tags.try_into().unwrap_or_else(|_| {
        padded[..tags.len()].copy_from_slice(tags);
        &padded
    });
    let words = tags
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u64::from_le_bytes(bytes));
    // The product gathers the low bit of each byte into the top byte.
    let bytes =
        words.map(|word| (word & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56);
    bytes
        .enumerate()
        .fold(0, |bits, (at, byte)| bits | byte << (8 * at))
}
