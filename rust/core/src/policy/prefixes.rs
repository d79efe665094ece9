//! The highest and the lowest running sum over some bins, while rows are added to them.

#[derive(Clone, Copy, Default)]
struct Span {
    sum: f64,
    /// Of the running sums that end at one of its bins.
    high: f64,
    low: f64,
    rows: usize,
}

/// Plain comparisons compile to one instruction, which `f64::max` does not.
#[inline(always)]
pub fn higher(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn lower(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// A segment tree, in which node `i` spans nodes `2i` and `2i + 1`.
#[derive(Default)]
pub struct Prefixes {
    nodes: Vec<Span>,
    first_leaf: usize,
}

impl Prefixes {
    pub fn reset(&mut self, bins: usize) {
        self.first_leaf = bins.next_power_of_two();
        self.nodes.clear();
        self.nodes.resize(2 * self.first_leaf, Span::default());
    }

    /// Each cell is a bin, its number of new rows and their sum. O(min(cells * log bins, bins)).
    #[inline(always)]
    pub fn add(&mut self, cells: impl ExactSizeIterator<Item = (usize, usize, f64)>) {
        let are_few = cells.len() * (self.first_leaf.ilog2() as usize) < self.first_leaf;
        for (bin, rows, sum) in cells {
            let mut node = self.first_leaf + bin;
            let (sum, rows) = (self.nodes[node].sum + sum, self.nodes[node].rows + rows);
            self.nodes[node] = Span {
                sum,
                high: sum,
                low: sum,
                rows,
            };
            while are_few && node > 1 {
                node /= 2;
                self.join(node);
            }
        }
        if !are_few {
            (1..self.first_leaf).rev().for_each(|node| self.join(node));
        }
    }

    /// Among cuts with `least` rows on each side. With 1, an empty side counts too.
    #[inline(always)]
    pub fn extremes(&self, least: usize) -> [f64; 2] {
        let whole = self.nodes[1];
        match least {
            1 => [whole.high, whole.low],
            _ => self.among(1, 0.0, 0, [least, whole.rows.saturating_sub(least)]),
        }
    }

    #[inline(always)]
    fn join(&mut self, node: usize) {
        let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
        self.nodes[node] = Span {
            sum: left.sum + right.sum,
            high: higher(left.high, left.sum + right.high),
            low: lower(left.low, left.sum + right.low),
            rows: left.rows + right.rows,
        };
    }

    /// `sum` and `rows` are of all that lies before the node.
    fn among(&self, node: usize, sum: f64, rows: usize, [fewest, most]: [usize; 2]) -> [f64; 2] {
        let span = self.nodes[node];
        let start = if node < self.first_leaf {
            rows
        } else {
            rows + span.rows
        };
        if rows + span.rows < fewest || start > most {
            [f64::NEG_INFINITY, f64::INFINITY]
        } else if start >= fewest && rows + span.rows <= most {
            [sum + span.high, sum + span.low]
        } else {
            let left = self.nodes[2 * node];
            let first = self.among(2 * node, sum, rows, [fewest, most]);
            let second = self.among(
                2 * node + 1,
                sum + left.sum,
                rows + left.rows,
                [fewest, most],
            );
            [higher(first[0], second[0]), lower(first[1], second[1])]
        }
    }
}
