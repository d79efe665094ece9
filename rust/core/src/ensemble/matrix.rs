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

    #[inline(always)]
    pub fn add(&mut self, simd: impl Simd, other: &Self) {
        for (sum, &term) in self.vectors.iter_mut().zip(&other.vectors) {
            *sum = simd.add(*sum, term);
        }
    }

    /// Writes `left[..rows, ..depth] @ right[..depth]`, with `rows` rounded up to a tile.
    #[inline(always)]
    pub fn set_product(
        &mut self,
        simd: impl Simd,
        factors: [&Self; 2],
        [rows, depth]: [usize; 2],
        ends: impl Ends,
    ) {
        self.tiles::<false, _>(simd, factors, [rows, depth], ends);
    }

    /// Adds `left[..depth, ..rows].T @ right[..depth]`, likewise.
    #[inline(always)]
    pub fn add_outer_products(
        &mut self,
        simd: impl Simd,
        factors: [&Self; 2],
        [rows, depth]: [usize; 2],
    ) {
        self.tiles::<true, _>(simd, factors, [rows, depth], Added);
    }

    #[inline(always)]
    fn tiles<const TRANSPOSED: bool, S: Simd>(
        &mut self,
        simd: S,
        factors: [&Self; 2],
        [rows, depth]: [usize; 2],
        ends: impl Ends,
    ) {
        macro_rules! fill {
            ($column:expr, $rows:expr, $columns:expr) => {
                for row in (0..rows).step_by($rows) {
                    let corner = [row, $column];
                    self.tile::<{ $rows }, $columns, TRANSPOSED>(
                        simd, factors, corner, depth, ends,
                    );
                }
            };
        }
        if !S::IS_ROOMY {
            for column in 0..self.width {
                fill!(column, TILE / 2, 1);
            }
            return;
        }
        for column in (0..self.width).step_by(2) {
            if column + 1 < self.width {
                fill!(column, TILE / 2, 2);
            } else {
                fill!(column, TILE, 1);
            }
        }
    }

    /// Eight registers hold the sums, which hides the latency of each product.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn tile<const R: usize, const C: usize, const TRANSPOSED: bool>(
        &mut self,
        simd: impl Simd,
        [left, right]: [&Self; 2],
        [row, column]: [usize; 2],
        depth: usize,
        ends: impl Ends,
    ) {
        let (mut sums, mut lines) = ([[Lanes::ZERO; C]; R], [[].as_slice(); R]);
        for r in 0..R {
            sums[r] = ends.start(self, (row + r) * self.width + column, column);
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
            let at = (row + r) * self.width + column;
            for c in 0..C {
                self.vectors[at + c] = ends.finish(simd, sums[r][c], at + c);
            }
        }
    }
}

/// What a product's sums start from, and what becomes of them while they are in registers.
pub trait Ends: Copy {
    #[inline(always)]
    fn start<const C: usize>(self, _out: &Matrix, _at: usize, _column: usize) -> [Lanes; C] {
        [Lanes::ZERO; C]
    }

    #[inline(always)]
    fn finish(self, _simd: impl Simd, sum: Lanes, _at: usize) -> Lanes {
        sum
    }
}

#[derive(Clone, Copy)]
struct Added;

impl Ends for Added {
    #[inline(always)]
    fn start<const C: usize>(self, out: &Matrix, at: usize, _: usize) -> [Lanes; C] {
        *part(&out.vectors, at)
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
