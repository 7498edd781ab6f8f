//! One call of `ams_agg` or `ams_skim_agg`: from columns of arguments to the rows that a builder takes.

use pgrx::pg_sys::{self, ExprContext, Node, NullableDatum, Oid};

use super::input::{Arguments, Interpreted};
use super::plan::AggregateCall;
use crate::pg::aggregate::shape_and_seed;
use crate::pg::datum::list;
use crate::pg::datum::value::ValueType;
use crate::pg::error::Result;
use crate::pg::key::{KeyFormat, KeyReader, Scalar};
use crate::pg::memory::Context;
use crate::sketch::{Buffer, Builder, Config, Entry, Mode, Scale};

pub struct Aggregate<'query> {
    mode: Mode,
    /// Made at the first row, since a key type is refused only then.
    keys: Option<KeyReader<'query>>,
    key_type_and_collation: (Oid, Oid),
    value_type: ValueType,
    /// The width, depth and seed, which the planner has found to be the same for all rows.
    parameters: Buffer<Interpreted, Context<'query>>,
    parameter_values: Buffer<NullableDatum, Context<'query>>,
    expressions: *mut ExprContext,
    memory: Context<'query>,
}

impl<'query> Aggregate<'query> {
    /// # Safety
    /// The call and the context must be of a query that is starting, and last as long as `memory`.
    pub unsafe fn new(call: &AggregateCall, expressions: *mut ExprContext, memory: Context<'query>) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let mut arguments = list::pointers::<Node>(call.arguments);
            let key_type = pg_sys::exprType(arguments.next().expect("there is a key"));
            let value_type = arguments.next().and_then(|value| ValueType::of(pg_sys::exprType(value)));
            let mut parameters = Buffer::new_in(memory);
            parameters.extend(arguments.map(|parameter| Interpreted::new(parameter)));
            Self {
                mode: call.mode,
                keys: None,
                key_type_and_collation: (key_type, call.collation),
                value_type: value_type.unwrap_or(ValueType::Float8),
                parameters,
                parameter_values: Buffer::new_in(memory),
                expressions,
                memory,
            }
        }
    }

    /// Evaluates the parameters, which may have changed since the last scan.
    pub fn start_scan(&mut self) {
        self.parameter_values.clear();
        // SAFETY: they read no row, and their integers are passed by value.
        let values = self.parameters.iter().map(|parameter| unsafe { parameter.evaluate(self.expressions) });
        self.parameter_values.extend(values);
    }

    /// The most memory that a group's state can take, in all and for each row that it has had.
    pub fn state_bytes(&self) -> [usize; 2] {
        // Bad parameters are an error before any state is made.
        let shape = shape_and_seed(&self.parameter_values).map(|(shape, _)| shape);
        shape.map_or([0; 2], |shape| [self.mode.full_state_bytes(shape), self.mode.state_bytes_per_row(shape)])
    }

    pub fn has_decimal_values(&self) -> bool {
        self.value_type == ValueType::Numeric
    }

    /// A builder for a group. It must follow a row that counts, which tells the key type.
    #[cold]
    pub fn new_builder(&self) -> Result<Builder<Context<'query>>> {
        let (shape, seed) = shape_and_seed(&self.parameter_values)?;
        let key_type = self.keys.as_ref().expect("a key has been read").last_key_type();
        Ok(Builder::new(self.mode, Config::new(shape, seed, key_type), self.memory))
    }

    /// The rows as they lie, in the usual case: integer keys and `float8` values, with no null and no row left out.
    #[inline]
    pub fn entries_in_place<'a>(
        &self,
        arguments: &'a Arguments,
    ) -> Option<impl ExactSizeIterator<Item = Entry> + Clone + use<'a>> {
        let (Some(KeyFormat::Scalar(scalar)), ValueType::Float8) = (self.keys.as_ref()?.format(), self.value_type)
        else {
            return None;
        };
        let (read_key, [keys, values]) = (scalar.integer_reader()?, arguments.as_slices()?);
        let entry = move |(&key, value): (_, &pg_sys::Datum)| Entry {
            key: read_key(key),
            value: f64::from_bits(value.value() as u64),
        };
        Some(keys.iter().zip(values).map(entry))
    }

    /// Passes on each row that counts, with its number in the batch.
    #[inline(always)]
    pub fn read(&mut self, arguments: Arguments, add: impl FnMut(usize, Entry, Scale)) -> Result<()> {
        if arguments.rows.is_empty() {
            return Ok(());
        }
        let keys = match &mut self.keys {
            Some(keys) => keys,
            place => {
                place.insert(KeyReader::new(self.key_type_and_collation.0, self.key_type_and_collation.1, self.memory)?)
            }
        };
        // SAFETY: the columns hold this call's arguments, whose types these readers were made for.
        unsafe {
            // Each arm becomes a loop of its own, with the tests of type taken out.
            match (keys.format(), self.value_type) {
                (Some(KeyFormat::Scalar(Scalar::Int8)), ValueType::Float8) => {
                    read_rows(arguments, |key| Ok(Scalar::Int8.try_key(key)), ValueType::Float8, add)
                }
                (Some(KeyFormat::Scalar(Scalar::Int4)), ValueType::Float8) => {
                    read_rows(arguments, |key| Ok(Scalar::Int4.try_key(key)), ValueType::Float8, add)
                }
                (Some(KeyFormat::Scalar(scalar)), value_type) => {
                    read_rows(arguments, |key| Ok(Some(scalar.key(key))), value_type, add)
                }
                (_, value_type) => read_rows(arguments, |key| Ok(keys.read(key)?.map(|key| key.key)), value_type, add),
            }
        }
    }
}

#[inline(always)]
unsafe fn read_rows(
    Arguments { rows, keys, values }: Arguments,
    mut read_key: impl FnMut(pg_sys::Datum) -> Result<Option<u64>>,
    value_type: ValueType,
    mut add: impl FnMut(usize, Entry, Scale),
) -> Result<()> {
    for row in rows.iter().map(|&row| usize::from(row)) {
        let (key, value) = (keys.get(row), values.get(row));
        if !(key.isnull | value.isnull)
            && let Some(key) = read_key(key.value)?
        {
            // SAFETY: the caller has values of this type.
            let (value, scale) = unsafe { value_type.read(value.value)? };
            add(row, Entry { key, value }, scale);
        }
    }
    Ok(())
}
