//! Ranking metrics. Each is written once, over [`Ranked`]: sorted rows, or a stream's bins.

mod area;
mod groups;
mod ranked_rows;
mod responders;

pub use area::{JointCurve, auuc, auuc_of_rows, joint_area};
pub use groups::{Group, Ranked, Sums};
pub use ranked_rows::{CheckedRows, RankedRows};
