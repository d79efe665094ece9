//! The gradients of a block of rows, back through one member.

use std::ops::Range;

use super::Ensemble;
use super::forward::{Activations, by_panels};
use super::matrix::{Ends, Matrix, part, part_mut};
use super::member::Member;
use super::ramps::Places;
use crate::lanes::{LANES, Lanes, Simd};

impl Member {
    /// Adds to `total`, given the gradients of the block's outputs in `slopes`.
    #[inline(always)]
    pub fn backward(
        &self,
        simd: impl Simd,
        ensemble: &Ensemble,
        places: &Places,
        block: &Activations,
        slopes: &mut Activations,
        total: &mut Self,
    ) {
        let rows = places.rows;
        for (at, (tower, total)) in self.towers.iter().zip(&mut total.towers).enumerate() {
            let (shape, hidden, deltas) = (
                &ensemble.towers[at],
                &block.hidden[at],
                &mut slopes.hidden[at],
            );
            let last = tower.layers.len();
            let slope_of = |row, output| slopes.outputs[row * ensemble.n_arms() + at + output];
            for (output, level) in total.levels.iter_mut().enumerate() {
                *level += (0..rows).map(|row| slope_of(row, output)).sum::<f32>();
                for (column, &weight) in tower.head.row(output).iter().enumerate() {
                    let mut sum = total.head.row(output)[column];
                    for row in 0..rows {
                        let (slope, unit) = (
                            shape.scale * slope_of(row, output),
                            hidden[last].row(row)[column],
                        );
                        sum = simd.add_scaled(sum, slope, unit);
                        let delta = &mut deltas[last].row_mut(row)[column];
                        let before = if output == 0 { Lanes::ZERO } else { *delta };
                        *delta = through_relu(simd, simd.add_scaled(before, slope, weight), unit);
                    }
                    total.head.row_mut(output)[column] = sum;
                }
            }
            for (depth, (layer, total)) in
                tower.layers.iter().zip(&mut total.layers).enumerate().rev()
            {
                let [before, after] = part_mut(deltas, depth);
                add_rows(simd, &mut total.bias, after, rows);
                let (units, inputs) = (&hidden[depth], shape.units(depth).end);
                total
                    .weights
                    .add_outer_products(simd, [units, after], [inputs, rows]);
                let size = [rows, shape.widths[depth + 1]];
                before.set_product(simd, [after, &layer.transposed], size, ThroughRelu(units));
            }
            for row in 0..rows {
                let sums = &mut slopes.sums.row_mut(row)[tower.columns.clone()];
                (sums.iter_mut().zip(deltas[0].row(row))).for_each(|(sum, &delta)| *sum = delta);
                for output in 0..shape.outputs {
                    sums[output / LANES].0[output % LANES] = shape.scale * slope_of(row, output);
                }
            }
        }
        add_rows(simd, &mut total.start, &slopes.sums, rows);
        for inputs in &ensemble.runs {
            by_panels!(
                self.table.width,
                scatter(simd, &mut total.table, places, inputs, &slopes.sums)
            );
        }
    }
}

#[inline(always)]
fn through_relu(simd: impl Simd, delta: Lanes, unit: Lanes) -> Lanes {
    simd.if_at_most(unit, Lanes::ZERO, Lanes::ZERO, delta)
}

/// Ends in the gradient of the ReLU that gave these units.
#[derive(Clone, Copy)]
struct ThroughRelu<'a>(&'a Matrix);

impl Ends for ThroughRelu<'_> {
    #[inline(always)]
    fn finish(self, simd: impl Simd, sum: Lanes, at: usize) -> Lanes {
        through_relu(simd, sum, self.0.vectors[at])
    }
}

#[inline(always)]
fn add_rows(simd: impl Simd, total: &mut Matrix, terms: &Matrix, rows: usize) {
    for (column, total) in total.vectors.iter_mut().enumerate() {
        let mut sum = *total;
        for row in 0..rows {
            sum = simd.add(sum, terms.vectors[row * terms.width + column]);
        }
        *total = sum;
    }
}

#[inline(always)]
fn scatter<const C: usize>(
    column: usize,
    simd: impl Simd,
    table: &mut Matrix,
    places: &Places,
    inputs: &Range<usize>,
    slopes: &Matrix,
) {
    let (lines, width) = (&mut table.vectors[column..], slopes.width);
    for row in 0..places.rows {
        let slope = *part::<_, C>(&slopes.vectors, row * width + column);
        for (offset, fraction) in places.of(row, inputs) {
            for (offset, share) in [(offset, 1.0 - fraction), (offset + width, fraction)] {
                let line = part_mut::<_, C>(lines, offset);
                for c in 0..C {
                    line[c] = simd.add_scaled(line[c], share, slope[c]);
                }
            }
        }
    }
}
