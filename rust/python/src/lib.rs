//! The Python binding: it converts arrays, releases the GIL and maps errors.

mod convert;
mod metrics;
mod ops;
mod source;
mod stream;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::metrics::{
        auuc, compare, curve, evaluate, joint_area, joint_corners, quantiles, top_sums,
    };
    #[pymodule_export]
    use super::ops::{bag_loss, bag_sums, fill_budget, partition_bags, uplift_order};
    #[pymodule_export]
    use super::stream::{Stream, check_rows};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
