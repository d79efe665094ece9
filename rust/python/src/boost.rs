//! Trains the default model's boosted trees.

use milift_core::boost::{self, Node};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::convert::raise;
use crate::ensemble::Flat;

/// The attributes of `_blend.boosting.Settings`.
#[derive(FromPyObject)]
struct Settings {
    learning_rate: f32,
    depth: usize,
    least_weight: f32,
    least_gain: f32,
    rows_per_tree: usize,
    most_rounds: usize,
    patience: usize,
    opening: Option<(usize, u8)>,
}

/// A split's input, last bin on the left and children; or -1 and a leaf's value.
type FlatNode = (i64, f32, u16, u16);

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Binned(boost::Binned);

#[pymethods]
impl Binned {
    /// `x` is flat, row after row.
    #[new]
    fn new(x: PyReadonlyArray1<f32>, edges: Vec<Vec<f32>>) -> PyResult<Self> {
        let values = x.as_slice()?;
        let binned = x.py().detach(|| boost::Binned::new(values, &edges));
        binned.map(Self).map_err(raise)
    }

    /// The trees of all folds, and the held-out predictions.
    fn boost<'py>(
        &self,
        target: PyReadonlyArray1<'py, f32>,
        weight: PyReadonlyArray1<f32>,
        fold: PyReadonlyArray1<u8>,
        settings: Settings,
    ) -> PyResult<(Vec<Vec<FlatNode>>, Flat<'py, f64>)> {
        let py = target.py();
        let (target, weight, fold) = (target.as_slice()?, weight.as_slice()?, fold.as_slice()?);
        let settings = boost::Settings {
            learning_rate: settings.learning_rate,
            depth: settings.depth.clamp(1, 8),
            least_weight: settings.least_weight,
            least_gain: settings.least_gain,
            rows_per_tree: settings.rows_per_tree,
            most_rounds: settings.most_rounds,
            patience: settings.patience,
            opening: settings.opening,
        };
        let boosted = py.detach(|| boost::boost(&self.0, target, weight, fold, &settings));
        let boosted = boosted.map_err(raise)?;
        let flat = |node: Node| match node {
            Node::Leaf(value) => (-1, value, 0, 0),
            Node::Split {
                input,
                bin,
                children: [left, right],
            } => (input.into(), bin.into(), left, right),
        };
        let trees = boosted.trees.into_iter();
        let trees = trees.map(|tree| tree.into_iter().map(flat).collect());
        Ok((trees.collect(), boosted.held_out.into_pyarray(py)))
    }
}
