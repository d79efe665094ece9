//! The sort, the bags and the loss.

use milift_core::bags::{self, Batch};
use milift_core::loss::{self, Options};
use milift_core::{Float, Rows, Scores};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::convert::{Array, RowsArgument, raise, with_scores};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type LossOutput<'py> = (f64, Bound<'py, PyAny>, Bound<'py, PyAny>, bool);

#[pyfunction]
pub fn uplift_order<'py>(py: Python<'py>, uplift: Array<'py>) -> PyResult<Vector<'py, i64>> {
    let order = with_scores!(uplift as "uplift" => py.detach(|| milift_core::uplift_order(uplift)));
    Ok(order.map_err(raise)?.into_pyarray(py))
}

#[pyfunction]
pub fn partition_bags<'py>(
    py: Python<'py>,
    uplift: Array<'py>,
    bag_size: usize,
) -> PyResult<Vector<'py, i64>> {
    let bags = with_scores!(uplift as "uplift" => py.detach(|| bags::partition(uplift, bag_size)));
    Ok(bags.map_err(raise)?.into_pyarray(py))
}

#[pyfunction]
pub fn bag_sums<'py>(
    py: Python<'py>,
    treated: Array<'py>,
    control: Array<'py>,
    rows: RowsArgument<'py>,
    bag_size: usize,
) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
    let rows = rows.rows("y")?;
    let sums = with_scores!(treated as "p_treated", control as "p_control" => {
        py.detach(|| Batch::new(treated, control, rows)?.strict()?.bag_sums(bag_size))
    });
    let sums = sums.map_err(raise)?;
    Ok((
        sums.labels.into_pyarray(py),
        sums.predictions.into_pyarray(py),
    ))
}

/// Bag size, scale, whether it is per noise, whether to be `Batch::strict`, an order, and both arms' logits.
#[derive(FromPyObject)]
pub struct LossOptions<'py>(
    usize,
    f64,
    bool,
    bool,
    Option<PyReadonlyArray1<'py, i64>>,
    Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
);

#[pyfunction]
pub fn bag_loss<'py>(
    py: Python<'py>,
    treated: Array<'py>,
    control: Array<'py>,
    rows: RowsArgument<'py>,
    options: LossOptions<'py>,
) -> PyResult<LossOutput<'py>> {
    let rows = rows.rows("y")?;
    with_scores!(treated as "p_treated", control as "p_control" => {
        typed_bag_loss(py, [treated, control], rows, &options)
    })
}

fn typed_bag_loss<'py, T: Float + Element>(
    py: Python<'py>,
    [treated, control]: [Scores<T>; 2],
    rows: Rows,
    &LossOptions(bag_size, scale, per_noise, strict, ref order, ref logits): &LossOptions<'py>,
) -> PyResult<LossOutput<'py>> {
    let logits: Option<[PyReadonlyArray1<T>; 2]> = match logits {
        Some((treated, control)) => Some([control.extract()?, treated.extract()?]),
        None => None,
    };
    let options = Options {
        bag_size,
        scale,
        per_noise,
        order: order.as_ref().map(|order| order.as_slice()).transpose()?,
        logits: match &logits {
            Some([control, treated]) => Some([control.as_slice()?, treated.as_slice()?]),
            None => None,
        },
    };
    let loss = py.detach(|| {
        let batch = Batch::new(treated, control, rows)?;
        loss::bag_loss(&if strict { batch.strict()? } else { batch }, &options)
    });
    let loss = loss.map_err(raise)?;
    Ok((
        loss.value,
        loss.grad_treated.into_pyarray(py).into_any(),
        loss.grad_control.into_pyarray(py).into_any(),
        loss.looks_like_logits,
    ))
}
