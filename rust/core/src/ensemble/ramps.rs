//! Piecewise-linear bins. An input lies between two knots, and touches only those.

use std::ops::Range;

use super::matrix::Matrix;
use super::{Inputs, require};
use crate::lanes::{LANES, Lanes, Simd, with_simd};
use crate::{Result, cpu, parallel};

/// Rows that pass through a network together. Their activations fit a first-level cache.
pub const BLOCK: usize = 96;
/// Each row's values of which [`Ramps::moments`] gives sums.
pub const MOMENT_VALUES: usize = 5;

/// Places are counted in float32.
pub const MAX_PLACE: usize = 1 << 23;
const MOMENT_ROWS: usize = 1 << 13;
const ROWS_AHEAD: usize = 6;

/// Ramp `r` of input `i` rises from knot `r + i` to the next.
#[derive(Clone)]
pub struct Ramps {
    /// Each input's first ramp, and then the number of ramps.
    starts: Vec<usize>,
    /// For each 16 inputs: their first knots, and each one's nth low end and inverse width.
    groups: Vec<(Lanes, Vec<[Lanes; 2]>)>,
}

/// Where each input of a block of rows lies: the knot below, and how far to the next.
pub struct Places {
    /// Each times `stride`, which makes it an offset in a table.
    knots: Vec<Lanes>,
    stride: f32,
    pub fractions: Matrix,
    pub rows: usize,
}

impl Places {
    pub fn new(ramps: &Ramps, capacity: usize, stride: usize) -> Self {
        let fractions = Matrix::zeros(capacity, ramps.n_inputs());
        let knots = vec![Lanes::ZERO; fractions.vectors.len()];
        Self {
            knots,
            stride: stride as f32,
            fractions,
            rows: 0,
        }
    }

    #[inline(always)]
    pub fn of(&self, row: usize, inputs: &Range<usize>) -> impl Iterator<Item = (usize, f32)> {
        let knots =
            &bytemuck::cast_slice::<_, u32>(&self.knots)[row * self.fractions.width * LANES..];
        let fractions = &self.fractions.floats(row)[inputs.clone()];
        let pairs = knots[inputs.clone()].iter().zip(fractions);
        pairs.map(|(&knot, &fraction)| ((knot % MAX_PLACE as u32) as usize, fraction))
    }
}

impl Ramps {
    /// `source` is each ramp's input. An input's ramps must follow each other, end to end.
    pub fn new(source: &[i64], low: &[f32], high: &[f32]) -> Result<Self> {
        let count = source.len();
        require(
            low.len() == count && high.len() == count,
            "ramps differ in number",
        )?;
        require(
            source.first() == Some(&0) && count < MAX_PLACE / 2,
            "no or too many ramps",
        )?;
        let mut starts = vec![0];
        for ramp in 1..count {
            if source[ramp] != source[ramp - 1] {
                require(source[ramp] == starts.len() as i64, "an input has no ramps")?;
                starts.push(ramp);
            } else {
                require(low[ramp] == high[ramp - 1], "ramps do not meet")?;
            }
        }
        require(
            low.iter().zip(high).all(|(low, high)| low < high),
            "a ramp does not rise",
        )?;
        starts.push(count);
        let mut ramps = Self {
            starts,
            groups: Vec::new(),
        };
        for inputs in parallel::pieces(0..ramps.n_inputs(), LANES) {
            let (mut firsts, mut steps) = (Lanes::ZERO, Vec::new());
            for (lane, input) in inputs.enumerate() {
                firsts.0[lane] = (ramps.starts[input] + input) as f32;
                for (nth, ramp) in ramps.of(input).enumerate() {
                    if nth == steps.len() {
                        // Nothing compares above NaN, not even infinity.
                        steps.push([Lanes([f32::NAN; LANES]); 2]);
                    }
                    steps[nth][0].0[lane] = low[ramp];
                    steps[nth][1].0[lane] = 1.0 / (high[ramp] - low[ramp]);
                }
            }
            ramps.groups.push((firsts, steps));
        }
        Ok(ramps)
    }

    pub fn n_inputs(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn count(&self) -> usize {
        self.starts[self.n_inputs()]
    }

    pub(super) fn n_knots(&self) -> usize {
        self.count() + self.n_inputs()
    }

    pub(super) fn of(&self, input: usize) -> Range<usize> {
        self.starts[input]..self.starts[input + 1]
    }

    /// Runs of inputs that have at most `knots` knots, or are alone.
    pub(super) fn runs(&self, knots: usize) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for input in 0..self.n_inputs() {
            match runs.last_mut() {
                Some(run)
                    if self.starts[input + 1] - self.starts[run.start] + run.len() < knots =>
                {
                    run.end += 1
                }
                _ => runs.push(input..input + 1),
            }
        }
        runs
    }

    /// Finds the places of these rows of `x`.
    pub(super) fn locate(&self, x: Inputs, rows: &[usize], places: &mut Places) {
        with_simd!(|simd| self.locate_with(simd, x, rows, places));
    }

    #[inline(always)]
    fn locate_with(&self, simd: impl Simd, x: Inputs, rows: &[usize], places: &mut Places) {
        places.rows = rows.len();
        for (at, &row) in rows.iter().enumerate() {
            if let Some(&upcoming) = rows.get(at + ROWS_AHEAD) {
                x.row(upcoming)
                    .chunks(LANES)
                    .for_each(|line| cpu::prefetch(line.as_ptr()));
            }
            places.fractions.floats_mut(at)[..x.width].copy_from_slice(x.row(row));
        }
        let (width, one) = (places.fractions.width, simd.splat(1.0));
        for (group, (firsts, steps)) in self.groups.iter().enumerate() {
            for at in (0..rows.len()).map(|row| row * width + group) {
                let value = places.fractions.vectors[at];
                let ([mut low, mut inverse], mut knot) = (steps[0], *firsts);
                for &[next_low, next_inverse] in &steps[1..] {
                    knot = simd.if_at_most(next_low, value, simd.add(knot, one), knot);
                    low = simd.if_at_most(next_low, value, next_low, low);
                    inverse = simd.if_at_most(next_low, value, next_inverse, inverse);
                }
                let rise =
                    simd.add_product(Lanes::ZERO, simd.add_scaled(value, -1.0, low), inverse);
                places.fractions.vectors[at] = simd.relu(simd.if_at_most(one, rise, one, rise));
                // The low bits of the float 2^23 + n are n.
                places.knots[at] =
                    simd.add_scaled(simd.splat(MAX_PLACE as f32), places.stride, knot);
            }
        }
    }

    /// Over the rows of each fold, the sums of `value * ramp` and of `value * ramp^2`.
    ///
    /// Shaped (fold, ramp, power, value). A fold past `n_folds` is an error.
    pub fn moments(
        &self,
        x: Inputs,
        values: &[[f32; MOMENT_VALUES]],
        folds: &[i64],
        n_folds: usize,
    ) -> Result<Vec<f64>> {
        x.require(self.n_inputs())?;
        require(
            values.len() == x.rows() && folds.len() == x.rows(),
            "columns differ in length",
        )?;
        require(
            folds.iter().all(|&fold| (fold as usize) < n_folds),
            "a fold is out of range",
        )?;
        let mut totals = vec![[0.0; LANES]; n_folds * self.n_knots()];
        // Each chunk is summed in float32, and only a few chunks' tables exist at once.
        for wave in parallel::pieces(0..x.rows(), 32 * MOMENT_ROWS) {
            let tables = parallel::shared(parallel::pieces(wave, MOMENT_ROWS), |chunk| {
                with_simd!(|simd| self.moments_by_knot(simd, x, chunk, values, folds, n_folds))
            });
            for (at, sums) in tables.iter().flat_map(|table| table.iter().enumerate()) {
                (totals[at].iter_mut().zip(sums.0))
                    .for_each(|(total, sum)| *total += f64::from(sum));
            }
        }
        let mut moments = vec![[[0.0; MOMENT_VALUES]; 2]; n_folds * self.count()];
        for (totals, moments) in totals
            .chunks(self.n_knots())
            .zip(moments.chunks_mut(self.count()))
        {
            for input in 0..self.n_inputs() {
                // A ramp is 1 for the rows beyond it.
                let mut beyond = [0.0; MOMENT_VALUES];
                for ramp in self.of(input).rev() {
                    let (within, _) = totals[ramp + input].as_chunks::<MOMENT_VALUES>();
                    for value in 0..MOMENT_VALUES {
                        moments[ramp][0][value] = beyond[value] + within[1][value];
                        moments[ramp][1][value] = beyond[value] + within[2][value];
                        beyond[value] += within[0][value];
                    }
                }
            }
        }
        Ok(moments.into_flattened().into_flattened())
    }

    /// For each fold and knot, the values summed as they are, times the fraction and its square.
    #[inline(always)]
    fn moments_by_knot(
        &self,
        simd: impl Simd,
        x: Inputs,
        chunk: Range<usize>,
        values: &[[f32; MOMENT_VALUES]],
        folds: &[i64],
        n_folds: usize,
    ) -> Vec<Lanes> {
        let mut table = vec![Lanes::ZERO; n_folds * self.n_knots()];
        let (mut places, inputs) = (Places::new(self, BLOCK, 1), 0..self.n_inputs());
        for rows in chunk.collect::<Vec<_>>().chunks(BLOCK) {
            self.locate(x, rows, &mut places);
            for (at, &row) in rows.iter().enumerate() {
                let mut by_power = [Lanes::ZERO; 3];
                for (power, lanes) in by_power.iter_mut().enumerate() {
                    lanes.0[power * MOMENT_VALUES..][..MOMENT_VALUES].copy_from_slice(&values[row]);
                }
                let table = &mut table[folds[row] as usize * self.n_knots()..];
                for (knot, fraction) in places.of(at, &inputs) {
                    let terms = simd.add_scaled(
                        by_power[0],
                        fraction,
                        simd.add_scaled(by_power[1], fraction, by_power[2]),
                    );
                    table[knot] = simd.add(table[knot], terms);
                }
            }
        }
        table
    }
}
