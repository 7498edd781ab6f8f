//! `ams_agg` and `sum` over a frame whose start moves.
//!
//! A state starts with a [`Window`]. At the first part that it refuses, the state becomes an ordinary one. From then
//! on the inverse functions return NULL, which makes PostgreSQL compute the next frame afresh.

use allocator_api2::boxed::Box;
use pgrx::pg_sys::{self, NodeTag};

use super::row::{Row, RowArguments, RowReader, check_unchanged};
use super::state::{GroupMemory, GroupState, State};
use super::step::{row_format, step, try_integer_row, try_simple_row};
use crate::pg::call::{Call, CallSiteCache, export};
use crate::pg::datum::varlena::StoredSketch;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::format::Decoder;
use crate::sketch::{Builder, Config, Mode, Window};

/// Keeps a call site from filling windows that will only be thrown away, as a builder fills faster.
struct Backoff {
    /// How many more states start without a window.
    frames: u64,
}

impl CallSiteCache<'_> for Backoff {
    fn new(call: Call, _: Context) -> Result<Self> {
        // SAFETY: the call is in progress, and the node's tag is checked before its cast.
        let never_removes = unsafe {
            let node = (*call.info()).context;
            pgrx::is_a(node, NodeTag::T_WindowAggState)
                && (*node.cast::<pg_sys::WindowAggState>()).frameOptions as u32 & pg_sys::FRAMEOPTION_EXCLUSION != 0
        };
        Ok(Self { frames: if never_removes { u64::MAX } else { 0 } })
    }
}

impl Backoff {
    /// Where every part is refused, this makes the failed tries too rare to matter.
    const FEWEST_FRAMES: u64 = 16;

    /// A state of no parts, with a window unless this frame is skipped. A moving aggregate's state cannot be NULL.
    fn start<'group>(
        &mut self,
        mode: Mode,
        new_window: fn(Context<'group>) -> Window<Context<'group>>,
        memory: Context<'group>,
    ) -> GroupState<'group> {
        let state = State::start(Builder::new(mode, Config::default(), memory), memory);
        match self.frames {
            0 => state.window = Some(Box::new_in(new_window(memory), memory)),
            _ => self.frames -= 1,
        }
        state
    }

    /// Makes the state an ordinary one. The part that it refused will stay until those before it have left.
    fn give_up(&mut self, state: &mut State) -> Result<()> {
        if let Some(window) = state.window.take() {
            self.frames = window.parts().max(Self::FEWEST_FRAMES);
            state.builder = Box::into_inner(window).into_builder()?;
        }
        Ok(())
    }
}

/// The fast paths take a call site's cache for a [`RowReader`], so that must come first.
#[repr(C)]
struct RowSite<'site> {
    reader: RowReader<'site>,
    backoff: Backoff,
}

impl<'site> CallSiteCache<'site> for RowSite<'site> {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        Ok(Self { reader: RowReader::new(call, memory)?, backoff: Backoff::new(call, memory)? })
    }
}

fn ams_agg_enter<'group>(
    RowSite { reader, backoff }: &mut RowSite,
    memory: GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    arguments: RowArguments,
) -> Result<Option<GroupState<'group>>> {
    let state = state.unwrap_or_else(|| backoff.start(Mode::Plain, Window::of_rows, memory.0));
    if let Some(window) = &mut state.window {
        let Some(Row { entry, scale, config }) = reader.read(arguments)? else { return Ok(Some(state)) };
        check_unchanged(window.config(), config)?;
        if window.add_row(config, entry, scale)? {
            return Ok(Some(state));
        }
        backoff.give_up(state)?;
        state.row_format = row_format(reader, arguments).filter(|_| state.builder.config().shape.is_some());
    }
    if state.builder.config().shape.is_none() {
        // No row has counted yet, and the first that does must set up the state.
        return Ok(step(Mode::Plain, reader, memory, None, arguments)?.or(Some(state)));
    }
    step(Mode::Plain, reader, memory, Some(state), arguments)
}

fn ams_agg_leave<'group>(
    reader: &mut RowReader,
    _: GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    arguments: RowArguments,
) -> Result<Option<GroupState<'group>>> {
    leave(state, |window| match reader.read(arguments)? {
        Some(Row { entry, scale, config }) => Ok(window.remove_row(config, entry, scale)?),
        None => Ok(true),
    })
}

fn ams_sum_enter<'group>(
    (decoder, backoff): &mut (Decoder<Context>, Backoff),
    GroupMemory(memory): GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    sketch: Option<StoredSketch>,
) -> Result<GroupState<'group>> {
    let state = state.unwrap_or_else(|| backoff.start(Mode::Merge, Window::of_sketches, memory));
    let Some(sketch) = sketch else { return Ok(state) };
    let sketch = decoder.open(sketch.bytes())?;
    if !state.window.as_mut().map_or(Ok(false), |window| window.add_sketch(&sketch))? {
        backoff.give_up(state)?;
        state.builder.add_sketch(&sketch)?;
    }
    Ok(state)
}

fn ams_sum_leave<'group>(
    decoder: &mut Decoder<Context>,
    _: GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    sketch: Option<StoredSketch>,
) -> Result<Option<GroupState<'group>>> {
    leave(state, |window| match sketch {
        Some(sketch) => Ok(window.remove_sketch(&decoder.open(sketch.bytes())?)?),
        None => Ok(true),
    })
}

/// The state, if it has a window and the part could be removed from it.
fn leave<'group>(
    mut state: Option<GroupState<'group>>,
    remove: impl FnOnce(&mut Window<Context<'group>>) -> Result<bool>,
) -> Result<Option<GroupState<'group>>> {
    let is_removed = state.as_mut().and_then(|state| state.window.as_deref_mut()).map_or(Ok(false), remove)?;
    Ok(state.filter(|_| is_removed))
}

export!(ams_agg_enter: try_integer_row then try_simple_row, ams_agg_leave, ams_sum_enter, ams_sum_leave);
