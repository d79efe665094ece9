//! A batch's gradients. Each member is one task, so no sum depends on the number of threads.

use super::forward::Activations;
use super::member::Member;
use super::ramps::{BLOCK, Places};
use super::{Ensemble, Inputs, require};
use crate::lanes::with_simd;
use crate::{Result, parallel};

/// Training rows. Member `k` leaves out those of fold `k`.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub x: Inputs<'a>,
    pub y: &'a [f32],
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
                (batch.y[row], batch.treatment[row], weight, fold as usize)
            })
            .collect();
        let members_of = |fold| (self.n_members - usize::from(fold < self.n_members)) as f64;
        let total: f64 = targets
            .iter()
            .map(|&(.., weight, fold)| f64::from(weight) * members_of(fold))
            .sum();
        let unit = if total > 0.0 { 1.0 / total } else { 0.0 };
        let counts = |member, at: usize| targets[at].3 != member;
        self.gradients(parameters, batch.x, &rows, counts, |_, at, outputs| {
            let (y, treatment, weight, _) = targets[at];
            let (prediction, weight) = (
                self.arms(outputs)[usize::from(treatment != 1.0)],
                weight * unit as f32,
            );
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
            (
                weight * loss,
                [weight * slope, weight * slope * (treatment - self.share)],
            )
        })
    }

    /// Given the gradients of every member's predictions, shaped (arm, member, row).
    pub fn backward(&self, parameters: &[&[f32]], x: Inputs, slopes: &[f32]) -> Result<Gradients> {
        x.require(self.ramps.n_inputs())?;
        let n_rows = x.rows();
        require(
            slopes.len() == 2 * self.n_members * n_rows,
            "gradients differ in number",
        )?;
        let of = |member, row| [0, self.n_members].map(|arm| slopes[(arm + member) * n_rows + row]);
        let counts = |member, row| of(member, row) != [0.0; 2];
        let rows: Vec<_> = (0..n_rows).collect();
        let found = self.gradients(parameters, x, &rows, counts, |member, row, _| {
            let [treated, control] = of(member, row);
            (
                0.0,
                [
                    treated + control,
                    treated - self.share * (treated + control),
                ],
            )
        });
        Ok(found?.1)
    }

    /// `judge` maps a member, a place in `rows` and its outputs to a loss and their gradients.
    fn gradients(
        &self,
        parameters: &[&[f32]],
        x: Inputs,
        rows: &[usize],
        counts: impl Fn(usize, usize) -> bool + Sync,
        judge: impl Fn(usize, usize, [f32; 2]) -> (f32, [f32; 2]) + Sync,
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
        let losses = parallel::shared(by_member.into_iter().enumerate(), |(number, mut out)| {
            let member = with_simd!(|simd| Member::new(simd, self, parameters, number, true));
            let (mut block, mut slopes) =
                (Activations::new(self, BLOCK), Activations::new(self, BLOCK));
            let (mut places, mut total, mut loss) = (
                Places::new(&self.ramps, BLOCK, self.width),
                Member::zeros(self),
                0.0,
            );
            let counted: Vec<_> = (0..rows.len()).filter(|&at| counts(number, at)).collect();
            let numbers: Vec<_> = counted.iter().map(|&at| rows[at]).collect();
            for (counted, numbers) in counted.chunks(BLOCK).zip(numbers.chunks(BLOCK)) {
                self.ramps.locate(x, numbers, &mut places);
                member.forward(self, &places, &mut block);
                for (row, &at) in counted.iter().enumerate() {
                    let (term, slope) = judge(number, at, block.outputs[row]);
                    (loss, slopes.outputs[row]) = (loss + f64::from(term), slope);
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
            with_simd!(|simd| total.write_gradients(simd, self, number, &mut out));
            loss
        });
        Ok((losses.iter().sum(), gradients))
    }
}
