//! Raw columns to a network's inputs.

use std::ops::Range;

use crate::{Error, Result, parallel};

/// Rows per task. Their cells of a row-major source stay in the cache from column to column.
const TASK_ROWS: usize = 512;

pub enum Coding {
    /// A value is interpolated among knots, and a missing one is 0.
    Number {
        knots: Vec<f64>,
        scores: Vec<f64>,
        flags_missing: bool,
    },
    /// A flag for each category, of which missing may be one.
    Label { width: usize },
}

/// Reads some rows of a column. A label is the number of its flag, and NaN is none.
pub type Reader<'a> = Box<dyn Fn(Range<usize>, &mut [f64]) + Sync + 'a>;

pub struct Encoder {
    /// With each one's first input, and the slope after each of its knots.
    codings: Vec<(Coding, usize, Vec<f64>)>,
    width: usize,
}

impl Encoder {
    pub fn new(codings: Vec<Coding>) -> Result<Self> {
        let mut encoder = Self {
            codings: Vec::new(),
            width: 0,
        };
        for coding in codings {
            let (width, slopes) = match &coding {
                Coding::Label { width } => (*width, Vec::new()),
                Coding::Number {
                    knots,
                    scores,
                    flags_missing,
                } => {
                    if knots.is_empty() || knots.len() != scores.len() || !knots.is_sorted() {
                        return Err(Error::BadModel("a column's knots are out of order"));
                    }
                    let slope =
                        |at: usize| (scores[at] - scores[at - 1]) / (knots[at] - knots[at - 1]);
                    (
                        1 + usize::from(*flags_missing),
                        (1..knots.len()).map(slope).chain([0.0]).collect(),
                    )
                }
            };
            if !(1..1 << 24).contains(&width) {
                return Err(Error::BadModel("a column has no or too many inputs"));
            }
            encoder.codings.push((coding, encoder.width, slopes));
            encoder.width += width;
        }
        match encoder.width {
            0 => Err(Error::BadModel("it has no columns")),
            _ => Ok(encoder),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Fills `out`, which must hold zeros. Each reader must have as many rows as it does.
    pub fn encode(&self, columns: &[Reader], out: &mut [f32]) {
        parallel::shared(
            out.chunks_mut(TASK_ROWS * self.width).enumerate(),
            |(task, out)| {
                let mut cells = vec![0.0; out.len() / self.width];
                for (column, read) in columns.iter().enumerate() {
                    read(task * TASK_ROWS..task * TASK_ROWS + cells.len(), &mut cells);
                    self.write(column, &cells, out);
                }
            },
        );
    }

    /// Writes one column's inputs into as many rows of `out` as there are cells.
    pub fn write(&self, column: usize, cells: &[f64], out: &mut [f32]) {
        let Some((coding, start, slopes)) = self.codings.get(column) else {
            return;
        };
        let rows = out
            .chunks_exact_mut(self.width)
            .map(|row| &mut row[*start..]);
        match coding {
            Coding::Label { width } => {
                for (row, &flag) in rows
                    .zip(cells)
                    .filter(|(_, flag)| (0.0..*width as f64).contains(flag))
                {
                    row[flag as usize] = 1.0;
                }
            }
            Coding::Number {
                knots,
                scores,
                flags_missing,
            } => {
                let belows = cells
                    .chunks(SEARCHES)
                    .flat_map(|cells| knots_below(knots, cells));
                for ((row, &cell), below) in rows.zip(cells).zip(belows) {
                    // This rounds as NumPy's `interp` does, on which checkpoints' fingerprints rest.
                    let rise = slopes[below] * (cell - knots[below]);
                    let is_between = cell > knots[below] && rise.is_finite();
                    let score = scores[below] + if is_between { rise } else { 0.0 };
                    row[0] = if cell.is_nan() { 0.0 } else { score as f32 };
                    if *flags_missing {
                        row[1] = f32::from(cell.is_nan());
                    }
                }
            }
        }
    }
}

/// Binary searches that advance together, so that their loads overlap.
const SEARCHES: usize = 8;

/// For each cell, the last knot that is not above it, or the first.
#[inline(always)]
fn knots_below(knots: &[f64], cells: &[f64]) -> [usize; SEARCHES] {
    let (mut padded, mut below, mut size) = ([0.0; SEARCHES], [0; SEARCHES], knots.len());
    padded
        .iter_mut()
        .zip(cells)
        .for_each(|(padded, &cell)| *padded = cell);
    while size > 1 {
        let half = size / 2;
        for (below, cell) in below.iter_mut().zip(padded) {
            *below = std::hint::select_unpredictable(
                knots[*below + half] <= cell,
                *below + half,
                *below,
            );
        }
        size -= half;
    }
    below
}
