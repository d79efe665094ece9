//! Reads Arrow's cells of text as numbers, or hashes them.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::ensemble::Flat;

#[pyfunction]
pub fn plain_numbers<'py>(
    offsets: PyReadonlyArray1<'py, i32>,
    bytes: PyReadonlyArray1<u8>,
    missing: Vec<String>,
) -> PyResult<Option<Flat<'py, f64>>> {
    let (py, offsets, bytes) = (offsets.py(), offsets.as_slice()?, bytes.as_slice()?);
    let values = py.detach(|| milift_core::plain_numbers(offsets, bytes, &missing));
    Ok(values.map(|values| values.into_pyarray(py)))
}

#[pyfunction]
pub fn md5_prefixes<'py>(
    offsets: PyReadonlyArray1<'py, i32>,
    bytes: PyReadonlyArray1<u8>,
) -> PyResult<Flat<'py, u64>> {
    let (py, offsets, bytes) = (offsets.py(), offsets.as_slice()?, bytes.as_slice()?);
    let hashes = py.detach(|| milift_core::md5_prefixes(offsets, bytes));
    Ok(hashes.into_pyarray(py))
}
