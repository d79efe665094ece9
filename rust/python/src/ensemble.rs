//! The default network's kernels.

use milift_core::ensemble::{self, AdamTensor, Batch, Inputs, MOMENT_VALUES, TowerShape};
use numpy::{
    IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn,
    PyReadwriteArrayDyn, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::raise;

pub type Flat<'py, T = f32> = Bound<'py, PyArray1<T>>;
type Vector<'py, T = f32> = PyReadonlyArray1<'py, T>;
/// Read in the order of its memory.
type Tensor<'py> = PyReadonlyArrayDyn<'py, f32>;

fn inputs<'a>(x: &'a PyReadonlyArray2<f32>) -> PyResult<Inputs<'a>> {
    if !x.is_c_contiguous() {
        return Err(PyValueError::new_err("encoded rows must be row-major"));
    }
    Ok(Inputs {
        values: x.as_slice()?,
        width: x.shape()[1],
    })
}

fn slices<'a>(tensors: &'a [Tensor]) -> PyResult<Vec<&'a [f32]>> {
    tensors
        .iter()
        .map(|tensor| Ok(tensor.as_slice()?))
        .collect()
}

fn arrays(py: Python, gradients: Vec<Vec<f32>>) -> Vec<Flat> {
    gradients
        .into_iter()
        .map(|values| values.into_pyarray(py))
        .collect()
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Ramps(ensemble::Ramps);

#[pymethods]
impl Ramps {
    #[new]
    fn new(source: Vector<i64>, low: Vector, high: Vector) -> PyResult<Self> {
        let ramps = ensemble::Ramps::new(source.as_slice()?, low.as_slice()?, high.as_slice()?);
        ramps.map(Self).map_err(raise)
    }

    fn moments<'py>(
        &self,
        x: PyReadonlyArray2<'py, f32>,
        values: Tensor,
        folds: Vector<i64>,
        n_folds: usize,
    ) -> PyResult<Flat<'py, f64>> {
        let (py, rows, folds) = (x.py(), inputs(&x)?, folds.as_slice()?);
        let (values, _) = values.as_slice()?.as_chunks::<MOMENT_VALUES>();
        let moments = py.detach(|| self.0.moments(rows, values, folds, n_folds));
        Ok(moments.map_err(raise)?.into_pyarray(py))
    }
}

/// The reference row, each input's step, and the number of points.
#[derive(FromPyObject)]
pub struct PathArgument<'py>(Vector<'py>, Vector<'py, u32>, usize);

impl PathArgument<'_> {
    pub fn path(&self) -> PyResult<milift_core::Path<'_>> {
        Ok(milift_core::Path {
            reference: self.0.as_slice()?,
            steps: self.1.as_slice()?,
            n_points: self.2,
        })
    }
}

#[derive(FromPyObject)]
struct BatchArgument<'py>(
    PyReadonlyArray2<'py, f32>,
    Vector<'py>,
    Vector<'py>,
    Option<Vector<'py>>,
    Option<Vector<'py, i64>>,
);

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Ensemble(ensemble::Ensemble);

#[pymethods]
impl Ensemble {
    /// A tower is its widths, its number of outputs, its scale and its gate.
    #[new]
    fn new(
        ramps: &Ramps,
        means: Vector,
        towers: [(Vec<usize>, usize, f32, Tensor); 2],
        shares: Vec<f32>,
    ) -> PyResult<Self> {
        let [baseline, effect] = towers.map(|(widths, outputs, scale, gate)| {
            gate.as_slice().map(|gate| TowerShape {
                widths,
                outputs,
                scale,
                gate: gate.to_vec(),
            })
        });
        let (ramps, means) = (ramps.0.clone(), means.as_slice()?.to_vec());
        ensemble::Ensemble::new(ramps, means, [baseline?, effect?], shares)
            .map(Self)
            .map_err(raise)
    }

    fn members(&self, parameters: Vec<Tensor>) -> PyResult<Members> {
        ensemble::Members::new(&self.0, &slices(&parameters)?)
            .map(Members)
            .map_err(raise)
    }

    fn loss<'py>(
        &self,
        py: Python<'py>,
        parameters: Vec<Tensor>,
        batch: BatchArgument,
        rows: Vector<i64>,
        is_binary: bool,
    ) -> PyResult<(f64, Vec<Flat<'py>>)> {
        let BatchArgument(x, y, treatment, weight, fold) = &batch;
        let batch = Batch {
            x: inputs(x)?,
            y: y.as_slice()?,
            treatment: treatment.as_slice()?,
            weight: weight.as_ref().map(|all| all.as_slice()).transpose()?,
            fold: fold.as_ref().map(|all| all.as_slice()).transpose()?,
        };
        let (parameters, rows) = (slices(&parameters)?, rows.as_slice()?);
        let (loss, gradients) = py
            .detach(|| self.0.loss(&parameters, batch, rows, is_binary))
            .map_err(raise)?;
        Ok((loss, arrays(py, gradients)))
    }

    fn backward<'py>(
        &self,
        py: Python<'py>,
        parameters: Vec<Tensor>,
        x: PyReadonlyArray2<f32>,
        slopes: Tensor,
    ) -> PyResult<Vec<Flat<'py>>> {
        let (parameters, x, slopes) = (slices(&parameters)?, inputs(&x)?, slopes.as_slice()?);
        let gradients = py.detach(|| self.0.backward(&parameters, x, slopes));
        Ok(arrays(py, gradients.map_err(raise)?))
    }
}

/// Its results are flat, and end in an axis of the treated arms and then the control.
#[pyclass(frozen, module = "milift_fast._core")]
pub struct Members(pub ensemble::Members);

#[pymethods]
impl Members {
    fn mean<'py>(&self, x: PyReadonlyArray2<'py, f32>) -> PyResult<Flat<'py>> {
        flat(&x, |x| self.0.mean(x))
    }

    fn along<'py>(&self, x: Vector<'py>, path: PathArgument) -> PyResult<Flat<'py>> {
        let (values, path) = (x.as_slice()?, path.path()?);
        let arms = x.py().detach(|| self.0.along(values, &path));
        Ok(arms.map_err(raise)?.into_pyarray(x.py()))
    }

    fn each<'py>(&self, x: PyReadonlyArray2<'py, f32>) -> PyResult<Flat<'py>> {
        flat(&x, |x| self.0.each(x))
    }

    fn held_out<'py>(
        &self,
        x: PyReadonlyArray2<'py, f32>,
        folds: Vector<i64>,
    ) -> PyResult<Flat<'py>> {
        let folds = folds.as_slice()?;
        flat(&x, |x| self.0.held_out(x, folds))
    }
}

fn flat<'py>(
    x: &PyReadonlyArray2<'py, f32>,
    predict: impl Fn(Inputs) -> milift_core::Result<Vec<f32>> + Sync,
) -> PyResult<Flat<'py>> {
    let rows = inputs(x)?;
    let arms = x.py().detach(|| predict(rows)).map_err(raise)?;
    Ok(arms.into_pyarray(x.py()))
}

/// `states` holds each tensor's weights, two moments and average.
#[pyfunction]
pub fn adam_step(
    py: Python,
    mut states: Vec<[PyReadwriteArrayDyn<f32>; 4]>,
    gradients: Vec<Tensor>,
    pulls: Vec<f32>,
    options: (f64, i32, f32),
) -> PyResult<()> {
    let mut tensors = Vec::new();
    for (([weights, means, squares, averages], gradient), pull) in
        states.iter_mut().zip(&gradients).zip(pulls)
    {
        let state = [
            weights.as_slice_mut()?,
            means.as_slice_mut()?,
            squares.as_slice_mut()?,
            averages.as_slice_mut()?,
        ];
        tensors.push(AdamTensor {
            gradient: gradient.as_slice()?,
            state,
            pull,
        });
    }
    let (learning_rate, step, pace) = options;
    py.detach(|| {
        ensemble::Adam {
            learning_rate,
            step,
            pace,
        }
        .apply(tensors)
    })
    .map_err(raise)
}
