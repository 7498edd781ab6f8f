//! Adding a row to `ams_agg` or `ams_skim_agg`.
//!
//! A guarded call would double the time of a scan, so nearly every row takes a
//! fast path that only reads its datums and appends to a buffer. The general step
//! sees a group's first row, one row in each batch, and whatever is unusual.

use pgrx::pg_sys::{Datum, NullableDatum};

use super::row::{PARAMETERS, Row, RowArguments, RowReader, check_unchanged};
use super::state::{GroupMemory, GroupState, State};
use crate::pg::call::{Argument, Call, export};
use crate::pg::datum::value::ValueType;
use crate::pg::error::Result;
use crate::pg::key::KeyFormat;
use crate::sketch::{Builder, Entry, Mode, Scale};

/// What the general step has found out about a group's rows.
#[derive(Clone, Copy)]
pub struct RowFormat {
    key: KeyFormat,
    value: ValueType,
    parameters: [Datum; PARAMETERS.len()],
}

/// The commonest rows, an integer key and at most a float, in code that calls nothing and so saves no registers.
#[inline(always)]
pub unsafe fn try_integer_row(call: Call) -> Option<Datum> {
    // SAFETY: as for `try_simple_row`. The value's bits are used only if it is a float.
    unsafe {
        let (state, key, value) = match call.arguments() {
            [state, key, value] if !value.isnull => (state, key, f64::from_datum(value.value)),
            [state, key] => (state, key, 1.0),
            _ => return None,
        };
        if state.isnull || key.isnull || !call.has_context() {
            return None;
        }
        let State { row_format, builder, .. } = GroupState::from_datum(state.value);
        let Some(RowFormat { key: KeyFormat::Scalar(scalar), value: ValueType::Float8, .. }) = row_format else {
            return None;
        };
        builder.try_add(Entry { key: scalar.integer_key(key.value)?, value }, Scale::ZERO).then_some(state.value)
    }
}

/// Returns the state if it has dealt with the row. It must not panic or raise an error.
#[inline(always)]
pub unsafe fn try_simple_row(call: Call) -> Option<Datum> {
    let [state @ NullableDatum { isnull: false, .. }, key, rest @ ..] = call.arguments() else { return None };
    if !call.has_context() {
        return None;
    }
    // SAFETY: the general step made the state and a cache that starts with a reader, and found the arguments' types.
    unsafe {
        let State { row_format: Some(format), builder, .. } = GroupState::from_datum(state.value) else { return None };
        let (value, scale) = match (key.isnull, rest) {
            (false, []) => (1.0, Scale::ZERO),
            (false, [NullableDatum { isnull: false, value }, parameters @ ..]) => {
                if parameters.iter().zip(&format.parameters).any(|(given, known)| given.isnull || given.value != *known)
                {
                    return None;
                }
                format.value.try_read(*value)?
            }
            _ => return Some(state.value),
        };
        let key = match format.key {
            KeyFormat::Scalar(scalar) => scalar.try_key(key.value)?,
            KeyFormat::Row(row_type) => call.existing_cache::<RowReader>()?.keys.try_row_key(row_type, key.value)?,
        };
        builder.try_add(Entry { key, value }, scale).then_some(state.value)
    }
}

fn ams_agg_step<'group>(
    reader: &mut RowReader,
    memory: GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    row: RowArguments,
) -> Result<Option<GroupState<'group>>> {
    step(Mode::Plain, reader, memory, state, row)
}

fn ams_skim_agg_step<'group>(
    reader: &mut RowReader,
    memory: GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    row: RowArguments,
) -> Result<Option<GroupState<'group>>> {
    step(Mode::Skim, reader, memory, state, row)
}

export!(ams_agg_step: try_integer_row then try_simple_row, ams_skim_agg_step: try_integer_row then try_simple_row);

#[inline(always)]
pub fn step<'group>(
    mode: Mode,
    reader: &mut RowReader,
    GroupMemory(memory): GroupMemory<'group>,
    state: Option<GroupState<'group>>,
    arguments: RowArguments,
) -> Result<Option<GroupState<'group>>> {
    let Some(Row { entry, scale, config }) = reader.read(arguments)? else { return Ok(state) };
    let state = match state {
        Some(state) => {
            check_unchanged(state.builder.config(), config)?;
            state
        }
        None => {
            let state = State::start(Builder::new(mode, config, memory), memory);
            state.row_format = row_format(reader, arguments);
            state
        }
    };
    state.builder.add_decimal(entry, scale)?;
    Ok(Some(state))
}

/// The format of a row that has just been read.
pub fn row_format(reader: &RowReader, arguments: RowArguments) -> Option<RowFormat> {
    let parameters = std::array::from_fn(|i| arguments.parameters.get(i).map_or(Datum::null(), |given| given.value));
    reader.keys.format().map(|key| RowFormat { key, value: reader.value_type, parameters })
}
