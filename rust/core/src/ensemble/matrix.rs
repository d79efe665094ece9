//! Matrices of whole vectors, and their products. Every sum runs in one fixed order.

use crate::lanes::{LANES, Lanes, Simd};

/// Products work on this many rows at a time.
pub const TILE: usize = 8;

/// Each row is padded with zeros to whole vectors.
#[derive(Clone)]
pub struct Matrix {
    pub vectors: Vec<Lanes>,
    /// In vectors.
    pub width: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let width = columns.div_ceil(LANES);
        let vectors = vec![Lanes::ZERO; rows * width];
        Self { vectors, width }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes] {
        &self.vectors[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Lanes] {
        &mut self.vectors[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn floats(&self, row: usize) -> &[f32] {
        bytemuck::cast_slice(self.row(row))
    }

    #[inline(always)]
    pub fn floats_mut(&mut self, row: usize) -> &mut [f32] {
        bytemuck::cast_slice_mut(self.row_mut(row))
    }

    /// Adds `left[..rows, ..depth] @ right[..depth]`, with `rows` rounded up to a tile.
    #[inline(always)]
    pub fn add_product(
        &mut self,
        simd: impl Simd,
        left: &Self,
        right: &Self,
        rows: usize,
        depth: usize,
    ) {
        self.add_tiles::<false>(simd, left, right, rows, depth);
    }

    /// Adds `left[..depth, ..rows].T @ right[..depth]`, likewise.
    #[inline(always)]
    pub fn add_outer_products(
        &mut self,
        simd: impl Simd,
        left: &Self,
        right: &Self,
        rows: usize,
        depth: usize,
    ) {
        self.add_tiles::<true>(simd, left, right, rows, depth);
    }

    #[inline(always)]
    fn add_tiles<const TRANSPOSED: bool>(
        &mut self,
        simd: impl Simd,
        left: &Self,
        right: &Self,
        rows: usize,
        depth: usize,
    ) {
        for column in (0..self.width).step_by(2) {
            if column + 1 < self.width {
                for row in (0..rows).step_by(TILE / 2) {
                    self.add_tile::<{ TILE / 2 }, 2, TRANSPOSED>(
                        simd,
                        left,
                        right,
                        [row, column],
                        depth,
                    );
                }
            } else {
                for row in (0..rows).step_by(TILE) {
                    self.add_tile::<TILE, 1, TRANSPOSED>(simd, left, right, [row, column], depth);
                }
            }
        }
    }

    /// Eight sums stay in registers, which hides the latency of each product.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn add_tile<const R: usize, const C: usize, const TRANSPOSED: bool>(
        &mut self,
        simd: impl Simd,
        left: &Self,
        right: &Self,
        [row, column]: [usize; 2],
        depth: usize,
    ) {
        let (mut sums, mut lines) = ([[Lanes::ZERO; C]; R], [[].as_slice(); R]);
        for r in 0..R {
            sums[r] = *part(&self.vectors, (row + r) * self.width + column);
            if !TRANSPOSED {
                lines[r] = &left.floats(row + r)[..depth];
            }
        }
        let left_floats: &[f32] = bytemuck::cast_slice(&left.vectors);
        for step in 0..depth {
            let vectors: [Lanes; C] = *part(&right.vectors, step * right.width + column);
            let mut factors = [0.0; R];
            if TRANSPOSED {
                factors = *part(left_floats, step * left.width * LANES + row);
            }
            for r in 0..R {
                let factor = if TRANSPOSED {
                    factors[r]
                } else {
                    lines[r][step]
                };
                for c in 0..C {
                    sums[r][c] = simd.add_scaled(sums[r][c], factor, vectors[c]);
                }
            }
        }
        for r in 0..R {
            *part_mut(&mut self.vectors, (row + r) * self.width + column) = sums[r];
        }
    }
}

#[inline(always)]
pub fn part<T, const N: usize>(values: &[T], start: usize) -> &[T; N] {
    &values[start..start + N].as_chunks().0[0]
}

#[inline(always)]
pub fn part_mut<T, const N: usize>(values: &mut [T], start: usize) -> &mut [T; N] {
    &mut values[start..start + N].as_chunks_mut().0[0]
}
