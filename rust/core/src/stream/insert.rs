//! Puts validated rows into bins.

use std::ops::Range;

use super::bins::{Bins, Layout};
use super::count::count;
use super::place::{key_of, place_or_widen};
use crate::column::BLOCK;
use crate::metrics::Sums;
use crate::rows::{Block, arm_of};
use crate::{Float, Rows, parallel};

/// Bounds the list of rows that wait for a page.
const MAX_PIECE: usize = 1 << 20;
/// Nearly enough to settle the width, and they are admitted by one thread.
const FIRST_KEYS: usize = 1 << 18;
/// How early a row's sums start to load.
const ROWS_AHEAD: usize = 12;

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
        let keys = scores.iter().take(FIRST_KEYS).map(|&score| key_of(score));
        *bins = Bins::combining(layout, &[bins], keys);
    }
    let pieces = parallel::pieces(0..scores.len(), MAX_PIECE);
    let key_bits = pieces.map(|piece| match layout {
        Layout::Counts => count(bins, &scores[piece.clone()], &tags[piece]),
        Layout::Sums { origin } => sum(bins, piece, scores, tags, rows, origin),
    });
    key_bits.fold(0, |all, bits| all | bits)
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
            if let Some(&score) = scores.get(row + ROWS_AHEAD) {
                bins.prefetch_sums(key_of(score), arm_of(tags[row + ROWS_AHEAD]));
            }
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
