//! Puts validated rows into bins.

use std::ops::Range;

use super::bins::{Bins, COUNT_PAGE_CELLS, Cells, Layout};
use super::counters::{Counters, TALLIES};
use super::directory::{Directory, PAGE_BINS};
use crate::column::BLOCK;
use crate::metrics::Sums;
use crate::rows::{Block, arm_of};
use crate::{Float, Rows, cpu, parallel};

/// Bounds the list of rows that wait for a page.
const MAX_PIECE: usize = 1 << 20;

#[inline(always)]
fn key_of<T: Float>(score: T) -> u64 {
    score.into().key()
}

/// Adds the rows, changing to `layout` first. Returns their keys, or-ed.
pub fn insert<T: Float>(
    bins: &mut Bins,
    layout: Layout,
    scores: &[T],
    tags: &[u8],
    rows: &Rows,
) -> u64 {
    // A new stream settles its bins' width first, rather than count rows at a needless one.
    if layout != bins.layout || bins.directory.pages() == 0 {
        let keys = scores.iter().take(MAX_PIECE).map(|&score| key_of(score));
        *bins = Bins::combining(layout, &[bins], keys);
    }
    let pieces = parallel::pieces(0..scores.len(), MAX_PIECE);
    let key_bits = pieces.map(|piece| match layout {
        Layout::Counts => count(bins, &scores[piece.clone()], &tags[piece]),
        Layout::Sums { origin } => sum(bins, piece, scores, tags, rows, origin),
    });
    key_bits.fold(0, |all, bits| all | bits)
}

/// The place of `key`'s bin. If the bins must widen for it, they make room for `upcoming` too.
#[inline]
fn place_or_widen<I>(bins: &mut Bins, key: u64, upcoming: impl Fn() -> I) -> usize
where
    I: Iterator<Item = u64>,
{
    loop {
        match bins.place(key) {
            Some(place) => return place,
            None => *bins = Bins::combining(bins.layout, &[bins], upcoming().chain([key])),
        }
    }
}

fn sum<T: Float>(
    bins: &mut Bins,
    piece: Range<usize>,
    scores: &[T],
    tags: &[u8],
    rows: &Rows,
    origin: f64,
) -> u64 {
    let (mut block, mut key_bits) = (Block::default(), 0);
    for part in parallel::pieces(piece.clone(), BLOCK) {
        rows.read(part.clone(), &tags[part.clone()], &mut block);
        for (at, row) in part.enumerate() {
            let key = key_of(scores[row]);
            let upcoming = || scores[row..piece.end].iter().map(|&score| key_of(score));
            let place = place_or_widen(bins, key, upcoming);
            let sums = Sums::of_row(block.weight[at], block.q[at], block.outcome[at] - origin);
            bins.add_sums(place, arm_of(tags[row]), sums);
            key_bits |= key;
        }
    }
    key_bits
}

/// Threads count the rows whose pages exist, and the few others follow one by one.
fn count<T: Float>(bins: &mut Bins, scores: &[T], tags: &[u8]) -> u64 {
    let Cells::Counts(counters) = &mut bins.cells else {
        unreachable!("the layout is that of counts");
    };
    let share = scores.len().div_ceil(TALLIES);
    let tasks = (scores.chunks(share).zip(tags.chunks(share))).zip(counters.tallies());
    let leftovers = parallel::map(scores.len(), tasks, |((scores, tags), tally)| {
        let mut leftover = Leftover::default();
        for (scores, tags) in scores.chunks(BLOCK).zip(tags.chunks(BLOCK)) {
            count_block(&bins.directory, tally, scores, tags, &mut leftover);
        }
        leftover
    });
    for &place in leftovers.iter().flat_map(|leftover| &leftover.overflowed) {
        counters.add(place, &[Counters::TALLY_OVERFLOW]);
    }
    let mut pageless = leftovers.iter().flat_map(|leftover| &leftover.pageless);
    while let Some(&(key, tag)) = pageless.next() {
        let place = place_or_widen(bins, key, || pageless.clone().map(|&(key, _)| key));
        bins.add(place, tag.into(), &[1.0]);
    }
    (leftovers.iter()).fold(0, |all, leftover| all | leftover.key_bits)
}

#[derive(Default)]
struct Leftover {
    key_bits: u64,
    overflowed: Vec<usize>,
    /// Keys and tags.
    pageless: Vec<(u64, u8)>,
}

fn count_block<T: Float>(
    directory: &Directory,
    tally: &mut [u8],
    scores: &[T],
    tags: &[u8],
    leftover: &mut Leftover,
) {
    const UNPLACED: u32 = u32::MAX;
    cpu::vectorised(
        #[inline(always)]
        || {
            // One loop per step: the first vectorises, and the others overlap their cache misses.
            let (mut marks, mut slots, mut places) = ([0; BLOCK], [0; BLOCK], [0; BLOCK]);
            let mut key_bits = 0;
            let outputs = marks.iter_mut().zip(&mut slots).zip(&mut places);
            for (((mark, slot), place), (&score, &tag)) in outputs.zip(scores.iter().zip(tags)) {
                let key = key_of(score);
                key_bits |= key;
                (*mark, *slot) = (directory.mark(key), directory.first_slot(key) as u32);
                *place = (usize::from(tag) * PAGE_BINS + directory.bin_in_page(key)) as u32;
            }
            leftover.key_bits |= key_bits;
            let places = &mut places[..scores.len()];
            for ((place, &slot), &mark) in places.iter_mut().zip(&slots).zip(&marks) {
                let page = directory.page_in_first_slot(slot as usize, mark);
                *place = page.map_or(UNPLACED, |page| *place + (page * COUNT_PAGE_CELLS) as u32);
                cpu::prefetch(tally.as_ptr().wrapping_add(*place as usize));
            }
            for (row, &place) in places.iter().enumerate() {
                let Some(count) = tally.get_mut(place as usize) else {
                    count_by_probing(directory, tally, key_of(scores[row]), tags[row], leftover);
                    continue;
                };
                *count = count.wrapping_add(1);
                if *count == 0 {
                    leftover.overflowed.push(place as usize);
                }
            }
        },
    );
}

#[inline(never)]
fn count_by_probing(
    directory: &Directory,
    tally: &mut [u8],
    key: u64,
    tag: u8,
    leftover: &mut Leftover,
) {
    let Ok(page) = directory.probe(key) else {
        return leftover.pageless.push((key, tag));
    };
    let place = page * COUNT_PAGE_CELLS + usize::from(tag) * PAGE_BINS + directory.bin_in_page(key);
    tally[place] = tally[place].wrapping_add(1);
    if tally[place] == 0 {
        leftover.overflowed.push(place);
    }
}
