//! The hash by which customers are assigned to arms, as `docs/formats.md` defines it.

use md5::{Digest, Md5};

use crate::parallel;

const CELLS_PER_TASK: usize = 1 << 13;

/// The first 64 bits of each cell's MD5. Cell `i` is `bytes[offsets[i]..offsets[i + 1]]`, as in
/// Arrow; the offsets must lie within `bytes`.
pub fn md5_prefixes(offsets: &[i32], bytes: &[u8]) -> Vec<u64> {
    let prefix = |cell: usize| {
        let digest = Md5::digest(&bytes[offsets[cell] as usize..offsets[cell + 1] as usize]);
        u64::from_be_bytes(std::array::from_fn(|at| digest[at]))
    };
    let tasks = parallel::pieces(0..offsets.len().saturating_sub(1), CELLS_PER_TASK);
    parallel::shared(tasks, |cells| cells.map(prefix).collect::<Vec<_>>()).concat()
}
