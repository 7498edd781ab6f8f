//! From the equalities between inputs to a join tree.

use std::collections::BTreeMap;

/// One of an input's key columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    /// The input's number.
    pub input: usize,
    /// Its place among that input's key columns.
    pub index: usize,
}

/// Inputs that are inner-joined to each other. A query has one block, and one more for each outer join.
#[derive(Debug, Clone, Default)]
pub struct Block {
    /// The inputs' numbers.
    pub inputs: Vec<usize>,
    /// Pairs of columns, of two of these inputs, that must be equal.
    pub equalities: Vec<[Column; 2]>,
    /// For the nullable side of an outer join, how it is joined to the preserved side.
    pub attachment: Option<Attachment>,
}

impl Block {
    /// A column of `input` that the equalities make equal to this one.
    pub fn equal_column(&self, column: Column, input: usize) -> Option<Column> {
        let class_of = self.class_of_each_column();
        let class = class_of.get(&column)?;
        class_of.keys().copied().find(|other| other.input == input && class_of[other] == *class)
    }

    /// A class of equal columns is named by one of them.
    fn class_of_each_column(&self) -> BTreeMap<Column, Column> {
        let mut class_of = BTreeMap::from_iter(self.equalities.as_flattened().iter().map(|&column| (column, column)));
        for [a, b] in &self.equalities {
            let (kept, merged) = (class_of[a], class_of[b]);
            class_of.values_mut().filter(|class| **class == merged).for_each(|class| *class = kept);
        }
        class_of
    }
}

/// The preserved input of an outer join, and then the input of the nullable block that its condition names.
pub type Attachment = [End; 2];

/// One side of an edge.
#[derive(Debug, Clone)]
pub struct End {
    /// The input's number.
    pub input: usize,
    /// Its columns that make up the edge's key. A cross join has none.
    pub columns: Vec<usize>,
}

/// How an edge may be used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EdgeKind {
    /// An inner join, in which either end can be the parent.
    Inner,
    /// An inner join within the nullable side of an outer join. The first end is the parent.
    Nested,
    /// An outer join. The first end is the parent, and is preserved.
    Outer,
}

/// Two inputs that are joined on a key.
#[derive(Debug, Clone)]
pub struct Edge {
    /// Their columns are in the same order.
    pub ends: [End; 2],
    /// Which way it may point.
    pub kind: EdgeKind,
}

/// The inputs that are left when no more can be put in a tree.
#[derive(Debug, Clone, PartialEq)]
pub struct Cycle(pub Vec<usize>);

/// Inputs and edges with no cycle.
#[derive(Debug, Clone)]
pub struct Tree {
    /// There is one fewer than there are inputs.
    pub edges: Vec<Edge>,
    /// For each input, pairs of its own columns that are equal through other inputs. Rows where they differ join nothing.
    pub equal_columns: Vec<Vec<[usize; 2]>>,
    /// For each input, a guess at its rows. It affects only the order of the work.
    pub rows: Vec<f64>,
}

/// An input's column for each class of equal columns that it is in.
type Classes = BTreeMap<Column, usize>;

impl Tree {
    /// Each input must be in one block, and just one block must have no attachment.
    pub fn new(blocks: &[Block], rows: Vec<f64>) -> Result<Self, Cycle> {
        let mut tree = Self { edges: Vec::new(), equal_columns: vec![Vec::new(); rows.len()], rows };
        blocks.iter().try_for_each(|block| tree.add_block(block)).map(|()| tree)
    }

    /// The edges that lead down from an input of a nullable block.
    pub fn children(&self, input: usize) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.kind != EdgeKind::Inner && edge.ends[0].input == input)
    }

    /// The GYO reduction: an input can hang from another that has all the classes which it shares with the rest.
    fn add_block(&mut self, block: &Block) -> Result<(), Cycle> {
        let mut left = self.classes(block);
        // Small inputs hang from large ones, so that a large one is read with its weights known.
        left.sort_by(|a, b| self.rows[a.0].total_cmp(&self.rows[b.0]));
        let root = block.attachment.as_ref().map(|[_, entry]| entry.input);
        while left.len() > 1 {
            let mut children = (0..left.len()).filter(|&child| Some(left[child].0) != root);
            let found = children.find_map(|child| {
                let others = || (0..left.len()).rev().filter(move |&other| other != child);
                let is_shared = |class: &&Column| others().any(|other| left[other].1.contains_key(class));
                let shared = Vec::from_iter(left[child].1.keys().filter(is_shared));
                let parent = others().find(|&other| shared.iter().all(|class| left[other].1.contains_key(class)))?;
                let end = |(input, classes): &(usize, Classes)| End {
                    input: *input,
                    columns: shared.iter().map(|class| classes[class]).collect(),
                };
                Some((child, [end(&left[parent]), end(&left[child])]))
            });
            let (child, ends) = found.ok_or_else(|| Cycle(left.iter().map(|(input, _)| *input).collect()))?;
            self.edges.push(Edge { ends, kind: if root.is_some() { EdgeKind::Nested } else { EdgeKind::Inner } });
            left.remove(child);
        }
        self.edges.extend(block.attachment.clone().map(|ends| Edge { ends, kind: EdgeKind::Outer }));
        Ok(())
    }

    /// Each input with its classes.
    fn classes(&mut self, block: &Block) -> Vec<(usize, Classes)> {
        let class_of = block.class_of_each_column();
        Vec::from_iter(block.inputs.iter().map(|&input| {
            let mut classes = Classes::new();
            for (column, &class) in class_of.iter().filter(|(column, _)| column.input == input) {
                let first = *classes.entry(class).or_insert(column.index);
                self.equal_columns[input].extend((first != column.index).then_some([first, column.index]));
            }
            (input, classes)
        }))
    }
}
