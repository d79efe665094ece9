//! Counts unweighted 0/1 rows into bins, on two threads.

use std::hint::select_unpredictable;

use super::bins::{Bins, Cells};
use super::counters::{Counters, TALLIES};
use super::directory::{Directory, PAGE_BINS};
use super::place::{key_of, place_or_widen};
use crate::column::BLOCK;
use crate::{Float, cpu, parallel};

/// How early a row's tally starts to load.
const ROWS_AHEAD: usize = 32;

/// Threads count the rows whose pages exist, and the few others follow one by one. Returns the
/// rows' keys, or-ed.
pub fn count<T: Float>(bins: &mut Bins, scores: &[T], tags: &[u8]) -> u64 {
    let field_stride = bins.field_stride();
    let Cells::Counts(counters) = &mut bins.cells else {
        unreachable!("the layout is that of counts");
    };
    let share = scores.len().div_ceil(TALLIES);
    let tasks = (scores.chunks(share).zip(tags.chunks(share))).zip(counters.tallies());
    let leftovers = parallel::map(scores.len(), tasks, |((scores, tags), tally)| {
        cpu::vectorised(
            #[inline(always)]
            || count_share(&bins.directory, field_stride, tally, scores, tags),
        )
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

#[inline(always)]
fn count_share<T: Float>(
    directory: &Directory,
    field_stride: usize,
    tally: &mut [u8],
    scores: &[T],
    tags: &[u8],
) -> Leftover {
    const UNPLACED: u32 = u32::MAX;
    let (mut leftover, mut places) = (Leftover::default(), [0; BLOCK]);
    let (mut keys, mut slots, mut unplaced) = ([0; BLOCK], [0; BLOCK], Vec::new());
    let place_of = |page: usize, key: u64, tag: u8| {
        let bin = (page.wrapping_mul(PAGE_BINS) + directory.bin_in_page(key)) as u32;
        bin.wrapping_add(u32::from(tag) * field_stride as u32)
    };
    for (scores, tags) in scores.chunks(BLOCK).zip(tags.chunks(BLOCK)) {
        cpu::read_ahead(scores);
        // One loop per step: the arithmetic vectorises, and the others overlap their cache misses.
        let mut key_bits = 0;
        for ((key, slot), &score) in keys.iter_mut().zip(&mut places).zip(scores) {
            *key = key_of(score);
            *slot = directory.first_slot(*key) as u32;
            key_bits |= *key;
        }
        directory.read_slots(&places[..scores.len()], &mut slots);
        for ((place, &slot), (&key, &tag)) in
            places.iter_mut().zip(&slots).zip(keys.iter().zip(tags))
        {
            let (page, is_there) = directory.page_in(slot, key);
            *place = select_unpredictable(is_there, place_of(page, key, tag), UNPLACED);
        }
        leftover.key_bits |= key_bits;
        increment(
            tally,
            &places[..scores.len()],
            &mut leftover.overflowed,
            &mut unplaced,
        );
        for row in unplaced.drain(..) {
            let (key, tag) = (keys[row], tags[row]);
            match directory.probe(key) {
                Ok(page) => {
                    let place = place_of(page, key, tag) as usize;
                    add_one(&mut tally[place], place, &mut leftover.overflowed);
                }
                Err(_) => leftover.pageless.push((key, tag)),
            }
        }
    }
    leftover
}

/// Lists as `unplaced` the rows that have no place yet. On its own, this loop stays in registers.
#[inline(never)]
fn increment(
    tally: &mut [u8],
    places: &[u32],
    overflowed: &mut Vec<usize>,
    unplaced: &mut Vec<usize>,
) {
    for (row, &place) in places.iter().enumerate() {
        if let Some(&ahead) = places.get(row + ROWS_AHEAD) {
            cpu::prefetch(tally.as_ptr().wrapping_add(ahead as usize));
        }
        match tally.get_mut(place as usize) {
            Some(count) => add_one(count, place as usize, overflowed),
            None => unplaced.push(row),
        }
    }
}

#[inline(always)]
fn add_one(count: &mut u8, place: usize, overflowed: &mut Vec<usize>) {
    *count = count.wrapping_add(1);
    if *count == 0 {
        overflowed.push(place);
    }
}
