//! A batch's gradients. A task is one member on a fixed chunk of the rows, and chunks are added in
//! order, so no sum depends on the number of threads.

use std::sync::OnceLock;

use super::forward::Activations;
use super::member::Member;
use super::ramps::{BLOCK, Places};
use super::{Ensemble, Inputs, require};
use crate::lanes::with_simd;
use crate::{Result, parallel};

/// Fewer rows would not pay for a table of gradients of their own.
const CHUNK_ROWS: usize = 1024;

/// Training rows. Member `k` leaves out those of fold `k`.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub x: Inputs<'a>,
    pub y: &'a [f32],
    /// The number of each row's arm.
    pub treatment: &'a [f32],
    pub weight: Option<&'a [f32]>,
    pub fold: Option<&'a [i64]>,
}

/// The gradient of each parameter.
type Gradients = Vec<Vec<f32>>;

impl Ensemble {
    /// The weighted mean, over members and these rows, of cross-entropy or squared error.
    pub fn loss(
        &self,
        parameters: &[&[f32]],
        batch: Batch,
        rows: &[i64],
        is_binary: bool,
    ) -> Result<(f64, Gradients)> {
        batch.x.require(self.ramps.n_inputs())?;
        let lengths = [
            batch.weight.map(<[f32]>::len),
            batch.fold.map(<[i64]>::len),
            Some(batch.y.len()),
            Some(batch.treatment.len()),
        ];
        require(
            lengths.iter().flatten().all(|&rows| rows == batch.x.rows()),
            "columns differ in length",
        )?;
        let rows = batch.x.checked_rows(rows)?;
        let targets: Vec<_> = (rows.iter())
            .map(|&row| {
                let (weight, fold) = (
                    batch.weight.map_or(1.0, |all| all[row]),
                    batch.fold.map_or(-1, |all| all[row]),
                );
                (
                    batch.y[row],
                    batch.treatment[row] as usize,
                    weight,
                    fold as usize,
                )
            })
            .collect();
        require(
            targets.iter().all(|row| row.1 < self.n_arms()),
            "a row has an unknown arm",
        )?;
        let members_of = |fold| (self.n_members - usize::from(fold < self.n_members)) as f64;
        let total: f64 = targets
            .iter()
            .map(|&(.., weight, fold)| f64::from(weight) * members_of(fold))
            .sum();
        let unit = if total > 0.0 { 1.0 / total } else { 0.0 };
        let counts = |member, at: usize| targets[at].3 != member;
        self.gradients(
            parameters,
            batch.x,
            &rows,
            counts,
            |_, at, outputs, slopes| {
                let (y, arm, weight, _) = targets[at];
                let effect = outputs[arm] * f32::from(arm > 0);
                let (prediction, weight) = (self.control(outputs) + effect, weight * unit as f32);
                let (loss, slope) = if is_binary {
                    let odds = (-prediction.abs()).exp();
                    let chance = if prediction < 0.0 { odds } else { 1.0 } / (1.0 + odds);
                    (
                        prediction.max(0.0) - prediction * y + (1.0 + odds).ln(),
                        chance - y,
                    )
                } else {
                    ((prediction - y).powi(2), 2.0 * (prediction - y))
                };
                slopes[0] = weight * slope;
                for (at, share) in self.shares.iter().enumerate() {
                    slopes[at + 1] = weight * slope * (f32::from(arm == at + 1) - share);
                }
                weight * loss
            },
        )
    }

    /// Given the gradients of every member's predictions, shaped (arm, member, row), control last.
    pub fn backward(&self, parameters: &[&[f32]], x: Inputs, slopes: &[f32]) -> Result<Gradients> {
        x.require(self.ramps.n_inputs())?;
        let n_rows = x.rows();
        require(
            slopes.len() == self.n_arms() * self.n_members * n_rows,
            "gradients differ in number",
        )?;
        let of = |member, row| {
            slopes[member * n_rows + row..]
                .iter()
                .step_by(self.n_members * n_rows)
        };
        let counts = |member, row| of(member, row).any(|&slope| slope != 0.0);
        let rows: Vec<_> = (0..n_rows).collect();
        let found = self.gradients(parameters, x, &rows, counts, |member, row, _, out| {
            out[0] = of(member, row).sum();
            for (at, (share, treated)) in self.shares.iter().zip(of(member, row)).enumerate() {
                out[at + 1] = treated - share * out[0];
            }
            0.0
        });
        Ok(found?.1)
    }

    /// `judge` maps a member, a place in `rows` and its outputs to a loss, and writes their gradients.
    fn gradients(
        &self,
        parameters: &[&[f32]],
        x: Inputs,
        rows: &[usize],
        counts: impl Fn(usize, usize) -> bool + Sync,
        judge: impl Fn(usize, usize, &[f32], &mut [f32]) -> f32 + Sync,
    ) -> Result<(f64, Gradients)> {
        self.check(parameters)?;
        let mut gradients: Gradients = parameters
            .iter()
            .map(|values| vec![0.0; values.len()])
            .collect();
        let mut by_member: Vec<Vec<&mut [f32]>> = (0..self.n_members).map(|_| Vec::new()).collect();
        for (gradient, size) in gradients.iter_mut().zip(self.sizes()) {
            (by_member.iter_mut().zip(gradient.chunks_mut(size)))
                .for_each(|(ours, part)| ours.push(part));
        }
        let members: Vec<_> = (0..self.n_members).map(|_| OnceLock::new()).collect();
        let chunks: Vec<_> = parallel::pieces(0..rows.len().max(1), CHUNK_ROWS).collect();
        // Chunk by chunk, so that threads begin on different members.
        let tasks =
            (chunks.iter()).flat_map(|chunk| (0..self.n_members).map(move |at| (at, chunk)));
        let sums = parallel::shared(tasks, |(number, chunk)| {
            let member = members[number].get_or_init(|| {
                with_simd!(|simd| Member::new(simd, self, parameters, number, true))
            });
            let is_counted = |&at: &usize| at < rows.len() && counts(number, at);
            let counted: Vec<_> = chunk.clone().filter(is_counted).collect();
            self.chunk_gradients(member, x, rows, &counted, |at, outputs, slopes| {
                judge(number, at, outputs, slopes)
            })
        });
        let loss = sums.iter().map(|(loss, _)| loss).sum();
        let mut totals: Vec<Vec<Member>> = (0..self.n_members).map(|_| Vec::new()).collect();
        for (task, (_, total)) in sums.into_iter().enumerate() {
            totals[task % self.n_members].push(total);
        }
        let tasks = by_member.into_iter().zip(totals).enumerate();
        parallel::shared(tasks, |(number, (mut out, mut totals))| {
            let mut total = totals.remove(0);
            with_simd!(|simd| {
                for later in &totals {
                    total.add(simd, later);
                }
                total.write_gradients(simd, self, number, &mut out)
            });
        });
        Ok((loss, gradients))
    }

    /// One member's loss and gradients on the `counted` places of `rows`.
    fn chunk_gradients(
        &self,
        member: &Member,
        x: Inputs,
        rows: &[usize],
        counted: &[usize],
        judge: impl Fn(usize, &[f32], &mut [f32]) -> f32,
    ) -> (f64, Member) {
        let mut block = Activations::new(self, BLOCK);
        let mut slopes = Activations::new(self, BLOCK);
        let mut places = Places::new(&self.ramps, BLOCK, self.width);
        let mut total = Member::zeros(self);
        let mut loss = 0.0;
        let numbers: Vec<_> = counted.iter().map(|&at| rows[at]).collect();
        for (counted, numbers) in counted.chunks(BLOCK).zip(numbers.chunks(BLOCK)) {
            self.ramps.locate(x, numbers, &mut places);
            member.forward(self, &places, &mut block);
            let outputs = block.outputs.chunks_exact(self.n_arms());
            let of_outputs = slopes.outputs.chunks_exact_mut(self.n_arms());
            for ((&at, outputs), slopes) in counted.iter().zip(outputs).zip(of_outputs) {
                loss += f64::from(judge(at, outputs, slopes));
            }
            with_simd!(|simd| member.backward(
                simd,
                self,
                &places,
                &block,
                &mut slopes,
                &mut total
            ));
        }
        (loss, total)
    }
}
