//! One member's weights, laid out for the kernels. Its gradients have the same layout.

use std::ops::Range;

use super::matrix::Matrix;
use super::{Ensemble, TowerShape};
use crate::lanes::{LANES, Lanes, Simd};

pub struct Member {
    /// Both towers' first layers, side by side, at each knot.
    pub table: Matrix,
    /// One row: their biases, less what the ramps' means would add.
    pub start: Matrix,
    pub towers: [Tower; 2],
}

pub struct Tower {
    /// Its vectors in a row of the table.
    pub columns: Range<usize>,
    pub layers: Vec<Layer>,
    /// A row for each output: the weights of the last hidden layer's units.
    pub head: Matrix,
    pub levels: Vec<f32>,
}

pub struct Layer {
    /// (in, out).
    pub weights: Matrix,
    /// (out, in). Only training fills it.
    pub transposed: Matrix,
    pub bias: Matrix,
}

impl TowerShape {
    /// The columns that a hidden layer takes. The first leaves room for the units that skip.
    pub(super) fn units(&self, depth: usize) -> Range<usize> {
        let first = if depth == 0 { self.outputs } else { 0 };
        first..first + self.widths[depth]
    }
}

impl Member {
    pub fn zeros(ensemble: &Ensemble) -> Self {
        let mut width = 0;
        let towers = ensemble.towers.each_ref().map(|shape| {
            let columns = width..width + shape.units(0).end.div_ceil(LANES);
            width = columns.end;
            let layer = |depth| {
                let (before, after) = (shape.units(depth - 1).end, shape.widths[depth]);
                Layer {
                    weights: Matrix::zeros(before.next_multiple_of(LANES), after),
                    transposed: Matrix::zeros(0, 0),
                    bias: Matrix::zeros(1, after),
                }
            };
            Tower {
                columns,
                layers: (1..shape.widths.len()).map(layer).collect(),
                head: Matrix::zeros(shape.outputs, shape.units(shape.widths.len() - 1).end),
                levels: vec![0.0; shape.outputs],
            }
        });
        Self {
            table: Matrix::zeros(ensemble.ramps.n_knots(), width * LANES),
            start: Matrix::zeros(1, width * LANES),
            towers,
        }
    }

    /// From parameters that `ensemble` has checked.
    #[inline(always)]
    pub fn new(
        simd: impl Simd,
        ensemble: &Ensemble,
        parameters: &[&[f32]],
        number: usize,
        trains: bool,
    ) -> Self {
        let (mut member, ramps) = (Self::zeros(ensemble), &ensemble.ramps);
        let sized = parameters.iter().zip(ensemble.sizes());
        let ours: Vec<_> = sized
            .map(|(all, size)| &all[number * size..][..size])
            .collect();
        let (baseline, effect) = ours.split_at(ensemble.towers[0].n_parameters());
        for (at, parameters) in [baseline, effect].into_iter().enumerate() {
            let (shape, tower) = (&ensemble.towers[at], &mut member.towers[at]);
            let (weights, biases) = parameters[2..].split_at(shape.widths.len());
            let (units, columns) = (shape.units(0).end, tower.columns.clone());
            let gate = &shape.gate[number * ramps.count()..];
            member.start.floats_mut(0)[columns.start * LANES..][shape.units(0)]
                .copy_from_slice(biases[0]);
            for input in 0..ramps.n_inputs() {
                for ramp in ramps.of(input) {
                    let (table, knot) = (&mut member.table, ramp + input + 1);
                    table.floats_mut(knot)[columns.start * LANES..][..units]
                        .copy_from_slice(&parameters[0][ramp * units..][..units]);
                }
            }
            for input in 0..ramps.n_inputs() {
                for ramp in ramps.of(input) {
                    let (table, knot) = (&mut member.table, ramp + input + 1);
                    for column in columns.clone() {
                        let (weight, start) =
                            (table.row(knot)[column], &mut member.start.vectors[column]);
                        *start =
                            simd.add_scaled(*start, -ensemble.means[ramp] * gate[ramp], weight);
                        table.row_mut(knot)[column] =
                            simd.add_scaled(table.row(knot - 1)[column], gate[ramp], weight);
                    }
                }
            }
            for (depth, layer) in tower.layers.iter_mut().enumerate() {
                let before = shape.units(depth);
                layer.transposed =
                    Matrix::zeros(usize::from(trains) * shape.widths[depth + 1], before.end);
                for (unit, line) in weights[depth].chunks(before.len()).enumerate() {
                    for (input, &weight) in before.clone().zip(line) {
                        layer.weights.floats_mut(input)[unit] = weight;
                    }
                    if trains {
                        layer.transposed.floats_mut(unit)[before.clone()].copy_from_slice(line);
                    }
                }
                layer.bias.floats_mut(0)[..biases[depth + 1].len()]
                    .copy_from_slice(biases[depth + 1]);
            }
            let last = shape.widths.len() - 1;
            for (output, line) in weights[last].chunks(shape.widths[last]).enumerate() {
                tower.head.floats_mut(output)[shape.units(last)].copy_from_slice(line);
            }
            tower.levels.copy_from_slice(parameters[1]);
        }
        member
    }

    /// Adds gradients in this layout.
    #[inline(always)]
    pub fn add(&mut self, simd: impl Simd, other: &Self) {
        self.table.add(simd, &other.table);
        self.start.add(simd, &other.start);
        for (tower, other) in self.towers.iter_mut().zip(&other.towers) {
            tower.head.add(simd, &other.head);
            (tower.levels.iter_mut().zip(&other.levels)).for_each(|(sum, term)| *sum += term);
            for (layer, other) in tower.layers.iter_mut().zip(&other.layers) {
                layer.weights.add(simd, &other.weights);
                layer.bias.add(simd, &other.bias);
            }
        }
    }

    /// Turns gradients in this layout into those of the member's parameters.
    #[inline(always)]
    pub fn write_gradients(
        mut self,
        simd: impl Simd,
        ensemble: &Ensemble,
        number: usize,
        out: &mut [&mut [f32]],
    ) {
        let ramps = &ensemble.ramps;
        let (baseline, effect) = out.split_at_mut(ensemble.towers[0].n_parameters());
        for (at, out) in [baseline, effect].into_iter().enumerate() {
            let (shape, tower) = (&ensemble.towers[at], &self.towers[at]);
            let (units, offset) = (shape.units(0).end, tower.columns.start * LANES);
            let gate = &shape.gate[number * ramps.count()..];
            for input in 0..ramps.n_inputs() {
                for column in tower.columns.clone() {
                    // A ramp's weight is in the value of every knot beyond it.
                    let (mut beyond, total) = (Lanes::ZERO, self.start.vectors[column]);
                    for ramp in ramps.of(input).rev() {
                        let cell = &mut self.table.row_mut(ramp + input + 1)[column];
                        beyond = simd.add(beyond, *cell);
                        let centred = simd.add_scaled(beyond, -ensemble.means[ramp], total);
                        *cell = simd.add_scaled(Lanes::ZERO, gate[ramp], centred);
                    }
                }
            }
            for input in 0..ramps.n_inputs() {
                for ramp in ramps.of(input) {
                    let line = &self.table.floats(ramp + input + 1)[offset..][..units];
                    out[0][ramp * units..][..units].copy_from_slice(line);
                }
            }
            out[1].copy_from_slice(&tower.levels);
            let (weights, biases) = out[2..].split_at_mut(shape.widths.len());
            biases[0].copy_from_slice(&self.start.floats(0)[offset..][shape.units(0)]);
            for (depth, layer) in tower.layers.iter().enumerate() {
                let before = shape.units(depth);
                for (unit, line) in weights[depth].chunks_mut(before.len()).enumerate() {
                    for (input, weight) in before.clone().zip(line) {
                        *weight = layer.weights.floats(input)[unit];
                    }
                }
                biases[depth + 1].copy_from_slice(&layer.bias.floats(0)[shape.units(depth + 1)]);
            }
            let last = shape.widths.len() - 1;
            for (output, line) in weights[last].chunks_mut(shape.widths[last]).enumerate() {
                line.copy_from_slice(&tower.head.floats(output)[shape.units(last)]);
            }
        }
    }
}
