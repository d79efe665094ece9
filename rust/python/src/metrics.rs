//! The ranking metrics.

use milift_core::metrics::{self, Axis, CheckedRows, Estimate, JointCurve};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{Array, RowsArgument, raise, with_scores};
use crate::source::{Measured, Source, Support, measure};

type Vector<'py> = Bound<'py, PyArray1<f64>>;

fn joint_curve(name: &str) -> PyResult<JointCurve> {
    match name {
        "uplift" => Ok(JointCurve::Uplift),
        "qini" => Ok(JointCurve::Qini),
        "uplift in counts" => Ok(JointCurve::UpliftInCounts),
        "qini in counts" => Ok(JointCurve::QiniInCounts),
        _ => Err(PyValueError::new_err(format!("unknown curve {name:?}"))),
    }
}

fn pair(estimate: Estimate) -> (f64, f64) {
    (estimate.value, estimate.se)
}

#[pyfunction]
pub fn auuc(py: Python, source: Source) -> Measured<f64> {
    let Source::Rows(scores, rows) = &source else {
        return measure!(py, source, |ranked| metrics::auuc(ranked));
    };
    let rows = rows.rows("y_true")?;
    let measured =
        with_scores!(scores as "uplift" => py.detach(|| metrics::auuc_of_rows(scores, rows)));
    let (auuc, census) = measured.map_err(raise)?;
    Ok((auuc, Support::of(&census)))
}

#[pyfunction]
pub fn joint_area(py: Python, source: Source, curve: &str) -> Measured<(f64, f64)> {
    let curve = joint_curve(curve)?;
    measure!(py, source, |ranked| metrics::joint_area(ranked, curve))
}

#[pyfunction]
pub fn evaluate(py: Python, source: Source) -> Measured<[(f64, f64); 3]> {
    let (found, support) = measure!(py, source, |ranked| metrics::evaluate(ranked))?;
    Ok((
        [found.auuc, found.ate, found.over_random].map(pair),
        support,
    ))
}

#[pyfunction]
pub fn compare(
    py: Python,
    first: Array,
    second: Array,
    rows: RowsArgument,
) -> Measured<(f64, f64)> {
    let rows = rows.rows("y_true")?;
    let measured = with_scores!(first as "uplift_a" => with_scores!(second as "uplift_b" => py.detach(|| {
        let (first, second) = (CheckedRows::new(first, rows)?, CheckedRows::new(second, rows)?);
        Ok((pair(metrics::compare(&first, &second)?), Support::of(&first.census)))
    })));
    measured.map_err(raise)
}

#[pyfunction]
pub fn curve<'py>(
    py: Python<'py>,
    source: Source<'py>,
    joint: Option<&str>,
    fractions: Option<PyReadonlyArray1<'py, f64>>,
) -> Measured<[Vector<'py>; 3]> {
    let joint = joint.map(joint_curve).transpose()?;
    let fractions = fractions
        .as_ref()
        .map(|array| array.as_slice())
        .transpose()?;
    let (curve, support) = measure!(py, source, |ranked| metrics::curve(
        ranked, joint, fractions
    ))?;
    let columns = [curve.fraction, curve.value, curve.se];
    Ok((columns.map(|column| column.into_pyarray(py)), support))
}

#[pyfunction]
pub fn quantiles(py: Python, source: Source, count: usize) -> Measured<Vec<[f64; 6]>> {
    let (slices, support) = measure!(py, source, |ranked| metrics::quantiles(ranked, count))?;
    let rows = slices.iter().map(|slice| {
        let ([n_control, n_treated], [control, treated]) = (slice.weight, slice.rate);
        [
            n_treated,
            n_control,
            treated,
            control,
            slice.uplift.value,
            slice.uplift.se,
        ]
    });
    Ok((rows.collect(), support))
}

#[pyfunction]
pub fn joint_corners<'py>(
    py: Python<'py>,
    source: Source<'py>,
    curve: &str,
) -> Measured<[Vector<'py>; 2]> {
    let curve = joint_curve(curve)?;
    let ((weights, heights), support) =
        measure!(py, source, |ranked| metrics::joint_corners(ranked, curve))?;
    Ok((
        [weights, heights].map(|column| column.into_pyarray(py)),
        support,
    ))
}

#[pyfunction]
pub fn top_sums(
    py: Python,
    source: Source,
    arm: Option<bool>,
    weights: Vec<f64>,
) -> Measured<Vec<[[f64; 2]; 2]>> {
    let axis = arm.map_or(Axis::Joint, |treated| Axis::Arm(treated.into()));
    measure!(py, source, |ranked| metrics::top_sums(
        ranked, axis, &weights
    ))
}
