//! Which pages of score bins exist, and how many key bits the bins ignore.

use crate::memory;

pub const PAGE_BITS: u32 = 4;
pub const PAGE_BINS: usize = 1 << PAGE_BITS;

const SLOTS: usize = 1 << 17;

/// A page's number plus one in the low 16 bits; 0 if vacant. A page that sits in its first slot
/// also has its mark above them, so that one load both finds and confirms it.
type Slot = u64;

/// A hash table from a page's id, the leading bits of its keys, to its number.
#[derive(Clone)]
pub struct Directory {
    /// Keys that differ only in this many low bits share a bin.
    pub dropped_bits: u32,
    pub max_pages: usize,
    ids: Vec<u64>,
    slots: Box<[Slot; SLOTS]>,
}

impl Directory {
    pub const MAX_BYTES: usize = SLOTS * size_of::<Slot>() + (1 << 16) * size_of::<u64>();

    pub fn new(dropped_bits: u32, max_pages: usize) -> Self {
        debug_assert!(max_pages < usize::from(u16::MAX));
        Self {
            dropped_bits,
            max_pages,
            ids: Vec::new(),
            slots: bytemuck::zeroed_box(),
        }
    }

    /// The finest directory, dropping at least `dropped_bits`, in which all `keys` have a page.
    /// It depends on the set of keys alone, which makes a stream's state independent of how
    /// its rows were split.
    pub fn fitting(
        dropped_bits: u32,
        max_pages: usize,
        mut keys: impl Iterator<Item = u64>,
    ) -> Self {
        let mut directory = Self::new(dropped_bits, max_pages);
        let mut first_overflow = dropped_bits == 0;
        while let Some(refused) = keys.find(|&key| directory.admit(key).is_none()) {
            let known = directory.first_keys().chain([refused]);
            directory = if std::mem::take(&mut first_overflow) {
                // Continuous scores lose some forty bits, which would be slow one at a time.
                let mut sample: Vec<u64> = known.chain(keys.by_ref().take(max_pages)).collect();
                let dropped_bits = fewest_bits_to_drop(&mut sample, max_pages);
                Self::fitting(dropped_bits, max_pages, sample.into_iter())
            } else {
                let known: Vec<u64> = known.collect();
                Self::fitting(directory.dropped_bits + 1, max_pages, known.into_iter())
            };
        }
        directory
    }

    pub fn pages(&self) -> usize {
        self.ids.len()
    }

    /// The lowest key of each page, by page number.
    pub fn first_keys(&self) -> impl Iterator<Item = u64> {
        (self.ids.iter()).map(|id| id << (self.dropped_bits + PAGE_BITS))
    }

    #[inline(always)]
    pub fn bin_in_page(&self, key: u64) -> usize {
        (key >> self.dropped_bits) as usize % PAGE_BINS
    }

    #[inline(always)]
    fn id_of(&self, key: u64) -> u64 {
        key >> (self.dropped_bits + PAGE_BITS)
    }

    /// Neighbouring pages get neighbouring slots, in one half of the table for each sign of
    /// score. They rarely collide, and the busy ones share cache lines.
    #[inline(always)]
    pub fn first_slot(&self, key: u64) -> usize {
        (self.id_of(key) & 0xFFFF | key >> 63 << 16) as usize
    }

    /// The bits of the key's page id that its first slot does not imply.
    #[inline(always)]
    fn mark(&self, key: u64) -> Slot {
        self.id_of(key) & !0xFFFF | 1 << 63
    }

    /// The key's page, if that sits in its first slot.
    #[inline(always)]
    pub fn page_in_first_slot(&self, key: u64) -> Option<usize> {
        let (page, is_there) = self.page_in(self.slots[self.first_slot(key) % SLOTS], key);
        is_there.then_some(page)
    }

    #[inline(always)]
    pub fn read_slots(&self, slots: &[u32], found: &mut [Slot]) {
        memory::gather(&*self.slots, slots, found);
    }

    /// [`Self::page_in_first_slot`], given what the key's first slot holds, and with no branch.
    #[inline(always)]
    pub fn page_in(&self, first_slot: Slot, key: u64) -> (usize, bool) {
        let page = (first_slot ^ self.mark(key)).wrapping_sub(1);
        (page as usize, page >> 16 == 0)
    }

    /// The key's page, or else the vacant slot where it belongs.
    #[inline]
    pub fn probe(&self, key: u64) -> Result<usize, usize> {
        let (id, mut slot) = (self.id_of(key), self.first_slot(key));
        loop {
            let page = usize::from(self.slots[slot] as u16).wrapping_sub(1);
            match self.ids.get(page) {
                Some(&found) if found == id => return Ok(page),
                Some(_) => slot = next_slot(slot, id),
                None => return Err(slot),
            }
        }
    }

    /// The key's page, made if need be; `None` if there is no room for it.
    #[inline]
    pub fn admit(&mut self, key: u64) -> Option<usize> {
        if let Some(page) = self.page_in_first_slot(key) {
            return Some(page);
        }
        let (first_slot, mark) = (self.first_slot(key), self.mark(key));
        match self.probe(key) {
            Ok(page) => Some(page),
            Err(_) if self.ids.len() == self.max_pages => None,
            Err(slot) => {
                self.ids.push(self.id_of(key));
                self.slots[slot] =
                    self.ids.len() as Slot | if slot == first_slot { mark } else { 0 };
                Some(self.ids.len() - 1)
            }
        }
    }
}

/// Strides are odd, so that they reach every slot, and differ by id, so that they leave a run.
fn next_slot(slot: usize, id: u64) -> usize {
    let stride = (id ^ id >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 47 | 1;
    (slot + stride as usize) % SLOTS
}

fn fewest_bits_to_drop(keys: &mut [u64], max_pages: usize) -> u32 {
    keys.sort_unstable();
    // Two neighbours share a page once every bit in which they differ is inside it.
    let mut joined_by_bits = [0; 65];
    for pair in keys.windows(2) {
        joined_by_bits[64 - (pair[0] ^ pair[1]).leading_zeros() as usize] += 1;
    }
    let mut pages = keys.len();
    let page_bits = joined_by_bits.iter().position(|joined| {
        pages -= joined;
        pages <= max_pages
    });
    (page_bits.unwrap_or(64) as u32).saturating_sub(PAGE_BITS)
}
