//! An experiment held in memory, sorted by score.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::counts::Counts;
use super::groups::{Group, Ranked, Stretch, Sums, Tops, walk_stretch, walk_tops};
use crate::column::BLOCK;
use crate::rows::{Block, arm_of};
use crate::sort::record::{self, Record};
use crate::sort::{self, Sorted};
use crate::{Census, Float, Result, Rows, Scores, cpu, parallel};

pub struct RankedRows<'a> {
    rows: Rows<'a>,
    census: Census,
    sorted: Sorted,
}

/// An experiment on which metrics can be computed.
pub struct CheckedRows<'a, T> {
    pub(crate) scores: &'a [T],
    pub(crate) tags: Vec<u8>,
    pub census: Census,
    pub(crate) rows: Rows<'a>,
}

impl<'a, T: Float> CheckedRows<'a, T> {
    pub fn new(scores: Scores<'a, T>, rows: Rows<'a>) -> Result<Self> {
        scores.column().require_length_of(&rows.outcome)?;
        sort::require_sortable(rows.outcome.name, rows.len())?;
        let (tags, census) = rows.check_scored(scores)?;
        census.require_measurable()?;
        Ok(Self {
            scores: scores.values,
            tags,
            census,
            rows,
        })
    }

    pub fn rank(&self) -> Result<RankedRows<'a>> {
        Ok(RankedRows {
            rows: self.rows,
            census: self.census,
            sorted: sort::sort(self.scores, Some(&self.tags))?,
        })
    }
}

impl RankedRows<'_> {
    fn records(&self, part: usize) -> &[Record] {
        &self.sorted.records[self.sorted.buckets[part].clone()]
    }

    /// [`Ranked::walk`], with the rows of each group.
    #[inline]
    pub(crate) fn walk_with_members(&self, part: usize, visit: impl FnMut(&Group, &[Record])) {
        if self.census.is_counts() {
            Self::walk_counts(self.records(part), visit);
        } else {
            self.walk_sums(self.records(part), visit);
        }
    }

    /// A member's arm, and its outcome less the origin.
    #[inline]
    pub(crate) fn describe(&self, member: Record) -> (usize, f64) {
        let (row, tag) = (record::row(member), record::tag(member));
        let outcome = match self.census.binary {
            true => f64::from(tag & 1),
            false => self.rows.outcome.get(row) - self.census.origin(),
        };
        (arm_of(tag), outcome)
    }

    /// Unweighted 0/1 rows are described by their tags, so the input is not read again.
    #[inline]
    fn walk_counts(records: &[Record], mut visit: impl FnMut(&Group, &[Record])) {
        let (mut above, mut start) = (Counts::default(), 0);
        Self::for_each_block_of_ends(records, |ends| {
            for &top in ends {
                let end = top.all_rows();
                visit(&top.less(above).group(), &records[start..end]);
                (above, start) = (top, end);
            }
        });
    }

    /// The counts from the first record to the end of each group, a block at a time. Ties are
    /// unpredictable, so every row writes its counts and only a group's last row moves on.
    #[inline]
    fn for_each_block_of_ends(records: &[Record], mut visit: impl FnMut(&[Counts])) {
        let (mut ends, mut seen) = ([Counts::default(); BLOCK], Counts::default());
        let Some((&last, leading)) = records.split_last() else {
            return;
        };
        for (block, following) in leading.chunks(BLOCK).zip(records[1..].chunks(BLOCK)) {
            let mut found = 0;
            for (&record, &next) in block.iter().zip(following) {
                seen.add(record);
                ends[found % BLOCK] = seen;
                found += usize::from(record::digest(record) != record::digest(next));
            }
            visit(&ends[..found]);
        }
        seen.add(last);
        visit(&[seen]);
    }

    #[inline]
    fn walk_sums(&self, records: &[Record], mut visit: impl FnMut(&Group, &[Record])) {
        let origin = self.census.origin();
        let (mut block, mut tags) = (Block::default(), [0; BLOCK]);
        let mut group = Group::default();
        let mut group_start = 0;
        for piece in parallel::pieces(0..records.len(), BLOCK) {
            self.gather(&records[piece.clone()], &mut tags, &mut block);
            for (at, place) in piece.enumerate() {
                if record::digest(records[place]) != record::digest(records[group_start]) {
                    if group.weight() > 0.0 {
                        visit(&group, &records[group_start..place]);
                    }
                    (group, group_start) = (Group::default(), place);
                }
                // Adding to both arms, with no weight in the other, keeps `group` in registers.
                let arm = arm_of(tags[at]);
                let in_arm = |wanted| {
                    let share = f64::from(u8::from(arm == wanted));
                    let outcome = block.outcome[at] - origin;
                    Sums::of_row(share * block.weight[at], share * block.q[at], outcome)
                };
                group += &Group([in_arm(0), in_arm(1)]);
            }
        }
        if group.weight() > 0.0 {
            visit(&group, &records[group_start..]);
        }
    }

    /// Reading a block at a time lets the cache misses of scattered rows overlap.
    fn gather(&self, records: &[Record], tags: &mut [u8; BLOCK], block: &mut Block) {
        let rows = || records.iter().map(|&record| record::row(record));
        for ((tag, outcome), &record) in tags.iter_mut().zip(&mut block.outcome).zip(records) {
            *tag = record::tag(record);
            *outcome = f64::from(*tag & 1);
        }
        if !self.census.binary {
            self.rows.outcome.gather(rows(), &mut block.outcome);
        }
        let tags = &tags[..records.len()];
        (self.rows).decode_weights(tags, block, |column, out| column.gather(rows(), out));
    }
}

impl Ranked for RankedRows<'_> {
    fn census(&self) -> &Census {
        &self.census
    }

    fn parts(&self) -> usize {
        self.sorted.buckets.len()
    }

    fn size(&self) -> usize {
        self.sorted.records.len()
    }

    #[inline]
    fn walk(&self, part: usize, mut visit: impl FnMut(&Group)) {
        self.walk_with_members(part, |group, _| visit(group));
    }

    fn total(&self, part: usize) -> Group {
        if !self.census.is_counts() {
            return self.stretch(part).total;
        }
        let records = self.records(part);
        let count = |tag: u8| {
            records
                .iter()
                .filter(|&&record| record::tag(record) == tag)
                .count() as f64
        };
        cpu::vectorised(
            #[inline(always)]
            || Group::of_counts([count(0), count(1), count(2), count(3)]),
        )
    }

    fn walk_tops(&self, part: usize, above: &Group, mut visit: impl FnMut(&Tops)) {
        if !self.census.is_counts() {
            return walk_tops(self, part, above, visit);
        }
        let mut tops = Tops::zeroed();
        Self::for_each_block_of_ends(self.records(part), |ends| {
            cpu::vectorised(
                #[inline(always)]
                || {
                    tops.len = ends.len();
                    for (at, end) in ends.iter().enumerate().take(BLOCK) {
                        tops.set(at, &(*above + end.group()));
                    }
                },
            );
            visit(&tops);
        });
    }

    /// Counts need only integers and no branch on ties, which is several times faster.
    fn stretch(&self, part: usize) -> Stretch {
        if !self.census.is_counts() {
            return walk_stretch(self, part);
        }
        let (mut seen, mut above) = (Counts::default(), Counts::default());
        let (mut both_arms, mut treated) = (0i64, 0i64);
        let mut digest = 0;
        for &record in self.records(part) {
            above = select_unpredictable(record::digest(record) == digest, above, seen);
            digest = record::digest(record);
            let (shift, responded) = Counts::lane(record);
            let rows_above = u64::from((above.rows >> shift) as u32);
            let responders_above = u64::from((above.responders >> shift) as u32);
            let concordance = responders_above as i64 - (responded * rows_above) as i64;
            both_arms += concordance;
            treated += concordance * i64::from(shift / 32);
            seen.add(record);
        }
        Stretch {
            total: seen.group(),
            concordance: [(both_arms - treated) as f64, treated as f64],
        }
    }
}
