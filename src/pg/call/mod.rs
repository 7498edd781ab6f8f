//! Calling typed Rust functions through PostgreSQL's version-1 convention.
//!
//! A function's parameters are read in order from its SQL arguments. Before them it may take one `&mut`
//! [`CallSiteCache`]. [`export!`] gives it its C symbols, and a description of its types that a test compares with `sql/`.
//!
//! Three lifetimes say how long memory lasts: `'call` until the result has been used, `'site` while a place in a query
//! can be called, and `'group` as long as an aggregate's state. An exported function must work for any three, so it
//! cannot put a value where it would outlive its memory.

mod function;
mod guard;
mod parameter;
mod record;
mod returned;

use pgrx::pg_sys::{self, Datum, NodeTag, NullableDatum};

pub(super) use self::function::export;
pub use self::function::{CallSiteCache, Function};
pub use self::guard::guard;
pub use self::parameter::{Argument, Internal, Parameter, Signature};
pub use self::record::{BoundsRecord, Record, RecordType, Records};
pub use self::returned::{CText, Returned};
use super::datum::list;
use super::error::Result;
use super::memory::Context;

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Call<'call> {
    info: pg_sys::FunctionCallInfo,
    memory: Context<'call>,
}

impl<'call> Call<'call> {
    /// # Safety
    /// The pointer must be the one that PostgreSQL has just passed, and `'call` must end before the call returns.
    #[inline(always)]
    pub unsafe fn new(info: pg_sys::FunctionCallInfo) -> Self {
        // SAFETY: the caller's context lasts until it has used the result.
        Self { info, memory: unsafe { Context::current() } }
    }

    pub fn info(self) -> pg_sys::FunctionCallInfo {
        self.info
    }

    /// Where results and working space go.
    pub fn memory(self) -> Context<'call> {
        self.memory
    }

    #[inline(always)]
    pub fn arguments(self) -> &'call [NullableDatum] {
        // SAFETY: the call is in progress, and has that many.
        unsafe { (*self.info).args.as_slice((*self.info).nargs as usize) }
    }

    pub fn argument_type(self, index: usize) -> pg_sys::Oid {
        // SAFETY: the call is in progress.
        unsafe { pg_sys::get_fn_expr_argtype((*self.info).flinfo, index as i32) }
    }

    /// Whether the caller passed a node about itself, as an aggregate does and an ordinary expression does not.
    #[inline(always)]
    pub fn has_context(self) -> bool {
        // SAFETY: the call is in progress.
        unsafe { !(*self.info).context.is_null() }
    }

    /// Whether the argument is a constant in the query. A parameter is not: PL/pgSQL changes them between calls.
    pub fn is_constant(self, index: usize) -> bool {
        // SAFETY: the call is in progress, and each node's tag is checked before its cast.
        unsafe {
            let expression = (*(*self.info).flinfo).fn_expr;
            let arguments = match expression.as_ref().map(|node| node.type_) {
                Some(NodeTag::T_FuncExpr) => (*expression.cast::<pg_sys::FuncExpr>()).args,
                Some(NodeTag::T_OpExpr) => (*expression.cast::<pg_sys::OpExpr>()).args,
                _ => return false,
            };
            list::pointers(arguments).nth(index).is_some_and(|argument| pgrx::is_a(argument, NodeTag::T_Const))
        }
    }

    pub fn collation(self) -> pg_sys::Oid {
        // SAFETY: the call is in progress.
        unsafe { (*self.info).fncollation }
    }

    /// Runs the function's body under the guard, and reports its result or its failure. None is NULL.
    ///
    /// # Safety
    /// The Rust frames between PostgreSQL and this call must have nothing to drop.
    #[inline(always)]
    pub unsafe fn run(self, body: impl FnOnce() -> Result<Option<Datum>>) -> Datum {
        // SAFETY: as the caller promises.
        unsafe {
            guard(|| {
                let result = body().unwrap_or_else(|failure| {
                    failure.report((*self.info).context);
                    None
                });
                (*self.info).isnull = result.is_none();
                result.unwrap_or(Datum::null())
            })
        }
    }
}
