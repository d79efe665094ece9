//! Predictions along a path. The first layer is a sum of lookups, so a step changes a few terms.

use super::forward::Activations;
use super::member::Member;
use super::predict::Members;
use super::ramps::{BLOCK, Places};
use super::{Inputs, require};
use crate::lanes::{Lanes, Simd, with_simd};
use crate::{Path, Result, parallel};

const TASK_ROWS: usize = 64;

impl Members {
    /// The mean over members, shaped (row, point, arm).
    pub fn along(&self, x: &[f32], path: &Path) -> Result<Vec<f32>> {
        let (ensemble, width) = (&self.ensemble, path.reference.len());
        let n_rows = path.checked_rows(x)?;
        let fits = width == ensemble.ramps.n_inputs();
        require(fits, "it has another number of inputs")?;
        let mut changing = vec![Vec::new(); path.n_points];
        for (input, &step) in path.steps.iter().enumerate() {
            changing[step as usize].push(input);
        }
        let places_of = |values: &[f32]| {
            let mut places = Places::new(&ensemble.ramps, 1, ensemble.width);
            (ensemble.ramps).locate(Inputs { values, width }, &[0], &mut places);
            places.of(0, &(0..width)).collect::<Vec<_>>()
        };
        let from = places_of(path.reference);

        let (n_arms, per_row) = (ensemble.n_arms(), path.n_points * ensemble.n_arms());
        let mut means = vec![0.0; n_rows * per_row];
        let tasks = (means.chunks_mut(TASK_ROWS * per_row)).zip(x.chunks(TASK_ROWS * width));
        parallel::shared(tasks, |(means, x)| {
            let mut block = Activations::new(ensemble, BLOCK);
            let each_to: Vec<_> = x.chunks(width).map(places_of).collect();
            for member in &self.members {
                let mut start = member.start.vectors.clone();
                with_simd!(|simd| for &place in &from {
                    member.add_input(simd, &mut start, place, 1.0);
                });
                for (means, to) in means.chunks_mut(per_row).zip(&each_to) {
                    let mut sums = start.clone();
                    for (means, changing) in
                        means.chunks_mut(BLOCK * n_arms).zip(changing.chunks(BLOCK))
                    {
                        with_simd!(|simd| {
                            for (point, inputs) in changing.iter().enumerate() {
                                for &input in inputs.iter().filter(|&&at| from[at] != to[at]) {
                                    member.add_input(simd, &mut sums, from[input], -1.0);
                                    member.add_input(simd, &mut sums, to[input], 1.0);
                                }
                                block.sums.row_mut(point).copy_from_slice(&sums);
                            }
                            member.finish(simd, ensemble, changing.len(), &mut block)
                        });
                        for (sums, outputs) in
                            means.chunks_mut(n_arms).zip(block.outputs.chunks(n_arms))
                        {
                            ensemble.add_arms(outputs, sums);
                        }
                    }
                }
            }
            (means.iter_mut()).for_each(|sum| *sum /= self.members.len() as f32);
        });
        Ok(means)
    }
}

impl Member {
    #[inline(always)]
    fn add_input(&self, simd: impl Simd, sums: &mut [Lanes], place: (usize, f32), sign: f32) {
        let (offset, fraction) = place;
        let (below, above) = self.table.vectors[offset..].split_at(sums.len());
        for (sum, (&below, &above)) in sums.iter_mut().zip(below.iter().zip(above)) {
            *sum = simd.add_scaled(*sum, sign * (1.0 - fraction), below);
            *sum = simd.add_scaled(*sum, sign * fraction, above);
        }
    }
}
