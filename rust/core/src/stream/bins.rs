//! Per-arm sums over ordered score bins, in pages, within a fixed number of bytes.

use super::counters::Counters;
use super::directory::{Directory, PAGE_BINS};
use crate::memory::Table;
use crate::metrics::{Group, Sums};
use crate::{Census, cpu};

/// The most that a stream holds, in memory or stored.
const MAX_STATE_BYTES: usize = 31_500_000;

const COUNT_FIELDS: usize = 4;
const SUM_FIELDS: usize = 10;

/// What a bin stores.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Layout {
    /// The number of rows with each tag.
    Counts,
    /// Each arm's [`Sums`], with `origin` taken from every outcome.
    Sums { origin: f64 },
}

/// One page as float64, by field and then by bin.
pub type Page = [[f64; PAGE_BINS]; SUM_FIELDS];

impl Layout {
    pub fn of(census: &Census) -> Self {
        let origin = census.origin();
        if census.is_counts() {
            Self::Counts
        } else {
            Self::Sums { origin }
        }
    }

    pub fn fields(self) -> usize {
        if self == Self::Counts {
            COUNT_FIELDS
        } else {
            SUM_FIELDS
        }
    }

    /// The arm to whose weight a field adds, if any.
    pub fn arm_weighed_by(self, field: usize) -> Option<usize> {
        let per_arm = self.fields() / 2;
        (self == Self::Counts || field.is_multiple_of(per_arm)).then_some(field / per_arm)
    }

    pub fn max_pages(self) -> usize {
        let cell_bytes = match self {
            Self::Counts => Counters::BYTES_EACH,
            Self::Sums { .. } => size_of::<f64>(),
        };
        (MAX_STATE_BYTES - Directory::MAX_BYTES) / (self.fields() * PAGE_BINS * cell_bytes)
    }

    #[inline]
    pub fn group(self, page: &Page, bin: usize) -> Group {
        let field = |field: usize| page[field][bin];
        match self {
            Self::Counts => Group::of_counts(std::array::from_fn(field)),
            Self::Sums { .. } => {
                Group([0, 5].map(|first| Sums::from(std::array::from_fn(|at| field(first + at)))))
            }
        }
    }

    fn origin(self) -> f64 {
        match self {
            Self::Counts => 0.0,
            Self::Sums { origin } => origin,
        }
    }
}

/// Counts lie by field, page and bin, so that the commonest tag's fill whole cache lines. Sums lie
/// by page, field and bin.
pub enum Cells {
    Counts(Counters),
    Sums(Table<f64>),
}

pub struct Bins {
    pub layout: Layout,
    pub directory: Directory,
    pub cells: Cells,
}

impl Bins {
    pub fn new(layout: Layout, directory: Directory) -> Self {
        let len = directory.max_pages * layout.fields() * PAGE_BINS;
        let is_busy = directory.pages() >= directory.max_pages / 4;
        let cells = match layout {
            Layout::Counts => Cells::Counts(Counters::new(len, is_busy)),
            Layout::Sums { .. } => Cells::Sums(Table::bounded(len, is_busy)),
        };
        Self {
            layout,
            directory,
            cells,
        }
    }

    /// Bins that hold everything in `sources`, and have a page for each of `new_keys`.
    pub fn combining(
        layout: Layout,
        sources: &[&Bins],
        new_keys: impl Iterator<Item = u64>,
    ) -> Self {
        let directories = || sources.iter().map(|source| &source.directory);
        let dropped_bits = directories().map(|old| old.dropped_bits).max().unwrap_or(0);
        let keys = directories()
            .flat_map(Directory::first_keys)
            .chain(new_keys);
        let mut bins = Self::new(
            layout,
            Directory::fitting(dropped_bits, layout.max_pages(), keys),
        );
        for source in sources {
            cpu::vectorised(
                #[inline(always)]
                || bins.absorb(source),
            );
        }
        bins
    }

    #[inline(always)]
    fn absorb(&mut self, source: &Bins) {
        let shift = source.layout.origin() - self.layout.origin();
        let widening = self.directory.dropped_bits - source.directory.dropped_bits;
        let bins_per_bin = 1 << widening.min(PAGE_BINS.ilog2());
        let mut page = Page::default();
        for (number, first_key) in source.directory.first_keys().enumerate() {
            let Some(first_place) = self.place(first_key) else {
                unreachable!("the directory was fitted to the source's keys");
            };
            let mut fields = 0..self.layout.fields();
            // Counts that lose one bit are the usual case, and need no float64.
            let strides = (self.field_stride(), source.field_stride());
            if let (1, Cells::Counts(to), Cells::Counts(from)) =
                (widening, &mut self.cells, &source.cells)
            {
                let first = source.first_place(number);
                while !fields.is_empty()
                    && to.add_halved(
                        first_place + fields.start * strides.0,
                        from,
                        first + fields.start * strides.1,
                    )
                {
                    fields.start += 1;
                }
                if fields.is_empty() {
                    continue;
                }
            }
            source.read_page(number, &mut page);
            if source.layout == self.layout {
                let page = &mut page[fields.clone()];
                let mut width = PAGE_BINS;
                while width * bins_per_bin > PAGE_BINS {
                    for cells in &mut *page {
                        for bin in 0..PAGE_BINS / 2 {
                            cells[bin] = cells[2 * bin] + cells[2 * bin + 1];
                        }
                    }
                    width /= 2;
                }
                for (field, cells) in fields.zip(&*page) {
                    self.add(first_place, field, &cells[..width]);
                }
            } else {
                for bin in 0..PAGE_BINS {
                    for (arm, sums) in source.layout.group(&page, bin).0.into_iter().enumerate() {
                        self.add_sums(first_place + bin / bins_per_bin, arm, sums.shifted(shift));
                    }
                }
            }
        }
    }

    /// Where the first field of the key's bin lies, or `None` if its page has no room.
    #[inline]
    pub fn place(&mut self, key: u64) -> Option<usize> {
        let page = self.directory.admit(key)?;
        Some(self.first_place(page) + self.directory.bin_in_page(key))
    }

    #[inline(always)]
    pub fn first_place(&self, page: usize) -> usize {
        match self.cells {
            Cells::Counts(_) => page * PAGE_BINS,
            Cells::Sums(_) => page * SUM_FIELDS * PAGE_BINS,
        }
    }

    /// How far apart a bin's fields lie.
    #[inline(always)]
    pub fn field_stride(&self) -> usize {
        match self.cells {
            Cells::Counts(_) => self.directory.max_pages * PAGE_BINS,
            Cells::Sums(_) => PAGE_BINS,
        }
    }

    /// Adds to one field of the neighbouring bins that start at `place`.
    #[inline(always)]
    pub fn add(&mut self, place: usize, field: usize, values: &[f64]) {
        let first = place + field * self.field_stride();
        match &mut self.cells {
            Cells::Counts(counters) => counters.add(first, values),
            Cells::Sums(cells) => {
                (cells[first..].iter_mut().zip(values)).for_each(|(cell, value)| *cell += value)
            }
        }
    }

    #[inline(always)]
    pub fn add_sums(&mut self, place: usize, arm: usize, sums: Sums) {
        let Cells::Sums(cells) = &mut self.cells else {
            unreachable!("the layout is that of sums");
        };
        let cells = &mut cells[place + 5 * arm * PAGE_BINS..][..=4 * PAGE_BINS];
        cells[0] += sums.w;
        cells[2 * PAGE_BINS] += sums.q;
        // Most outcomes are zero, and skipping them spares three cache lines.
        if sums.wy != 0.0 || sums.qy != 0.0 || sums.qyy != 0.0 {
            cells[PAGE_BINS] += sums.wy;
            cells[3 * PAGE_BINS] += sums.qy;
            cells[4 * PAGE_BINS] += sums.qyy;
        }
    }

    /// Starts loading the two sums that every row of this key and arm adds to.
    #[inline(always)]
    pub fn prefetch_sums(&self, key: u64, arm: usize) {
        if let (Cells::Sums(cells), Some(page)) =
            (&self.cells, self.directory.page_in_first_slot(key))
        {
            let place = self.first_place(page) + self.directory.bin_in_page(key);
            for field in [5 * arm, 5 * arm + 2] {
                cpu::prefetch(cells.as_ptr().wrapping_add(place + field * PAGE_BINS));
            }
        }
    }

    #[inline(always)]
    pub fn read_page(&self, number: usize, page: &mut Page) {
        let first = self.first_place(number);
        match &self.cells {
            Cells::Counts(counters) => {
                for (field, counts) in page[..COUNT_FIELDS].iter_mut().enumerate() {
                    counters.read(first + field * self.field_stride(), counts);
                }
            }
            Cells::Sums(cells) => {
                let page = page.as_flattened_mut();
                page.copy_from_slice(&cells[first..][..page.len()]);
            }
        }
    }

    /// Each page's lowest key and number, highest scores first.
    pub fn pages_in_order(&self) -> Vec<(u64, usize)> {
        let mut pages: Vec<_> = self.directory.first_keys().zip(0..).collect();
        pages.sort_unstable_by_key(|&(first_key, _)| first_key);
        pages
    }
}
