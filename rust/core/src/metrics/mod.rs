//! Ranking metrics. Each is written once, over [`Ranked`]: sorted rows, or a stream's bins.

mod area;
mod clusters;
mod counts;
mod curves;
mod cuts;
mod groups;
mod joint_curve;
mod local_slope;
mod ranked_rows;
mod responders;
mod separate_curve;
mod variance;

pub use area::{JointCurve, auuc, auuc_of_rows, joint_area};
pub use clusters::{bucket, evaluate_rows};
pub use curves::{Curve, curve, joint_corners};
pub use cuts::{Axis, top_sums};
pub(crate) use groups::Outline;
pub use groups::{Group, Ranked, Sums};
pub use ranked_rows::{CheckedRows, RankedRows};
pub use separate_curve::{Slice, quantiles};
pub use variance::{Estimate, Evaluation, WithReach, compare, evaluate};
pub(crate) use variance::{GainInfluence, Line};
