//! What a metric is computed on: rows in memory, or a stream.

use milift_core::metrics::{CheckedRows, Ranked, RankedRows};
use milift_core::stream::RankedBins;
use milift_core::{Census, Result};
use pyo3::prelude::*;

use crate::convert::{Array, RowsArgument, raise, with_scores};
use crate::stream::Stream;

#[derive(FromPyObject)]
pub enum Source<'py> {
    Rows(Array<'py>, RowsArgument<'py>),
    Stream(Bound<'py, Stream>),
}

pub enum Ranking<'a> {
    Rows(&'a RankedRows<'a>),
    Bins(&'a RankedBins<'a>),
}

/// What a result rests on: rows by tag, their effective number, whether outcomes are 0/1, and how
/// far the most extreme one reaches, which only results with a variance measure.
#[derive(IntoPyObject)]
pub struct Support([u64; 4], [f64; 4], bool, f64);

impl Support {
    pub fn of(census: &Census) -> Self {
        Self(census.rows, census.effective_rows(), census.binary, 0.0)
    }

    pub fn reaching(self, reach: f64) -> Self {
        Self(self.0, self.1, self.2, reach)
    }
}

pub type Measured<R> = PyResult<(R, Support)>;

impl Source<'_> {
    pub fn measure<R: Send>(
        &self,
        py: Python,
        metric: impl Fn(Ranking) -> R + Sync,
    ) -> Measured<R> {
        let result: Result<_> = match self {
            Self::Rows(scores, rows) => {
                let rows = rows.rows("y_true")?;
                with_scores!(scores as "uplift" => py.detach(|| {
                    let ranked = CheckedRows::new(scores, rows)?.rank()?;
                    Ok((metric(Ranking::Rows(&ranked)), Support::of(ranked.census())))
                }))
            }
            Self::Stream(stream) => stream.get().read(py, |stream| {
                let ranked = stream.ranked()?;
                Ok((metric(Ranking::Bins(&ranked)), Support::of(ranked.census())))
            }),
        };
        result.map_err(raise)
    }
}

/// Evaluates `$body` without the GIL, compiled once for each kind of source.
macro_rules! measure {
    ($py:expr, $source:expr, |$ranked:ident| $body:expr) => {
        $source.measure($py, |ranking| match ranking {
            $crate::source::Ranking::Rows($ranked) => $body,
            $crate::source::Ranking::Bins($ranked) => $body,
        })
    };
}
pub(crate) use measure;
