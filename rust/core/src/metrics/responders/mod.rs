//! Concordance when few rows respond. Nothing is sorted: one pass validates the rows and collects
//! the responders, and in a second every other row looks up how many of its arm's outrank it.

mod cells;
mod index;
mod intervals;
mod ranks;
mod scan;

use super::groups::{Group, Stretch};
use crate::column::sample_rows;
use crate::parallel::{self, CHUNK};
use crate::{CONTROL, Census, Float, MAX_ROWS, Result, Rows, Scores, TREATED};
use index::Index;
pub use intervals::evaluate;
use scan::Scanned;

/// With more, their index leaves the cache, and a block's ranks overflow 32 bits.
const MAX_RESPONDERS: usize = 1 << 22;

struct Indexed<T> {
    chunks: Vec<Scanned<T>>,
    census: Census,
    index: Index<T>,
}

/// `None` if sorting every row is faster, or if anything is wrong with them: the sort says what.
fn indexed<T: Float>(scores: Scores<T>, rows: &Rows) -> Result<Option<Indexed<T>>> {
    let scores = scores.values;
    if scores.len() != rows.len() || rows.check_shapes().is_err() || !seems_faster(rows) {
        return Ok(None);
    }
    let chunks = parallel::pieces(0..rows.len(), CHUNK);
    let chunks = parallel::map(rows.len(), chunks, |chunk| Scanned::of(scores, rows, chunk));
    let Some(chunks) = chunks.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let census = (chunks.iter()).fold(Census::default(), |all, chunk| all.merged(&chunk.census));
    let responders = (census.rows[1] + census.rows[3]) as usize;
    if !(1..=MAX_RESPONDERS).contains(&responders) || census.require_measurable().is_err() {
        return Ok(None);
    }
    Ok(Index::of(&chunks, responders)?.map(|index| Indexed {
        chunks,
        census,
        index,
    }))
}

/// `None` as for [`indexed`].
pub fn stretch<T: Float>(scores: Scores<T>, rows: &Rows) -> Result<Option<(Stretch, Census)>> {
    let Some(Indexed {
        chunks,
        census,
        index,
    }) = indexed(scores, rows)?
    else {
        return Ok(None);
    };
    let tasks = scores.values.chunks(CHUNK).zip(&chunks);
    let sums = parallel::map(rows.len(), tasks, |(scores, chunk)| {
        ranks::doubled_ranks(&index, scores, &chunk.tags)
    });
    let concordance = [CONTROL, TREATED].map(|arm| {
        // A row adds the responders above it less those below: its rank's offset from the middle.
        let doubled_middle = 2 * index.arm_starts[arm] as u64 + census.rows[2 * arm + 1];
        let doubled_ranks: u64 = sums.iter().map(|sums| sums[arm]).sum();
        (doubled_ranks as i64 - (census.rows[2 * arm] * doubled_middle) as i64) as f64
    });
    let total = Group::of_counts(census.rows.map(|count| count as f64));
    Ok(Some((Stretch { total, concordance }, census)))
}

fn seems_faster(rows: &Rows) -> bool {
    const SAMPLE: usize = 512;
    if rows.is_weighted() || !(1 << 16..=MAX_ROWS).contains(&rows.len()) {
        return false;
    }
    let mut outcomes = [0.0; SAMPLE];
    (rows.outcome).gather(sample_rows(rows.len(), SAMPLE), &mut outcomes);
    let responders = outcomes.iter().filter(|&&outcome| outcome != 0.0).count();
    outcomes.iter().all(|outcome| [0.0, 1.0].contains(outcome))
        && responders <= SAMPLE / 3
        && responders * (rows.len() / SAMPLE) <= MAX_RESPONDERS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::clusters::{ClusterSums, evaluate_clusters};
    use crate::metrics::{CheckedRows, Evaluation, Outline, WithReach};
    use crate::{Column, Values, WeightKind};

    const ROWS: usize = 150_001;

    fn draws(seed: u64) -> impl Iterator<Item = f64> {
        let next = |state: &u64| Some(state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1));
        let states = std::iter::successors(Some(seed), next).skip(2).take(ROWS);
        states.map(|state| (state >> 11) as f64 / (1u64 << 53) as f64)
    }

    /// Whether the index was used. If so, it must agree with the sort.
    fn is_indexed<T: Float>(score: fn(f64) -> f64, response_rates: [f64; 2]) -> bool {
        let values: Vec<T> = draws(1).map(score).map(T::from_f64).collect();
        let treatment: Vec<u8> = draws(2).map(|draw| u8::from(draw < 0.7)).collect();
        let outcome: Vec<u8> = (draws(3).zip(&treatment))
            .map(|(draw, &arm)| u8::from(draw < response_rates[usize::from(arm)]))
            .collect();
        let column = |values| Column {
            name: "",
            values: Values::U8(values),
        };
        let rows = Rows {
            outcome: column(&outcome),
            treatment: column(&treatment),
            weight: None,
            propensity: None,
            weight_kind: WeightKind::Sampling,
        };
        let scores = Scores {
            name: "",
            values: &values,
        };
        let Some((found, _)) = stretch(scores, &rows).unwrap() else {
            return false;
        };
        let sorted = CheckedRows::new(scores, rows).unwrap().rank().unwrap();
        assert_eq!(found.concordance, Outline::of(&sorted).whole.concordance);

        let labels: Vec<i64> = draws(4).map(|draw| (draw * 7.0) as i64).collect();
        let quick = evaluate(scores, &rows, Some((&labels, 7)))
            .unwrap()
            .unwrap();
        let checked = CheckedRows::new(scores, rows).unwrap();
        let slow = evaluate_clusters(&checked, &labels, 7).unwrap();
        let figures = |(found, reach): WithReach<Evaluation>, sums: &[ClusterSums]| {
            let each = [found.auuc, found.ate, found.over_random];
            let each = each.map(|own| [own.value, own.variances[0] * 1e6, own.variances[1] * 1e6]);
            [
                each.as_flattened(),
                &[reach],
                sums.as_flattened().as_flattened(),
            ]
            .concat()
        };
        for (quick, slow) in figures(quick.0.0, &quick.0.1)
            .iter()
            .zip(figures(slow.0, &slow.1))
        {
            assert!(
                (quick - slow).abs() <= 1e-8 * slow.abs().max(1.0),
                "{quick} {slow}"
            );
        }
        true
    }

    #[test]
    fn the_index_agrees_with_the_sort() {
        let shapes: [fn(f64) -> f64; 6] = [
            |draw| draw,
            |draw| (draw - 0.3).powi(3),
            |draw| (40.0 * draw - 20.0).round() / 7.0,
            |draw| (draw - 0.5).max(-0.0),
            |draw| {
                if draw < 0.01 {
                    f64::NEG_INFINITY
                } else {
                    1.0 / (draw - 0.99).max(0.0)
                }
            },
            |_| 0.25,
        ];
        for score in shapes {
            for rates in [[0.03, 0.05], [0.0, 0.2], [0.9, 0.0], [0.0001, 0.0]] {
                assert!(is_indexed::<f32>(score, rates) && is_indexed::<f64>(score, rates));
            }
        }
    }

    #[test]
    fn crowds_many_responders_and_nan_are_left_to_the_sort() {
        let spike = |draw| if draw < 0.5 { draw } else { 0.7 + 1e-12 * draw };
        assert!(!is_indexed::<f64>(spike, [0.05; 2]));
        assert!(!is_indexed::<f32>(|draw| draw, [0.5; 2]));
        assert!(!is_indexed::<f32>(|draw| (draw - 1e-4).sqrt(), [0.05; 2]));
    }
}
