//! The measured gain as a budget buys the hulls' steps, steepest first. O(steps) time.

use super::{Offers, require};
use crate::{Result, Scores, parallel, uplift_order};

/// What the gain is measured on.
pub struct Evidence<'a> {
    /// Doubly robust effects, shaped as the offers.
    pub scores: &'a [f64],
    /// They sum to 1.
    pub weights: &'a [f64],
    /// Each row's group, numbered from 0. A unit is a group, or else a row.
    pub groups: Option<&'a [i64]>,
}

/// Rising spends per row.
pub enum Points<'a> {
    At(&'a [f64]),
    /// This many, from nothing to all that is worth buying.
    Even(usize),
}

/// With `c`, `g` and `w` a unit's spend, gain and weight, the sums of c, g, gg, gc, cc, gw and cw.
pub type Moments = [f64; 7];

#[derive(Clone, Copy)]
struct Step {
    priority: f64,
    unit: usize,
    gain: f64,
    spend: f64,
}

/// The moments at each point. Steps of one priority are shared, so that no row order matters.
pub fn gain_curve(offers: &Offers, evidence: &Evidence, points: Points) -> Result<Vec<Moments>> {
    let (rows, groups) = (offers.rows, evidence.groups);
    let are_numbered =
        |ids: &[i64]| ids.len() == rows && ids.iter().all(|&id| (id as usize) < rows);
    require(
        evidence.scores.len() == rows * offers.width
            && evidence.weights.len() == rows
            && groups.is_none_or(are_numbered),
    )?;
    let unit_of = |row: usize| groups.map_or(row, |ids| ids[row] as usize);
    let steps = ranked_steps(offers, evidence, unit_of)?;
    let spends = match points {
        Points::At(spends) => spends.to_vec(),
        Points::Even(count) => {
            let total: f64 = steps.iter().map(|step| step.spend).sum();
            (0..count)
                .map(|at| total * at as f64 / (count - 1) as f64)
                .collect()
        }
    };
    let mut walk = Walk {
        units: vec![[0.0; 3]; rows],
        moments: [0.0; 7],
    };
    (0..rows).for_each(|row| walk.units[unit_of(row)][2] += evidence.weights[row]);

    let (mut found, mut spends) = (Vec::new(), spends.into_iter().peekable());
    for tie in steps.chunk_by(|a, b| a.priority == b.priority) {
        let (start, width) = (walk.moments, tie.iter().map(|step| step.spend).sum::<f64>());
        let is_inside = |&spend: &f64| spend < start[0] + width;
        match spends.peek() {
            None => break,
            Some(spend) if !is_inside(spend) => _ = walk.take(tie, 1.0),
            _ => {
                // Moments are quadratic in the share of the tie that is taken.
                let (middle, end) = (walk.take(tie, 0.5), walk.take(tie, 0.5));
                while let Some(spend) = spends.next_if(is_inside) {
                    let share = ((spend - start[0]) / width).clamp(0.0, 1.0);
                    found.push(std::array::from_fn(|at| {
                        let bend = 2.0 * (start[at] + end[at]) - 4.0 * middle[at];
                        start[at] + share * (end[at] - start[at] - bend * (1.0 - share))
                    }));
                }
            }
        }
    }
    found.extend(spends.map(|_| walk.moments));
    Ok(found)
}

fn ranked_steps(
    offers: &Offers,
    evidence: &Evidence,
    unit_of: impl Fn(usize) -> usize + Sync,
) -> Result<Vec<Step>> {
    let chunks = parallel::map(
        offers.rows,
        parallel::pieces(0..offers.rows, parallel::CHUNK),
        |rows| {
            let mut steps = Vec::with_capacity(rows.len());
            for row in rows {
                let (weight, unit) = (evidence.weights[row], unit_of(row));
                let score = |action: u8| match action {
                    0 => 0.0,
                    _ => evidence.scores[row * offers.width + usize::from(action) - 1],
                };
                offers.walk(row, 0.0, |[before, after], price, priority| {
                    let gain = weight * (score(after) - score(before));
                    steps.push(Step {
                        priority,
                        unit,
                        gain,
                        spend: weight * price,
                    });
                });
            }
            steps
        },
    );
    let steps = chunks.concat();
    if steps.is_empty() {
        return Ok(steps);
    }
    let values: &[f64] = &steps.iter().map(|step| step.priority).collect::<Vec<_>>();
    let order = uplift_order(Scores {
        name: "uplift",
        values,
    })?;
    Ok(order.iter().map(|&at| steps[at as usize]).collect())
}

struct Walk {
    /// Gain, spend and weight.
    units: Vec<[f64; 3]>,
    moments: Moments,
}

impl Walk {
    #[inline(always)]
    fn take(&mut self, steps: &[Step], share: f64) -> Moments {
        for step in steps {
            let [gain, spend, weight] = self.units[step.unit];
            let (g, c) = (share * step.gain, share * step.spend);
            let squares = [
                g * (2.0 * gain + g),
                g * spend + c * (gain + g),
                c * (2.0 * spend + c),
            ];
            let terms = [
                c,
                g,
                squares[0],
                squares[1],
                squares[2],
                g * weight,
                c * weight,
            ];
            (self.moments.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += term);
            self.units[step.unit] = [gain + g, spend + c, weight];
        }
        self.moments
    }
}
