//! Each row's upper convex hull of cost and return, as in the R package maq.

use std::ops::Range;

use super::require;
use crate::{Result, parallel};

/// So that 0.1 * 3 does not exceed 0.3.
const BREAK_EVEN: f64 = 1.0 + 2.0 * f64::EPSILON;

/// What each treated arm returns and costs. Either may hold one line for all rows.
pub struct Offers<'a> {
    returns: &'a [f64],
    costs: &'a [f64],
    pub(super) width: usize,
    pub(super) rows: usize,
    /// The arms that are on offer, from 0.
    arms: Range<usize>,
}

/// Moves of one row to a dearer and better action, in row order.
#[derive(Default)]
pub struct Steps {
    pub row: Vec<i64>,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub price: Vec<f64>,
    /// Added return per added cost. It falls strictly along a row's steps.
    pub priority: Vec<f64>,
}

impl<'a> Offers<'a> {
    /// Values must be finite, and costs not negative.
    pub fn new(
        returns: &'a [f64],
        costs: &'a [f64],
        [rows, width]: [usize; 2],
        only: Option<usize>,
    ) -> Result<Self> {
        let fits = |values: &[f64]| [width, rows * width].contains(&values.len());
        let arms = only.map_or(0..width, |arm| arm..arm + 1);
        require((1..256).contains(&width) && fits(returns) && fits(costs) && arms.end <= width)?;
        Ok(Self {
            returns,
            costs,
            width,
            rows,
            arms,
        })
    }

    /// Each row's action of highest profit. Of two that tie, it is the cheaper.
    pub fn best_actions(&self) -> Vec<u8> {
        let mut actions = vec![0; self.rows];
        parallel::map(
            self.rows,
            parallel::chunks_mut(&mut actions),
            |(rows, actions)| {
                for (row, action) in rows.zip(actions) {
                    self.walk(row, BREAK_EVEN, |[_, after], _, _| *action = after);
                }
            },
        );
        actions
    }

    /// The steps that return more than they cost.
    pub fn paying_steps(&self) -> Steps {
        let mut steps = Steps::default();
        for row in 0..self.rows {
            self.walk(row, BREAK_EVEN, |[before, after], price, priority| {
                steps.row.push(row as i64);
                steps.before.push(before);
                steps.after.push(after);
                steps.price.push(price);
                steps.priority.push(priority);
            });
        }
        steps
    }

    /// Visits the actions, price and priority of each step that is steeper than `least`.
    #[inline(always)]
    pub(super) fn walk(&self, row: usize, least: f64, mut visit: impl FnMut([u8; 2], f64, f64)) {
        let [returns, costs] = [self.returns, self.costs].map(|values| {
            let start = if values.len() == self.width {
                0
            } else {
                row * self.width
            };
            &values[start..][..self.width]
        });
        let (mut action, mut gained, mut spent, mut ceiling) = (0, 0.0, 0.0, f64::INFINITY);
        loop {
            let (mut best, mut steepest) = (None::<usize>, -1.0);
            for arm in self.arms.clone() {
                let (gain, price) = (
                    returns[arm] - gained,
                    f64::max(costs[arm] - spent, 0.0) + 0.0,
                );
                let slope = if gain > price * least {
                    gain / price
                } else {
                    -2.0
                };
                // Arms on one line all stay, nearest first. Of free arms only the best does.
                let wins_tie = |rival: usize| {
                    costs[arm] < costs[rival]
                        || (costs[arm] == costs[rival] && returns[arm] > returns[rival])
                };
                if slope > steepest || (slope == steepest && best.is_some_and(wins_tie)) {
                    (best, steepest) = (Some(arm), slope);
                }
            }
            let Some(arm) = best else { return };
            let priority = steepest.min(ceiling);
            visit(
                [action, arm as u8 + 1],
                f64::max(costs[arm] - spent, 0.0),
                priority,
            );
            (action, gained, spent, ceiling) = (
                arm as u8 + 1,
                returns[arm],
                costs[arm],
                priority.next_down(),
            );
        }
    }
}
