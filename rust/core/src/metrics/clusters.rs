//! Sums over the rows that share a label, such as a store. Python calls them groups.

use super::groups::{Outline, Ranked};
use super::variance::{Evaluation, WithReach, evaluate_outlined, walk_influences};
use super::{CheckedRows, responders};
use crate::column::BLOCK;
use crate::rows::{Block, arm_of};
use crate::sort::record;
use crate::{Census, Column, Float, Result, Rows, Scores, Values, parallel};

/// Fixed, so that sums combine in one order on any number of threads.
const TABLES: usize = 8;

/// By arm: the rows' weight, and their weighted outcomes and influences on the gain over random.
pub type ClusterSums = [[f64; 3]; 2];

/// Each row's label, and a number of buckets that is at least one.
pub type Labels<'a> = (&'a [i64], u32);

pub type Clustered = (WithReach<Evaluation>, Vec<ClusterSums>);

/// [`super::evaluate`], with the sums of each bucket if there are labels. It sorts only where that
/// is faster.
pub fn evaluate_rows<T: Float>(
    scores: Scores<T>,
    rows: Rows,
    labels: Option<Labels>,
) -> Result<(Clustered, Census)> {
    if let Some(found) = responders::evaluate(scores, &rows, labels)? {
        return Ok(found);
    }
    let rows = CheckedRows::new(scores, rows)?;
    let found = match labels {
        Some((labels, buckets)) => evaluate_clusters(&rows, labels, buckets)?,
        None => (super::evaluate(&rows.rank()?), Vec::new()),
    };
    Ok((found, rows.census))
}

/// A label below `buckets` is its own bucket. The others are spread over all of them.
#[inline]
pub fn bucket(label: i64, buckets: u32) -> usize {
    let label = label as u64;
    if label < u64::from(buckets) {
        return label as usize;
    }
    let mixed = (label ^ label >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    (((mixed >> 32) * u64::from(buckets)) >> 32) as usize
}

pub(super) fn evaluate_clusters<T: Float>(
    rows: &CheckedRows<T>,
    labels: &[i64],
    buckets: u32,
) -> Result<Clustered> {
    let (name, values) = ("groups", Values::I64(labels));
    Column { name, values }.require_length_of(&rows.rows.outcome)?;
    let ranked = rows.rank()?;
    let outline = Outline::of(&ranked);
    let shares = parallel::pieces(0..ranked.parts(), ranked.parts().div_ceil(TABLES));
    let tables = parallel::map(ranked.size(), shares, |parts| {
        let mut table = vec![ClusterSums::default(); buckets as usize];
        let (mut block, mut tags, mut own) = (Block::default(), [0; BLOCK], [0; BLOCK]);
        for part in parts {
            walk_influences(&ranked, &outline, part, |found| {
                let numbers = || found.iter().map(|row| record::row(row.member));
                for ((tag, label), row) in tags.iter_mut().zip(&mut own).zip(found) {
                    (*tag, *label) = (record::tag(row.member), labels[record::row(row.member)]);
                }
                let tags = &tags[..found.len()];
                (rows.rows).decode_weights(tags, &mut block, |column, out| {
                    column.gather(numbers(), out)
                });
                for (at, row) in found.iter().enumerate() {
                    let sums = &mut table[bucket(own[at], buckets)][arm_of(tags[at])];
                    for (sum, term) in sums.iter_mut().zip([1.0, row.outcome, row.on_gain]) {
                        *sum += block.weight[at] * term;
                    }
                }
            });
        }
        Ok(table.into_flattened().into_flattened())
    });
    let sums = bytemuck::cast_slice(&parallel::summed(tables)?).to_vec();
    Ok((evaluate_outlined(&ranked, &outline), sums))
}
