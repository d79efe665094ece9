//! The columns of an experiment other than its scores, and the one place that validates them.

use std::ops::Range;

use crate::column::BLOCK;
use crate::error::describe;
use crate::{Census, Column, Error, Float, Result, Scores, memory, parallel};

pub const CONTROL: usize = 0;
pub const TREATED: usize = 1;

/// A row's tag is these two bits.
const NONZERO_OUTCOME_BIT: u8 = 1;
const TREATED_BIT: u8 = 2;

#[inline]
pub(crate) fn arm_of(tag: u8) -> usize {
    usize::from(tag & TREATED_BIT != 0)
}

#[derive(Debug, Clone, Copy)]
pub enum Propensity<'a> {
    Constant(f64),
    PerRow(Column<'a>),
}

/// How a sample weight `w` and a propensity factor `v` make a row's variance weight `q`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WeightKind {
    /// The row stands for `w` unseen rows: `q = (w v)^2`.
    Sampling,
    /// The row was seen `w` times: `q = w v^2`.
    Frequency,
}

#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    pub outcome: Column<'a>,
    pub treatment: Column<'a>,
    pub weight: Option<Column<'a>>,
    pub propensity: Option<Propensity<'a>>,
    pub weight_kind: WeightKind,
}

/// Up to [`BLOCK`] rows as float64.
#[repr(align(64))]
pub(crate) struct Block {
    pub outcome: [f64; BLOCK],
    /// `w v`.
    pub weight: [f64; BLOCK],
    pub q: [f64; BLOCK],
    propensity: [f64; BLOCK],
}

impl Default for Block {
    fn default() -> Self {
        Self {
            outcome: [0.0; BLOCK],
            weight: [1.0; BLOCK],
            q: [1.0; BLOCK],
            propensity: [0.5; BLOCK],
        }
    }
}

impl Rows<'_> {
    pub(crate) fn len(&self) -> usize {
        self.outcome.len()
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weight.is_some() || self.propensity.is_some()
    }

    /// Validates every value, and returns each row's tag with the census of them all.
    pub(crate) fn check(&self) -> Result<(Vec<u8>, Census)> {
        self.check_with(|_| Ok(()))
    }

    /// The same, and in the same pass that no score is NaN.
    pub(crate) fn check_scored<T: Float>(&self, scores: Scores<T>) -> Result<(Vec<u8>, Census)> {
        scores.column().require_length_of(&self.outcome)?;
        self.check_with(|rows| scores.refuse_nan_in(rows))
    }

    fn check_with(
        &self,
        also: impl Fn(Range<usize>) -> Result<()> + Sync,
    ) -> Result<(Vec<u8>, Census)> {
        self.check_shapes()?;
        let mut tags = memory::zeroed(self.len())?;
        let chunks = parallel::chunks_mut(&mut tags);
        let parts = parallel::map(self.len(), chunks, |(rows, tags)| {
            let census = self.check_chunk(rows.clone(), tags)?;
            also(rows).map(|()| census)
        });
        let mut census = Census::default();
        for part in parts {
            census = census.merged(&part?);
        }
        Ok((tags, census))
    }

    /// What must hold before [`Self::check_chunk`].
    pub(crate) fn check_shapes(&self) -> Result<()> {
        self.treatment.require_length_of(&self.outcome)?;
        if let Some(weight) = &self.weight {
            weight.require_length_of(&self.outcome)?;
        }
        match self.propensity {
            Some(Propensity::PerRow(column)) => column.require_length_of(&self.outcome)?,
            Some(Propensity::Constant(value)) if !is_propensity(value) => {
                return Err(Error::BadPropensity(value));
            }
            _ => {}
        }
        Ok(())
    }

    /// Validates some rows, and writes their tags over zeros.
    pub(crate) fn check_chunk(&self, rows: Range<usize>, tags: &mut [u8]) -> Result<Census> {
        if !self.treatment.flag_nonzero(rows.clone(), TREATED_BIT, tags) {
            return Err(self.bad_treatment(rows));
        }
        let binary = (self.outcome).flag_nonzero(rows.clone(), NONZERO_OUTCOME_BIT, tags);
        let counts = count_tags(tags);
        let mut census = Census {
            rows: counts,
            weight: counts.map(|count| count as f64),
            q: counts.map(|count| count as f64),
            binary,
            weighted: self.is_weighted(),
            ..Census::default()
        };
        if binary {
            census.lowest_outcome = f64::from(counts[0] + counts[2] == 0);
            census.highest_outcome = f64::from(counts[1] + counts[3] > 0);
        } else {
            self.check_real_outcomes(rows.clone(), &mut census)?;
        }
        if census.weighted {
            self.check_weights(rows, tags, &mut census)?;
        }
        Ok(census)
    }

    fn check_real_outcomes(&self, rows: Range<usize>, census: &mut Census) -> Result<()> {
        let mut buffer = [0.0; BLOCK];
        for rows in parallel::pieces(rows, BLOCK) {
            let outcomes = &mut buffer[..rows.len()];
            self.outcome.read(rows.clone(), outcomes);
            let remedy = "outcomes must be finite, so drop those rows or fill them in";
            (self.outcome).require(rows.start, outcomes, f64::is_finite, remedy)?;
            for &outcome in &*outcomes {
                census.lowest_outcome = census.lowest_outcome.min(outcome);
                census.highest_outcome = census.highest_outcome.max(outcome);
            }
        }
        Ok(())
    }

    fn check_weights(&self, rows: Range<usize>, tags: &[u8], census: &mut Census) -> Result<()> {
        (census.weight, census.q) = ([0.0; 4], [0.0; 4]);
        let mut block = Block::default();
        for (rows, tags) in parallel::pieces(rows, BLOCK).zip(tags.chunks(BLOCK)) {
            self.fetch_weights(&mut block, |column, out| column.read(rows.clone(), out));
            if let Some(column) = &self.weight {
                let is_weight = |weight: f64| (0.0..f64::INFINITY).contains(&weight);
                let remedy = "weights must be finite and at least 0, so fix or drop those rows";
                column.require(rows.start, &block.weight[..rows.len()], is_weight, remedy)?;
            }
            if let Some(Propensity::PerRow(column)) = &self.propensity {
                let remedy = "give each row's chance of treatment, strictly between 0 and 1, \
                              not the treatment column itself";
                let values = &block.propensity[..rows.len()];
                column.require(rows.start, values, is_propensity, remedy)?;
            }
            self.combine_weights(tags, &mut block);
            for (at, &tag) in tags.iter().enumerate() {
                census.weight[usize::from(tag & 3)] += block.weight[at];
                census.q[usize::from(tag & 3)] += block.q[at];
            }
        }
        Ok(())
    }

    /// Decodes the consecutive `rows`, whose tags are `tags`.
    pub(crate) fn read(&self, rows: Range<usize>, tags: &[u8], block: &mut Block) {
        self.outcome.read(rows.clone(), &mut block.outcome);
        self.decode_weights(tags, block, |column, out| column.read(rows.clone(), out));
    }

    /// Fills the block's weights from the rows that `fetch` picks out of a column.
    pub(crate) fn decode_weights(
        &self,
        tags: &[u8],
        block: &mut Block,
        fetch: impl Fn(&Column, &mut [f64]),
    ) {
        if self.is_weighted() {
            self.fetch_weights(block, fetch);
            self.combine_weights(tags, block);
        }
    }

    fn fetch_weights(&self, block: &mut Block, fetch: impl Fn(&Column, &mut [f64])) {
        match &self.weight {
            Some(column) => fetch(column, &mut block.weight),
            None => block.weight.fill(1.0),
        }
        match &self.propensity {
            Some(Propensity::PerRow(column)) => fetch(column, &mut block.propensity),
            Some(Propensity::Constant(value)) => block.propensity.fill(*value),
            None => {}
        }
    }

    fn combine_weights(&self, tags: &[u8], block: &mut Block) {
        let sampling = self.weight_kind == WeightKind::Sampling;
        let has_propensity = self.propensity.is_some();
        let rows =
            (block.weight.iter_mut().zip(&mut block.q)).zip(block.propensity.iter().zip(tags));
        for ((weight, q), (&propensity, &tag)) in rows {
            let chance = [1.0 - propensity, propensity][arm_of(tag)];
            let factor = if has_propensity { 1.0 / chance } else { 1.0 };
            *weight *= factor;
            *q = *weight * if sampling { *weight } else { factor };
        }
    }

    fn bad_treatment(&self, mut rows: Range<usize>) -> Error {
        const LISTED: usize = 6;
        let column = &self.treatment;
        let first = rows.start;
        let row = (rows.find(|&row| ![0.0, 1.0].contains(&column.get(row)))).unwrap_or(first);
        if column.get(row).is_nan() {
            return column.bad_value(row, "drop the rows whose arm is unknown");
        }
        let mut found = vec![column.get(row)];
        for value in (0..column.len()).map(|row| column.get(row)) {
            if !value.is_nan() && !found.contains(&value) {
                found.push(value);
            }
            if found.len() > LISTED {
                break;
            }
        }
        let more = if found.len() > LISTED { ", ..." } else { "" };
        found.truncate(LISTED);
        found.sort_by(f64::total_cmp);
        let found: Vec<_> = found.into_iter().map(describe).collect();
        Error::BadTreatment {
            name: column.name.into(),
            row,
            found: format!("{{{}{more}}}", found.join(", ")),
        }
    }
}

fn is_propensity(value: f64) -> bool {
    value > 0.0 && value < 1.0
}

fn count_tags(tags: &[u8]) -> [u64; 4] {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = tags.as_chunks();
    let (mut nonzero, mut treated, mut both) = (0, 0, 0);
    // Each byte of a word is a counter, emptied before it can overflow.
    for words in words.chunks(u8::MAX.into()) {
        let count = |bits: fn(u64) -> u64| {
            let counters: u64 = words
                .iter()
                .map(|&word| bits(u64::from_le_bytes(word)) & LOW_BITS)
                .sum();
            counters.to_le_bytes().map(u64::from).iter().sum::<u64>()
        };
        nonzero += count(|word| word);
        treated += count(|word| word >> 1);
        both += count(|word| word & word >> 1);
    }
    let neither = 8 * words.len() as u64 + both - nonzero - treated;
    let mut counts = [neither, nonzero - both, treated - both, both];
    rest.iter().for_each(|&tag| counts[usize::from(tag)] += 1);
    counts
}
