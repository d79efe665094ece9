//! Standard errors from the same index. A non-responder's influence follows from its place among
//! the responders, and a responder's from a count of the non-responders at each place.

use std::ops::Range;

use super::ranks::places;
use super::{Indexed, indexed};
use crate::column::BLOCK;
use crate::memory::{self, Table};
use crate::metrics::clusters::{ClusterSums, Clustered, Labels, bucket};
use crate::metrics::groups::{Group, Stretch};
use crate::metrics::variance::{GainInfluence, evaluation};
use crate::parallel::{self, CHUNK};
use crate::rows::arm_of;
use crate::{CONTROL, Census, Float, Result, Rows, Scores, TREATED, cpu};

/// What one thread counts. All are whole numbers, so the rows may be shared out in any way.
struct Counted {
    /// By place: the non-responders whose first place it is, plus those whose last.
    ends: Table<u32>,
    /// By arm, over non-responders: the square of the number of responders that tie with it.
    squared_ties: [u128; 2],
    /// By bucket and arm: the non-responders, and the sum of their first and last places.
    clusters: Vec<[[u64; 2]; 2]>,
    /// Each responder's first place, and its bucket.
    responders: Vec<(u32, u32)>,
}

/// `None` as for [`indexed`]. There are sums for each bucket only if there are `labels`.
pub fn evaluate<T: Float>(
    scores: Scores<T>,
    rows: &Rows,
    labels: Option<Labels>,
) -> Result<Option<(Clustered, Census)>> {
    let is_aligned = labels.is_none_or(|(labels, _)| labels.len() == rows.len());
    let Some(indexed) = indexed(scores, rows)?.filter(|_| is_aligned) else {
        return Ok(None);
    };
    let shares = parallel::pieces(0..indexed.chunks.len(), indexed.chunks.len().div_ceil(2));
    let counted = parallel::map(rows.len(), shares, |share| {
        count(&indexed, scores.values, share, labels)
    });
    let mut counted = counted.into_iter().collect::<Result<Vec<_>>>()?;
    let (first, others) = counted.split_first_mut().expect("there are rows");
    for other in others {
        (first.ends.iter_mut().zip(&*other.ends)).for_each(|(sum, count)| *sum += count);
        (0..2).for_each(|arm| first.squared_ties[arm] += other.squared_ties[arm]);
    }

    let (census, starts) = (indexed.census, indexed.index.arm_starts);
    let spans = [CONTROL, TREATED]
        .map(|arm| starts[arm]..starts[arm] + census.rows[2 * arm + 1] as usize + 1);
    let concordance = spans.clone().map(|span| {
        let middle = span.len() as i64 - 1;
        let offsets = (0..).map(|place| 2 * place - middle);
        let terms = first.ends[span].iter().zip(offsets);
        (terms
            .map(|(&ends, offset)| i64::from(ends) * offset)
            .sum::<i64>()
            / 2) as f64
    });
    let total = Group::of_counts(census.rows.map(|count| count as f64));
    let whole = Stretch { total, concordance };
    let influences = GainInfluence::per_arm(&whole);
    let [control, treated] = [CONTROL, TREATED].map(|arm| {
        let ends = &mut first.ends[spans[arm].clone()];
        squares(
            ends,
            first.squared_ties[arm],
            &influences[arm],
            total[arm].mean(),
        )
    });
    let by_arm = |figure: usize| [control[figure], treated[figure]];
    let found = evaluation(&whole, &census, by_arm(0), by_arm(1));
    Ok(Some((
        (found, cluster_sums(&counted, starts, &influences)),
        census,
    )))
}

fn count<T: Float>(
    indexed: &Indexed<T>,
    scores: &[T],
    chunks: Range<usize>,
    labels: Option<Labels>,
) -> Result<Counted> {
    let mut counted = Counted {
        ends: Table::zeroed(indexed.index.scores.len())?,
        squared_ties: [0; 2],
        clusters: memory::zeroed(labels.map_or(0, |(_, buckets)| buckets as usize))?,
        responders: Vec::new(),
    };
    // Counting in bytes keeps the busy table a quarter of the size. `ends` takes what overflows.
    let mut tallies = Table::<u8>::zeroed(counted.ends.len())?;
    let tallies = &mut *tallies;
    for chunk in chunks {
        let rows = chunk * CHUNK..scores.len().min((chunk + 1) * CHUNK);
        let mut blocks = parallel::pieces(rows.clone(), BLOCK);
        let (ends, mut buckets) = (&mut *counted.ends, [0u32; BLOCK]);
        places(
            &indexed.index,
            &scores[rows],
            &indexed.chunks[chunk].tags,
            labels.is_some(),
            #[inline(always)]
            |places| {
                let is_counted = |row: usize| u32::from(places.tags[row] & 1 == 0);
                for (row, &place) in places.first.iter().enumerate() {
                    let tally = &mut tallies[place as usize];
                    let wrapped;
                    (*tally, wrapped) = tally.overflowing_add(is_counted(row) as u8);
                    if wrapped {
                        ends[place as usize] = ends[place as usize].wrapping_add(2 << u8::BITS);
                    }
                }
                let rows = blocks.next().unwrap_or_default();
                if let Some((labels, count)) = labels {
                    cpu::read_ahead(&labels[rows.clone()]);
                    for (own, &label) in buckets.iter_mut().zip(&labels[rows.clone()]) {
                        *own = bucket(label, count) as u32;
                    }
                    for (row, &own) in buckets[..rows.len()].iter().enumerate() {
                        let sums = &mut counted.clusters[own as usize][arm_of(places.tags[row])];
                        sums[0] += u64::from(is_counted(row));
                        sums[1] += u64::from(2 * places.first[row] * is_counted(row));
                    }
                }
                for &(row, last) in places.tied {
                    let (row, first) = (usize::from(row), places.first[usize::from(row)]);
                    let arm = arm_of(places.tags[row]);
                    if is_counted(row) == 1 {
                        ends[first as usize] = ends[first as usize].wrapping_sub(1);
                        ends[last as usize] = ends[last as usize].wrapping_add(1);
                        counted.squared_ties[arm] += u128::from(u64::from(last - first).pow(2));
                        if let Some(sums) = counted.clusters.get_mut(buckets[row] as usize) {
                            sums[arm][1] += u64::from(last - first);
                        }
                    } else if row < rows.len() {
                        counted.responders.push((first, buckets[row]));
                    }
                }
            },
        );
    }
    for (ends, &tally) in counted.ends.iter_mut().zip(&*tallies) {
        *ends = ends.wrapping_add(2 * u32::from(tally));
    }
    Ok(counted)
}

/// One arm's sums of squared influences, on AUUC and on the gain over random. `ends` becomes its
/// running total: twice the non-responders above the responder at each place, with ties as half.
fn squares(ends: &mut [u32], squared_ties: u128, influence: &GainInfluence, mean: f64) -> [f64; 2] {
    let (mut sums, mut above, last) = ([0.0; 2], 0, ends.len() - 1);
    for (place, ends) in ends.iter_mut().enumerate() {
        above += *ends;
        let of_others = influence.of_non_responder(place as f64);
        let of_responder = influence.of_responder(f64::from(above) / 2.0);
        let (others, responders) = (f64::from(*ends) / 2.0, f64::from(u8::from(place < last)));
        for (sum, on_ate) in sums.iter_mut().zip([0.5, 0.0]) {
            *sum += others * (of_others - on_ate * mean).powi(2)
                + responders * (of_responder + on_ate * (1.0 - mean)).powi(2);
        }
        *ends = above;
    }
    // A tied row stands half way between its two places, and not half at each.
    let half_step = influence.of_non_responder(0.5) - influence.of_non_responder(0.0);
    let surplus = squared_ties as f64 * half_step * half_step;
    // What is left of equal scores is only rounding.
    sums.map(|sum| {
        if sum - surplus > 1e-11 * sum {
            sum - surplus
        } else {
            0.0
        }
    })
}

fn cluster_sums(
    counted: &[Counted],
    starts: [usize; 2],
    influences: &[GainInfluence; 2],
) -> Vec<ClusterSums> {
    let mut table = vec![ClusterSums::default(); counted[0].clusters.len()];
    for own in counted {
        for (sums, counts) in table.iter_mut().zip(&own.clusters) {
            for arm in [CONTROL, TREATED] {
                let [rows, places] = counts[arm];
                let doubled = places - 2 * rows * starts[arm] as u64;
                let mean_place = doubled as f64 / (2 * rows.max(1)) as f64;
                sums[arm][0] += rows as f64;
                sums[arm][2] += rows as f64 * influences[arm].of_non_responder(mean_place);
            }
        }
        for &(place, bucket) in &own.responders {
            let arm = usize::from(place as usize >= starts[TREATED]);
            let above = f64::from(counted[0].ends[place as usize]) / 2.0;
            let terms = [1.0, 1.0, influences[arm].of_responder(above)];
            (table[bucket as usize][arm].iter_mut().zip(terms))
                .for_each(|(sum, term)| *sum += term);
        }
    }
    table
}
