//! The inputs of a query with their filters and keys, and how to say that a query cannot be estimated.

use std::ffi::{CStr, CString};

use pgrx::pg_sys::{self, Node, NodeTag};

use super::flatten::{Entry, Flattened, Path, find_inputs};
use super::nodes;
use crate::join::{Block, Column};
use crate::pg::datum::{list, new_node};
use crate::pg::error::Failure;
use crate::pg::memory::Context;

pub struct Input {
    /// Its number in the range table.
    pub number: usize,
    /// The rows that fail these join nothing.
    pub filters: Vec<*mut Node>,
    /// These come after an outer join that can make the input NULL, and may pass that NULL row.
    pub late_filters: Vec<*mut Node>,
    pub keys: Vec<*mut Node>,
}

pub struct Analysis<'a> {
    pub query: Flattened,
    pub inputs: Vec<Input>,
    pub blocks: Vec<Block>,
    pub memory: Context<'a>,
}

pub struct Refusal {
    pub failure: Failure,
    /// An opened subquery that is the cause, and could be run as one input instead.
    pub in_the_way: Option<Path>,
}

impl Refusal {
    /// For a fault of the entry at this path.
    pub fn inside(path: &[usize], failure: Failure) -> Self {
        Self { failure, in_the_way: (path.len() > 1).then(|| path[..path.len() - 1].to_vec()) }
    }
}

impl<'a> Analysis<'a> {
    /// # Safety
    /// The query's nodes must last as long as `memory`.
    pub unsafe fn new(query: Flattened, memory: Context<'a>) -> Result<Self, Refusal> {
        let mut found = Vec::new();
        // SAFETY: it has a join tree, whose columns are all of its inputs.
        unsafe {
            find_inputs(query.join_tree, false, &mut found);
            // From here on a column means its input's own, whatever join it was named through.
            for column in nodes::columns(query.join_tree).map(|column| &mut *column) {
                (column.varnosyn, column.varattnosyn) = (column.varno as _, column.varattno);
                #[cfg(not(any(feature = "pg14", feature = "pg15")))]
                (column.varnullingrels = std::ptr::null_mut());
            }
            let input =
                |&(number, _)| Input { number, filters: Vec::new(), late_filters: Vec::new(), keys: Vec::new() };
            let mut analysis = Self { inputs: found.iter().map(input).collect(), blocks: Vec::new(), query, memory };
            analysis.find_blocks().map(|()| analysis)
        }
    }

    pub fn entry(&self, input: usize) -> &Entry {
        &self.query.entries[self.inputs[input].number - 1]
    }

    pub fn input_numbered(&self, number: usize) -> usize {
        self.inputs.iter().position(|input| input.number == number).expect("a column is of an input")
    }

    /// The inputs whose columns an expression uses, in order.
    pub fn inputs_of(&self, expression: *mut Node) -> Vec<usize> {
        // SAFETY: it is part of the query.
        let mut inputs = unsafe {
            Vec::from_iter(nodes::columns(expression).map(|column| self.input_numbered((*column).varno as usize)))
        };
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// Makes the expression one of the input's keys, unless it is already.
    pub fn key_column(&mut self, input: usize, expression: *mut Node) -> Column {
        self.find_key_column(input, expression).unwrap_or_else(|| {
            let keys = &mut self.inputs[input].keys;
            keys.push(expression);
            Column { input, index: keys.len() - 1 }
        })
    }

    pub fn find_key_column(&self, input: usize, expression: *mut Node) -> Option<Column> {
        // SAFETY: both are expressions.
        let is_same = |&key: &*mut Node| unsafe { pg_sys::equal(key.cast(), expression.cast()) };
        self.inputs[input].keys.iter().position(is_same).map(|index| Column { input, index })
    }

    /// Refuses because of these inputs. If two of them came out of one subquery, closing it may help.
    pub fn refuse(&self, inputs: &[usize], failure: Failure) -> Refusal {
        let pairs = inputs.iter().flat_map(|&a| inputs.iter().filter(move |&&b| a < b).map(move |&b| [a, b]));
        let shared = pairs.map(|pair| {
            let [a, b] = pair.map(|input| &self.entry(input).path);
            Vec::from_iter(a.iter().zip(b).take_while(|(a, b)| a == b).map(|(&number, _)| number))
        });
        Refusal { failure, in_the_way: shared.filter(|path| !path.is_empty()).max_by_key(Vec::len) }
    }

    /// The same, for a condition. `what` has a `%s` for its text.
    pub fn refuse_condition(
        &self,
        condition: *mut Node,
        inputs: &[usize],
        what: &'static str,
        hint: &'static str,
    ) -> Refusal {
        self.refuse(inputs, Failure::unestimable_named(what, &self.text_of(condition), hint))
    }

    pub fn names_of(&self, inputs: &[usize]) -> CString {
        // SAFETY: every entry has a name.
        let names = inputs
            .iter()
            .map(|&input| unsafe { CStr::from_ptr((*(*self.entry(input).entry).eref).aliasname).to_bytes() });
        CString::new(Vec::from_iter(names).join(&b", "[..])).expect("names have no zero byte")
    }

    pub fn text_of(&self, expression: *mut Node) -> CString {
        // SAFETY: the expression's columns are of these entries. Only the range table of the statement is read.
        unsafe {
            let statement = new_node::<pg_sys::PlannedStmt>(NodeTag::T_PlannedStmt);
            (*statement).rtable = list::of(self.query.entries.iter().map(|known| known.entry));
            let used = self
                .inputs
                .iter()
                .fold(std::ptr::null_mut(), |used, input| pg_sys::bms_add_member(used, input.number as i32));
            let names = pg_sys::select_rtable_names_for_explain((*statement).rtable, used);
            CStr::from_ptr(pg_sys::deparse_expression(
                expression,
                pg_sys::deparse_context_for_plan_tree(statement, names),
                true,
                false,
            ))
            .into()
        }
    }
}
