//! A sum of regression trees. Encoded inputs are never missing, so a split has no third way.

use std::ops::Range;

use super::{Link, Scorer};
use crate::error::require;
use crate::{Path, Result, parallel};

/// Rows that descend a tree together, so that their loads overlap.
const LANES: usize = 8;

/// The nodes of all trees, tree after tree, each with its root first.
pub struct TreeArrays<'a> {
    /// Each tree's number of nodes.
    pub sizes: &'a [i32],
    /// The input that a node splits on, or -1 for a leaf.
    pub input: &'a [i32],
    /// A split's threshold, up to which rows go left, or a leaf's value.
    pub value: &'a [f64],
    /// Each node's left and right child, numbered within its tree. A leaf's are not read.
    pub children: &'a [[i32; 2]],
}

/// A leaf is its own child, so a descent needs no branch: it takes as many steps as the tree's depth.
struct Node {
    value: f64,
    input: u32,
    children: [u32; 2],
}

struct Tree {
    nodes: Vec<Node>,
    depth: usize,
}

pub struct Trees {
    trees: Vec<Tree>,
    intercept: f64,
    link: Link,
    least_width: usize,
}

impl Trees {
    /// Refuses arrays in which a descent could leave its tree, or never end.
    pub fn new(arrays: TreeArrays, intercept: f64, link: Link) -> Result<Self> {
        let n_nodes = arrays.input.len();
        let total: i64 = arrays.sizes.iter().map(|&size| i64::from(size)).sum();
        require(
            arrays.sizes.iter().all(|&size| size > 0)
                && [total as usize, arrays.value.len(), arrays.children.len()] == [n_nodes; 3],
            "its trees' nodes differ in number",
        )?;
        require(
            intercept.is_finite() && arrays.value.iter().all(|value| value.is_finite()),
            "a tree holds a number that is not finite",
        )?;
        let mut trees = Vec::new();
        let mut start = 0;
        for &size in arrays.sizes {
            trees.push(Tree::new(&arrays, start, size as usize)?);
            start += size as usize;
        }
        let last_input = arrays.input.iter().fold(0, |last, &input| input.max(last));
        Ok(Self {
            trees,
            intercept,
            link,
            least_width: last_input as usize + 1,
        })
    }

    /// The predictions along a path, shaped (row, point). A tree is descended once for all points.
    pub fn along(&self, x: &[f32], path: &Path) -> Result<Vec<f64>> {
        let width = path.reference.len();
        let mut predictions = vec![0.0; path.checked_rows(x)? * path.n_points];
        require(self.reads(width), "it has another number of inputs")?;
        let tasks = (predictions.chunks_mut(64 * path.n_points)).zip(x.chunks(64 * width));
        parallel::shared(tasks, |(predictions, x)| {
            for (changes, row) in predictions.chunks_mut(path.n_points).zip(x.chunks(width)) {
                for tree in &self.trees {
                    tree.add_changes(0, row, path, 0..path.n_points, changes);
                }
                let mut score = self.intercept;
                for change in changes {
                    score += *change;
                    *change = self.link.inverse(score);
                }
            }
        });
        Ok(predictions)
    }

    /// Adds the trees in their order, as the library that trained them does.
    #[inline(always)]
    fn sums<T: Copy + Into<f64>, const N: usize>(&self, rows: [&[T]; N]) -> [f64; N] {
        let mut sums = [self.intercept; N];
        for tree in &self.trees {
            let mut nodes = [&tree.nodes[0]; N];
            for _ in 0..tree.depth {
                for (node, row) in nodes.iter_mut().zip(rows) {
                    let goes_right = row[node.input as usize].into() > node.value;
                    *node = &tree.nodes[node.children[usize::from(goes_right)] as usize];
                }
            }
            for (sum, leaf) in sums.iter_mut().zip(nodes) {
                *sum += leaf.value;
            }
        }
        sums
    }
}

impl Tree {
    /// Adds a leaf's value at the first of the points that reach it, and takes it off after the last.
    fn add_changes(
        &self,
        mut number: usize,
        row: &[f32],
        path: &Path,
        mut points: Range<usize>,
        changes: &mut [f64],
    ) {
        while self.nodes[number].children[0] as usize != number {
            let node = &self.nodes[number];
            let input = node.input as usize;
            let child = |value: f32| node.children[usize::from(f64::from(value) > node.value)];
            let (before, after) = (child(path.reference[input]), child(row[input]));
            let step = (path.steps[input] as usize).clamp(points.start, points.end);
            number = if step == points.end { before } else { after } as usize;
            if before != after && points.start < step && step < points.end {
                self.add_changes(before as usize, row, path, points.start..step, changes);
                points.start = step;
            }
        }
        changes[points.start] += self.nodes[number].value;
        if let Some(change) = changes.get_mut(points.end) {
            *change -= self.nodes[number].value;
        }
    }

    fn new(arrays: &TreeArrays, start: usize, size: usize) -> Result<Self> {
        let mut nodes = Vec::with_capacity(size);
        let mut depths = vec![0; size];
        for number in 0..size {
            let mut node = Node {
                value: arrays.value[start + number],
                input: 0,
                children: [number as u32; 2],
            };
            if let Ok(input) = u32::try_from(arrays.input[start + number]) {
                node.input = input;
                node.children = arrays.children[start + number].map(|child| child as u32);
                for child in node.children.map(|child| child as usize) {
                    require(
                        number < child && child < size,
                        "a node's child is out of place",
                    )?;
                    depths[child] = usize::max(depths[child], depths[number] + 1);
                }
            }
            nodes.push(node);
        }
        let depth = depths.into_iter().fold(0, usize::max);
        Ok(Self { nodes, depth })
    }
}

impl Scorer for Trees {
    fn link(&self) -> Link {
        self.link
    }

    fn reads(&self, width: usize) -> bool {
        width >= self.least_width
    }

    fn score<T: Copy + Into<f64>>(&self, x: &[T], width: usize, scores: &mut [f64]) {
        let row = |number: usize| &x[number * width..][..width];
        let (groups, rest) = scores.as_chunks_mut::<LANES>();
        for (group, scores) in groups.iter_mut().enumerate() {
            *scores = self.sums(std::array::from_fn(|lane| row(group * LANES + lane)));
        }
        for (score, number) in rest.iter_mut().zip(groups.len() * LANES..) {
            [*score] = self.sums([row(number)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `x0 <= 0` gives 1, and otherwise `x1 <= 5` gives 2 and the rest 4. A lone leaf adds 10.
    fn two_trees(sizes: &[i32], second_split: [i32; 2]) -> Result<Trees> {
        let arrays = TreeArrays {
            sizes,
            input: &[0, -1, 1, -1, -1, -1],
            value: &[0.0, 1.0, 5.0, 2.0, 4.0, 10.0],
            children: &[[1, 2], [0, 0], second_split, [0, 0], [0, 0], [0, 0]],
        };
        Trees::new(arrays, 100.0, Link::Identity)
    }

    #[test]
    fn rows_reach_their_leaves_alone_and_in_groups() {
        let trees = two_trees(&[5, 1], [3, 4]).unwrap();
        let x = [0.0f32, 9.0, 0.1, 5.0, 0.1, 5.1].repeat(401);
        let expected = [111.0, 112.0, 114.0].repeat(401);
        assert_eq!(trees.predict(&x, 2).unwrap(), expected);
        assert!(trees.predict(&x, 1).is_err());
    }

    #[test]
    fn cycles_and_strays_are_refused() {
        for children in [[0, 4], [2, 4], [3, 5], [-1, 4]] {
            assert!(two_trees(&[5, 1], children).is_err());
        }
        for sizes in [&[5][..], &[5, 2], &[7, -1], &[5, 0, 1]] {
            assert!(two_trees(sizes, [3, 4]).is_err());
        }
    }
}
