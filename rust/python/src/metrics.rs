//! The ranking metrics.

use milift_core::metrics::{self, CheckedRows, JointCurve};
use pyo3::prelude::*;

use crate::convert::{raise, with_scores};
use crate::source::{Measured, Source, measure};

#[pyfunction]
pub fn auuc(py: Python, source: Source, joint: bool) -> Measured<f64> {
    if let (Source::Rows(scores, rows), false) = (&source, joint) {
        let rows = rows.rows("y_true")?;
        let measured = with_scores!(scores as "uplift" => py.detach(|| {
            let rows = CheckedRows::new(scores, rows)?;
            Ok((metrics::auuc_of_rows(&rows)?, rows.census.rows))
        }));
        return measured.map_err(raise);
    }
    measure!(py, source, |ranked| match joint {
        true => metrics::joint_area(ranked, JointCurve::Uplift).0,
        false => metrics::auuc(ranked),
    })
}
