//! Whether a condition between two inputs holds just when their keys are equal.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Node, NodeTag, Oid};

use super::inputs::{Analysis, Refusal};
use super::nodes::cast;
use crate::pg::datum::list;
use crate::pg::error::Failure;
use crate::pg::key::KeyReader;

/// If either side has the first type, both are cast to the second, which changes nothing about what is equal.
///
/// The operators that compare a date or a timestamp with a `timestamptz` convert it just as the cast does. An `oid`
/// cannot be a key of a stored sketch, but nothing is stored here.
const KEY_CASTS: [(Oid, Oid); 2] =
    [(pg_sys::TIMESTAMPTZOID, pg_sys::TIMESTAMPTZOID), (pg_sys::OIDOID, pg_sys::INT8OID)];

/// Each side's input and its key.
pub struct Equality(pub [(usize, *mut Node); 2]);

impl Equality {
    /// # Safety
    /// It must be a condition of the analysis's query.
    pub unsafe fn of(condition: *mut Node, analysis: &Analysis) -> Result<Self, Refusal> {
        let refuse = |what, hint| analysis.refuse_condition(condition, &analysis.inputs_of(condition), what, hint);
        // SAFETY: as the caller promises.
        unsafe {
            let operation = cast::<pg_sys::OpExpr>(condition, NodeTag::T_OpExpr).filter(|operation| {
                let name = pg_sys::get_opname(operation.opno);
                !name.is_null() && std::ffi::CStr::from_ptr(name) == c"="
            });
            let sides = operation.iter().flat_map(|operation| list::pointers::<Node>(operation.args));
            let sides =
                sides.filter_map(|side| Some((<[usize; 1]>::try_from(analysis.inputs_of(side)).ok()?[0], side)));
            let (Ok(mut sides), Some(operation)) =
                (<[(usize, *mut Node); 2]>::try_from(Vec::from_iter(sides)), &operation)
            else {
                let hint = "Inputs can be joined only by AND and =, with each side of an = from one input. \
                            Without this condition, the estimate of an inner join is an upper bound.";
                return Err(refuse("%s, which is not an equality between two inputs", hint));
            };

            if pg_sys::contain_volatile_functions(condition) {
                let hint = "A key must be the same each time that it is read. Declare the function STABLE if it is.";
                return Err(refuse("%s, which calls a volatile function", hint));
            }

            let is_standard = is_standard_equality(operation.opno, pg_sys::exprType(sides[0].1));
            for (from, to) in KEY_CASTS {
                if sides.iter().any(|&(_, key)| pg_sys::getBaseType(pg_sys::exprType(key)) == from) {
                    sides.iter_mut().for_each(|(_, key)| *key = cast_if_possible(*key, to));
                }
            }
            let key_type = |key| KeyReader::key_type_of(pg_sys::exprType(key), operation.inputcollid, analysis.memory);
            match sides.map(|(_, key)| key_type(key)) {
                [Ok(a), Ok(b)] if a == b && is_standard => Ok(Self(sides)),
                [Err(failure @ (Failure::UnsupportedKeyType { .. } | Failure::NondeterministicCollation)), _]
                | [_, Err(failure @ (Failure::UnsupportedKeyType { .. } | Failure::NondeterministicCollation))] => {
                    Err(analysis
                        .refuse(&analysis.inputs_of(condition), failure.in_condition(analysis.text_of(condition))))
                }
                _ => Err(refuse("%s, whose = is not that of keys", "Cast both sides to one of the key types.")),
            }
        }
    }
}

/// Whether it is PostgreSQL's own equality for values of this type, alone or beside others that sort with them.
unsafe fn is_standard_equality(operator: Oid, type_oid: Oid) -> bool {
    // SAFETY: these only look things up. Entries of the type cache last forever.
    unsafe {
        let family = (*pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32)).btree_opf;
        operator.to_u32() < pg_sys::FirstGenbkiObjectId
            && pg_sys::get_op_opfamily_strategy(operator, family) == pg_sys::BTEqualStrategyNumber as i32
    }
}

unsafe fn cast_if_possible(key: *mut Node, to: Oid) -> *mut Node {
    let (how, form) = (pg_sys::CoercionContext::COERCION_ASSIGNMENT, pg_sys::CoercionForm::COERCE_EXPLICIT_CAST);
    // SAFETY: the caller has an expression. It gives null if there is no such cast.
    let cast = unsafe { pg_sys::coerce_to_target_type(null_mut(), key, pg_sys::exprType(key), to, -1, how, form, -1) };
    if cast.is_null() { key } else { cast }
}
