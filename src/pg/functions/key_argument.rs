//! A key of any type, as the argument of a scalar function.

use std::marker::PhantomData;

use pgrx::pg_sys::NullableDatum;

use crate::pg::call::{Call, CallSiteCache, Parameter, Signature};
use crate::pg::error::Result;
use crate::pg::key::{Key, KeyReader};
use crate::pg::memory::Context;

/// The call's argument at this place, counting from 0.
pub struct KeyArgument<'call, const PLACE: usize>(NullableDatum, PhantomData<&'call ()>);

impl<'call, const PLACE: usize> Parameter<'call, '_> for KeyArgument<'call, PLACE> {
    fn describe(signature: &mut Signature) {
        assert_eq!(signature.len(), PLACE);
        signature.push("any?".into());
    }

    #[inline(always)]
    unsafe fn take(call: Call<'call>, arguments: &mut &'call [NullableDatum]) -> Result<Self> {
        arguments.split_off_first();
        Ok(Self(call.arguments()[PLACE], PhantomData))
    }
}

/// Reads that argument. Its type is looked up once.
pub struct KeyArgumentReader<'site, const PLACE: usize>(KeyReader<'site>);

impl<'site, const PLACE: usize> CallSiteCache<'site> for KeyArgumentReader<'site, PLACE> {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        KeyReader::new(call.argument_type(PLACE), call.collation(), memory).map(Self)
    }
}

impl<const PLACE: usize> KeyArgumentReader<'_, PLACE> {
    /// None for a key that no join would match.
    #[inline]
    pub fn read(&mut self, KeyArgument(argument, _): KeyArgument<PLACE>) -> Result<Option<Key<'_>>> {
        // SAFETY: a call site's argument types are fixed, and this was made for the one at this place.
        if argument.isnull { Ok(None) } else { unsafe { self.0.read(argument.value) } }
    }
}
