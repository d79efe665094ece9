//! Allocations, gain curves and policy trees. Matrices arrive flat, beside their shape.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use milift_core::policy::{self, Evidence, Offers, Points, Rewards, Tree};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::convert::raise;
use crate::ensemble::Flat;

type Vector<'py, T = f64> = PyReadonlyArray1<'py, T>;
/// Rows, actions before and after, prices and priorities.
type Steps<'py> = (
    Flat<'py, i64>,
    Flat<'py, u8>,
    Flat<'py, u8>,
    Flat<'py, f64>,
    Flat<'py, f64>,
);

/// Returns, costs, their shape, and the only arm on offer, if there is one.
#[derive(FromPyObject)]
pub struct OffersArgument<'py>(Vector<'py>, Vector<'py>, [usize; 2], Option<usize>);

impl OffersArgument<'_> {
    fn offers(&self) -> PyResult<Offers<'_>> {
        Offers::new(self.0.as_slice()?, self.1.as_slice()?, self.2, self.3).map_err(raise)
    }
}

#[pyfunction]
pub fn best_actions<'py>(py: Python<'py>, offers: OffersArgument) -> PyResult<Flat<'py, u8>> {
    let offers = offers.offers()?;
    Ok(py.detach(|| offers.best_actions()).into_pyarray(py))
}

#[pyfunction]
pub fn paying_steps<'py>(py: Python<'py>, offers: OffersArgument) -> PyResult<Steps<'py>> {
    let offers = offers.offers()?;
    let steps = py.detach(|| offers.paying_steps());
    Ok((
        steps.row.into_pyarray(py),
        steps.before.into_pyarray(py),
        steps.after.into_pyarray(py),
        steps.price.into_pyarray(py),
        steps.priority.into_pyarray(py),
    ))
}

#[pyclass(module = "milift_fast._core")]
pub struct Budget(policy::Budget);

#[pymethods]
impl Budget {
    #[new]
    fn new(total: f64) -> Self {
        Self(policy::Budget::new(total))
    }

    fn spend(
        &mut self,
        row: Vector<i64>,
        before: Vector<u8>,
        after: Vector<u8>,
        price: Vector,
        mut actions: PyReadwriteArray1<u8>,
    ) -> PyResult<()> {
        let moves = before.as_slice()?.iter().zip(after.as_slice()?);
        let steps = (row.as_slice()?.iter().zip(price.as_slice()?).zip(moves))
            .map(|((&row, &price), (&before, &after))| (row, price, [before, after]));
        let actions = actions.as_slice_mut()?;
        row.py()
            .detach(|| self.0.spend(steps, actions))
            .map_err(raise)
    }
}

/// At `spends`, or else at `n_points` even ones.
#[pyfunction]
pub fn gain_curve(
    py: Python,
    offers: OffersArgument,
    evidence: (Vector, Vector, Option<Vector<i64>>),
    spends: Option<Vec<f64>>,
    n_points: usize,
) -> PyResult<Vec<policy::Moments>> {
    let (offers, (scores, weights, groups)) = (offers.offers()?, &evidence);
    let evidence = Evidence {
        scores: scores.as_slice()?,
        weights: weights.as_slice()?,
        groups: groups.as_ref().map(|ids| ids.as_slice()).transpose()?,
    };
    let points = spends.as_deref().map_or(Points::Even(n_points), Points::At);
    py.detach(|| policy::gain_curve(&offers, &evidence, points))
        .map_err(raise)
}

#[pyfunction]
pub fn bins_of<'py>(py: Python<'py>, values: Vector, edges: Vector) -> PyResult<Flat<'py, u32>> {
    let (values, edges) = (values.as_slice()?, edges.as_slice()?);
    Ok(py
        .detach(|| policy::bins_of(values, edges))
        .into_pyarray(py))
}

/// Runs `work` on another thread, since only the calling one can see Ctrl-C, which sets its flag.
fn interruptibly<T: Send>(py: Python, work: impl FnOnce(&AtomicBool) -> T + Send) -> PyResult<T> {
    const PATIENCE: Duration = Duration::from_millis(50);
    let stop = &AtomicBool::new(false);
    py.detach(|| {
        std::thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                let _running = running;
                work(stop)
            })?;
            while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
            Ok(worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}

/// A split's feature and bin, or `None` and a leaf's action.
type Node = (Option<usize>, usize);

/// The nodes, each before its left and then its right side, and what the tree earns.
#[pyfunction]
pub fn best_tree(
    py: Python,
    bins: Vec<Vector<u32>>,
    rewards: Vector,
    n_actions: usize,
    depth: usize,
    min_leaf: usize,
) -> PyResult<(Vec<Node>, f64)> {
    fn nodes(tree: &Tree) -> Vec<Node> {
        match tree {
            Tree::Action(action) => vec![(None, *action)],
            Tree::Split(feature, bin, sides) => [
                vec![(Some(*feature), *bin as usize)],
                nodes(&sides[0]),
                nodes(&sides[1]),
            ]
            .concat(),
        }
    }
    let bins = bins
        .iter()
        .map(|own| own.as_slice())
        .collect::<Result<Vec<_>, _>>()?;
    let rewards = rewards.as_slice()?;
    let found = interruptibly(py, |stop| {
        Rewards::new(&bins, rewards, n_actions, min_leaf, stop).map(|rows| rows.best(depth))
    })?;
    found
        .map(|(tree, total)| (nodes(&tree), total))
        .map_err(raise)
}

#[pyfunction]
pub fn best_at_prices<'py>(
    profits: Vector<'py>,
    usages: Vec<Vector>,
    prices: Vec<f64>,
    n_treated: usize,
) -> PyResult<(Flat<'py, u8>, Vec<f64>)> {
    let (py, profits) = (profits.py(), profits.as_slice()?);
    let usages = usages.iter().map(|usage| usage.as_slice());
    let usages = usages.collect::<Result<Vec<_>, _>>()?;
    let best = py.detach(|| policy::best_at_prices(profits, &usages, &prices, n_treated));
    let (actions, totals) = best.map_err(raise)?;
    Ok((actions.into_pyarray(py), totals))
}
