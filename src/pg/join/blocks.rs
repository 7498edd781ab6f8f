//! Sorting a join tree's conditions into each input's filters and the equalities between inputs.
//!
//! An outer join starts a new block for its nullable side, unless a condition above it rejects the rows that it would
//! add. Then it is an inner join, as it is to the planner.

use std::ptr::null_mut;

use pgrx::pg_sys::JoinType::{JOIN_INNER, JOIN_LEFT, JOIN_RIGHT};
use pgrx::pg_sys::{self, FromExpr, JoinExpr, Node, NodeTag};

use super::equality::Equality;
use super::flatten::{find_inputs, is_null_with_its_columns};
use super::inputs::{Analysis, Refusal};
use super::nodes::{self, all_of, cast, conjuncts};
use crate::join::{Block, End};
use crate::pg::datum::{list, new_node};
use crate::pg::error::Failure;

const TOP_BLOCK: usize = 0;
const RUN_IT: &str = "Put the inputs that it relates in one subquery, which is then run.";

/// The methods here are unsafe because they must be given parts of the analysis's join tree.
impl Analysis<'_> {
    pub unsafe fn find_blocks(&mut self) -> Result<(), Refusal> {
        self.blocks.push(Block::default());
        // SAFETY: it is the join tree.
        unsafe { self.add_item(self.query.join_tree, TOP_BLOCK, &[]) }
    }

    /// Adds part of the join tree to a block. Conditions above it reject the rows in which a `never_null` input is NULL.
    unsafe fn add_item(&mut self, node: *mut Node, block: usize, never_null: &[usize]) -> Result<(), Refusal> {
        // SAFETY: the caller has part of the join tree.
        unsafe {
            let (items, condition) = if let Some(from) = cast::<FromExpr>(node, NodeTag::T_FromExpr) {
                (Vec::from_iter(list::pointers(from.fromlist)), from.quals)
            } else if let Some(join) = cast::<JoinExpr>(node, NodeTag::T_JoinExpr) {
                let may_be_null = |side| !self.inputs_under(side).iter().any(|input| never_null.contains(input));
                let keeps_left = !matches!(join.jointype, JOIN_INNER | JOIN_RIGHT) && may_be_null(join.rarg);
                let keeps_right = !matches!(join.jointype, JOIN_INNER | JOIN_LEFT) && may_be_null(join.larg);
                match (keeps_left, keeps_right) {
                    _ if join.jointype == pg_sys::JoinType::JOIN_FULL => {
                        let (inputs, hint) = (
                            self.inputs_under(node),
                            "Its size is that of the two LEFT JOINs less that of the inner join.",
                        );
                        return Err(self.refuse(
                            &inputs,
                            Failure::unestimable_named("the FULL JOIN of %s", &self.names_of(&inputs), hint),
                        ));
                    }
                    (true, _) => return self.add_outer_join([join.larg, join.rarg], join.quals, block, never_null),
                    (_, true) => return self.add_outer_join([join.rarg, join.larg], join.quals, block, never_null),
                    _ => (vec![join.larg, join.rarg], join.quals),
                }
            } else {
                let input = self.inputs_under(node);
                self.blocks[block].inputs.extend(input);
                return Ok(());
            };
            let never_null = [never_null, &self.rejected_as_null(condition)].concat();
            items.into_iter().try_for_each(|item| self.add_item(item, block, &never_null))?;
            let scope = self.inputs_under(node);
            conjuncts(condition).into_iter().try_for_each(|condition| self.add_condition(condition, block, &scope))
        }
    }

    /// Adds a condition of an inner join of the inputs in `scope`.
    unsafe fn add_condition(&mut self, condition: *mut Node, block: usize, scope: &[usize]) -> Result<(), Refusal> {
        let inputs = self.inputs_of(condition);
        let is_in_block = |input: &usize| self.blocks[block].inputs.contains(input);
        match inputs[..] {
            [] => {
                let any = scope.iter().copied().find(is_in_block).expect("a join has a preserved input");
                self.inputs[any].filters.push(condition);
            }
            [input] if is_in_block(&input) => self.inputs[input].filters.push(condition),
            [input] if block == TOP_BLOCK => self.inputs[input].late_filters.push(condition),
            _ if inputs.iter().all(is_in_block) => {
                // SAFETY: the caller has a condition.
                let Equality(sides) = unsafe { Equality::of(condition, self) }?;
                let columns = sides.map(|(input, key)| self.key_column(input, key));
                self.blocks[block].equalities.push(columns);
            }
            _ => return Err(self.refuse_null_matching(condition, scope)),
        }
        Ok(())
    }

    unsafe fn add_outer_join(
        &mut self,
        sides: [*mut Node; 2],
        condition: *mut Node,
        block: usize,
        never_null: &[usize],
    ) -> Result<(), Refusal> {
        // SAFETY: the caller has the preserved side, the nullable side and the condition of a join.
        unsafe {
            self.add_item(sides[0], block, never_null)?;
            let nullable_block = self.blocks.len();
            self.blocks.push(Block::default());
            self.add_item(sides[1], nullable_block, &self.rejected_as_null(condition))?;

            let [preserved, nullable] = sides.map(|side| self.inputs_under(side));
            let (mut pairs, mut guards, mut named) = (Vec::new(), Vec::new(), Vec::new());
            for condition in conjuncts(condition) {
                let inputs = self.inputs_of(condition);
                if inputs.iter().all(|input| nullable.contains(input)) {
                    self.add_condition(condition, nullable_block, &nullable)?;
                    continue;
                }
                if inputs.iter().all(|input| preserved.contains(input)) {
                    guards.push(condition);
                    named.extend(inputs);
                } else {
                    let Equality(mut pair) = Equality::of(condition, self)?;
                    pair.sort_by_key(|(input, _)| nullable.contains(input));
                    pairs.push(pair);
                }
            }
            self.move_keys_to_one_input(&mut pairs, block, &named);
            named.extend(pairs.as_flattened().iter().map(|&(input, _)| input));
            let mut pairs = Vec::from_iter(pairs.into_iter().map(|pair| pair.map(|(_, key)| key)));

            let only_input = |side: &[usize], block: usize| {
                let mut named = named.iter().copied().filter(|input| side.contains(input));
                let any = || side.iter().copied().find(|input| self.blocks[block].inputs.contains(input));
                let first = named.next().or_else(any)?;
                named.all(|other| other == first).then_some(first)
            };
            let Some((parent, child)) = only_input(&preserved, block).zip(only_input(&nullable, nullable_block)) else {
                let what = "%s, an outer join's condition on more than two inputs";
                return Err(self.refuse_condition(condition, &self.inputs_of(condition), what, RUN_IT));
            };
            let parent_misses_when_null = pairs.iter().any(|&[key, _]| is_null_with_its_columns(key));
            if !self.blocks[nullable_block].inputs.contains(&child)
                || !(self.blocks[block].inputs.contains(&parent) || parent_misses_when_null)
            {
                return Err(self.refuse_null_matching(condition, &[preserved, nullable].concat()));
            }
            if !guards.is_empty() {
                // A preserved row that fails these matches nothing, just as if it had a NULL key.
                pairs.push([only_when(all_of(&guards), nodes::bigint(1)), nodes::bigint(1)]);
            }
            let mut end = |input, side: usize| End {
                input,
                columns: pairs.iter().map(|pair| self.key_column(input, pair[side]).index).collect(),
            };
            self.blocks[nullable_block].attachment = Some([end(parent, 0), end(child, 1)]);
            Ok(())
        }
    }

    /// Puts equal keys of one preserved input in place of those of several, if there is one that has them all.
    ///
    /// `USING` takes each column from the first input that has it, as in `a JOIN b USING (x) LEFT JOIN c USING (x, y)`.
    fn move_keys_to_one_input(&self, pairs: &mut Vec<[(usize, *mut Node); 2]>, block: usize, guarded: &[usize]) {
        let move_to = |target: usize| {
            let moved = pairs.iter().map(|&[(input, key), nullable]| {
                if input == target {
                    return Some([(input, key), nullable]);
                }
                let column = self.blocks[block].equal_column(self.find_key_column(input, key)?, target)?;
                Some([(target, self.inputs[target].keys[column.index]), nullable])
            });
            moved.collect::<Option<Vec<_>>>()
        };
        let targets = pairs.iter().map(|&[(input, _), _]| input).chain(guarded.first().copied());
        if let Some(moved) = targets.filter(|target| guarded.iter().all(|input| input == target)).find_map(move_to) {
            *pairs = moved;
        }
    }

    fn refuse_null_matching(&self, condition: *mut Node, scope: &[usize]) -> Refusal {
        self.refuse_condition(condition, scope, "%s, which can match the NULLs that an outer join adds", RUN_IT)
    }

    unsafe fn inputs_under(&self, node: *mut Node) -> Vec<usize> {
        let mut found = Vec::new();
        // SAFETY: the caller has part of the join tree.
        unsafe { find_inputs(node, false, &mut found) };
        found.into_iter().map(|(number, _)| self.input_numbered(number)).collect()
    }

    /// The inputs that cannot be all NULL where the condition holds.
    unsafe fn rejected_as_null(&self, condition: *mut Node) -> Vec<usize> {
        // SAFETY: the caller has a condition, or null.
        unsafe {
            let numbers = pg_sys::find_nonnullable_rels(condition);
            (0..self.inputs.len())
                .filter(|&input| pg_sys::bms_is_member(self.inputs[input].number as i32, numbers))
                .collect()
        }
    }
}

/// `CASE WHEN condition THEN value END`, for a `bigint` value.
unsafe fn only_when(condition: *mut Node, value: *mut Node) -> *mut Node {
    // SAFETY: the caller has two expressions.
    unsafe {
        let (case, when) =
            (new_node::<pg_sys::CaseExpr>(NodeTag::T_CaseExpr), new_node::<pg_sys::CaseWhen>(NodeTag::T_CaseWhen));
        ((*when).expr, (*when).result) = (condition.cast(), value.cast());
        ((*case).casetype, (*case).arg, (*case).args) = (pg_sys::INT8OID, null_mut(), list::of([when]));
        (*case).defresult = pg_sys::makeNullConst(pg_sys::INT8OID, -1, pg_sys::Oid::INVALID).cast();
        case.cast()
    }
}
