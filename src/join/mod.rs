//! The number of rows in a join of many inputs, estimated without running it. It knows nothing of PostgreSQL.
//!
//! An acyclic equi-join is a [`Tree`] of inputs. Give each row a *weight*: how many rows it joins to in the inputs below
//! it. That is the product of what its children have for its keys. So each input passes its parent the sum of its
//! weights by key, and the sum of the root's weights is the size of the join.
//!
//! Sums with few keys are passed on exactly. The others are sketched, which takes two passes over the input: one to
//! find the heavy keys on both sides of the edge, and one to sum those exactly and count the rest. The first pass also
//! notes which keys each side has, so that rows which match nothing add no noise.

#![warn(missing_docs)]

mod bounds;
mod key_sums;
mod passes;
mod survey;
mod tree;

pub use self::passes::{Options, estimate};
pub use self::tree::{Attachment, Block, Column, Cycle, Edge, EdgeKind, End, Tree};

/// Some rows of an input. Each column has a key for each row, or none for NULL.
pub struct Rows<'a> {
    /// How many rows there are, which the columns cannot tell if there are none.
    pub len: usize,
    /// The input's key columns.
    pub columns: &'a [Vec<Option<u64>>],
}

/// Where the inputs' rows come from.
pub trait Source {
    /// Why reading failed.
    type Error: From<crate::sketch::Error>;

    /// Visits the rows of an input that pass its filters. It may be asked for the same input twice.
    fn read(&mut self, input: usize, visit: &mut Visitor) -> Result<(), Self::Error>;

    /// Whether every read of the input gives the same rows.
    fn is_repeatable(&self, input: usize) -> bool;

    /// For an [`EdgeKind::Outer`] edge, visits once each key of its child that a row of the parent would match.
    ///
    /// The rows have just the edge's columns. Filters that come after the outer join do not apply.
    fn read_matching_keys(&mut self, tree: &Tree, edge: &Edge, visit: &mut Visitor) -> Result<(), Self::Error>;

    /// Whether the filters that come after outer joins pass a row in which this input is all NULL.
    fn passes_null_row(&mut self, input: usize) -> Result<bool, Self::Error>;
}

/// Takes rows as they are read.
pub type Visitor<'a> = dyn FnMut(Rows) -> crate::sketch::Result<()> + 'a;
