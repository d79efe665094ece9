//! Picks the few flagged rows out of a block, with no branch per row.

use crate::column::BLOCK;
use crate::cpu;

const AT_ONCE: usize = 8;

/// Room for [`Flagged::among`] to work in.
#[derive(bytemuck::Zeroable)]
pub struct Flagged([u16; BLOCK + AT_ONCE]);

impl Flagged {
    /// The places of those of up to [`BLOCK`] flags whose lowest bit is set.
    #[inline(always)]
    pub fn among(&mut self, flags: &[u8]) -> impl ExactSizeIterator<Item = usize> + Clone {
        let (whole, rest) = flags.as_chunks();
        let mut found = 0;
        for (group, flags) in whole.iter().enumerate() {
            let mut bits = cpu::low_bits(flags);
            let end = found + bits.count_ones() as usize;
            // Writing past the last flag costs less than a branch for each.
            loop {
                for place in &mut self.0[found..found + AT_ONCE] {
                    *place = (64 * group as u32 + bits.trailing_zeros()) as u16;
                    bits &= bits.wrapping_sub(1);
                }
                found += AT_ONCE;
                if bits == 0 {
                    break;
                }
            }
            found = end;
        }
        for (place, &flag) in (64 * whole.len()..).zip(rest) {
            self.0[found] = place as u16;
            found += usize::from(flag & 1);
        }
        self.0[..found]
            .iter()
            .map(|&place| usize::from(place) % BLOCK)
    }
}
