//! The bounded stream.

use std::sync::{Mutex, MutexGuard, PoisonError};

use milift_core::stream;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{Array, RowsArgument, raise, weight_kind, with_scores};

/// The lock lets Python threads share a stream. It is taken only while the GIL is released.
#[pyclass(frozen, module = "milift_fast._core")]
pub struct Stream(Mutex<stream::Stream>);

impl Stream {
    fn lock(&self) -> MutexGuard<'_, stream::Stream> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read<R: Send>(&self, py: Python, work: impl FnOnce(&stream::Stream) -> R + Send) -> R {
        py.detach(|| work(&self.lock()))
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(frequency: bool) -> Self {
        Self(Mutex::new(stream::Stream::new(weight_kind(frequency))))
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        let stream = py.detach(|| stream::Stream::from_bytes(bytes));
        Ok(Self(Mutex::new(stream.map_err(raise)?)))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.read(py, stream::Stream::to_bytes))
    }

    fn update(&self, py: Python, scores: Array, rows: RowsArgument) -> PyResult<()> {
        let rows = rows.rows("y_true")?;
        with_scores!(scores as "uplift" => py.detach(|| self.lock().update(scores, &rows)))
            .map_err(raise)
    }

    fn merge(&self, py: Python, other: &Self) -> PyResult<()> {
        let merged = py.detach(
            || match std::ptr::from_ref(self).cmp(&std::ptr::from_ref(other)) {
                // Locking in address order keeps `a.merge(b)` and `b.merge(a)` from deadlocking.
                std::cmp::Ordering::Less => self.lock().merge(&other.lock()),
                std::cmp::Ordering::Greater => {
                    let other = other.lock();
                    self.lock().merge(&other)
                }
                std::cmp::Ordering::Equal => Err(milift_core::Error::Mismatch(
                    "a stream cannot be merged with itself; merge a copy to count its rows twice",
                )),
            },
        );
        merged.map_err(raise)
    }

    fn error_bound(&self, py: Python) -> PyResult<f64> {
        let bound = self.read(py, |stream| Ok(stream.ranked()?.error_bound()));
        bound.map_err(raise)
    }
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Influences(stream::Influences);

#[pymethods]
impl Influences {
    #[new]
    fn new(py: Python, stream: &Stream) -> PyResult<Self> {
        stream
            .read(py, stream::Influences::new)
            .map(Self)
            .map_err(raise)
    }

    fn of<'py>(
        &self,
        py: Python<'py>,
        scores: Array,
        rows: RowsArgument,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = rows.rows("y_true")?;
        let found = with_scores!(scores as "uplift" => py.detach(|| self.0.of(scores, &rows)));
        Ok(found.map_err(raise)?.into_pyarray(py))
    }
}

/// Validates rows as a stream would, and returns the number with each tag.
#[pyfunction]
pub fn check_rows(
    py: Python,
    scores: Array,
    rows: RowsArgument,
    outcome_name: &str,
) -> PyResult<[u64; 4]> {
    let rows = rows.rows(outcome_name)?;
    let checked =
        with_scores!(scores as "uplift" => py.detach(|| stream::check_chunk(scores, &rows)));
    Ok(checked.map_err(raise)?.1.rows)
}
