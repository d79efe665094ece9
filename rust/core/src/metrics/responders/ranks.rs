//! The second pass. A row whose cell's bit is clear has its rank from one load and a count of
//! bits. Only the others, about one in twelve, are compared with any score.

use bytemuck::Zeroable;

use super::cells::CELLS_PER_WORD;
use super::index::{Index, WINDOW, start_of};
use super::scan::{GROUP, PackedTags};
use crate::column::BLOCK;
use crate::flags::Flagged;
use crate::memory::gather;
use crate::rows::arm_of;
use crate::{Float, TREATED, cpu};

/// Per arm, the sum over non-responders of the first and the last place among the sorted
/// responders at which the row's score could be inserted.
pub fn doubled_ranks<T: Float>(index: &Index<T>, scores: &[T], tags: &[PackedTags]) -> [u64; 2] {
    let mut sums = [0; 2];
    for_each_block(
        index,
        scores,
        tags,
        #[inline(always)]
        |block, scores| {
            block.rank_by_bitmap(&mut sums);
            block.rank_within_words(index, scores, &mut sums);
        },
    );
    sums
}

/// The first and the last of those places, for each row of a block.
pub struct Places<'a> {
    pub tags: &'a [u8; BLOCK],
    pub first: &'a [u32; BLOCK],
    /// The rows whose last place is not their first, and that place. So is any responder that is placed.
    pub tied: &'a [(u16, u32)],
}

#[inline(always)]
pub fn places<T: Float>(
    index: &Index<T>,
    scores: &[T],
    tags: &[PackedTags],
    with_responders: bool,
    mut visit: impl FnMut(Places),
) {
    let mut tied = [(0, 0); BLOCK];
    for_each_block(
        index,
        scores,
        tags,
        #[inline(always)]
        |block, scores| {
            let found = block.place(index, scores, with_responders, &mut tied);
            visit(Places {
                tags: &block.tags,
                first: &block.starts,
                tied: &tied[..found],
            });
        },
    );
}

#[inline(always)]
fn for_each_block<T: Float>(
    index: &Index<T>,
    scores: &[T],
    tags: &[PackedTags],
    mut visit: impl FnMut(&mut Block, &[T; BLOCK]),
) {
    let (whole, rest) = scores.as_chunks();
    let mut padded = [T::zeroed(); BLOCK];
    padded[..rest.len()].copy_from_slice(rest);
    cpu::vectorised(
        #[inline(always)]
        || {
            let mut block = Block::zeroed();
            for (number, tags) in tags.iter().enumerate() {
                let scores = whole.get(number).unwrap_or(&padded);
                tags.unpack(&mut block.tags);
                block.read_words(index, scores);
                visit(&mut block, scores);
            }
        },
    );
}

#[derive(Zeroable)]
#[repr(align(64))]
struct Block {
    tags: [u8; BLOCK],
    cells: [u32; BLOCK],
    words: [u64; BLOCK],
    taken: [u32; BLOCK],
    starts: [u32; BLOCK],
    unsure: [u8; BLOCK],
    flagged: Flagged,
}

impl Block {
    #[inline(always)]
    fn read_words<T: Float>(&mut self, index: &Index<T>, scores: &[T; BLOCK]) {
        let groups = scores
            .as_chunks::<GROUP>()
            .0
            .iter()
            .zip(self.tags.as_chunks().0);
        for (cells, (scores, tags)) in self.cells.as_chunks_mut().0.iter_mut().zip(groups) {
            cpu::read_ahead(scores);
            *cells = index.cells.of_group(scores, tags);
        }
        for (number, cell) in self.starts.iter_mut().zip(&self.cells) {
            *number = cell / CELLS_PER_WORD as u32;
        }
        gather(&index.words, &self.starts, &mut self.words);
        for (row, &word) in self.words.iter().enumerate() {
            (self.taken[row], self.starts[row]) = (word as u32, start_of(word));
        }
    }

    /// Leaves each row's first place in `starts`, and returns how many are `tied`.
    #[inline(always)]
    fn place<T: Float>(
        &mut self,
        index: &Index<T>,
        scores: &[T; BLOCK],
        with_responders: bool,
        tied: &mut [(u16, u32); BLOCK],
    ) -> usize {
        for row in 0..BLOCK {
            let up_to_own = self.taken[row] << (31 - self.cells[row] % 32);
            let sure = up_to_own >> 31 == 0;
            self.unsure[row] = u8::from(!sure & (with_responders | (self.tags[row] & 1 == 0)));
            self.starts[row] += if sure { up_to_own.count_ones() } else { 0 };
        }
        let (rows, mut found) = (self.flagged.among(&self.unsure), 0);
        prefetch_windows(index, &self.starts, rows.clone());
        for row in rows {
            let (score, start) = (scores[row], self.starts[row]);
            let window = &index.scores[start as usize..][..WINDOW];
            let [above, not_below] = if window[WINDOW - 1] >= score {
                search(index, self.cells[row] as usize / CELLS_PER_WORD, score)
            } else {
                let mut both = 0u32;
                for &other in window {
                    both += u32::from(other > score) + (u32::from(other >= score) << 16);
                }
                [both & 0xFFFF, both >> 16]
            };
            self.starts[row] = start + above;
            tied[found % BLOCK] = (row as u16, start + not_below);
            found += usize::from(above != not_below);
        }
        found
    }

    /// Ranks the unsure rows only as far as their word's start.
    #[inline(always)]
    fn rank_by_bitmap(&mut self, sums: &mut [u64; 2]) {
        let (mut both_arms, mut treated) = (0u32, 0u32);
        for row in 0..BLOCK {
            let up_to_own = self.taken[row] << (31 - self.cells[row] % 32);
            let (sure, counted) = (up_to_own >> 31 == 0, self.tags[row] & 1 == 0);
            self.unsure[row] = u8::from(!sure & counted);
            let rank = self.starts[row] + if sure { up_to_own.count_ones() } else { 0 };
            let rank = if counted { rank } else { 0 };
            both_arms += rank;
            treated += if arm_of(self.tags[row]) == TREATED {
                rank
            } else {
                0
            };
        }
        sums[0] += 2 * u64::from(both_arms - treated);
        sums[1] += 2 * u64::from(treated);
    }

    #[inline(always)]
    fn rank_within_words<T: Float>(
        &mut self,
        index: &Index<T>,
        scores: &[T; BLOCK],
        sums: &mut [u64; 2],
    ) {
        const _: () = assert!(2 * WINDOW * BLOCK < 1 << 16);
        let (rows, responders) = (self.flagged.among(&self.unsure), &*index.scores);
        prefetch_windows(index, &self.starts, rows.clone());
        // Each lane counts for control rows in its low half, and for treated in its high.
        let mut lanes = [0u32; WINDOW];
        for row in rows {
            let (score, arm) = (scores[row], arm_of(self.tags[row]));
            let window = &responders[self.starts[row] as usize..][..WINDOW];
            if window[WINDOW - 1] >= score {
                let [above, not_below] =
                    search(index, self.cells[row] as usize / CELLS_PER_WORD, score);
                sums[arm] += u64::from(above + not_below);
                continue;
            }
            let one_if = |condition: bool| u32::from(condition).wrapping_neg() & 1 << (16 * arm);
            for (lane, &other) in lanes.iter_mut().zip(window) {
                *lane += one_if(other > score) + one_if(other >= score);
            }
        }
        let in_windows = u64::from(lanes.iter().sum::<u32>());
        sums[0] += in_windows & 0xFFFF;
        sums[1] += in_windows >> 16;
    }
}

#[inline(always)]
fn prefetch_windows<T>(index: &Index<T>, starts: &[u32; BLOCK], rows: impl Iterator<Item = usize>) {
    for row in rows {
        let window = index.scores.as_ptr().wrapping_add(starts[row] as usize);
        cpu::prefetch(window);
        cpu::prefetch(window.wrapping_add(WINDOW - 1));
    }
}

/// The first and last place within its word of a score that lies past the window.
#[inline(never)]
fn search<T: Float>(index: &Index<T>, word: usize, score: T) -> [u32; 2] {
    let [start, end] = [word, word + 1].map(|word| start_of(index.words[word]) as usize);
    let members = &index.scores[start..end];
    if members.first() == Some(&score) && members.last() == Some(&score) {
        return [0, members.len() as u32];
    }
    let above = members.partition_point(|&other| other > score);
    let not_below = members.partition_point(|&other| other >= score);
    [above as u32, not_below as u32]
}
