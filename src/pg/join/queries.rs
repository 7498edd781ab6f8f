//! Building the queries that read the inputs. The functions here are unsafe because they must be given parse trees.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, AsPgCStr, Node, NodeTag, Oid, Query, RangeTblEntry, TargetEntry};

use super::ctes;
use super::inputs::Analysis;
use super::nodes::{self, all_of, copy};
use crate::join::{Edge, EdgeKind, Tree};
use crate::pg::datum::{list, new_node};

/// `SELECT columns FROM entries WHERE conditions`.
pub unsafe fn select(entries: Vec<*mut RangeTblEntry>, columns: &[*mut Node], conditions: &[*mut Node]) -> *mut Query {
    // SAFETY: the caller has expressions over these entries.
    unsafe {
        let from = (1..=entries.len()).map(|number| {
            let input = new_node::<pg_sys::RangeTblRef>(NodeTag::T_RangeTblRef);
            (*input).rtindex = number as i32;
            input
        });
        let columns = columns.iter().zip(1..).map(|(&column, number): (_, i16)| {
            pg_sys::makeTargetEntry(copy(column).cast(), number, format!("key{number}").as_pg_cstr(), false)
        });
        let query = new_node::<Query>(NodeTag::T_Query);
        ((*query).commandType, (*query).canSetTag) = (pg_sys::CmdType::CMD_SELECT, true);
        ((*query).jointree, (*query).targetList) =
            (pg_sys::makeFromExpr(list::of(from), copy(all_of(conditions))), list::of(columns));
        let parts = [(*query).jointree.cast(), (*query).targetList.cast()].into_iter();
        let mut parts = parts.chain(entries.iter().flat_map(|&entry| expressions_of(&*entry)));
        (*query).hasSubLinks = parts.any(|part| pg_sys::checkExprHasSubLink(part));
        (*query).hasRowSecurity = entries.iter().any(|&entry| !(*entry).securityQuals.is_null());
        (*query).rtable = list::of(entries);
        query
    }
}

/// The expressions that an entry has at its own query's level.
pub fn expressions_of(entry: &RangeTblEntry) -> [*mut Node; 5] {
    [
        entry.functions.cast(),
        entry.tablefunc.cast(),
        entry.values_lists.cast(),
        entry.tablesample.cast(),
        entry.securityQuals.cast(),
    ]
}

/// The same, from subqueries. [`column_of`] refers to their columns.
pub unsafe fn from_subqueries(
    subqueries: &[*mut Query],
    columns: &[*mut Node],
    conditions: &[*mut Node],
) -> *mut Query {
    // SAFETY: the caller has queries that refer to nothing outside them.
    unsafe {
        let parser = pg_sys::make_parsestate(null_mut());
        for (&subquery, number) in subqueries.iter().zip(1..) {
            let alias = pg_sys::makeAlias(format!("input{number}").as_pg_cstr(), null_mut());
            pg_sys::addRangeTableEntryForSubquery(parser, subquery, alias, false, true);
        }
        select(list::pointers((*parser).p_rtable).collect(), columns, conditions)
    }
}

/// A column of one of the subqueries, both counted from 0.
unsafe fn column_of(subqueries: &[*mut Query], subquery: usize, column: usize) -> *mut Node {
    // SAFETY: the caller has queries.
    unsafe {
        let column =
            list::pointers::<TargetEntry>((*subqueries[subquery]).targetList).nth(column).expect("it has the column");
        pg_sys::makeVarFromTargetEntry((subquery + 1) as _, column).cast()
    }
}

impl Analysis<'_> {
    /// The keys of an input's rows that pass its filters, and the late ones too if asked.
    pub fn rows_query(&self, input: usize, with_late_filters: bool) -> *mut Query {
        let (entry, input) = (self.entry(input), &self.inputs[input]);
        let filters = [&input.filters[..], if with_late_filters { &input.late_filters } else { &[] }].concat();
        // SAFETY: these are the input's own expressions, which refer to no other entry.
        unsafe {
            let query = select(vec![copy(entry.entry)], &input.keys, &filters);
            pg_sys::ChangeVarNodes(query.cast(), input.number as i32, 1, 0);
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            if !entry.permissions.is_null() {
                (*query).rteperminfos = list::of([copy(entry.permissions)]);
                list::pointers::<RangeTblEntry>((*query).rtable).for_each(|entry| (*entry).perminfoindex = 1);
            }
            self.with_ctes(query)
        }
    }

    /// A row if the input's late filters pass it when it is all NULL.
    pub fn null_row_query(&self, input: usize) -> *mut Query {
        let input = &self.inputs[input];
        // SAFETY: these are the input's own expressions.
        unsafe {
            let null = |var: &pg_sys::Var| pg_sys::makeNullConst(var.vartype, var.vartypmod, var.varcollid).cast();
            self.with_ctes(select(
                Vec::new(),
                &[],
                &[nodes::replace_columns(all_of(&input.late_filters), input.number, null)],
            ))
        }
    }

    /// The distinct keys of an edge's child, among its rows that join to all the inputs inner-joined below it.
    ///
    /// Each of those is reduced to its own distinct keys first, so no row is multiplied. Keys are compared as `bigint`.
    pub fn matching_keys_query(&self, tree: &Tree, edge: &Edge, key_function: Oid) -> *mut Query {
        let (child, below) = (&edge.ends[1], |edge: &&Edge| edge.kind == EdgeKind::Nested);
        let mut subqueries = vec![self.rows_query(child.input, false)];
        subqueries.extend(
            tree.children(child.input).filter(below).map(|edge| self.matching_keys_query(tree, edge, key_function)),
        );
        // SAFETY: they are queries, with a column for each key.
        unsafe {
            let key = |column| {
                let (value, form) = (column_of(&subqueries, 0, column), pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
                // Keys are the same under every collation that they accept.
                pg_sys::makeFuncExpr(key_function, pg_sys::INT8OID, list::of([value]), Oid::INVALID, Oid::INVALID, form)
                    .cast::<Node>()
            };
            let equal = |a: *mut Node, b: *mut Node| {
                pg_sys::make_opclause(
                    BIGINT_EQUAL.into(),
                    pg_sys::BOOLOID,
                    false,
                    a.cast(),
                    b.cast(),
                    Oid::INVALID,
                    Oid::INVALID,
                )
                .cast()
            };
            let mut conditions =
                Vec::from_iter(tree.equal_columns[child.input].iter().map(|&[a, b]| equal(key(a), key(b))));
            for (edge, subquery) in tree.children(child.input).filter(below).zip(1..) {
                let ours = edge.ends[0].columns.iter().enumerate();
                conditions
                    .extend(ours.map(|(place, &column)| equal(key(column), column_of(&subqueries, subquery, place))));
            }
            let mut columns = Vec::from_iter(child.columns.iter().map(|&column| key(column)));
            // DISTINCT needs a column even for a cross join.
            columns.extend(columns.is_empty().then(|| nodes::bigint(1)));
            distinct(from_subqueries(&subqueries, &columns, &conditions))
        }
    }

    /// Gives a query the CTEs of the caller's, if it uses any.
    unsafe fn with_ctes(&self, query: *mut Query) -> *mut Query {
        // SAFETY: the caller has a query that stands where the top one did.
        unsafe {
            if nodes::contains(query, |node, _| ctes::as_reference(node).is_some()) {
                ((*query).cteList, (*query).hasRecursive) =
                    (copy((*self.query.top).cteList), (*self.query.top).hasRecursive);
            }
            query
        }
    }
}

// From `pg_operator.dat`.
const BIGINT_EQUAL: u32 = 410;
const BIGINT_LESS: u32 = 412;

/// Makes a query of `bigint` columns `DISTINCT`.
unsafe fn distinct(query: *mut Query) -> *mut Query {
    // SAFETY: the caller has a query.
    unsafe {
        (*query).distinctClause =
            list::of(list::pointers::<TargetEntry>((*query).targetList).zip(1..).map(|(column, label)| {
                let clause = new_node::<pg_sys::SortGroupClause>(NodeTag::T_SortGroupClause);
                ((*column).ressortgroupref, (*clause).tleSortGroupRef) = (label, label);
                ((*clause).eqop, (*clause).sortop, (*clause).hashable) =
                    (BIGINT_EQUAL.into(), BIGINT_LESS.into(), true);
                clause
            }));
        query
    }
}
