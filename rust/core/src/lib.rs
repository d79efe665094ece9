//! The algorithms of `milift_fast`, on slices.
//!
//! Every entry point validates its input or states what it needs, and no result depends on the
//! number of threads.

pub mod bags;
pub mod boost;
mod census;
mod column;
mod cpu;
pub mod encoding;
pub mod ensemble;
mod error;
mod flags;
mod hashes;
mod keys;
mod lanes;
pub mod loss;
mod memory;
pub mod metrics;
mod numbers;
mod parallel;
pub mod parts;
mod path;
pub mod policy;
pub mod rate;
mod rows;
mod sort;
pub mod stream;

pub use census::Census;
pub use column::{Column, Values};
pub use error::{Error, Result};
pub use hashes::md5_prefixes;
pub use keys::{Float, Scores};
pub use numbers::plain_numbers;
pub use path::Path;
use rows::{CONTROL, TREATED};
pub use rows::{Propensity, Rows, WeightKind};
use sort::MAX_ROWS;
pub use sort::uplift_order;
