//! What `ams_agg`, `ams_skim_agg` and `sum` share: how their states are combined and finished.

mod row;
mod state;
mod step;
mod support;
mod window;

pub use self::row::shape_and_seed;
pub use self::state::serialize;
use self::state::{GroupMemory, GroupState, State, WorkerState};
pub use self::support::{mode_of, transition_function};
use super::call::{Call, CallSiteCache, Internal, export};
use super::datum::varlena::{self, Bytea, StoredSketch};
use super::error::Result;
use super::memory::Context;
use crate::sketch::format::Decoder;
use crate::sketch::{Builder, Config, Mode, Sketch};

impl<'site> CallSiteCache<'site> for Decoder<Context<'site>> {
    fn new(_: Call, memory: Context<'site>) -> Result<Self> {
        Ok(Self::new(memory))
    }
}

fn ams_sum_step<'group>(
    decoder: &mut Decoder<Context>,
    GroupMemory(memory): GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    sketch: Option<StoredSketch>,
) -> Result<Option<GroupState<'group>>> {
    let Some(sketch) = sketch else { return Ok(state) };
    let sketch = decoder.open(sketch.bytes())?;
    let state = state.unwrap_or_else(|| State::start(Builder::new(Mode::Merge, sketch.config, memory), memory));
    state.builder.add_sketch(&sketch)?;
    Ok(Some(state))
}

fn ams_combine<'group>(
    GroupMemory(memory): GroupMemory<'group>,
    scratch: Context,
    state: Option<GroupState<'group>>,
    other: Option<WorkerState>,
) -> Result<Option<GroupState<'group>>> {
    let Some(WorkerState(other)) = other else { return Ok(state) };
    let Some(state) = state else {
        return Ok(Some(State::start(Builder::deserialize(other.bytes(), memory, scratch)?, memory)));
    };
    state.builder.add_serialized(other.bytes(), scratch)?;
    Ok(Some(state))
}

fn ams_serialize<'call>(
    _: GroupMemory,
    memory: Context<'call>,
    state: Option<GroupState>,
) -> Result<Option<Bytea<'call>>> {
    state.map(|state| serialize(&mut state.builder, memory)).transpose()
}

fn ams_deserialize<'call>(
    _: GroupMemory,
    memory: Context<'call>,
    bytes: Bytea,
    _: Internal,
) -> Result<WorkerState<'call>> {
    Ok(WorkerState(memory.leak(Bytea(varlena::concat(&[bytes.bytes()], memory)?))))
}

fn ams_final<'call>(
    _: GroupMemory,
    memory: Context<'call>,
    state: Option<GroupState>,
) -> Result<Sketch<Context<'call>>> {
    Ok(match state {
        Some(State { window: Some(window), .. }) => window.finish(memory),
        Some(State { builder, .. }) => builder.finish(memory),
        None => Sketch::empty(Config::default(), memory),
    })
}

export!(ams_sum_step, ams_combine, ams_serialize, ams_deserialize, ams_final);
