//! Predictions of fixed weights. A row's result does not depend on the rows beside it.

use super::forward::Activations;
use super::member::Member;
use super::ramps::{BLOCK, Places};
use super::{Ensemble, Inputs, require};
use crate::lanes::with_simd;
use crate::{Result, parallel};

const TASK_ROWS: usize = 16 * BLOCK;
/// Each member takes its own rows of a task, which should still fill blocks.
const HELD_OUT_TASK_ROWS: usize = 32 * BLOCK;

/// Predictions are logits or amounts, and end in an axis of the treated arms and then the control.
pub struct Members {
    pub(super) ensemble: Ensemble,
    pub(super) members: Vec<Member>,
}

impl Members {
    pub fn new(ensemble: &Ensemble, parameters: &[&[f32]]) -> Result<Self> {
        ensemble.check(parameters)?;
        let member =
            |number| with_simd!(|simd| Member::new(simd, ensemble, parameters, number, false));
        let members = (0..ensemble.n_members).map(member).collect();
        Ok(Self {
            ensemble: ensemble.clone(),
            members,
        })
    }

    /// The mean over members.
    pub fn mean(&self, x: Inputs) -> Result<Vec<f32>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let n_arms = self.ensemble.n_arms();
        let mut means = vec![0.0; x.rows() * n_arms];
        parallel::shared(
            means.chunks_mut(TASK_ROWS * n_arms).enumerate(),
            |(task, means)| {
                let rows: Vec<_> = (task * TASK_ROWS..).take(means.len() / n_arms).collect();
                self.add(x, &rows, &self.members, means, |at| at);
                means
                    .iter_mut()
                    .for_each(|sum| *sum /= self.members.len() as f32);
            },
        );
        Ok(means)
    }

    /// Every member's, shaped (member, row).
    pub fn each(&self, x: Inputs) -> Result<Vec<f32>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let rows: Vec<_> = (0..x.rows()).collect();
        let size = rows.len() * self.ensemble.n_arms();
        let mut found = vec![0.0; self.members.len() * size];
        let tasks = found.chunks_mut(size.max(1)).zip(self.members.chunks(1));
        parallel::shared(tasks, |(found, member)| {
            self.add(x, &rows, member, found, |at| at)
        });
        Ok(found)
    }

    /// Each row's, from the member of its fold.
    pub fn held_out(&self, x: Inputs, folds: &[i64]) -> Result<Vec<f32>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let is_known = |&fold: &i64| (fold as usize) < self.members.len();
        require(
            folds.len() == x.rows() && folds.iter().all(is_known),
            "a row has no fold",
        )?;
        let n_arms = self.ensemble.n_arms();
        let mut found = vec![0.0; x.rows() * n_arms];
        parallel::shared(
            found.chunks_mut(HELD_OUT_TASK_ROWS * n_arms).enumerate(),
            |(task, found)| {
                let (first, mut by_fold) = (
                    task * HELD_OUT_TASK_ROWS,
                    vec![Vec::new(); self.members.len()],
                );
                (first..first + found.len() / n_arms)
                    .for_each(|row| by_fold[folds[row] as usize].push(row));
                for (rows, member) in by_fold.iter().zip(self.members.chunks(1)) {
                    self.add(x, rows, member, found, |at| rows[at] - first);
                }
            },
        );
        Ok(found)
    }

    /// Adds each member's predictions to `sums`. `place` maps a place in `rows` to one there.
    fn add(
        &self,
        x: Inputs,
        rows: &[usize],
        members: &[Member],
        sums: &mut [f32],
        place: impl Fn(usize) -> usize,
    ) {
        let (ensemble, capacity) = (&self.ensemble, BLOCK.min(rows.len()));
        let (mut places, mut block) = (
            Places::new(&ensemble.ramps, capacity, ensemble.width),
            Activations::new(ensemble, capacity),
        );
        for (number, rows) in rows.chunks(BLOCK).enumerate() {
            ensemble.ramps.locate(x, rows, &mut places);
            for member in members {
                member.forward(ensemble, &places, &mut block);
                let n_arms = ensemble.n_arms();
                for (row, outputs) in block
                    .outputs
                    .chunks_exact(n_arms)
                    .take(rows.len())
                    .enumerate()
                {
                    ensemble.add_arms(outputs, &mut sums[place(number * BLOCK + row) * n_arms..]);
                }
            }
        }
    }
}
