//! Who gets which action: within a budget, at every budget, or by a rule. Action 0 is no contact.

mod budget;
mod gain;
mod offers;
mod prefixes;
mod priced;
mod tree;

pub use budget::Budget;
pub use gain::{Evidence, Moments, Points, gain_curve};
pub use offers::{Offers, Steps};
pub use priced::best_at_prices;
pub use tree::{Rewards, Tree, bins_of};

use crate::{Error, Result};

fn require(holds: bool) -> Result<()> {
    holds
        .then_some(())
        .ok_or(Error::Mismatch("a policy's arrays do not fit together"))
}
