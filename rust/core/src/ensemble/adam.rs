//! Torch's default Adam, a pull towards 0 and a moving average, in one pass over the weights.

use super::require;
use crate::{Result, cpu, parallel};

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
const TASK_WEIGHTS: usize = 1 << 14;

pub struct Adam {
    pub learning_rate: f64,
    /// Counted from 1.
    pub step: i32,
    /// The new weights' share of the average.
    pub pace: f32,
}

pub struct AdamTensor<'a> {
    pub gradient: &'a [f32],
    /// The weights, their two moments and their average.
    pub state: [&'a mut [f32]; 4],
    /// How far each weight then moves towards 0.
    pub pull: f32,
}

impl Adam {
    pub fn apply(&self, tensors: Vec<AdamTensor>) -> Result<()> {
        let mut tasks = Vec::new();
        for AdamTensor {
            gradient,
            mut state,
            pull,
        } in tensors
        {
            require(
                state.iter().all(|part| part.len() == gradient.len()),
                "moments differ in size",
            )?;
            for gradient in gradient.chunks(TASK_WEIGHTS) {
                let state = state
                    .each_mut()
                    .map(|rest| parallel::take_front(rest, gradient.len()));
                tasks.push(AdamTensor {
                    gradient,
                    state,
                    pull,
                });
            }
        }
        let [first, second] = BETAS.map(|beta| 1.0 - beta.powi(self.step));
        let (size, unbias) = (
            (self.learning_rate / first) as f32,
            second.sqrt().recip() as f32,
        );
        let update = |tensor| {
            cpu::vectorised(
                #[inline(always)]
                || self.update(tensor, size, unbias),
            )
        };
        if tasks.iter().map(|task| task.gradient.len()).sum::<usize>() > 4 * TASK_WEIGHTS {
            parallel::shared(tasks, update);
        } else {
            tasks.into_iter().for_each(update);
        }
        Ok(())
    }

    #[inline(always)]
    fn update(&self, tensor: AdamTensor, size: f32, unbias: f32) {
        let [weights, means, squares, averages] = tensor.state;
        let [to_mean, to_square] = BETAS.map(|beta| (1.0 - beta) as f32);
        let (pull, pace) = (tensor.pull, self.pace);
        let moments = means.iter_mut().zip(squares).zip(tensor.gradient);
        for ((weight, average), ((mean, square), &gradient)) in
            weights.iter_mut().zip(averages).zip(moments)
        {
            let moved = *mean + to_mean * (gradient - *mean);
            // Subnormal numbers are slow, and whatever decays towards 0 would become one.
            *mean = if moved.abs() < 1e-30 { 0.0 } else { moved };
            *square += to_square * (gradient * gradient - *square);
            let stepped = *weight - size * *mean / (square.sqrt() * unbias + EPSILON);
            *weight = stepped - stepped.min(pull).max(-pull);
            let averaged = *average + pace * (*weight - *average);
            *average = if averaged.abs() < 1e-20 {
                0.0
            } else {
                averaged
            };
        }
    }
}
