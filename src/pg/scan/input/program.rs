//! All that is evaluated for a batch: the scan's filter, the grouped columns, and each aggregate's filter and arguments.

use pgrx::pg_sys::{self, Datum, ExprContext, List, Node, NullableDatum, ScanState, TupleTableSlot};

use super::deform::Deformer;
use super::expression::{Compiler, Expression, Interpreted};
use super::page::PageRows;
use super::route::Route;
use super::{Column, MAX_ROWS};
use crate::pg::datum::list;
use crate::pg::memory::Context;
use crate::sketch::{Buffer, collect};

/// What the node needs for each row, as expressions over its child's columns.
pub struct Request<'query> {
    pub grouped: Buffer<*mut Node, Context<'query>>,
    /// Each aggregate's filter conditions, and its key and value.
    pub aggregates: Buffer<(*mut List, *mut List), Context<'query>>,
}

impl<'query> Request<'query> {
    pub fn new(memory: Context<'query>) -> Self {
        Self { grouped: Buffer::new_in(memory), aggregates: Buffer::new_in(memory) }
    }
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Page(PageRows<'a>),
    Slot(*mut TupleTableSlot),
}

impl Rows<'_> {
    /// Lets a little more of the next page load during the work that follows.
    #[inline]
    pub fn prefetch_more(self) {
        if let Self::Page(page) = self {
            page.prefetch_more();
        }
    }

    /// # Safety
    /// As for [`PageRows::store`].
    #[inline(always)]
    pub unsafe fn slot(self, row: usize) -> *mut TupleTableSlot {
        match self {
            // SAFETY: as the caller promises.
            Self::Page(page) => unsafe { page.store(row) },
            Self::Slot(slot) => slot,
        }
    }
}

type Expressions<'query> = Buffer<Expression<'query>, Context<'query>>;

/// The numbers of some of a batch's rows, in order.
#[derive(Clone, Copy)]
struct Selection {
    numbers: [u16; MAX_ROWS],
    len: usize,
}

impl Selection {
    /// The first so many rows.
    fn first(len: usize) -> Self {
        Self { numbers: std::array::from_fn(|number| number as u16), len }
    }

    fn rows(&self) -> &[u16] {
        &self.numbers[..self.len]
    }
}

pub struct Program<'query> {
    compiler: Compiler<'query>,
    filter: Expressions<'query>,
    grouped: Expressions<'query>,
    aggregates: Buffer<(Expressions<'query>, [Expression<'query>; 2]), Context<'query>>,
    passed: Selection,
    passed_aggregate_filter: Selection,
    context: *mut ExprContext,
}

impl<'query> Program<'query> {
    /// For the child's rows, one at a time.
    ///
    /// # Safety
    /// The request and the context must be our node's, and last as long as `memory`.
    pub unsafe fn for_rows(request: &Request, context: *mut ExprContext, memory: Context<'query>) -> Self {
        let compiler = Compiler { columns: Buffer::new_in(memory), deformer: None };
        // SAFETY: as the caller promises.
        unsafe {
            memory.enter(|| Self::new(compiler, Buffer::new_in(memory), request, |expression| expression, context))
        }
    }

    /// For the pages of the scan at the end of the route. None if the way up computes something that must happen once.
    ///
    /// # Safety
    /// As for [`Self::for_rows`], and the route must end in this scan.
    pub unsafe fn for_pages(
        request: &Request,
        route: &Route,
        scan: *mut ScanState,
        context: *mut ExprContext,
        memory: Context<'query>,
    ) -> Option<Self> {
        // SAFETY: as the caller promises.
        memory.enter(|| unsafe {
            let lists = request.aggregates.iter().flat_map(|&(filter, arguments)| [filter.cast(), arguments.cast()]);
            if !lists.chain(request.grouped.iter().copied()).all(|node| can_be_batched(route.translate(node))) {
                return None;
            }
            let deformer = Deformer::new((*(*scan).ss_currentRelation).rd_att, memory);
            let mut compiler = Compiler { columns: Buffer::new_in(memory), deformer: Some(deformer) };
            // The conditions stay in the planner's order, which keeps a leaky one from seeing hidden rows.
            let conditions = (*(*scan).ps.plan).qual;
            let filter = if can_be_batched(conditions.cast()) {
                collect(list::pointers(conditions).map(|condition| compiler.compile(condition)), memory)
            } else {
                collect([compiler.interpreted(Interpreted((*scan).ps.qual))], memory)
            };
            Some(Self::new(compiler, filter, request, |expression| route.translate(expression), context))
        })
    }

    unsafe fn new(
        mut compiler: Compiler<'query>,
        filter: Expressions<'query>,
        request: &Request,
        translate: impl Fn(*mut Node) -> *mut Node,
        context: *mut ExprContext,
    ) -> Self {
        let memory = *compiler.columns.allocator();
        let mut aggregates = Buffer::new_in(memory);
        // SAFETY: the caller's expressions, once translated, are over the compiler's rows.
        let grouped = unsafe {
            for &(filter, arguments) in &request.aggregates {
                let mut compile = |node| compiler.compile(translate(node));
                let filter = collect(list::pointers(filter).map(&mut compile), memory);
                let mut arguments = list::pointers(arguments).map(compile);
                let (key, value) = (arguments.next().expect("there is a key"), arguments.next());
                drop(arguments);
                let one = NullableDatum { value: 1_f64.to_bits().into(), isnull: false };
                aggregates.push((filter, [key, value.unwrap_or_else(|| compiler.constant(one))]));
            }
            collect(request.grouped.iter().map(|&node| compiler.compile(translate(node))), memory)
        };
        let [passed, passed_aggregate_filter] = [Selection::first(0); 2];
        Self { compiler, filter, grouped, aggregates, passed, passed_aggregate_filter, context }
    }

    /// Evaluates the filter, but not for the first `already_passed` rows, and then the grouped columns.
    ///
    /// # Safety
    /// The rows must be of the kind that this was made for, and last as long as the batch.
    pub unsafe fn run<'a>(&'a mut self, rows: Rows<'a>, already_passed: usize) -> Batch<'a, 'query> {
        let (columns, mut len) = (&mut self.compiler.columns, 1);
        // SAFETY: as the caller promises.
        unsafe {
            if let (Rows::Page(page), Some(deformer)) = (rows, &mut self.compiler.deformer) {
                deformer.deform(page, columns);
                len = page.tuples.len();
            }
            self.passed = Selection::first(len);
            narrow(&mut self.passed, already_passed, &self.filter, rows, columns, self.context);
            self.grouped.iter().for_each(|grouped| grouped.evaluate(rows, self.passed.rows(), columns, self.context));
        }
        Batch { program: self, rows }
    }
}

/// Whether it makes no difference in which order, or how often, the expression is evaluated.
///
/// # Safety
/// It must be a planned expression, a list of them, or null.
pub unsafe fn can_be_batched(expression: *mut Node) -> bool {
    // SAFETY: as the caller promises.
    unsafe { !pg_sys::contain_subplans(expression) && !pg_sys::contain_volatile_functions(expression) }
}

/// Drops the rows after the first `exempt` that fail a condition. Each condition sees only rows that passed the others.
unsafe fn narrow(
    selection: &mut Selection,
    exempt: usize,
    conditions: &[Expression],
    rows: Rows,
    columns: &mut [Column],
    context: *mut ExprContext,
) {
    for condition in conditions {
        let (candidates, mut len) = (&mut selection.numbers[exempt..selection.len], 0);
        // SAFETY: the caller has the rows and columns that the conditions were compiled for.
        unsafe { condition.evaluate(rows, candidates, columns, context) };
        let results = &columns[condition.column];
        // Every row is written, and only those that pass are counted, so that there is no branch to mispredict.
        for index in 0..candidates.len() {
            let result = results.get(usize::from(candidates[index]));
            candidates[len] = candidates[index];
            len += usize::from(!result.isnull & (result.value.value() as u8 != 0));
        }
        selection.len = exempt + len;
    }
}

/// Rows that the scan's filter has been applied to.
pub struct Batch<'a, 'query> {
    program: &'a mut Program<'query>,
    rows: Rows<'a>,
}

/// An aggregate's keys and values, which are filled in for these rows.
pub struct Arguments<'a> {
    pub rows: &'a [u16],
    pub keys: &'a Column,
    pub values: &'a Column,
}

impl Arguments<'_> {
    /// The keys and the values, if the rows are the batch's first and have no null.
    #[inline]
    pub fn as_slices(&self) -> Option<[&[Datum]; 2]> {
        let len = self.rows.last().map(|&last| usize::from(last) + 1).filter(|&len| len == self.rows.len())?;
        Some([self.keys.without_nulls(len)?, self.values.without_nulls(len)?])
    }
}

impl<'a> Batch<'a, '_> {
    /// Something to call before each piece of work on the batch. See [`Rows::prefetch_more`].
    pub fn prefetcher(&self) -> impl Fn() + Copy + use<'a> {
        let rows = self.rows;
        move || rows.prefetch_more()
    }

    /// The rows that passed.
    pub fn rows(&self) -> &[u16] {
        self.program.passed.rows()
    }

    pub fn grouped_column(&self, index: usize) -> &Column {
        &self.program.compiler.columns[self.program.grouped[index].column]
    }

    /// Evaluates an aggregate's filter, and its arguments for the rows that pass it.
    pub fn arguments(&mut self, aggregate: usize) -> Arguments<'_> {
        let Program {
            compiler: Compiler { columns, .. }, aggregates, passed, passed_aggregate_filter, context, ..
        } = self.program;
        let (filter, arguments) = &aggregates[aggregate];
        // SAFETY: `run` was promised these rows.
        let rows = unsafe {
            let selection = if filter.is_empty() {
                passed.rows()
            } else {
                *passed_aggregate_filter = *passed;
                narrow(passed_aggregate_filter, 0, filter, self.rows, columns, *context);
                passed_aggregate_filter.rows()
            };
            arguments.iter().for_each(|argument| argument.evaluate(self.rows, selection, columns, *context));
            selection
        };
        Arguments { rows, keys: &columns[arguments[0].column], values: &columns[arguments[1].column] }
    }
}
