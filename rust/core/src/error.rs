//! Everything that can go wrong, in words meant for the Python user.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{name} has {found} rows but {other} has {expected}; pass columns of the same table")]
    Length {
        name: String,
        found: usize,
        other: String,
        expected: usize,
    },

    #[error("{name} has no rows; pass at least one")]
    Empty { name: String },

    #[error(
        "{rows} rows are more than the {limit} that can be ranked at once; \
         feed them in chunks to StreamingAUUC()"
    )]
    TooManyRows { rows: usize, limit: usize },

    #[error("{name} is {} at row {row}; {remedy}", describe(*.value))]
    BadValue {
        name: String,
        row: usize,
        value: f64,
        remedy: &'static str,
    },

    #[error(
        "{name} must be 1 (treated) or 0 (control), but holds {found}, first at row {row}; \
         keep two arms and pass `{name} == <the treated label>`. The estimators, check, report, \
         effects.cross_fit and policy.profit take any arms, with control=<the control's label>"
    )]
    BadTreatment {
        name: String,
        row: usize,
        found: String,
    },

    #[error("propensity is {0}; give the chance of treatment, strictly between 0 and 1")]
    BadPropensity(f64),

    #[error("bag_size is 0; use a whole number of at least 1")]
    EmptyBags,

    #[error(
        "treatment has no {0} rows (with a weight above 0); \
         uplift needs both treated (1) and control (0) rows"
    )]
    MissingArm(&'static str),

    #[error("{what} is {value:e}, too extreme to sum in float64; rescale it to nearer 1")]
    OutOfScale { what: &'static str, value: f64 },

    #[error("the model's parts do not fit together: {0}")]
    BadModel(&'static str),

    #[error("{0}")]
    Mismatch(&'static str),

    #[error("this stream state is damaged ({0}); restore it from a copy or feed the rows again")]
    DamagedState(&'static str),

    #[error("this stream state has format {found}, newer than {known}; upgrade milift_fast")]
    NewerState { found: u32, known: u32 },

    #[error("could not allocate {bytes} bytes; pass fewer rows at once, or use StreamingAUUC()")]
    OutOfMemory { bytes: usize },
}

/// Checks one thing that a model's parts must agree on.
pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Error::BadModel(otherwise))
}

/// Nulls reach the core as NaN, so the two share a name.
pub(crate) fn describe(value: f64) -> String {
    if value.is_nan() {
        "missing (NaN or null)".into()
    } else {
        // `Debug` switches to an exponent where `Display` would print 300 digits.
        format!("{value:?}").trim_end_matches(".0").into()
    }
}
