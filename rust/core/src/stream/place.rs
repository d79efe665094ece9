//! Finds a score's bin, and widens the bins when they run out.

use super::bins::Bins;
use crate::Float;

#[inline(always)]
pub fn key_of<T: Float>(score: T) -> u64 {
    score.into().key()
}

/// The place of `key`'s bin. If the bins must widen for it, they make room for `upcoming` too.
#[inline]
pub fn place_or_widen<I>(bins: &mut Bins, key: u64, upcoming: impl Fn() -> I) -> usize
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
