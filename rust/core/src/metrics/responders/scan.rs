//! The first pass over a chunk: validation, and collecting the responders while it is in the cache.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::column::BLOCK;
use crate::flags::Flagged;
use crate::{Census, Float, Rows, cpu};

/// Rows that one set of vector instructions takes together.
pub const GROUP: usize = 64;

/// A block's tags, four to a byte, so that the second pass reads little but the scores.
#[derive(Clone, Copy)]
pub struct PackedTags([u8; BLOCK / 4]);

impl PackedTags {
    #[inline(always)]
    fn of(tags: &[u8; BLOCK]) -> Self {
        let mut packed = [0; BLOCK / 4];
        for (at, packed) in packed.iter_mut().enumerate() {
            *packed = (0..4).fold(0, |all, quarter| {
                all | tags[quarter * BLOCK / 4 + at] << (2 * quarter)
            });
        }
        Self(packed)
    }

    #[inline(always)]
    pub fn unpack(&self, tags: &mut [u8; BLOCK]) {
        for (quarter, tags) in tags.chunks_exact_mut(BLOCK / 4).enumerate() {
            for (tag, &packed) in tags.iter_mut().zip(&self.0) {
                *tag = packed >> (2 * quarter) & 3;
            }
        }
    }
}

pub struct Scanned<T> {
    pub census: Census,
    /// The last block is padded with responders, which the second pass skips.
    pub tags: Vec<PackedTags>,
    pub responder_scores: Vec<T>,
    pub responder_tags: Vec<u8>,
}

impl<T: Float> Scanned<T> {
    /// `None` unless every row is valid, and has an outcome of 0 or 1.
    pub fn of(scores: &[T], rows: &Rows, chunk: Range<usize>) -> Option<Self> {
        let scores = &scores[chunk.clone()];
        let mut tags = vec![0; scores.len().next_multiple_of(BLOCK)];
        let (used, padding) = tags.split_at_mut(scores.len());
        padding.fill(1);
        let census = rows
            .check_chunk(chunk, used)
            .ok()
            .filter(Census::is_counts)?;
        let responders = (census.rows[1] + census.rows[3]) as usize;
        let mut scanned = Self {
            census,
            tags: Vec::with_capacity(tags.len() / BLOCK),
            responder_scores: Vec::with_capacity(responders),
            responder_tags: Vec::with_capacity(responders),
        };
        cpu::vectorised(
            #[inline(always)]
            || {
                let (mut flagged, mut nans) = (Flagged::zeroed(), 0);
                for (scores, tags) in scores.chunks(BLOCK).zip(tags.as_chunks().0) {
                    cpu::read_ahead(scores);
                    nans += scores
                        .iter()
                        .map(|&score| u32::from(score.is_nan()))
                        .sum::<u32>();
                    let found = flagged.among(&tags[..scores.len()]);
                    scanned
                        .responder_scores
                        .extend(found.clone().map(|row| scores[row]));
                    scanned.responder_tags.extend(found.map(|row| tags[row]));
                    scanned.tags.push(PackedTags::of(tags));
                }
                (nans == 0).then_some(scanned)
            },
        )
    }
}
