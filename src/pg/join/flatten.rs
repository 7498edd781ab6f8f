//! Opening the views, subqueries and CTEs that are only joins themselves, as the planner would.
//!
//! The result has one range table for all query levels, and one join tree whose conditions refer straight to the inputs.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, FromExpr, JoinExpr, Node, NodeTag, Query, RTEKind, RangeTblEntry, TargetEntry};

use super::inputs::Refusal;
use super::nodes::{cast, copy, replace_columns};
use super::parse::clause_that_changes_the_count;
use super::{ctes, queries};
use crate::pg::datum::list;
use crate::pg::error::Failure;
use crate::pg::memory::check_interrupts;

/// Far more than a real query has. CTEs that each use the last one twice would otherwise be opened until memory ran out.
const MAX_ENTRIES: usize = 5000;

/// Names a range table entry by its number at each level, from the top query down.
pub type Path = Vec<usize>;

pub struct Entry {
    pub entry: *mut RangeTblEntry,
    /// The privileges that it needs, which from PostgreSQL 16 are apart from it. Null if there are none.
    #[cfg_attr(any(feature = "pg14", feature = "pg15"), expect(dead_code))]
    pub permissions: *mut Node,
    pub path: Path,
}

pub struct Flattened {
    pub top: *mut Query,
    /// An entry's number is its place here plus one.
    pub entries: Vec<Entry>,
    pub join_tree: *mut Node,
}

impl Flattened {
    /// # Safety
    /// It must be a rewritten `SELECT`, which this takes apart.
    pub unsafe fn new(mut query: *mut Query, closed: &[Path]) -> Result<Self, Refusal> {
        // SAFETY: as the caller promises.
        unsafe {
            if (*(*query).jointree).fromlist.is_null() {
                // With no FROM there is one row to filter.
                let one_row = queries::from_subqueries(&[queries::select(Vec::new(), &[], &[])], &[], &[]);
                ((*query).rtable, (*(*query).jointree).fromlist) = ((*one_row).rtable, (*(*one_row).jointree).fromlist);
            }
            ctes::check_repeatable(query).map_err(|failure| Refusal { failure, in_the_way: None })?;
            let mut flattened = Self { top: query, entries: Vec::new(), join_tree: null_mut() };
            query = flattened.add_level(query, &[], closed)?;
            flattened.join_tree = (*query).jointree.cast();
            Ok(flattened)
        }
    }

    /// Renumbers a query's entries, adds them, and opens those that can be. Its join tree and columns then refer to ours.
    unsafe fn add_level(&mut self, query: *mut Query, path: &[usize], closed: &[Path]) -> Result<*mut Query, Refusal> {
        // SAFETY: the caller has a query whose references to CTEs are as if it were the top one.
        unsafe {
            pg_sys::check_stack_depth();
            check_interrupts();
            if self.entries.len() > MAX_ENTRIES {
                let failure = Failure::unestimable("thousands of inputs", "Store parts of the join in tables first.");
                return Err(Refusal { failure, in_the_way: None });
            }
            let permissions = check_permissions(query);
            pg_sys::OffsetVarNodes(query.cast(), self.entries.len() as i32, 0);
            for (index, entry) in list::pointers::<RangeTblEntry>((*query).rtable).enumerate() {
                self.entries.push(Entry {
                    entry,
                    permissions: permissions[index],
                    path: [path, &[index + 1]].concat(),
                });
            }
            // Columns of a join, as from USING, are looked up by number in the query's own range table.
            (*query).rtable = list::of(self.entries.iter().map(|known| known.entry));
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            self.check_whole_rows(query, path)?;
            (*query).jointree = without_join_columns(query, (*query).jointree.cast()).cast();
            (*query).targetList = without_join_columns(query, (*query).targetList.cast()).cast();

            let mut inputs = Vec::new();
            find_inputs((*query).jointree.cast(), false, &mut inputs);
            for (number, is_nullable) in inputs {
                let Entry { entry, path, .. } = &self.entries[number - 1];
                let (entry, path) = (*entry, path.clone());
                self.prepare_input(&mut *entry).map_err(|failure| Refusal::inside(&path, failure))?;
                let will_open = |entry| !closed.contains(&path) && self.is_only_a_join(entry);
                if let Some(subquery) = ctes::as_subquery(self.top, entry, will_open) {
                    *entry = subquery;
                }
                if will_open(entry) {
                    self.open(query, number, is_nullable, closed)?;
                }
            }
            Ok(query)
        }
    }

    /// An outer join makes the whole row of a join under it NULL, which its columns alone cannot show.
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    unsafe fn check_whole_rows(&self, query: *mut Query, path: &[usize]) -> Result<(), Refusal> {
        // SAFETY: the caller has a query whose columns refer to our entries.
        unsafe {
            let (is_top, columns) = (path.is_empty(), super::nodes::columns);
            let outputs = if is_top { null_mut() } else { (*query).targetList.cast() };
            for column in columns((*query).jointree.cast()).chain(columns(outputs)).map(|column| &*column) {
                let entry = &*self.entries[column.varno as usize - 1].entry;
                if column.varattno == 0 && entry.rtekind == RTEKind::RTE_JOIN && !column.varnullingrels.is_null() {
                    let failure = Failure::unestimable_named(
                        "the whole row of %s, a join that an outer join can make NULL",
                        std::ffi::CStr::from_ptr((*entry.eref).aliasname),
                        "Name its columns instead.",
                    );
                    return Err(Refusal { failure, in_the_way: (!is_top).then(|| path.to_vec()) });
                }
            }
            Ok(())
        }
    }

    /// Checks that the entry can be read by itself.
    unsafe fn prepare_input(&self, entry: &mut RangeTblEntry) -> Result<(), Failure> {
        // SAFETY: the caller has an entry of the join tree.
        unsafe {
            let name = std::ffi::CStr::from_ptr((*entry.eref).aliasname);
            let mut expressions =
                queries::expressions_of(entry).into_iter().filter(|&node| node != entry.securityQuals.cast());
            if expressions.any(|node| pg_sys::contain_vars_of_level(node, 0))
                || pg_sys::contain_vars_of_level(entry.subquery.cast(), 1)
            {
                return Err(Failure::unestimable_named(
                    "the LATERAL reference in %s",
                    name,
                    "Put the two in one subquery, which is run.",
                ));
            }
            entry.lateral = false;
            Ok(())
        }
    }

    /// A security barrier stays closed, so that the caller's filters see only the rows that it lets through.
    unsafe fn is_only_a_join(&self, entry: *mut RangeTblEntry) -> bool {
        // SAFETY: the caller has an entry.
        unsafe {
            let entry = &*entry;
            let Some(query) = entry.subquery.as_ref().filter(|_| entry.rtekind == RTEKind::RTE_SUBQUERY) else {
                return false;
            };
            let mut inputs = Vec::new();
            find_inputs(query.jointree.cast(), false, &mut inputs);
            let may_hold_a_join = match inputs[..] {
                [] => false,
                [(only, _)] => list::pointers::<RangeTblEntry>(query.rtable)
                    .nth(only - 1)
                    .is_some_and(|only| (*only).rtekind == RTEKind::RTE_CTE || self.is_only_a_join(only)),
                _ => true,
            };
            may_hold_a_join
                && !entry.security_barrier
                && entry.securityQuals.is_null()
                && clause_that_changes_the_count(query).is_none()
                && !(query.hasAggs || query.hasWindowFuncs)
                && ctes::check_repeatable(entry.subquery).is_ok()
                && !pg_sys::contain_volatile_functions(query.targetList.cast())
        }
    }

    /// Puts a subquery's join tree in its place, and its columns' expressions in theirs.
    unsafe fn open(
        &mut self,
        query: *mut Query,
        number: usize,
        is_nullable: bool,
        closed: &[Path],
    ) -> Result<(), Refusal> {
        // SAFETY: the caller has the number of a subquery in this query's join tree.
        unsafe {
            let (subquery, path) =
                (copy((*self.entries[number - 1].entry).subquery), self.entries[number - 1].path.clone());
            ctes::move_to_top(subquery, self.top);
            // This reaches the CTEs too, which the two queries now share.
            pg_sys::IncrementVarSublevelsUp(subquery.cast(), -1, 1);
            let subquery = self.add_level(subquery, &path, closed)?;
            let columns = Vec::from_iter(
                list::pointers::<TargetEntry>((*subquery).targetList).map(|column| (*column).expr.cast::<Node>()),
            );

            let mut can_open = true;
            let mut column_for = |var: &pg_sys::Var, is_needed: bool| {
                // Under an outer join, a column must be NULL when its input's columns are.
                let column = columns.get((var.varattno as usize).wrapping_sub(1)).copied();
                let column = column.filter(|&column| !is_nullable || is_null_with_its_columns(column));
                can_open &= column.is_some() || !is_needed;
                column.unwrap_or_else(|| pg_sys::makeNullConst(var.vartype, var.vartypmod, var.varcollid).cast())
            };
            (*query).jointree = replace_columns((*query).jointree.cast(), number, |var| column_for(var, true)).cast();
            // The top query's columns are not used.
            (*query).targetList =
                replace_columns((*query).targetList.cast(), number, |var| column_for(var, path.len() > 1)).cast();
            if !can_open {
                return Err(Refusal { failure: Failure::unestimable("this subquery", ""), in_the_way: Some(path) });
            }
            replace_input(&mut *(&raw mut (*query).jointree).cast(), number, (*subquery).jointree.cast());
            Ok(())
        }
    }
}

/// # Safety
/// It must be an expression.
pub unsafe fn is_null_with_its_columns(expression: *mut Node) -> bool {
    // SAFETY: as the caller promises.
    unsafe { pg_sys::contain_var_clause(expression) && !pg_sys::contain_nonstrict_functions(expression) }
}

/// Raises an error unless the caller may read all that this level of the query does. Returns what each entry needs.
unsafe fn check_permissions(query: *mut Query) -> Vec<*mut Node> {
    // SAFETY: the caller has a rewritten query.
    unsafe {
        let entries = list::pointers::<RangeTblEntry>((*query).rtable);
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        {
            pg_sys::ExecCheckRTPerms((*query).rtable, true);
            entries.map(|_| null_mut()).collect()
        }
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        {
            pg_sys::ExecCheckPermissions((*query).rtable, (*query).rteperminfos, true);
            let all = Vec::from_iter([null_mut()].into_iter().chain(list::pointers((*query).rteperminfos)));
            entries.map(|entry| all[(*entry).perminfoindex as usize]).collect()
        }
    }
}

unsafe fn without_join_columns(query: *mut Query, node: *mut Node) -> *mut Node {
    // SAFETY: the caller has a part of this query.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        return pg_sys::flatten_join_alias_vars(query, node);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        {
            // Marks of the outer joins that can make a column NULL would need the planner's state to be moved.
            for column in super::nodes::columns(node) {
                (*column).varnullingrels = null_mut();
            }
            pg_sys::flatten_join_alias_vars(null_mut(), query, node)
        }
    }
}

/// Lists the numbers of the inputs of a join tree, and whether an outer join can make each NULL.
///
/// # Safety
/// It must be a join tree.
pub unsafe fn find_inputs(node: *mut Node, is_nullable: bool, found: &mut Vec<(usize, bool)>) {
    // SAFETY: as the caller promises.
    unsafe {
        pg_sys::check_stack_depth();
        if let Some(input) = cast::<pg_sys::RangeTblRef>(node, NodeTag::T_RangeTblRef) {
            found.push((input.rtindex as usize, is_nullable));
        } else if let Some(from) = cast::<FromExpr>(node, NodeTag::T_FromExpr) {
            list::pointers(from.fromlist).for_each(|item| find_inputs(item, is_nullable, found));
        } else if let Some(join) = cast::<JoinExpr>(node, NodeTag::T_JoinExpr) {
            use pg_sys::JoinType::{JOIN_INNER, JOIN_LEFT, JOIN_RIGHT};
            find_inputs(join.larg, is_nullable || !matches!(join.jointype, JOIN_INNER | JOIN_LEFT), found);
            find_inputs(join.rarg, is_nullable || !matches!(join.jointype, JOIN_INNER | JOIN_RIGHT), found);
        }
    }
}

unsafe fn replace_input(place: &mut *mut Node, number: usize, with: *mut Node) {
    // SAFETY: the caller has a join tree.
    unsafe {
        if cast::<pg_sys::RangeTblRef>(*place, NodeTag::T_RangeTblRef)
            .is_some_and(|input| input.rtindex as usize == number)
        {
            *place = with;
        } else if let Some(from) = cast::<FromExpr>(*place, NodeTag::T_FromExpr) {
            let mut items = Vec::from_iter(list::pointers(from.fromlist));
            items.iter_mut().for_each(|item| replace_input(item, number, with));
            from.fromlist = list::of(items);
        } else if let Some(join) = cast::<JoinExpr>(*place, NodeTag::T_JoinExpr) {
            [&mut join.larg, &mut join.rarg].into_iter().for_each(|side| replace_input(side, number, with));
        }
    }
}
