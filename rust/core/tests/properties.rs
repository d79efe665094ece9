//! The kernels against obvious versions of them, with overflow checks on.

use milift_core::bags::partition;
use milift_core::metrics::{CheckedRows, auuc, auuc_of_rows};
use milift_core::stream::Stream;
use milift_core::{Column, Rows, Scores, Values, WeightKind, uplift_order};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn scores<T>(values: &[T]) -> Scores<'_, T> {
    let name = "uplift";
    Scores { name, values }
}

fn rows<'a>(outcome: &'a [u8], treatment: &'a [u8]) -> Rows<'a> {
    let column = |name, values| Column {
        name,
        values: Values::U8(values),
    };
    Rows {
        outcome: column("y", outcome),
        treatment: column("treatment", treatment),
        weight: None,
        propensity: None,
        weight_kind: WeightKind::Sampling,
    }
}

/// Any bit pattern but NaN, with ties and near ties.
fn any_score() -> impl Strategy<Value = f64> {
    use proptest::num::f64::{INFINITE, NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![
        POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO | INFINITE,
        (0..9u64).prop_map(|step| f64::from_bits(1f64.to_bits() + step)),
    ]
}

/// Stretches a pattern to `len` scores, nudging some by a few units in the last place.
fn stretched(pattern: &[f64], len: usize, nudges: u64) -> Vec<f64> {
    let score = |row: usize| {
        let score = pattern[row % pattern.len()];
        let nudge = (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) % nudges;
        let nudged = f64::from_bits(score.to_bits() ^ nudge);
        if nudged.is_nan() { score } else { nudged }
    };
    (0..len).map(score).collect()
}

fn stable_order<T: PartialOrd>(values: &[T]) -> Vec<i64> {
    let mut order: Vec<i64> = (0..values.len() as i64).collect();
    order.sort_by(|&a, &b| values[b as usize].partial_cmp(&values[a as usize]).unwrap());
    order
}

fn pairwise_auuc(outcome: &[u8], scores: &[f64], treatment: &[u8]) -> f64 {
    let area = |arm: u8| {
        let members = || (0..scores.len()).filter(|&row| treatment[row] == arm);
        let beats = |i: usize, j: usize| {
            f64::from(scores[i] > scores[j]) + f64::from(scores[i] >= scores[j])
        };
        let pairs =
            members().flat_map(|i| members().map(move |j| f64::from(outcome[i]) * beats(i, j)));
        pairs.sum::<f64>() / 2.0 / (members().count() as f64).powi(2)
    };
    area(1) - area(0)
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_sort_is_stable_on_any_number_of_threads(
        pattern in prop::collection::vec(any_score(), 1..300),
        len in prop_oneof![1..3_000usize, 130_000..150_000usize],
        nudges in prop_oneof![Just(1), Just(1 << 8), Just(1 << 50)],
        threads in 1..6usize,
    ) {
        let wide = stretched(&pattern, len, nudges);
        let narrow: Vec<f32> = wide.iter().map(|&score| score as f32).collect();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        prop_assert!(pool.install(|| uplift_order(scores(&wide)))? == stable_order(&wide));
        prop_assert!(pool.install(|| uplift_order(scores(&narrow)))? == stable_order(&narrow));
    }

    #[test]
    fn auuc_counts_pairs(data in prop::collection::vec((0..2u8, any_score(), 0..2u8), 2..80)) {
        let outcome: Vec<u8> = data.iter().map(|row| row.0).collect();
        let uplift: Vec<f64> = data.iter().map(|row| row.1).collect();
        let mut treatment: Vec<u8> = data.iter().map(|row| row.2).collect();
        treatment[..2].copy_from_slice(&[0, 1]);
        let (found, _) = auuc_of_rows(scores(&uplift), rows(&outcome, &treatment))?;
        prop_assert!((found - pairwise_auuc(&outcome, &uplift, &treatment)).abs() < 1e-14);
    }

    #[test]
    fn bags_are_slices_of_the_stable_order(
        pattern in prop::collection::vec(any_score(), 1..300),
        len in prop_oneof![1..20_000usize, 130_000..150_000usize],
        nudges in prop_oneof![Just(1), Just(1 << 8), Just(1 << 50)],
        bag_size in prop_oneof![1..200usize, 1..200_000usize, Just(1 << 40)],
    ) {
        let wide = stretched(&pattern, len, nudges);
        let narrow: Vec<f32> = wide.iter().map(|&score| score as f32).collect();
        let expected = |order: Vec<i64>| {
            let mut bags = vec![0; len];
            (order.iter().enumerate()).for_each(|(rank, &row)| bags[row as usize] = (rank / bag_size) as i64);
            bags
        };
        prop_assert!(partition(scores(&wide), bag_size)? == expected(stable_order(&wide)));
        prop_assert!(partition(scores(&narrow), bag_size)? == expected(stable_order(&narrow)));
    }

    #[test]
    fn every_route_to_a_large_auuc_agrees(
        pattern in prop::collection::vec(any_score(), 1..300),
        nudges in prop_oneof![Just(1), Just(1 << 8), Just(1 << 50)],
        split in 0..140_000usize,
    ) {
        let uplift = stretched(&pattern, 140_000, nudges);
        let flags = |period| (0..uplift.len()).map(|row| u8::from(row % period == 0)).collect::<Vec<_>>();
        let (outcome, treatment) = (flags(11), flags(3));
        let checked = CheckedRows::new(scores(&uplift), rows(&outcome, &treatment))?;
        let exact = auuc(&checked.rank()?);
        prop_assert_eq!(auuc_of_rows(scores(&uplift), rows(&outcome, &treatment))?.0, exact);

        let fed = |part: std::ops::Range<usize>| {
            let mut stream = Stream::new(WeightKind::Sampling);
            let rows = rows(&outcome[part.clone()], &treatment[part.clone()]);
            stream.update(scores(&uplift[part]), &rows).map(|()| stream)
        };
        let mut merged = Stream::from_bytes(&fed(split..uplift.len())?.to_bytes())?;
        merged.merge(&fed(0..split)?)?;
        prop_assert!(merged.to_bytes() == fed(0..uplift.len())?.to_bytes());
        let bins = merged.ranked()?;
        prop_assert!((auuc(&bins) - exact).abs() <= bins.error_bound());
    }
}
