//! Runs beside an application that writes both the sources and the targets.

mod drawn;
mod races;
#[path = "../support/running.rs"]
mod running;
#[path = "../support/mod.rs"]
mod support;
