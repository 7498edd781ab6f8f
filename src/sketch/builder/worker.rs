//! A builder's state as bytes, to pass from a parallel worker to its leader. It is never stored.

use serde::{Deserialize, Serialize};

use super::bloom::BloomFilter;
use super::recovery::RecoveryTable;
use super::{Builder, Mode};
use crate::sketch::format::{self, Decoder};
use crate::sketch::packing::Wire;
use crate::sketch::{Buffer, Config, Host, Result};

/// Precedes the untrimmed sketch.
#[derive(Serialize, Deserialize)]
struct WorkerState<'a> {
    mode: Mode,
    skimmed: bool,
    /// The filter of spilled keys, and how many they are.
    #[serde(borrow)]
    spilled: Option<(&'a [u8], usize)>,
    /// The cells of the table that can list the spilled keys.
    #[serde(borrow)]
    recovery: Option<&'a [u8]>,
}

impl<H: Host> Builder<H> {
    /// Appends the state to `out`, to be sent to another process.
    pub fn serialize(&mut self, out: &mut Buffer<u8, impl Host>) -> Result<()> {
        let sketch = self.untrimmed(*out.allocator());
        let (spilled, recovery) =
            (self.late().map(|late| late.spilled.parts()), self.recovery().map(RecoveryTable::as_bytes));
        WorkerState { mode: self.mode, skimmed: self.skimmed, spilled, recovery }.put(out);
        format::encode_at_own_scale(sketch, out)
    }

    /// The builder whose state [`Self::serialize`] wrote.
    pub fn deserialize(mut bytes: &[u8], host: H) -> Result<Self> {
        let state = WorkerState::take(&mut bytes)?;
        let spilled = state.spilled.map(|(words, keys)| BloomFilter::from_parts(words, keys, host));
        let recovery = state.recovery.map(|cells| RecoveryTable::from_bytes(cells, host));
        let mut builder = Self { skimmed: state.skimmed, ..Self::new(state.mode, Config::default(), host) };
        builder.merge(&Decoder::new(host).open(bytes)?, 1.0, spilled.as_ref(), recovery.as_ref())?;
        Ok(builder)
    }
}
