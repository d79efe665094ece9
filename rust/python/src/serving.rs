//! Encodes columns and records, and turns a network's outputs into outcomes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use milift_core::encoding::{self, Coding, Reader};
use milift_core::ensemble;
use numpy::ndarray::{ArrayView1, s};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use crate::convert::raise;
use crate::ensemble::Flat;

/// The attributes of `NumberCoding` or `LabelCoding`.
#[derive(FromPyObject)]
enum CodingArgument {
    Number {
        name: Py<PyString>,
        kind: String,
        knots: Vec<f64>,
        scores: Vec<f64>,
        flags_missing: bool,
    },
    Label {
        name: Py<PyString>,
        categories: Vec<String>,
        folded_categories: Vec<String>,
        flags_missing: bool,
        width: usize,
        scores: Vec<f64>,
    },
}

/// What a record's value may be without a second look.
enum Expected {
    Number,
    /// Dates and durations are left to the path of tables.
    Time,
    Text(Categories),
}

struct Categories {
    flags: HashMap<String, f64>,
    missing_flag: f64,
    /// In lower case, and with single spaces between words.
    folded: HashSet<String>,
}

impl Categories {
    /// `None` if the label may be another spelling of a category, which the path of tables settles.
    fn flag(&self, label: &str) -> Option<f64> {
        if let Some(&flag) = self.flags.get(label) {
            return Some(flag);
        }
        let is_plain = label.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let words: Vec<_> = label.split_ascii_whitespace().collect();
        let folded = words.join(" ").to_ascii_lowercase();
        (is_plain && !self.folded.contains(&folded)).then_some(f64::NAN)
    }
}

/// With any stride.
#[derive(FromPyObject)]
enum Column<'py> {
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

fn reader<'a, T: Copy + Into<f64> + Sync>(values: ArrayView1<'a, T>) -> (usize, Reader<'a>) {
    let read = move |rows: Range<usize>, cells: &mut [f64]| {
        let rows = values.slice(s![rows]);
        (0..cells.len()).for_each(|row| cells[row] = rows[row].into());
    };
    (values.len(), Box::new(read))
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Encoder {
    inner: encoding::Encoder,
    fields: Vec<(Py<PyString>, Expected)>,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(codings: Vec<CodingArgument>) -> PyResult<Self> {
        let split = |coding| match coding {
            CodingArgument::Number {
                name,
                kind,
                knots,
                scores,
                flags_missing,
            } => {
                let expected = if kind == "numbers" {
                    Expected::Number
                } else {
                    Expected::Time
                };
                (
                    Coding::Number {
                        knots,
                        scores,
                        flags_missing,
                    },
                    (name, expected),
                )
            }
            CodingArgument::Label {
                name,
                categories,
                folded_categories,
                flags_missing,
                width,
                scores,
            } => {
                let missing_flag = if flags_missing {
                    categories.len() as f64
                } else {
                    f64::NAN
                };
                let known = Categories {
                    flags: categories.into_iter().zip((0..).map(f64::from)).collect(),
                    missing_flag,
                    folded: folded_categories.into_iter().collect(),
                };
                let coding = match scores.len() {
                    0 => Coding::Label { width },
                    // A label's number is then a knot, and one that has none is missing.
                    n_labels => Coding::Number {
                        knots: (0..).map(f64::from).take(n_labels).collect(),
                        scores,
                        flags_missing: false,
                    },
                };
                (coding, (name, Expected::Text(known)))
            }
        };
        let (codings, fields) = codings.into_iter().map(split).unzip();
        Ok(Self {
            inner: encoding::Encoder::new(codings).map_err(raise)?,
            fields,
        })
    }

    /// Fills `out`, which must hold zeros.
    fn encode(
        &self,
        py: Python,
        columns: Vec<Column>,
        mut out: PyReadwriteArray2<f32>,
    ) -> PyResult<()> {
        let (lengths, readers): (Vec<_>, Vec<_>) = (columns.iter())
            .map(|column| match column {
                Column::F32(values) => reader(values.as_array()),
                Column::F64(values) => reader(values.as_array()),
            })
            .unzip();
        let fits = |&rows: &usize| out.shape() == [rows, self.inner.width()];
        if lengths.len() != self.fields.len() || !lengths.iter().all(fits) {
            return Err(PyValueError::new_err("the columns do not fit the encoder"));
        }
        let out = out.as_slice_mut()?;
        py.detach(|| self.inner.encode(&readers, out));
        Ok(())
    }
}

impl Encoder {
    /// `None` unless every value is there, and is a plain one of its column's kind.
    pub fn record(&self, record: &Bound<PyDict>) -> Option<Vec<f32>> {
        let mut row = vec![0.0; self.inner.width()];
        for (column, (name, expected)) in self.fields.iter().enumerate() {
            let value = record.get_item(name).ok()??;
            let is_number = value.is_instance_of::<PyFloat>()
                || value.is_exact_instance_of::<PyInt>()
                || value.is_instance_of::<PyBool>();
            let cell = match expected {
                Expected::Text(known) if value.is_none() => known.missing_flag,
                _ if value.is_none() => f64::NAN,
                Expected::Number if is_number => value.extract().ok()?,
                Expected::Text(known) => {
                    let label = value.cast_exact::<PyString>().ok()?.to_str().ok()?;
                    known.flag(label)?
                }
                _ => return None,
            };
            self.inner.write(column, &[cell], &mut row);
        }
        Some(row)
    }
}

#[pyclass(frozen, module = "milift_fast._core")]
pub struct Outputs(pub ensemble::Outputs);

#[pymethods]
impl Outputs {
    #[new]
    fn new(n_arms: usize, is_binary: bool, calibration: Vec<[f64; 4]>, scaling: [f64; 2]) -> Self {
        Self(ensemble::Outputs {
            n_arms,
            is_binary,
            calibration,
            scaling,
        })
    }

    /// Flat, as is `raw`.
    fn of<'py>(&self, raw: PyReadonlyArray1<'py, f32>) -> PyResult<Flat<'py, f64>> {
        let (py, raw) = (raw.py(), raw.as_slice()?);
        Ok(py
            .detach(|| self.0.of(raw))
            .map_err(raise)?
            .into_pyarray(py))
    }
}
