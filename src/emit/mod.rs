//! A plan as text: the printer, the formats of `rowsync sql`, and the plan that the library hands out.

mod header;
mod layout;
mod printer;
mod public;
mod script;
mod stateless;
mod templates;

pub use header::locks;
pub use layout::comment;
pub use printer::{Parameters, Printer, Printing};
pub use public::{Hazard, Phase, Plan, PlannedStep, PlannedSync, StepKind};
pub use script::{Format, Script};
