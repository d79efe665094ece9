//! The stable sort by uplift, highest first: O(n) time and 8 bytes a row.
//!
//! One pass deals the rows into buckets that fit the cache, and each bucket is then sorted alone.
//! A float32 key is its own digest. Float64 keys that share a digest are told apart afterwards.

mod radix;
pub(crate) mod record;
mod spread;

use std::ops::Range;

use bytemuck::Zeroable;

use crate::column::BLOCK;
use crate::parallel::take_front;
use crate::{Error, Float, Result, Scores, cpu, memory, parallel};
pub use record::MAX_ROWS;
use record::Record;
pub(crate) use spread::{Positions, Spread};

const MAX_UNDEALT_ROWS: usize = 1 << 16;
const ROWS_PER_BUCKET: usize = 1 << 13;
const MAX_BUCKET_BITS: u32 = 10;
const DEALING_TASKS: usize = 16;

/// Rows in rank order. Equal scores share a bucket, and within one, only they share a digest.
pub(crate) struct Sorted {
    pub records: Vec<Record>,
    pub buckets: Vec<Range<usize>>,
}

/// Row numbers, highest uplift first; equal uplifts keep their row order.
pub fn uplift_order<T: Float>(uplift: Scores<T>) -> Result<Vec<i64>> {
    require_sortable(uplift.name, uplift.values.len())?;
    uplift.refuse_nan()?;
    // Lists often come ranked already. For any other, this stops within a few rows.
    if uplift.values.is_sorted_by(|above, below| above >= below) {
        let mut order = memory::zeroed(uplift.values.len())?;
        parallel::map(
            order.len(),
            parallel::chunks_mut(&mut order),
            |(rows, order)| {
                (order.iter_mut().zip(rows)).for_each(|(place, row)| *place = row as i64)
            },
        );
        return Ok(order);
    }
    let keep_only_rows = |bucket: &mut [Record]| {
        for record in bucket {
            *record = record::row(*record) as u64;
        }
    };
    let sorted = sort_then(uplift.values, None, keep_only_rows)?;
    Ok(bytemuck::cast_vec(sorted.records))
}

pub(crate) fn require_sortable(name: &str, rows: usize) -> Result<()> {
    match rows {
        0 => Err(Error::Empty { name: name.into() }),
        1..=MAX_ROWS => Ok(()),
        _ => Err(Error::TooManyRows {
            rows,
            limit: MAX_ROWS,
        }),
    }
}

/// Sorts scores that hold no NaN and pass [`require_sortable`].
pub(crate) fn sort<T: Float>(scores: &[T], tags: Option<&[u8]>) -> Result<Sorted> {
    sort_then(scores, tags, |_| {})
}

/// `finish` gets each sorted bucket while it is still in the cache.
fn sort_then<T: Float>(
    scores: &[T],
    tags: Option<&[u8]>,
    finish: impl Fn(&mut [Record]) + Sync,
) -> Result<Sorted> {
    let mut records = memory::zeroed(scores.len())?;
    let sizes = if scores.len() > MAX_UNDEALT_ROWS {
        deal(scores, tags, &mut records)
    } else {
        for (row, (record, score)) in records.iter_mut().zip(scores).enumerate() {
            let digest = if T::NARROW { score.key() as u32 } else { 0 };
            *record = record::new(digest, row, tags.map_or(0, |tags| tags[row]));
        }
        vec![scores.len()]
    };
    let mut rest = records.as_mut_slice();
    let slices = sizes.iter().map(|&size| take_front(&mut rest, size));
    parallel::map_with_scratch(scores.len(), slices, |scratch, bucket| {
        radix::sort(bucket, scratch);
        if !T::NARROW {
            separate_shared_digests(bucket, 0, scores, scratch);
        }
        finish(bucket);
    });
    let mut end = 0;
    let buckets = sizes.iter().filter(|&&size| size > 0).map(|size| {
        end += size;
        end - size..end
    });
    let buckets = buckets.collect();
    Ok(Sorted { records, buckets })
}

/// The tags of up to [`BLOCK`] rows; zeros if there are none.
fn tags_of(tags: Option<&[u8]>, rows: Range<usize>) -> &[u8] {
    tags.map_or(&[0; BLOCK], |tags| &tags[rows])
}

/// Writes the records bucket by bucket, each in row order, and returns the buckets' sizes.
fn deal<T: Float>(scores: &[T], tags: Option<&[u8]>, mut records: &mut [Record]) -> Vec<usize> {
    let rows = scores.len();
    let spread = Spread::estimate(scores);
    let bucket_bits = (rows / ROWS_PER_BUCKET).ilog2().min(MAX_BUCKET_BITS);
    let bucket_of = move |position: u32| (position >> (32 - bucket_bits)) as usize;
    let tasks = || parallel::pieces(0..rows, rows.div_ceil(DEALING_TASKS));

    let counts = parallel::map(rows, tasks(), |task| {
        let mut counts = vec![0; 1 << bucket_bits];
        let mut positions = Positions::zeroed();
        for scores in scores[task].chunks(BLOCK) {
            for &position in spread.positions(scores, &mut positions) {
                counts[bucket_of(position)] += 1;
            }
        }
        counts
    });

    let mut sizes = vec![0; 1 << bucket_bits];
    let mut places: Vec<Vec<_>> = counts.iter().map(|_| Vec::new()).collect();
    for (bucket, size) in sizes.iter_mut().enumerate() {
        for (counts, places) in counts.iter().zip(&mut places) {
            *size += counts[bucket];
            places.push(take_front(&mut records, counts[bucket]).iter_mut());
        }
    }

    parallel::map(rows, tasks().zip(places), |(task, mut places)| {
        let (mut buffer, mut dealt) = (Positions::zeroed(), [0; BLOCK]);
        for rows in parallel::pieces(task, BLOCK) {
            let (scores, tags) = (&scores[rows.clone()], tags_of(tags, rows.clone()));
            let positions = spread.positions(scores, &mut buffer);
            let inputs = scores.iter().zip(positions).zip(tags);
            for (at, (record, ((score, &position), &tag))) in
                dealt.iter_mut().zip(inputs).enumerate()
            {
                let digest = if T::NARROW {
                    score.key() as u32
                } else {
                    position
                };
                *record = record::new(digest, rows.start + at, tag);
            }
            for (&record, &position) in dealt.iter().zip(positions) {
                if let Some(place) = places[bucket_of(position)].next() {
                    *place = record;
                    // Too many buckets are written for the processor to foresee their next lines.
                    cpu::prefetch(std::ptr::from_ref(place).wrapping_add(8));
                }
            }
        }
    });
    sizes
}

/// Orders each run of equal digests by its full keys. Every digest then becomes the place,
/// counted from `first_place`, of the first record with that score.
///
/// Each level settles 32 bits of the key, so the recursion is at most three deep.
fn separate_shared_digests<T: Float>(
    records: &mut [Record],
    first_place: u32,
    scores: &[T],
    scratch: &mut Vec<Record>,
) {
    let key = |record: Record| scores[record::row(record)].key();
    let mut place = first_place;
    for run in records.chunk_by_mut(|&a, &b| record::digest(a) == record::digest(b)) {
        let (lowest, highest) = match run {
            [_] => (0, 0),
            _ => (run.iter().map(|&record| key(record))).fold((u64::MAX, 0), |(low, high), key| {
                (low.min(key), high.max(key))
            }),
        };
        if lowest == highest {
            for record in &mut *run {
                *record = record::with_digest(*record, place);
            }
        } else {
            let dropped = 32u32.saturating_sub((highest - lowest).leading_zeros());
            for record in &mut *run {
                let digest = key(*record).wrapping_sub(lowest) >> dropped;
                *record = record::with_digest(*record, digest as u32);
            }
            radix::sort(run, scratch);
            separate_shared_digests(run, place, scores, scratch);
        }
        place += run.len() as u32;
    }
}
