//! Sorts records that fit the cache, by only the digest bits in which they differ.

use super::record::{self, Record};

const MIN_RADIX_ROWS: usize = 192;
/// Past this a second buffer would miss the cache, and break the bound on memory per row.
const MAX_RADIX_ROWS: usize = 1 << 18;
const MAX_DIGIT_BITS: u32 = 11;

/// Records with equal digests must arrive in row order.
pub fn sort(records: &mut [Record], scratch: &mut Vec<Record>) {
    if !(MIN_RADIX_ROWS..=MAX_RADIX_ROWS).contains(&records.len()) {
        return records.sort_unstable();
    }
    let (lowest, highest) = (records.iter().map(|&record| record::digest(record)))
        .fold((u32::MAX, 0), |(low, high), digest| {
            (low.min(digest), high.max(digest))
        });
    let bits = u32::BITS - (highest - lowest).leading_zeros();
    let widest_digit = (records.len().ilog2() - 1).clamp(8, MAX_DIGIT_BITS);
    if scratch.len() < records.len() {
        scratch.resize(records.len(), 0);
    }
    let scratch = &mut scratch[..records.len()];
    match bits.div_ceil(widest_digit) {
        0 => {}
        1 => sort_in_passes::<1, 2048>(records, scratch, lowest, bits),
        2 => sort_in_passes::<2, 2048>(records, scratch, lowest, bits),
        3 => sort_in_passes::<3, 2048>(records, scratch, lowest, bits),
        _ => sort_in_passes::<4, 256>(records, scratch, lowest, bits),
    }
}

fn sort_in_passes<'a, const PASSES: usize, const DIGITS: usize>(
    mut from: &'a mut [Record],
    mut to: &'a mut [Record],
    lowest: u32,
    bits: u32,
) {
    let digit_bits = bits.div_ceil(PASSES as u32);
    // The second mask changes nothing, but lets the compiler drop the bounds checks.
    let mask = ((1 << digit_bits) - 1) & (DIGITS - 1);
    let digit = |record: Record, pass: usize| {
        ((record::digest(record) - lowest) >> (pass as u32 * digit_bits)) as usize & mask
    };
    let mut counts = [[0u32; DIGITS]; PASSES];
    for &record in &*from {
        for (pass, counts) in counts.iter_mut().enumerate() {
            counts[digit(record, pass)] += 1;
        }
    }
    for (pass, next) in counts.iter_mut().enumerate() {
        let mut start = 0;
        for count in &mut next[..=mask] {
            start += std::mem::replace(count, start);
        }
        for &record in &*from {
            let next = &mut next[digit(record, pass)];
            to[*next as usize] = record;
            *next += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if PASSES % 2 == 1 {
        to.copy_from_slice(from);
    }
}
