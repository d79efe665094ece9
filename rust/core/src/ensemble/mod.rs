//! The default network: small members, each a baseline and an effect tower on the same ramps.
//! The effect tower has an output for each treated arm.
//!
//! With cumulative weights, a tower's first layer is a table of its values at the knots. A row
//! interpolates between two lines of it for each input, and its gradient scatters back to those.

mod adam;
mod along;
mod backward;
mod forward;
mod matrix;
mod member;
mod outputs;
mod predict;
mod ramps;
mod train;

use crate::Result;
use crate::error::require;
pub use adam::{Adam, AdamTensor};
pub use outputs::Outputs;
pub use predict::Members;
pub use ramps::{MOMENT_VALUES, Ramps};
pub use train::Batch;

/// Encoded rows, one after another.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub values: &'a [f32],
    pub width: usize,
}

impl Inputs<'_> {
    fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    fn require(&self, width: usize) -> Result<()> {
        require(self.width == width, "it has another number of inputs")
    }

    fn checked_rows(&self, rows: &[i64]) -> Result<Vec<usize>> {
        let is_inside = |&row: &i64| (row as usize) < self.rows();
        require(rows.iter().all(is_inside), "a row is out of range")?;
        Ok(rows.iter().map(|&row| row as usize).collect())
    }
}

/// What training leaves alone in a tower.
#[derive(Clone)]
pub struct TowerShape {
    pub widths: Vec<usize>,
    pub outputs: usize,
    pub scale: f32,
    /// A factor on each member's weights of each ramp.
    pub gate: Vec<f32>,
}

impl TowerShape {
    /// The sizes of one member's parameters, in their order.
    fn sizes(&self, n_ramps: usize) -> impl Iterator<Item = usize> {
        let after = self.widths[1..].iter().chain([&self.outputs]);
        let weights = self
            .widths
            .iter()
            .zip(after)
            .map(|(a, b)| a.saturating_mul(*b));
        let first = n_ramps.saturating_mul(self.widths[0].saturating_add(self.outputs));
        [first, self.outputs]
            .into_iter()
            .chain(weights)
            .chain(self.widths.iter().copied())
    }

    fn n_parameters(&self) -> usize {
        2 + 2 * self.widths.len()
    }
}

/// Everything but the parameters, which callers hold.
///
/// Those are, for the baseline and then the effect: the first layer as (member, ramp, unit), whose
/// first units skip to the outputs; the levels; each later layer as (member, out, in); each bias.
#[derive(Clone)]
pub struct Ensemble {
    ramps: Ramps,
    /// Subtracted from each ramp.
    means: Vec<f32>,
    towers: [TowerShape; 2],
    n_members: usize,
    /// A member predicts `baseline + (t - share) * effect`, summed over the treated arms.
    shares: Vec<f32>,
    /// The vectors in a line of a member's table.
    width: usize,
    runs: Vec<std::ops::Range<usize>>,
}

/// Of the table that a block of rows reads at one time, beside their sums, in a first-level cache.
const RUN_VECTORS: usize = 320;

impl Ensemble {
    pub fn new(
        ramps: Ramps,
        means: Vec<f32>,
        towers: [TowerShape; 2],
        shares: Vec<f32>,
    ) -> Result<Self> {
        let outputs = [towers[0].outputs, towers[1].outputs];
        require(
            outputs == [1, shares.len().max(1)] && !shares.is_empty(),
            "arms differ in number",
        )?;
        let n_members = towers[0].gate.len() / ramps.count();
        require(
            means.len() == ramps.count() && n_members > 0,
            "ramps differ in number",
        )?;
        for tower in &towers {
            require(
                tower.gate.len() == n_members * ramps.count(),
                "gates differ in number",
            )?;
            let are_sane = tower
                .widths
                .iter()
                .all(|width| (1..1 << 24).contains(width));
            require(
                !tower.widths.is_empty() && are_sane,
                "a layer has no or too many units",
            )?;
        }
        let width: usize = towers
            .iter()
            .map(|tower| tower.units(0).end.div_ceil(crate::lanes::LANES))
            .sum();
        require(
            ramps.n_knots() * width < ramps::MAX_PLACE,
            "its first layer is too large",
        )?;
        let runs = ramps.runs(RUN_VECTORS / width);
        Ok(Self {
            ramps,
            means,
            towers,
            n_members,
            shares,
            width,
            runs,
        })
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.towers
            .iter()
            .flat_map(|tower| tower.sizes(self.ramps.count()))
    }

    fn check(&self, parameters: &[&[f32]]) -> Result<()> {
        let wanted = self.sizes().map(|size| size.saturating_mul(self.n_members));
        let found = parameters.iter().map(|parameter| parameter.len());
        require(wanted.eq(found), "its weights do not fit its layers")
    }

    /// With the control.
    #[inline(always)]
    pub fn n_arms(&self) -> usize {
        self.shares.len() + 1
    }

    /// A row's `outputs` are its baseline, and then each treated arm's effect.
    #[inline(always)]
    fn control(&self, outputs: &[f32]) -> f32 {
        let effects = self.shares.iter().zip(&outputs[1..]);
        effects.fold(outputs[0], |rest, (share, effect)| rest - share * effect)
    }

    /// Adds each treated arm's prediction, and last the control's.
    #[inline(always)]
    fn add_arms(&self, outputs: &[f32], arms: &mut [f32]) {
        let control = self.control(outputs);
        for (arm, effect) in arms.iter_mut().zip(&outputs[1..]) {
            *arm += control + effect;
        }
        arms[self.shares.len()] += control;
    }
}
