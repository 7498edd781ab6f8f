//! What the tests, benchmarks and demo share.

pub mod data;
pub mod hostile;
pub mod joins;
pub mod reference;
mod server;
mod session;
pub mod sketches;
pub mod trial;

use std::path::{Path, PathBuf};

pub use server::Server;
pub use session::Session;

/// A path from the top of the checkout.
pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}
