//! The best list when each limit has a price, which is the one pass of a Lagrangian search.

use super::require;
use crate::{Result, parallel};

const TASK_ROWS: usize = 1 << 13;

/// Each row's action of highest `profit - prices @ usages`, and that list's totals: its profit and
/// then each usage. All matrices are (rows, treated arms). Ties go to the lowest action.
pub fn best_at_prices(
    profits: &[f64],
    usages: &[&[f64]],
    prices: &[f64],
    n_treated: usize,
) -> Result<(Vec<u8>, Vec<f64>)> {
    require((1..256).contains(&n_treated) && profits.len().is_multiple_of(n_treated))?;
    require(usages.len() == prices.len() && usages.iter().all(|all| all.len() == profits.len()))?;
    let mut actions = vec![0; profits.len() / n_treated];
    let tasks = actions.chunks_mut(TASK_ROWS).enumerate();
    let by_task = parallel::shared(tasks, |(task, actions)| {
        let mut totals = vec![0.0; usages.len() + 1];
        let mut net = Vec::new();
        for (block, actions) in actions.chunks_mut(256).enumerate() {
            let start = (task * TASK_ROWS + block * 256) * n_treated;
            net.clear();
            net.extend_from_slice(&profits[start..][..actions.len() * n_treated]);
            for (usage, price) in usages.iter().zip(prices) {
                (net.iter_mut().zip(&usage[start..])).for_each(|(net, used)| *net -= price * used);
            }
            for (action, offers) in actions.iter_mut().zip(net.chunks_exact(n_treated)) {
                *action = best_of(offers);
            }
            for (total, matrix) in totals.iter_mut().zip([&profits].into_iter().chain(usages)) {
                let rows = actions.iter().zip(matrix[start..].chunks_exact(n_treated));
                let of_action = |(&action, row): (&u8, &[f64])| {
                    f64::from(action.min(1)) * row[usize::from(action.max(1) - 1)]
                };
                *total += rows.map(of_action).sum::<f64>();
            }
        }
        totals
    });
    let total = |place| by_task.iter().map(|totals| totals[place]).sum();
    Ok((actions, (0..=usages.len()).map(total).collect()))
}

#[inline(always)]
fn best_of(offers: &[f64]) -> u8 {
    let (mut best, mut highest) = (0, 0.0);
    for (action, &net) in (1..).zip(offers) {
        best = std::hint::select_unpredictable(net > highest, action, best);
        highest = if net > highest { net } else { highest };
    }
    best
}
