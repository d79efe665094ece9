//! The 8 bytes that are sorted for each row: a 32-bit digest of its key, its number and its tag.
//!
//! Records compare as integers by digest and then by row, so any sort of them is stable.

pub type Record = u64;

const TAG_BITS: u32 = 2;

/// The most rows that one sort takes.
pub const MAX_ROWS: usize = 1 << (32 - TAG_BITS);

#[inline]
pub fn new(digest: u32, row: usize, tag: u8) -> Record {
    u64::from(digest) << 32 | (row as u64) << TAG_BITS | u64::from(tag)
}

#[inline]
pub fn digest(record: Record) -> u32 {
    (record >> 32) as u32
}

#[inline]
pub fn with_digest(record: Record, digest: u32) -> Record {
    u64::from(digest) << 32 | u64::from(record as u32)
}

#[inline]
pub fn row(record: Record) -> usize {
    (record as u32 >> TAG_BITS) as usize
}

#[inline]
pub fn tag(record: Record) -> u8 {
    record as u8 & ((1 << TAG_BITS) - 1)
}
