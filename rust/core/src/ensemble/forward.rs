//! A block of rows through one member.

use std::ops::Range;

use super::Ensemble;
use super::matrix::{Ends, Matrix, TILE, part, part_mut};
use super::member::Member;
use super::ramps::Places;
use crate::lanes::{LANES, Lanes, Simd, with_simd};

/// What a block leaves behind in each layer. Its gradients have the same layout.
pub struct Activations {
    /// Both towers' first layers, before the ReLU.
    pub sums: Matrix,
    /// By tower and depth.
    pub hidden: [Vec<Matrix>; 2],
    /// For each row, its baseline and its effects.
    pub outputs: Vec<f32>,
}

impl Activations {
    pub fn new(ensemble: &Ensemble, capacity: usize) -> Self {
        let rows = capacity.next_multiple_of(TILE);
        let hidden = ensemble.towers.each_ref().map(|shape| {
            let layer = |depth| Matrix::zeros(rows, shape.units(depth).end);
            (0..shape.widths.len()).map(layer).collect::<Vec<_>>()
        });
        Self {
            sums: Matrix::zeros(rows, ensemble.width * LANES),
            hidden,
            outputs: vec![0.0; rows * ensemble.n_arms()],
        }
    }
}

/// Calls `$kernel::<C>(column, ..)` on each panel of up to three of `$width` vectors.
macro_rules! by_panels {
    ($width:expr, $kernel:ident($($argument:expr),+)) => {
        for column in (0..$width).step_by(3) {
            match $width - column {
                1 => $kernel::<1>(column, $($argument),+),
                2 => $kernel::<2>(column, $($argument),+),
                _ => $kernel::<3>(column, $($argument),+),
            }
        }
    };
}
pub(super) use by_panels;

impl Member {
    pub fn forward(&self, ensemble: &Ensemble, places: &Places, block: &mut Activations) {
        with_simd!(|simd| self.forward_with(simd, ensemble, places, block));
    }

    #[inline(always)]
    fn forward_with(
        &self,
        simd: impl Simd,
        ensemble: &Ensemble,
        places: &Places,
        block: &mut Activations,
    ) {
        for inputs in &ensemble.runs {
            by_panels!(
                self.table.width,
                interpolate(simd, self, places, inputs, &mut block.sums)
            );
        }
        self.finish(simd, ensemble, places.rows, block);
    }

    /// From the first layer's sums to the outputs.
    #[inline(always)]
    pub fn finish(
        &self,
        simd: impl Simd,
        ensemble: &Ensemble,
        rows: usize,
        block: &mut Activations,
    ) {
        for (at, tower) in self.towers.iter().enumerate() {
            let (shape, hidden) = (&ensemble.towers[at], &mut block.hidden[at]);
            for row in 0..rows {
                let sums = &block.sums.row(row)[tower.columns.clone()];
                for (unit, &sum) in hidden[0].row_mut(row).iter_mut().zip(sums) {
                    *unit = simd.relu(sum);
                }
            }
            for (depth, layer) in tower.layers.iter().enumerate() {
                let [before, after] = part_mut(hidden, depth);
                let size = [rows, shape.units(depth).end];
                after.set_product(simd, [before, &layer.weights], size, Activated(&layer.bias));
            }
            for (output, &level) in tower.levels.iter().enumerate() {
                let (head, skip) = (tower.head.row(output), tower.columns.start * LANES + output);
                for row in 0..rows {
                    let mut terms = Lanes::ZERO;
                    for (&unit, &weight) in hidden[tower.layers.len()].row(row).iter().zip(head) {
                        terms = simd.add_product(terms, unit, weight);
                    }
                    let total = block.sums.floats(row)[skip] + simd.total(terms);
                    block.outputs[row * ensemble.n_arms() + at + output] =
                        shape.scale.mul_add(total, level);
                }
            }
        }
    }
}

/// Starts from a row of biases, and ends in a ReLU.
#[derive(Clone, Copy)]
struct Activated<'a>(&'a Matrix);

impl Ends for Activated<'_> {
    #[inline(always)]
    fn start<const C: usize>(self, _: &Matrix, _: usize, column: usize) -> [Lanes; C] {
        *part(&self.0.vectors, column)
    }

    #[inline(always)]
    fn finish(self, simd: impl Simd, sum: Lanes, _: usize) -> Lanes {
        simd.relu(sum)
    }
}

#[inline(always)]
fn interpolate<const C: usize>(
    column: usize,
    simd: impl Simd,
    Member { table, start, .. }: &Member,
    places: &Places,
    inputs: &Range<usize>,
    sums: &mut Matrix,
) {
    let width = table.width;
    // Of equal length, so that one check of bounds serves both.
    let upper = &table.vectors[column + width..];
    let lower = &table.vectors[column..][..upper.len()];
    for row in 0..places.rows {
        let out = part_mut::<_, C>(&mut sums.vectors, row * width + column);
        let so_far = if inputs.start == 0 {
            part(&start.vectors, column)
        } else {
            &*out
        };
        let (mut from_below, mut from_above) = (*so_far, [Lanes::ZERO; C]);
        for (offset, fraction) in places.of(row, inputs) {
            let (below, above) = (part::<_, C>(lower, offset), part::<_, C>(upper, offset));
            for c in 0..C {
                from_below[c] = simd.add_scaled(from_below[c], 1.0 - fraction, below[c]);
                from_above[c] = simd.add_scaled(from_above[c], fraction, above[c]);
            }
        }
        for c in 0..C {
            out[c] = simd.add(from_below[c], from_above[c]);
        }
    }
}
