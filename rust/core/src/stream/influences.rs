//! Each row's influence on a stream's AUUC, for a second pass that compares models in pairs.

use super::bins::Page;
use super::directory::{Directory, PAGE_BINS};
use super::{Stream, check_chunk};
use crate::column::BLOCK;
use crate::metrics::{GainInfluence, Group, Line, Outline, Ranked};
use crate::parallel::{self, CHUNK};
use crate::rows::{Block, arm_of};
use crate::{CONTROL, Error, Float, Result, Rows, Scores, TREATED};

const UNSEEN: Error = Error::Mismatch(
    "the rows changed between two passes over them; leave the input as it is until the run ends",
);

pub struct Influences {
    directory: Directory,
    /// By page, bin and arm, already divided by the arm's weight, and negated for the control.
    lines: Vec<[Line; 2]>,
    origin: f64,
}

impl Influences {
    pub fn new(stream: &Stream) -> Result<Self> {
        let (ranked, bins) = (stream.ranked()?, &stream.bins);
        let whole = Outline::of(&ranked).whole;
        let influence = GainInfluence::per_arm(&whole);
        let mut lines = vec![[Line::default(); 2]; ranked.size()];
        let (mut page, mut above) = (Page::default(), Group::default());
        for (_, number) in bins.pages_in_order() {
            bins.read_page(number, &mut page);
            for bin in 0..PAGE_BINS {
                let group = bins.layout.group(&page, bin);
                lines[number * PAGE_BINS + bin] = [CONTROL, TREATED].map(|arm| {
                    let line = influence[arm].line(&above[arm], &group[arm]);
                    let sign = if arm == CONTROL { -1.0 } else { 1.0 };
                    Line::default().plus(sign / whole.total[arm].w, line)
                });
                above += &group;
            }
        }
        Ok(Self {
            directory: bins.directory.clone(),
            lines,
            origin: stream.census.origin(),
        })
    }

    /// For rows that the stream has seen. The squared differences between two models' values,
    /// summed over all rows, are the variance of the difference in AUUC.
    pub fn of<T: Float>(&self, scores: Scores<T>, rows: &Rows) -> Result<Vec<f64>> {
        let (tags, _) = check_chunk(scores, rows)?;
        let mut found = vec![0.0; tags.len()];
        let tasks = parallel::pieces(0..tags.len(), CHUNK).zip(found.chunks_mut(CHUNK));
        let results = parallel::map(tags.len(), tasks, |(chunk, found)| {
            let mut block = Block::default();
            for (piece, found) in parallel::pieces(chunk, BLOCK).zip(found.chunks_mut(BLOCK)) {
                rows.read(piece.clone(), &tags[piece.clone()], &mut block);
                for (at, row) in piece.enumerate() {
                    let line = self.lines_at(scores.values[row].into())?[arm_of(tags[row])];
                    let phi = line.slope * (block.outcome[at] - self.origin) + line.intercept;
                    found[at] = phi * block.q[at].sqrt();
                }
            }
            Ok(())
        });
        results.into_iter().collect::<Result<()>>()?;
        Ok(found)
    }

    fn lines_at(&self, score: f64) -> Result<&[Line; 2]> {
        let key = score.key();
        let page = self.directory.probe(key).map_err(|_| UNSEEN)?;
        Ok(&self.lines[page * PAGE_BINS + self.directory.bin_in_page(key)])
    }
}
