//! Predictions of fixed weights. A row's result does not depend on the rows beside it.

use super::forward::Activations;
use super::member::Member;
use super::ramps::{BLOCK, Places};
use super::{Ensemble, Inputs, require};
use crate::lanes::with_simd;
use crate::{Result, parallel};

const TASK_ROWS: usize = 16 * BLOCK;
/// Each member takes its own rows of a task, which should still fill blocks.
const HELD_OUT_TASK_ROWS: usize = 64 * BLOCK;

/// Logits or amounts: `[treated, control]`.
type Arms = [f32; 2];

pub struct Members {
    ensemble: Ensemble,
    members: Vec<Member>,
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
    pub fn mean(&self, x: Inputs) -> Result<Vec<Arms>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let mut means = vec![[0.0; 2]; x.rows()];
        parallel::shared(means.chunks_mut(TASK_ROWS).enumerate(), |(task, means)| {
            let rows: Vec<_> = (task * TASK_ROWS..).take(means.len()).collect();
            self.visit(x, &rows, &self.members, |at, [treated, control]| {
                means[at] = [means[at][0] + treated, means[at][1] + control];
            });
            means
                .as_flattened_mut()
                .iter_mut()
                .for_each(|sum| *sum /= self.members.len() as f32);
        });
        Ok(means)
    }

    /// Every member's, shaped (member, row).
    pub fn each(&self, x: Inputs) -> Result<Vec<Arms>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let rows: Vec<_> = (0..x.rows()).collect();
        let mut found = vec![[0.0; 2]; self.members.len() * rows.len()];
        let tasks = found
            .chunks_mut(rows.len().max(1))
            .zip(self.members.chunks(1));
        parallel::shared(tasks, |(found, member)| {
            self.visit(x, &rows, member, |at, arms| found[at] = arms)
        });
        Ok(found)
    }

    /// Each row's, from the member of its fold.
    pub fn held_out(&self, x: Inputs, folds: &[i64]) -> Result<Vec<Arms>> {
        x.require(self.ensemble.ramps.n_inputs())?;
        let is_known = |&fold: &i64| (fold as usize) < self.members.len();
        require(
            folds.len() == x.rows() && folds.iter().all(is_known),
            "a row has no fold",
        )?;
        let mut found = vec![[0.0; 2]; x.rows()];
        parallel::shared(
            found.chunks_mut(HELD_OUT_TASK_ROWS).enumerate(),
            |(task, found)| {
                let (first, mut by_fold) = (
                    task * HELD_OUT_TASK_ROWS,
                    vec![Vec::new(); self.members.len()],
                );
                (first..first + found.len()).for_each(|row| by_fold[folds[row] as usize].push(row));
                for (rows, member) in by_fold.iter().zip(self.members.chunks(1)) {
                    self.visit(x, rows, member, |at, arms| found[rows[at] - first] = arms);
                }
            },
        );
        Ok(found)
    }

    /// Gives `take` each place in `rows` with its prediction, for one member after another.
    fn visit(
        &self,
        x: Inputs,
        rows: &[usize],
        members: &[Member],
        mut take: impl FnMut(usize, Arms),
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
                for (row, &outputs) in block.outputs[..rows.len()].iter().enumerate() {
                    take(number * BLOCK + row, ensemble.arms(outputs));
                }
            }
        }
    }
}

/// From any network's logits or scaled amounts to expected outcomes.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub is_binary: bool,
    /// `[average, slope, centre, share]`: an effect becomes `average + slope * (effect - centre)`,
    /// and the mean outcome at that treated share stays.
    pub calibration: Option<[f64; 4]>,
    /// `[centre, spread]` of the outcome.
    pub scaling: [f64; 2],
}

impl Outputs {
    pub fn of(&self, arms: Arms) -> [f64; 2] {
        let expected = |raw: f32| {
            if self.is_binary {
                1.0 / (1.0 + f64::from(-raw).exp())
            } else {
                raw.into()
            }
        };
        let [mut treated, mut control] = arms.map(expected);
        if let Some([average, slope, centre, share]) = self.calibration {
            let mut effect = average + slope * (treated - control - centre);
            if self.is_binary {
                effect = effect.clamp(-1.0, 1.0);
            }
            control += share * (treated - control - effect);
            if self.is_binary {
                control = control.max((-effect).max(0.0)).min((1.0 - effect).min(1.0));
            }
            treated = control + effect;
        }
        [treated, control].map(|outcome| outcome * self.scaling[1] + self.scaling[0])
    }

    /// Shaped (arm, row).
    pub fn of_all(&self, rows: &[Arms]) -> Vec<f64> {
        let mut outcomes = vec![0.0; 2 * rows.len()];
        let (treated, control) = outcomes.split_at_mut(rows.len());
        let tasks = parallel::chunks_mut(treated).zip(control.chunks_mut(parallel::CHUNK));
        parallel::shared(tasks, |((chunk, treated), control)| {
            for (at, &arms) in rows[chunk].iter().enumerate() {
                [treated[at], control[at]] = self.of(arms);
            }
        });
        outcomes
    }
}
