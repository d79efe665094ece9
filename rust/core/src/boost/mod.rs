//! Boosts small trees on a noisy target, once without each fold, and stops when held-out rows say so.
//!
//! A general library would bin the rows again for every fold and target, and its fixed costs would
//! be most of a fit whose trees nearly always stop within a few dozen rounds.

mod binned;
mod grow;

use crate::error::require;
use crate::{Result, parallel};
use binned::BINS;
pub use binned::Binned;
pub use grow::Node;
use grow::{Grower, Row, value_of};

#[derive(Clone, Copy)]
pub struct Settings {
    pub learning_rate: f32,
    pub depth: usize,
    /// The least weight in a leaf, of weights whose mean is 1.
    pub least_weight: f32,
    /// The least fall in the sum of squares for which a node is split.
    pub least_gain: f32,
    /// Each tree learns from about this many rows, if there are more.
    pub rows_per_tree: usize,
    pub most_rounds: usize,
    pub patience: usize,
    /// An input and its bin at which every other tree begins. Greed never finds a pure interaction.
    pub opening: Option<(usize, u8)>,
}

pub struct Boosted {
    /// Those of all folds. Their sum over the number of folds is the prediction.
    pub trees: Vec<Vec<Node>>,
    /// Each row's prediction by the trees that never saw it.
    pub held_out: Vec<f64>,
}

/// The trees that are fitted without one fold.
struct Booster {
    training: Vec<Row>,
    held_out: Vec<Row>,
    trees: Vec<Vec<Node>>,
    grower: Grower,
}

impl Booster {
    /// Adds a tree, and returns the held-out rows' sum of squares.
    fn round(&mut self, x: &Binned, settings: &Settings) -> f64 {
        let stride = self.training.len().div_ceil(settings.rows_per_tree).max(1);
        let sample = self.training.iter().skip(self.trees.len() % stride);
        let opening = settings
            .opening
            .filter(|_| self.trees.len().is_multiple_of(2));
        let tree = self
            .grower
            .grow(x, sample.step_by(stride), opening, settings);
        for row in self.training.iter_mut().chain(&mut self.held_out) {
            row.residual -= value_of(&tree, x.row(row.number));
        }
        self.trees.push(tree);
        self.loss()
    }

    fn loss(&self) -> f64 {
        let square = |row: &Row| f64::from(row.weight) * f64::from(row.residual).powi(2);
        self.held_out.iter().map(square).sum()
    }
}

/// Fits `target` by weighted least squares. Rows of no weight are predicted, but not learnt from.
pub fn boost(
    x: &Binned,
    target: &[f32],
    weight: &[f32],
    fold: &[u8],
    settings: &Settings,
) -> Result<Boosted> {
    let n_rows = x.n_rows();
    require(
        [target.len(), weight.len(), fold.len()] == [n_rows; 3] && settings.rows_per_tree > 0,
        "its rows differ in number",
    )?;
    let opens = |(input, bin): (usize, u8)| input < x.width() && usize::from(bin) < BINS;
    require(settings.opening.is_none_or(opens), "it has no such cut")?;
    let n_folds = fold.iter().max().map_or(0, |&last| usize::from(last) + 1);
    let rows_where = |is_wanted: &dyn Fn(usize) -> bool| {
        let row = |number: usize| Row {
            number: number as u32,
            residual: target[number],
            weight: weight[number],
        };
        (0..n_rows).filter(|&n| is_wanted(n)).map(row).collect()
    };
    let mut boosters: Vec<_> = (0..n_folds)
        .map(|left_out| Booster {
            training: rows_where(&|n| usize::from(fold[n]) != left_out && weight[n] > 0.0),
            held_out: rows_where(&|n| usize::from(fold[n]) == left_out),
            trees: Vec::new(),
            grower: Grower::default(),
        })
        .collect();

    let mut best_loss: f64 = boosters.iter().map(Booster::loss).sum();
    let mut best_round = 0;
    for round in 1..=settings.most_rounds {
        let losses = parallel::shared(&mut boosters, |booster| booster.round(x, settings));
        let loss = losses.iter().sum();
        if loss < best_loss {
            best_loss = loss;
            best_round = round;
        }
        let is_stump = |booster: &Booster| booster.trees[round - 1].len() == 1;
        let is_spent = settings.opening.is_none() && boosters.iter().all(is_stump);
        if is_spent || round >= best_round + settings.patience {
            break;
        }
    }

    let mut boosted = Boosted {
        trees: Vec::new(),
        held_out: vec![0.0; n_rows],
    };
    for mut booster in boosters {
        let surplus = booster.trees.split_off(best_round);
        for row in &booster.held_out {
            let bins = x.row(row.number);
            let undone: f32 = surplus.iter().map(|tree| value_of(tree, bins)).sum();
            let number = row.number as usize;
            boosted.held_out[number] = f64::from(target[number] - row.residual - undone);
        }
        boosted.trees.append(&mut booster.trees);
    }
    Ok(boosted)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: Settings = Settings {
        learning_rate: 0.5,
        depth: 2,
        least_weight: 5.0,
        least_gain: 1e-4,
        rows_per_tree: 1_000,
        most_rounds: 50,
        patience: 3,
        opening: None,
    };

    fn grid() -> (Vec<f32>, Binned, Vec<u8>) {
        let x: Vec<f32> = (0..400)
            .flat_map(|n| [n % 4, n / 4 % 4])
            .map(|v| v as f32)
            .collect();
        let binned = Binned::new(&x, &[vec![0.5, 1.5, 2.5], vec![0.5, 1.5, 2.5]]).unwrap();
        (x, binned, (0..400).map(|n| (n / 16 % 2) as u8).collect())
    }

    #[test]
    fn it_finds_a_box() {
        let (x, binned, fold) = grid();
        let in_box = |row: &[f32]| f32::from(row[0] > 1.0 && row[1] < 3.0);
        let target: Vec<f32> = x.chunks(2).map(in_box).collect();
        let boosted = boost(&binned, &target, &[1.0; 400], &fold, &SETTINGS).unwrap();
        for (found, wanted) in boosted.held_out.iter().zip(target) {
            assert!((found - f64::from(wanted)).abs() < 0.01);
        }
    }

    #[test]
    fn an_opening_finds_a_pure_interaction() {
        let (x, binned, _) = grid();
        let fold: Vec<u8> = (0..400).map(|n| u8::from(n >= 208)).collect();
        let sign = |row: &[f32]| ((row[0] - 1.5) * (row[1] - 1.5)).signum();
        let target: Vec<f32> = x.chunks(2).map(sign).collect();
        let fit = |opening| {
            let settings = Settings {
                opening,
                ..SETTINGS
            };
            boost(&binned, &target, &[1.0; 400], &fold, &settings).unwrap()
        };
        assert!(fit(None).trees.is_empty());
        assert!((fit(Some((0, 1))).held_out[0] - 1.0).abs() < 0.01);
    }

    #[test]
    fn it_keeps_no_tree_that_only_one_fold_supports() {
        let (x, binned, fold) = grid();
        let opposed = |(row, &fold): (&[f32], &u8)| (row[0] - 1.5) * (f32::from(fold) - 0.5);
        let target: Vec<f32> = x.chunks(2).zip(&fold).map(opposed).collect();
        let boosted = boost(&binned, &target, &[1.0; 400], &fold, &SETTINGS).unwrap();
        assert!(boosted.trees.is_empty());
        assert!(boosted.held_out.iter().all(|value| value.abs() < 1e-6));
    }
}
