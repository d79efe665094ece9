//! Encoded rows as one byte an input.

use crate::error::require;
use crate::{Result, parallel};

pub const BINS: usize = 64;

const TASK_ROWS: usize = 2048;

pub struct Binned {
    bins: Vec<u8>,
    width: usize,
}

impl Binned {
    /// `x` is row-major. An input's bin is the number of its `edges` that lie below it.
    pub fn new(x: &[f32], edges: &[Vec<f32>]) -> Result<Self> {
        let width = edges.len();
        let fits = width > 0 && x.len().is_multiple_of(width) && x.len() / width < 1 << 32;
        require(
            fits && edges.iter().all(|edges| edges.len() < BINS),
            "its edges do not fit its rows",
        )?;
        let mut bins = vec![0; x.len()];
        let size = TASK_ROWS * width;
        parallel::shared(bins.chunks_mut(size).zip(x.chunks(size)), |(bins, x)| {
            for (bins, row) in bins.chunks_mut(width).zip(x.chunks(width)) {
                for ((bin, &value), edges) in bins.iter_mut().zip(row).zip(edges) {
                    *bin = edges
                        .iter()
                        .map(|&edge| u32::from(edge < value))
                        .sum::<u32>() as u8;
                }
            }
        });
        Ok(Self { bins, width })
    }

    pub fn n_rows(&self) -> usize {
        self.bins.len() / self.width
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, number: u32) -> &[u8] {
        &self.bins[number as usize * self.width..][..self.width]
    }
}
