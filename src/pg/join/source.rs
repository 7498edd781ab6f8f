//! The inputs of an analysed query, as the core reads them.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use super::inputs::{Analysis, Refusal};
use super::run::Plan;
use crate::join::{Cycle, Edge, Source, Tree, Visitor};
use crate::pg::error::{Failure, Result};

pub struct QuerySource<'a> {
    analysis: Analysis<'a>,
    /// For each input's rows.
    plans: Vec<Plan<'a>>,
    is_repeatable: Vec<bool>,
    text: &'a CStr,
    key_function: Oid,
}

impl<'a> QuerySource<'a> {
    /// # Safety
    /// The analysis's memory must be the current context for as long as this lives.
    pub unsafe fn new(analysis: Analysis<'a>, text: &'a CStr, key_function: Oid) -> Self {
        let queries = (0..analysis.inputs.len()).map(|input| analysis.rows_query(input, true));
        // SAFETY: as the caller promises. Each query is made anew, and is inspected before planning takes it apart.
        let (is_repeatable, plans) = queries
            .map(|query| unsafe { (!pg_sys::contain_volatile_functions(query.cast()), Plan::new(query, text)) })
            .unzip();
        Self { analysis, plans, is_repeatable, text, key_function }
    }

    pub fn tree(&self) -> std::result::Result<Tree, Refusal> {
        Tree::new(&self.analysis.blocks, self.plans.iter().map(Plan::estimated_rows).collect()).map_err(|Cycle(mut inputs)| {
            inputs.sort_unstable();
            let hint = "Leave out one of its conditions for an upper bound, or join two of the inputs in a subquery, which is then run.";
            let failure = Failure::unestimable_named("the cycle of join conditions among %s", &self.analysis.names_of(&inputs), hint);
            self.analysis.refuse(&inputs, failure)
        })
    }
}

impl Source for QuerySource<'_> {
    type Error = Failure;

    fn read(&mut self, input: usize, visit: &mut Visitor) -> Result<()> {
        self.plans[input].run(visit)
    }

    fn is_repeatable(&self, input: usize) -> bool {
        self.is_repeatable[input]
    }

    fn read_matching_keys(&mut self, tree: &Tree, edge: &Edge, visit: &mut Visitor) -> Result<()> {
        // SAFETY: as for `new`.
        unsafe { Plan::new(self.analysis.matching_keys_query(tree, edge, self.key_function), self.text) }.run(visit)
    }

    fn passes_null_row(&mut self, input: usize) -> Result<bool> {
        let mut passes = self.analysis.inputs[input].late_filters.is_empty();
        if !passes {
            // SAFETY: as for `new`.
            unsafe { Plan::new(self.analysis.null_row_query(input), self.text) }.run(&mut |rows| {
                passes |= rows.len > 0;
                Ok(())
            })?;
        }
        Ok(passes)
    }
}
