//! Grows one regression tree from histograms.

use super::Settings;
use super::binned::{BINS, Binned};

#[derive(Clone, Copy)]
pub struct Row {
    pub number: u32,
    pub residual: f32,
    pub weight: f32,
}

/// Children come after their parent.
#[derive(Clone, Copy)]
pub enum Node {
    Leaf(f32),
    /// Rows up to `bin` go to the first child.
    Split {
        input: u32,
        bin: u8,
        children: [u16; 2],
    },
}

#[inline(always)]
pub fn value_of(tree: &[Node], bins: &[u8]) -> f32 {
    let mut node = tree[0];
    loop {
        match node {
            Node::Leaf(value) => return value,
            Node::Split {
                input,
                bin,
                children,
            } => node = tree[usize::from(children[usize::from(bins[input as usize] > bin)])],
        }
    }
}

/// The sums of weighted residuals and of weights.
type Sums = [f32; 2];
type Histogram = Vec<[Sums; BINS]>;

struct Cut {
    input: usize,
    bin: u8,
    left: Sums,
}

/// Holds the rows of the tree that is growing, so that each round reuses their memory.
#[derive(Default)]
pub struct Grower {
    rows: Vec<Row>,
}

impl Grower {
    pub fn grow<'a>(
        &mut self,
        x: &Binned,
        rows: impl Iterator<Item = &'a Row>,
        opening: Option<(usize, u8)>,
        settings: &Settings,
    ) -> Vec<Node> {
        self.rows.clear();
        self.rows.extend(rows);
        let histogram = histogram_of(x, &self.rows);
        let total = histogram[0]
            .iter()
            .fold([0.0; 2], |sum, &bin| add(sum, bin));
        let opening = opening.map(|(input, bin)| {
            let bins = &histogram[input][..=usize::from(bin)];
            let left = bins.iter().fold([0.0; 2], |sum, &bin| add(sum, bin));
            Cut { input, bin, left }
        });
        let mut tree = Growing {
            opening,
            x,
            settings,
            nodes: Vec::new(),
        };
        tree.add(&mut self.rows, histogram, total, settings.depth);
        tree.nodes
    }
}

struct Growing<'a> {
    /// The root's cut, until it is made.
    opening: Option<Cut>,
    x: &'a Binned,
    settings: &'a Settings,
    nodes: Vec<Node>,
}

impl Growing<'_> {
    /// Adds the subtree of these rows, and returns its root's number. A leaf needs no histogram.
    fn add(&mut self, rows: &mut [Row], histogram: Histogram, total: Sums, depth: usize) -> u16 {
        let number = self.nodes.len();
        let mean = total[0] / (total[1] + self.settings.least_weight);
        self.nodes
            .push(Node::Leaf(self.settings.learning_rate * mean));
        let opening = self.opening.take();
        let Some(cut) = opening.or_else(|| best_cut(&histogram, total, self.settings)) else {
            return number as u16;
        };
        let (left, right, [of_left, of_right]) = if depth > 1 {
            let (left, right) = partitioned(self.x, rows, &cut);
            let histograms = split_histogram(self.x, histogram, left, right);
            (left, right, histograms)
        } else {
            Default::default()
        };
        let children = [
            self.add(left, of_left, cut.left, depth - 1),
            self.add(right, of_right, subtract(total, cut.left), depth - 1),
        ];
        self.nodes[number] = Node::Split {
            input: cut.input as u32,
            bin: cut.bin,
            children,
        };
        number as u16
    }
}

fn histogram_of(x: &Binned, rows: &[Row]) -> Histogram {
    let mut histogram = vec![[[0.0; 2]; BINS]; x.width()];
    for row in rows {
        let sums = [row.weight * row.residual, row.weight];
        for (of_input, &bin) in histogram.iter_mut().zip(x.row(row.number)) {
            let cell = &mut of_input[usize::from(bin) % BINS];
            *cell = add(*cell, sums);
        }
    }
    histogram
}

/// Only the smaller side's rows are read. The other side has what is left.
fn split_histogram(
    x: &Binned,
    mut whole: Histogram,
    left: &[Row],
    right: &[Row],
) -> [Histogram; 2] {
    let is_left_smaller = left.len() <= right.len();
    let smaller = histogram_of(x, if is_left_smaller { left } else { right });
    for (cell, &part) in whole
        .as_flattened_mut()
        .iter_mut()
        .zip(smaller.as_flattened())
    {
        *cell = subtract(*cell, part);
    }
    if is_left_smaller {
        [smaller, whole]
    } else {
        [whole, smaller]
    }
}

fn best_cut(histogram: &Histogram, total: Sums, settings: &Settings) -> Option<Cut> {
    let explained =
        |[residual, weight]: Sums| residual * residual / (weight + settings.least_weight);
    let mut best = None;
    let mut most = explained(total) + settings.least_gain;
    for (input, bins) in histogram.iter().enumerate() {
        let mut left = [0.0; 2];
        for (bin, &sums) in bins.iter().enumerate() {
            left = add(left, sums);
            let right = subtract(total, left);
            if right[1] < settings.least_weight {
                break;
            }
            let both = explained(left) + explained(right);
            if both > most && left[1] >= settings.least_weight {
                most = both;
                let bin = bin as u8;
                best = Some(Cut { input, bin, left });
            }
        }
    }
    best
}

/// Without a branch, since the side is as good as random.
fn partitioned<'a>(x: &Binned, rows: &'a mut [Row], cut: &Cut) -> (&'a mut [Row], &'a mut [Row]) {
    let mut n_left = 0;
    for place in 0..rows.len() {
        let goes_left = x.row(rows[place].number)[cut.input] <= cut.bin;
        rows.swap(n_left, place);
        n_left += usize::from(goes_left);
    }
    rows.split_at_mut(n_left)
}

#[inline(always)]
fn add(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn subtract(a: Sums, b: Sums) -> Sums {
    [a[0] - b[0], a[1] - b[1]]
}
