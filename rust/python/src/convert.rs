//! NumPy arrays to borrowed slices, and core errors to Python ones.

use milift_core::{Column, Error, Propensity, Rows, Values, WeightKind};
use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyFloat;

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// A one-dimensional array of a dtype that the core reads in place.
pub enum Array<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    I8(PyReadonlyArray1<'py, i8>),
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        fn borrow<'py, T: Element>(
            array: &Bound<'py, PyAny>,
        ) -> PyResult<PyReadonlyArray1<'py, T>> {
            Ok(array.cast::<PyArray1<T>>()?.try_readonly()?)
        }
        let dtype = object.cast::<PyUntypedArray>()?.dtype();
        Ok(match (dtype.kind(), dtype.itemsize()) {
            (b'u', 1) => Self::U8(borrow(&object)?),
            (b'i', 1) => Self::I8(borrow(&object)?),
            (b'i', 4) => Self::I32(borrow(&object)?),
            (b'i', 8) => Self::I64(borrow(&object)?),
            (b'f', 4) => Self::F32(borrow(&object)?),
            _ => Self::F64(borrow(&object)?),
        })
    }
}

impl Array<'_> {
    pub fn column<'a>(&'a self, name: &'a str) -> PyResult<Column<'a>> {
        let values = match self {
            Self::U8(array) => Values::U8(array.as_slice()?),
            Self::I8(array) => Values::I8(array.as_slice()?),
            Self::I32(array) => Values::I32(array.as_slice()?),
            Self::I64(array) => Values::I64(array.as_slice()?),
            Self::F32(array) => Values::F32(array.as_slice()?),
            Self::F64(array) => Values::F64(array.as_slice()?),
        };
        Ok(Column { name, values })
    }
}

/// Evaluates `$body` with each array rebound to its `Scores`, all float32 or all float64.
macro_rules! with_scores {
    ($($array:ident as $name:expr),+ => $body:expr) => {
        match ($(&$array,)+) {
            ($($crate::convert::Array::F32($array),)+) => {
                $(let $array = milift_core::Scores { name: $name, values: $array.as_slice()? };)+
                $body
            }
            ($($crate::convert::Array::F64($array),)+) => {
                $(let $array = milift_core::Scores { name: $name, values: $array.as_slice()? };)+
                $body
            }
            _ => return Err($crate::convert::not_floats()),
        }
    };
}
pub(crate) use with_scores;

pub fn not_floats() -> PyErr {
    PyTypeError::new_err("scores must be all float32 or all float64")
}

pub enum PropensityArgument<'py> {
    Constant(f64),
    PerRow(Array<'py>),
}

impl<'py> FromPyObject<'_, 'py> for PropensityArgument<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyFloat>() {
            true => object.extract().map(Self::Constant),
            false => object.extract().map(Self::PerRow),
        }
    }
}

/// The fields of `_data.Rows` that two-arm kernels read.
#[derive(FromPyObject)]
pub struct RowsArgument<'py> {
    outcome: Array<'py>,
    arm: Array<'py>,
    weight: Option<Array<'py>>,
    propensity: Option<PropensityArgument<'py>>,
    frequency_weights: bool,
}

impl RowsArgument<'_> {
    pub fn rows<'a>(&'a self, outcome_name: &'a str) -> PyResult<Rows<'a>> {
        let weight = self.weight.as_ref();
        Ok(Rows {
            outcome: self.outcome.column(outcome_name)?,
            treatment: self.arm.column("treatment")?,
            weight: (weight.map(|array| array.column("sample_weight"))).transpose()?,
            propensity: match &self.propensity {
                None => None,
                Some(PropensityArgument::Constant(value)) => Some(Propensity::Constant(*value)),
                Some(PropensityArgument::PerRow(array)) => {
                    Some(Propensity::PerRow(array.column("propensity")?))
                }
            },
            weight_kind: weight_kind(self.frequency_weights),
        })
    }
}

pub fn weight_kind(frequency: bool) -> WeightKind {
    match frequency {
        true => WeightKind::Frequency,
        false => WeightKind::Sampling,
    }
}
