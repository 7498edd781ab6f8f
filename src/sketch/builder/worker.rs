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

    /// The builder whose state [`Self::serialize`] wrote. `scratch` is for what is needed only meanwhile.
    pub fn deserialize(bytes: &[u8], host: H, scratch: impl Host) -> Result<Self> {
        let mut builder = Self::new(WorkerState::take(&mut { bytes })?.mode, Config::default(), host);
        builder.add_serialized(bytes, scratch).map(|()| builder)
    }

    /// Takes in another worker's rows, from the state that [`Self::serialize`] wrote.
    pub fn add_serialized(&mut self, mut bytes: &[u8], scratch: impl Host) -> Result<()> {
        let state = WorkerState::take(&mut bytes)?;
        let spilled = state.spilled.map(|(words, keys)| BloomFilter::from_parts(words, keys, scratch));
        let recovery = state.recovery.map(|cells| RecoveryTable::from_bytes(cells, scratch));
        self.skimmed |= state.skimmed;
        self.merge(&Decoder::new(scratch).open(bytes)?, 1.0, spilled.as_ref(), recovery.as_ref())
    }
}
