//! A bitmap of the cells that hold a responder, and the responders' scores in its order.

use std::ops::Range;

use bytemuck::Zeroable;

use super::cells::{CELLS_PER_WORD, Cells};
use super::scan::Scanned;
use crate::column::BLOCK;
use crate::flags::Flagged;
use crate::memory::Table;
use crate::parallel::{self, take_front};
use crate::{CONTROL, Float, Result, TREATED, cpu};

/// Responders compared with a score at once.
pub const WINDOW: usize = 16;
/// The index is built in about this many parts, each of which fits the cache.
const PARTS: usize = 8;
/// Searching a word with this many scores is slower than sorting every row.
const CROWD: usize = 256;

/// The high half says where the responders of 32 neighbouring cells start. In the low half, each
/// sets the first clear bit from its own cell's on. Below a bit that stays clear, there are thus
/// as many set bits as responders.
pub type Word = u64;
const ONE_PLACE: Word = 1 << 32;

#[inline(always)]
pub fn start_of(word: Word) -> u32 {
    (word >> 32) as u32
}

pub struct Index<T> {
    pub cells: Cells,
    /// One more marks the end.
    pub words: Table<Word>,
    /// By word, and sorted only where a word fills a window. After each arm's comes a window of
    /// NaN, which outranks nothing.
    pub scores: Table<T>,
    pub arm_starts: [usize; 2],
}

impl<T: Float> Index<T> {
    /// `None` if many distinct scores crowd into few words.
    pub fn of(chunks: &[Scanned<T>], responders: usize) -> Result<Option<Self>> {
        let cells = Cells::for_responders(chunks, responders);
        let their_cells = parallel::map(responders, chunks, |chunk| cells.of_responders(chunk));
        let all_words = cells.arm_words[TREATED].end;
        let parts = (cells.arm_words.iter())
            .flat_map(|words| parallel::pieces(words.clone(), all_words.div_ceil(PARTS)));
        let parts = parallel::map(responders, parts, |words| {
            Part::of(words, chunks, &their_cells)
        });

        let (mut words, mut scores) = (
            Table::zeroed(all_words + 1)?,
            Table::zeroed(responders + 2 * WINDOW)?,
        );
        words[all_words] = ONE_PLACE * (responders + WINDOW) as u64;
        let (mut words_left, mut scores_left, mut start) = (&mut *words, &mut *scores, 0);
        let tasks = parts.iter().map(|part| {
            let (first, words) = (start, take_front(&mut words_left, part.words.len()));
            let scores = take_front(&mut scores_left, part.members.len());
            start += scores.len();
            if cells.arm_words.iter().any(|arm| arm.end == part.words.end) {
                take_front(&mut scores_left, WINDOW).fill(T::from_f64(f64::NAN));
                start += WINDOW;
            }
            (part, first, words, scores)
        });
        let crowded = parallel::map(responders, tasks, |(part, first, words, scores)| {
            part.write(first, words, scores)
        });
        let arm_starts =
            [CONTROL, TREATED].map(|arm| start_of(words[cells.arm_words[arm].start]) as usize);
        Ok(
            (crowded.iter().sum::<usize>() <= responders / 4).then_some(Self {
                cells,
                words,
                scores,
                arm_starts,
            }),
        )
    }
}

/// The responders of some neighbouring words: their cells, counted from the first, and scores.
struct Part<T> {
    words: Range<usize>,
    members: Vec<(u32, T)>,
}

impl<T: Float> Part<T> {
    fn of(words: Range<usize>, chunks: &[Scanned<T>], their_cells: &[Vec<u32>]) -> Self {
        let [first, width] =
            [words.start, words.len()].map(|words| (words * CELLS_PER_WORD) as u32);
        let mut members = Vec::with_capacity(4 * words.len());
        cpu::vectorised(
            #[inline(always)]
            || {
                let (mut inside, mut flagged) = ([0; BLOCK], Flagged::zeroed());
                for (chunk, cells) in chunks.iter().zip(their_cells) {
                    for (scores, cells) in chunk
                        .responder_scores
                        .chunks(BLOCK)
                        .zip(cells.chunks(BLOCK))
                    {
                        for (inside, cell) in inside.iter_mut().zip(cells) {
                            *inside = u8::from(cell.wrapping_sub(first) < width);
                        }
                        let found = flagged.among(&inside[..cells.len()]);
                        members.extend(found.map(|row| (cells[row] - first, scores[row])));
                    }
                }
            },
        );
        Self { words, members }
    }

    /// A counting sort by word. Returns how many of the scores lie in crowds.
    fn write(&self, first: usize, words: &mut [Word], scores: &mut [T]) -> usize {
        for &(cell, _) in &self.members {
            let word = &mut words[cell as usize / CELLS_PER_WORD];
            *word = (*word + ONE_PLACE) | Word::from((*word as u32).wrapping_add(1 << (cell % 32)));
        }
        let (mut end, mut full) = (0, Vec::new());
        for word in &mut *words {
            let count = start_of(*word) as usize;
            if count >= WINDOW {
                full.push(end..end + count);
            }
            *word += ONE_PLACE * (first + end) as u64;
            end += count;
        }
        for &(cell, score) in &self.members {
            let word = &mut words[cell as usize / CELLS_PER_WORD];
            *word -= ONE_PLACE;
            scores[start_of(*word) as usize - first] = score;
        }
        let crowds = full.into_iter().map(|places| {
            let members = &mut scores[places];
            members.sort_unstable_by_key(|score| score.key());
            let distinct = members.chunk_by(|left, right| left == right).count();
            if distinct >= CROWD { members.len() } else { 0 }
        });
        crowds.sum()
    }
}
