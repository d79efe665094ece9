//! Large buffers.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::Zeroable;

use crate::{Error, Result};

/// A zeroed buffer, or an error where `vec!` would abort the process.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut buffer = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })?;
    prefer_huge_pages(&mut buffer);
    Ok(buffer)
}

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// A zeroed table for random access. A large one lies wholly on huge pages, since scattered small
/// pages miss the TLB and fill the cache unevenly.
pub struct Table<T> {
    buffer: Vec<T>,
    used: Range<usize>,
}

impl<T: Zeroable> Table<T> {
    /// An error where `vec!` would abort the process.
    pub fn zeroed(len: usize) -> Result<Self> {
        zeroed(Self::room_for(len)).map(|buffer| Self::within(buffer, len))
    }

    /// For a length with a small fixed limit. Unless it `is_busy`, it lies on small pages, and the
    /// system backs only those that get written.
    pub fn bounded(len: usize, is_busy: bool) -> Self {
        let mut buffer = bytemuck::zeroed_vec(Self::room_for(len));
        if is_busy {
            prefer_huge_pages(&mut buffer);
        }
        Self::within(buffer, len)
    }

    fn alignment(len: usize) -> usize {
        if len * size_of::<T>() >= HUGE_PAGE / 8 {
            HUGE_PAGE
        } else {
            CACHE_LINE
        }
    }

    fn room_for(len: usize) -> usize {
        let unit = Self::alignment(len) / size_of::<T>();
        len.next_multiple_of(unit) + unit
    }

    fn within(buffer: Vec<T>, len: usize) -> Self {
        let skipped =
            (buffer.as_ptr() as usize).wrapping_neg() % Self::alignment(len) / size_of::<T>();
        let used = skipped..skipped + len;
        Self { buffer, used }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.buffer[self.used.clone()]
    }
}

impl<T> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.used.clone()]
    }
}

/// Starts a cache line, so that no vector of it spans two.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Reads `table` at each of `places`.
///
/// This is kept apart from vectorised code, where it would become gather instructions. With those, the
/// loss took a fifth longer on an Ice Lake.
#[inline(never)]
pub fn gather<T: Copy>(table: &[T], places: &[u32], found: &mut [T]) {
    let ((groups, rest), (found, found_rest)) = (
        places.as_chunks::<8>(),
        found[..places.len()].as_chunks_mut::<8>(),
    );
    for (found, places) in found.iter_mut().zip(groups) {
        for (found, &place) in found.iter_mut().zip(places) {
            *found = table[place as usize];
        }
    }
    for (found, &place) in found_rest.iter_mut().zip(rest) {
        *found = table[place as usize];
    }
}

/// With 4 KB pages, faults and TLB misses cost a large sort more than the sorting does.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(buffer: &mut [T]) {
    let start = buffer.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(buffer).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies inside `buffer`, and this advice changes none of its bytes.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}
