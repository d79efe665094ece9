//! The Python binding: it converts arrays, releases the GIL and maps errors.

mod boost;
mod convert;
mod ensemble;
mod metrics;
mod ops;
mod parts;
mod policy;
mod serving;
mod source;
mod stream;
mod text;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::boost::Binned;
    #[pymodule_export]
    use super::ensemble::{Ensemble, Members, Ramps, adam_step};
    #[pymodule_export]
    use super::metrics::{
        auuc, buckets, compare, curve, evaluate, evaluate_groups, joint_area, joint_corners,
        quantiles, rate, top_sums,
    };
    #[pymodule_export]
    use super::ops::{bag_loss, bag_sums, partition_bags, uplift_order};
    #[pymodule_export]
    use super::parts::{Linear, RecordScorer, Trees};
    #[pymodule_export]
    use super::policy::{
        Budget, best_actions, best_at_prices, best_tree, bins_of, gain_curve, paying_steps,
    };
    #[pymodule_export]
    use super::serving::{Encoder, Outputs};
    #[pymodule_export]
    use super::stream::{Influences, Stream, check_rows};
    #[pymodule_export]
    use super::text::{md5_prefixes, plain_numbers};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
