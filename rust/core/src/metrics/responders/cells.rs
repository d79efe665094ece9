//! Cuts each arm's scores into cells, so finely that most hold no responder.

use std::ops::Range;

use super::scan::{GROUP, Scanned};
use crate::keys::KeyRange;
use crate::memory::gather;
use crate::rows::arm_of;
use crate::{CONTROL, Float, TREATED, cpu};

pub const CELLS_PER_WORD: usize = 32;
const CELLS_PER_RESPONDER: usize = 12;

const SEGMENT_BITS: u32 = 12;
const SEGMENTS: usize = 1 << SEGMENT_BITS;
const WITHIN_BITS: u32 = 32 - SEGMENT_BITS;
const SAMPLE: usize = 1 << 14;
const SHIFT_BITS: u32 = 5;

/// A piecewise-linear map from scores to cells that never reverses their order. A poor sample
/// costs time, never correctness.
pub struct Cells {
    range: KeyRange,
    /// By arm and segment of the range: its first cell, above the number of bits its cells ignore.
    segments: Box<[u32; 2 * SEGMENTS]>,
    /// The words that each arm's cells fill.
    pub arm_words: [Range<usize>; 2],
}

impl Cells {
    pub fn for_responders<T: Float>(chunks: &[Scanned<T>], responders: usize) -> Self {
        let step = responders.div_ceil(SAMPLE);
        let sample: Vec<(u64, u8)> = (chunks.iter())
            .flat_map(|chunk| {
                (chunk.responder_scores.iter().zip(&chunk.responder_tags)).step_by(step)
            })
            .map(|(score, &tag)| (score.key(), tag))
            .collect();
        let mut keys: Vec<u64> = sample.iter().map(|&(key, _)| key).collect();
        let range = KeyRange::of_sample::<T>(&mut keys);
        let mut segments: Box<[u32; 2 * SEGMENTS]> = bytemuck::zeroed_box();
        let mut hits = vec![0f32; 2 * SEGMENTS];
        for &(key, tag) in &sample {
            hits[segment_of(range.leading_bits::<T>(key), tag)] += 1.0;
        }
        // A segment gets the nearest power of two, so that finding a cell takes one shift.
        let cells_per_hit = (CELLS_PER_RESPONDER * responders) as f32 / sample.len() as f32;
        let mut cells = 0;
        let arm_words = [CONTROL, TREATED].map(|arm| {
            let first_word = cells / CELLS_PER_WORD;
            for segment in arm * SEGMENTS..(arm + 1) * SEGMENTS {
                // Neighbours vouch for a thin segment that the sample missed.
                let nearby = &hits[segment.saturating_sub(4)..hits.len().min(segment + 4)];
                let nearby = nearby.iter().map(|&hits| hits.min(4.0)).sum::<f32>() / 8.0;
                let wanted = hits[segment].max(nearby) * cells_per_hit * std::f32::consts::SQRT_2;
                let bits = (wanted as u32).max(8).ilog2().min(WITHIN_BITS);
                segments[segment] = (cells as u32) << SHIFT_BITS | (WITHIN_BITS - bits);
                cells += 1 << bits;
            }
            cells = cells.next_multiple_of(CELLS_PER_WORD);
            first_word..cells / CELLS_PER_WORD
        });
        Self {
            range,
            segments,
            arm_words,
        }
    }

    #[inline(always)]
    pub fn of_group<T: Float>(&self, scores: &[T; GROUP], tags: &[u8; GROUP]) -> [u32; GROUP] {
        // The lookup may have to go row by row, so the arithmetic has loops to itself.
        let (mut cells, mut segments, mut entries) = ([0; GROUP], [0; GROUP], [0; GROUP]);
        for row in 0..GROUP {
            cells[row] = self.range.leading_bits::<T>(scores[row].key());
            segments[row] = segment_of(cells[row], tags[row]) as u32;
        }
        gather(&*self.segments, &segments, &mut entries);
        for (cell, entry) in cells.iter_mut().zip(entries) {
            let within = *cell % (1 << WITHIN_BITS);
            *cell = (entry >> SHIFT_BITS) + (within >> (entry % (1 << SHIFT_BITS)));
        }
        cells
    }

    pub fn of_responders<T: Float>(&self, chunk: &Scanned<T>) -> Vec<u32> {
        let mut cells = Vec::with_capacity(chunk.responder_tags.len());
        cpu::vectorised(
            #[inline(always)]
            || {
                let (mut some_scores, mut some_tags) = ([T::zeroed(); GROUP], [0; GROUP]);
                for (scores, tags) in
                    (chunk.responder_scores.chunks(GROUP)).zip(chunk.responder_tags.chunks(GROUP))
                {
                    some_scores[..scores.len()].copy_from_slice(scores);
                    some_tags[..tags.len()].copy_from_slice(tags);
                    cells.extend_from_slice(&self.of_group(&some_scores, &some_tags)[..tags.len()]);
                }
            },
        );
        cells
    }
}

#[inline(always)]
fn segment_of(leading_bits: u32, tag: u8) -> usize {
    ((arm_of(tag) as u32) << SEGMENT_BITS | leading_bits >> WITHIN_BITS) as usize
}
