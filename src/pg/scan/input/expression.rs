//! Evaluating an expression for all the selected rows of a batch.
//!
//! Columns, constants, null tests and calls of built-in strict functions, which cover casts and comparisons, each take
//! one loop. Anything else goes to PostgreSQL's interpreter, a row at a time.

use std::ffi::c_int;
use std::ptr;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, ExprContext, ExprState, FunctionCallInfo, List, Node, NodeTag, NullableDatum, Oid};

use super::Column;
use super::deform::Deformer;
use super::program::Rows;
use crate::pg::datum::{NULL, list};
use crate::pg::memory::Context;
use crate::sketch::Buffer;

/// An expression that PostgreSQL evaluates.
#[derive(Clone, Copy)]
pub struct Interpreted(pub *mut ExprState);

impl Interpreted {
    /// # Safety
    /// It must be a planned expression with no subplan. The result lasts as long as the current memory context.
    pub unsafe fn new(expression: *mut Node) -> Self {
        // SAFETY: as the caller promises. With no parent, it assumes nothing about the slots that it reads.
        Self(unsafe { pg_sys::ExecInitExpr(expression.cast(), ptr::null_mut()) })
    }

    /// # Safety
    /// The context must hold the row that it refers to.
    pub unsafe fn evaluate(self, context: *mut ExprContext) -> NullableDatum {
        // SAFETY: as the caller promises. The closure holds nothing to drop.
        unsafe { pg_guard_ffi_boundary(|| self.evaluate_unguarded(context)) }
    }

    #[inline(always)]
    unsafe fn evaluate_unguarded(self, context: *mut ExprContext) -> NullableDatum {
        let mut result = NULL;
        // SAFETY: this is `ExecEvalExpr`, which is inline in C. Every state has the function.
        result.value = unsafe { (*self.0).evalfunc.unwrap_unchecked()(self.0, context, &mut result.isnull) };
        result
    }
}

enum Operation {
    /// Reads no column, so it is evaluated once for a batch.
    Constant(Interpreted),
    /// A strict function of one or two columns.
    Call(FunctionCallInfo, [usize; 2]),
    /// The cast of an `integer` or a `bigint` column, which most values go through.
    ToFloat {
        argument: usize,
        is_bigint: bool,
    },
    NullTest {
        argument: usize,
        wants_null: bool,
    },
    Interpret {
        expression: Interpreted,
        /// The interpreter returns `ctid` as a pointer into the slot, which the next row overwrites.
        is_tid: bool,
    },
}

/// The steps that compute a column. Each fills a later column than those that it reads.
pub struct Expression<'query> {
    steps: Buffer<(Operation, usize), Context<'query>>,
    pub column: usize,
}

impl Expression<'_> {
    /// Fills its column for the selected rows, and evaluates nothing that can fail for any other.
    ///
    /// # Safety
    /// The rows and columns must be those that it was compiled for.
    pub unsafe fn evaluate(&self, rows: Rows, selected: &[u16], columns: &mut [Column], context: *mut ExprContext) {
        if self.steps.is_empty() || selected.is_empty() {
            return;
        }
        // SAFETY: as the caller promises. Nothing under the guard has a destructor.
        unsafe {
            pg_guard_ffi_boundary(|| {
                for (operation, column) in &self.steps {
                    let (inputs, rest) = columns.split_at_mut(*column);
                    operation.run(rows, selected, inputs, &mut rest[0], context);
                }
            });
        }
    }
}

impl Operation {
    unsafe fn run(&self, rows: Rows, selected: &[u16], inputs: &[Column], out: &mut Column, context: *mut ExprContext) {
        // pgrx's own binding would put a guard inside the caller's.
        unsafe extern "C-unwind" {
            fn datumCopy(value: pg_sys::Datum, by_value: bool, len: c_int) -> pg_sys::Datum;
        }
        let mut selected = selected.iter().map(|&row| usize::from(row));
        // SAFETY: the caller is under the guard, with the rows that this was compiled for.
        unsafe {
            match *self {
                Self::Constant(constant) => {
                    let value = constant.evaluate_unguarded(context);
                    selected.for_each(|row| out.set(row, value));
                }
                Self::Call(call, arguments) => {
                    let (function, [first, second]) =
                        ((*(*call).flinfo).fn_addr.unwrap_unchecked(), arguments.map(|i| &inputs[i]));
                    let places = (&raw mut (*call).args).cast::<NullableDatum>();
                    for row in selected {
                        let result = if first.nulls[row] || second.nulls[row] {
                            NULL
                        } else {
                            ((*places).value, (*places.add(1)).value, (*call).isnull) =
                                (first.values[row], second.values[row], false);
                            NullableDatum { value: function(call), isnull: (*call).isnull }
                        };
                        out.set(row, result);
                    }
                }
                Self::ToFloat { argument, is_bigint } => {
                    let integers = &inputs[argument];
                    // It cannot fail, so it skips no row, which is faster.
                    let len = selected.next_back().map_or(0, |last| last + 1);
                    let pairs = out.values.iter_mut().zip(integers.values[..len].iter().map(|datum| datum.value()));
                    // A loop of its own lets 32-bit integers convert in vectors, which 64-bit ones do only with AVX-512.
                    match is_bigint {
                        true => pairs.for_each(|(float, bits)| *float = (bits as i64 as f64).to_bits().into()),
                        false => pairs.for_each(|(float, bits)| *float = f64::from(bits as i32).to_bits().into()),
                    }
                    out.nulls[..len].copy_from_slice(&integers.nulls[..len]);
                }
                Self::NullTest { argument, wants_null } => selected.for_each(|row| {
                    out.set(
                        row,
                        NullableDatum { value: (inputs[argument].nulls[row] == wants_null).into(), isnull: false },
                    );
                }),
                Self::Interpret { expression, is_tid } => selected.for_each(|row| {
                    (*context).ecxt_scantuple = rows.slot(row);
                    let mut result = expression.evaluate_unguarded(context);
                    if is_tid && !result.isnull {
                        result.value = datumCopy(result.value, false, size_of::<pg_sys::ItemPointerData>() as c_int);
                    }
                    out.set(row, result);
                }),
            }
        }
    }
}

/// Turns expressions into steps, and holds the columns that they use.
pub struct Compiler<'query> {
    pub columns: Buffer<Column, Context<'query>>,
    /// Absent if the rows come in slots.
    pub deformer: Option<Deformer<'query>>,
}

impl<'query> Compiler<'query> {
    /// An expression that is the same for every row.
    pub fn constant(&mut self, value: NullableDatum) -> Expression<'query> {
        Expression { steps: Buffer::new_in(*self.columns.allocator()), column: add_column(&mut self.columns, value) }
    }

    pub fn interpreted(&mut self, expression: Interpreted) -> Expression<'query> {
        let mut compiled = self.constant(NULL);
        compiled.steps.push((Operation::Interpret { expression, is_tid: false }, compiled.column));
        compiled
    }

    /// # Safety
    /// It must be a planned expression over the rows to come, with no subplan and no volatile function.
    /// The current memory context must be the query's.
    pub unsafe fn compile(&mut self, expression: *mut Node) -> Expression<'query> {
        // SAFETY: as the caller promises.
        unsafe {
            if self.deformer.is_none() {
                return self.interpreted(Interpreted::new(expression));
            }
            let mut steps = Buffer::new_in(*self.columns.allocator());
            Expression { column: self.add_steps(expression, &mut steps), steps }
        }
    }

    /// Returns the column that will hold the result.
    unsafe fn add_steps(&mut self, node: *mut Node, steps: &mut Buffer<(Operation, usize), Context<'query>>) -> usize {
        // SAFETY: the node's tag is checked before each cast.
        let operation = unsafe {
            pg_sys::check_stack_depth();
            match (*node).type_ {
                NodeTag::T_Var
                    if let (number @ 1.., Some(deformer)) =
                        ((*node.cast::<pg_sys::Var>()).varattno, &mut self.deformer) =>
                {
                    return deformer.column_of(number as usize, || add_column(&mut self.columns, NULL));
                }
                NodeTag::T_Const => {
                    let pg_sys::Const { constvalue: value, constisnull: isnull, .. } = *node.cast();
                    return add_column(&mut self.columns, NullableDatum { value, isnull });
                }
                NodeTag::T_RelabelType => {
                    return self.add_steps((*node.cast::<pg_sys::RelabelType>()).arg.cast(), steps);
                }
                _ if !pg_sys::contain_var_clause(node) => Operation::Constant(Interpreted::new(node)),
                NodeTag::T_NullTest if !(*node.cast::<pg_sys::NullTest>()).argisrow => {
                    let test = &*node.cast::<pg_sys::NullTest>();
                    let wants_null = test.nulltesttype == pg_sys::NullTestType::IS_NULL;
                    Operation::NullTest { argument: self.add_steps(test.arg.cast(), steps), wants_null }
                }
                _ if let Some((call, arguments)) = simple_call(node) => {
                    let mut columns = list::pointers::<Node>(arguments).map(|argument| self.add_steps(argument, steps));
                    let first = columns.next().expect("it has an argument");
                    match (*(*call).flinfo).fn_oid.to_u32() {
                        pg_sys::F_FLOAT8_INT4 => Operation::ToFloat { argument: first, is_bigint: false },
                        pg_sys::F_FLOAT8_INT8 => Operation::ToFloat { argument: first, is_bigint: true },
                        _ => Operation::Call(call, [first, columns.next().unwrap_or(first)]),
                    }
                }
                _ => Operation::Interpret {
                    expression: Interpreted::new(node),
                    is_tid: pg_sys::getBaseType(pg_sys::exprType(node)) == pg_sys::TIDOID,
                },
            }
        };
        let column = add_column(&mut self.columns, NULL);
        steps.push((operation, column));
        column
    }
}

fn add_column(columns: &mut Buffer<Column, Context>, value: NullableDatum) -> usize {
    columns.push(Column::filled_with(value));
    columns.len() - 1
}

/// Prepares a call of a strict built-in function of one or two arguments, and returns it with those arguments.
///
/// The right to call it was checked when the interpreter was given the same expression, as the query started.
unsafe fn simple_call(node: *mut Node) -> Option<(FunctionCallInfo, *mut List)> {
    // SAFETY: the node's tag is checked before its cast, and the call has room for two arguments.
    unsafe {
        let (function, collation, arguments): (Oid, Oid, *mut List) = match (*node).type_ {
            NodeTag::T_FuncExpr => {
                node.cast::<pg_sys::FuncExpr>().as_ref().map(|call| (call.funcid, call.inputcollid, call.args))?
            }
            NodeTag::T_OpExpr => {
                node.cast::<pg_sys::OpExpr>().as_ref().map(|call| (call.opfuncid, call.inputcollid, call.args))?
            }
            _ => return None,
        };
        let count = list::pointers::<Node>(arguments).len();
        if function.to_u32() >= pg_sys::FirstGenbkiObjectId
            || !(1..=2).contains(&count)
            || !pg_sys::func_strict(function)
        {
            return None;
        }
        let info = pg_sys::palloc0(size_of::<pg_sys::FmgrInfo>()).cast::<pg_sys::FmgrInfo>();
        pg_sys::fmgr_info(function, info);
        (*info).fn_expr = node.cast();
        let bytes = size_of::<pg_sys::FunctionCallInfoBaseData>() + 2 * size_of::<NullableDatum>();
        let call: FunctionCallInfo = pg_sys::palloc0(bytes).cast();
        ((*call).flinfo, (*call).fncollation, (*call).nargs) = (info, collation, count as i16);
        Some((call, arguments))
    }
}
