//! Boosted trees, linear models, and a whole model's prediction for one record.

use milift_core::ensemble::Inputs;
use milift_core::parts::{self, Formula, Link, Scorer, TreeArrays};
use numpy::{Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::raise;
use crate::ensemble::{Flat, Members, PathArgument};
use crate::serving::{Encoder, Outputs};

#[derive(FromPyObject)]
enum Matrix<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
}

impl<'py> Matrix<'py> {
    fn scored_by(&self, scorer: &impl Scorer) -> PyResult<Flat<'py, f64>> {
        match self {
            Self::F32(x) => predictions(scorer, x),
            Self::F64(x) => predictions(scorer, x),
        }
    }
}

fn predictions<'py, T: Element + Copy + Into<f64>>(
    scorer: &impl Scorer,
    x: &PyReadonlyArray2<'py, T>,
) -> PyResult<Flat<'py, f64>> {
    if !x.is_c_contiguous() {
        return Err(PyValueError::new_err("encoded rows must be row-major"));
    }
    let values = x.as_slice()?;
    let width = x.shape()[1];
    let predictions = x.py().detach(|| scorer.predict(values, width));
    Ok(predictions.map_err(raise)?.into_pyarray(x.py()))
}

fn link(is_logistic: bool) -> Link {
    match is_logistic {
        true => Link::Logistic,
        false => Link::Identity,
    }
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Trees(parts::Trees);

#[pymethods]
impl Trees {
    /// `children` is flat: each node's left child, and then its right one.
    #[new]
    fn new(
        sizes: PyReadonlyArray1<i32>,
        input: PyReadonlyArray1<i32>,
        value: PyReadonlyArray1<f64>,
        children: PyReadonlyArray1<i32>,
        intercept: f64,
        is_logistic: bool,
    ) -> PyResult<Self> {
        let arrays = TreeArrays {
            sizes: sizes.as_slice()?,
            input: input.as_slice()?,
            value: value.as_slice()?,
            children: children.as_slice()?.as_chunks().0,
        };
        let trees = parts::Trees::new(arrays, intercept, link(is_logistic));
        trees.map(Self).map_err(raise)
    }

    fn along<'py>(
        &self,
        x: PyReadonlyArray1<'py, f32>,
        path: PathArgument,
    ) -> PyResult<Flat<'py, f64>> {
        let (values, path) = (x.as_slice()?, path.path()?);
        let predictions = x.py().detach(|| self.0.along(values, &path));
        Ok(predictions.map_err(raise)?.into_pyarray(x.py()))
    }

    fn predict<'py>(&self, x: Matrix<'py>) -> PyResult<Flat<'py, f64>> {
        x.scored_by(&self.0)
    }
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Linear(parts::Linear);

#[pymethods]
impl Linear {
    #[new]
    fn new(
        coefficients: PyReadonlyArray1<f64>,
        intercept: f64,
        is_logistic: bool,
        log_link_cap: Option<f64>,
    ) -> PyResult<Self> {
        let link = log_link_cap.map_or(link(is_logistic), Link::Log);
        let coefficients = coefficients.as_slice()?.to_vec();
        let linear = parts::Linear::new(coefficients, intercept, link);
        linear.map(Self).map_err(raise)
    }

    fn predict<'py>(&self, x: Matrix<'py>) -> PyResult<Flat<'py, f64>> {
        x.scored_by(&self.0)
    }
}

#[derive(FromPyObject)]
enum Kernel {
    Trees(Py<Trees>),
    Linear(Py<Linear>),
    Ensemble(Py<Members>, Py<Outputs>),
}

impl Kernel {
    fn outputs(&self, row: &[f32]) -> milift_core::Result<Vec<f64>> {
        let width = row.len();
        match self {
            Self::Trees(trees) => trees.get().0.predict(row, width),
            Self::Linear(linear) => linear.get().0.predict(row, width),
            Self::Ensemble(members, outputs) => {
                let raw = members.get().0.mean(Inputs { values: row, width })?;
                outputs.get().0.of(&raw)
            }
        }
    }
}

/// Takes a dict to a model's predictions, with no return to Python in between.
#[pyclass(frozen, module = "milift_fast._core")]
pub struct RecordScorer {
    encoders: Vec<Py<Encoder>>,
    /// Each with the number of its encoder.
    parts: Vec<(usize, Kernel)>,
    formulas: Vec<Formula>,
}

type Terms = Vec<(f64, Vec<usize>)>;

#[pymethods]
impl RecordScorer {
    /// A formula is its constant and its terms. Outputs are numbered through all parts in turn.
    #[new]
    fn new(
        encoders: Vec<Py<Encoder>>,
        parts: Vec<(usize, Kernel)>,
        formulas: Vec<(f64, Terms)>,
    ) -> PyResult<Self> {
        if parts.iter().any(|(encoder, _)| *encoder >= encoders.len()) {
            return Err(PyValueError::new_err("a part names no encoder"));
        }
        let formula = |(constant, terms)| Formula { constant, terms };
        Ok(Self {
            encoders,
            parts,
            formulas: formulas.into_iter().map(formula).collect(),
        })
    }

    /// Each formula's value, or `None` if the record needs the path of tables.
    fn predict(&self, record: &Bound<PyDict>) -> PyResult<Option<Vec<f64>>> {
        let encoded = |encoder: &Py<Encoder>| encoder.get().record(record);
        let Some(rows): Option<Vec<_>> = self.encoders.iter().map(encoded).collect() else {
            return Ok(None);
        };
        let mut outputs = Vec::new();
        for (encoder, kernel) in &self.parts {
            outputs.extend(kernel.outputs(&rows[*encoder]).map_err(raise)?);
        }
        let values = self.formulas.iter().map(|formula| formula.of(&outputs));
        values.collect::<Result<_, _>>().map(Some).map_err(raise)
    }
}
