//! The ranking metrics.

use std::num::NonZeroU32;

use milift_core::metrics::{self, Axis, CheckedRows, Estimate, Evaluation, JointCurve};
use milift_core::rate::Target;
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

/// A value, and each arm's part of its variance.
type Figure = (f64, [f64; 2]);

fn figure(estimate: Estimate) -> Figure {
    (estimate.value, estimate.variances)
}

fn figures(found: Evaluation) -> [Figure; 3] {
    [found.auuc, found.ate, found.over_random].map(figure)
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
pub fn evaluate(py: Python, source: Source) -> Measured<[Figure; 3]> {
    let ((found, reach), support) = match &source {
        Source::Rows(scores, rows) => {
            let rows = rows.rows("y_true")?;
            let measured = with_scores!(scores as "uplift" => {
                py.detach(|| metrics::evaluate_rows(scores, rows, None))
            });
            let ((found, _), census) = measured.map_err(raise)?;
            (found, Support::of(&census))
        }
        Source::Stream(_) => measure!(py, source, |ranked| metrics::evaluate(ranked))?,
    };
    Ok((figures(found), support.reaching(reach)))
}

#[pyfunction]
pub fn evaluate_groups<'py>(
    py: Python<'py>,
    scores: Array,
    rows: RowsArgument,
    groups: PyReadonlyArray1<i64>,
    buckets: NonZeroU32,
) -> Measured<([Figure; 3], Vector<'py>)> {
    let (rows, groups) = (rows.rows("y_true")?, groups.as_slice()?);
    let measured = with_scores!(scores as "uplift" => {
        py.detach(|| metrics::evaluate_rows(scores, rows, Some((groups, buckets.get()))))
    });
    let (((found, reach), sums), census) = measured.map_err(raise)?;
    let sums = sums.into_flattened().into_flattened().into_pyarray(py);
    Ok(((figures(found), sums), Support::of(&census).reaching(reach)))
}

#[pyfunction]
pub fn buckets<'py>(
    groups: PyReadonlyArray1<'py, i64>,
    count: NonZeroU32,
) -> Bound<'py, PyArray1<i64>> {
    let bucket = |label| metrics::bucket(label, count.get()) as i64;
    groups.as_array().mapv(bucket).into_pyarray(groups.py())
}

#[pyfunction]
pub fn rate<'py>(
    py: Python<'py>,
    priority: Array,
    scores: PyReadonlyArray1<f64>,
    weights: PyReadonlyArray1<f64>,
    is_qini: bool,
) -> PyResult<(f64, Vector<'py>)> {
    let (scores, weights) = (scores.as_slice()?, weights.as_slice()?);
    let target = if is_qini { Target::Qini } else { Target::Autoc };
    let found = with_scores!(priority as "priority" => {
        py.detach(|| milift_core::rate::rate(priority, scores, weights, target))
    });
    let (value, influences) = found.map_err(raise)?;
    Ok((value, influences.into_pyarray(py)))
}

#[pyfunction]
pub fn compare(py: Python, first: Array, second: Array, rows: RowsArgument) -> Measured<Figure> {
    let rows = rows.rows("y_true")?;
    let measured = with_scores!(first as "uplift_a" => with_scores!(second as "uplift_b" => py.detach(|| {
        let (first, second) = (CheckedRows::new(first, rows)?, CheckedRows::new(second, rows)?);
        let (difference, reach) = metrics::compare(&first, &second)?;
        Ok((figure(difference), Support::of(&first.census).reaching(reach)))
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
    let ((curve, reach), support) = measure!(py, source, |ranked| metrics::curve(
        ranked, joint, fractions
    ))?;
    let columns = [
        curve.fraction,
        curve.value,
        curve.variances.into_flattened(),
    ];
    Ok((
        columns.map(|column| column.into_pyarray(py)),
        support.reaching(reach),
    ))
}

#[pyfunction]
pub fn quantiles(py: Python, source: Source, count: usize) -> Measured<Vec<[f64; 7]>> {
    let ((slices, reach), support) =
        measure!(py, source, |ranked| metrics::quantiles(ranked, count))?;
    let rows = slices.iter().map(|slice| {
        let ([n_control, n_treated], [control, treated]) = (slice.weight, slice.rate);
        [
            n_treated,
            n_control,
            treated,
            control,
            slice.uplift.value,
            slice.uplift.variances[0],
            slice.uplift.variances[1],
        ]
    });
    Ok((rows.collect(), support.reaching(reach)))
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
