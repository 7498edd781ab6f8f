//! The order in which the inputs are read.
//!
//! 1. Each leaf is *surveyed*, smallest first: its rows are skimmed by key. If all its keys fit, its sums go to its
//!    parent exactly and it leaves the tree, which may make the parent a leaf. Often only one input is left.
//! 2. The others are surveyed on each of their edges, for their heavy keys. A row counts for as much as the
//!    surveys of its other edges suggest.
//! 3. The one with the most weight outside its heavy keys is the root, as it is never sketched. The rest are read again
//!    from the leaves up, into sketches that keep the heavy keys of both ends.
//!
//! Every read passes over the rows whose keys a neighbour's survey has proved absent.

use super::key_sums::{DEPTH, ExactSums, KeySums, SketchedSums, Weight};
use super::survey::{Survey, Surveyor};
use super::{EdgeKind, Rows, Source, Tree, bounds};
use crate::sketch::hash::mix;
use crate::sketch::key::Chain;
use crate::sketch::{self, BloomFilter, Bounds, Entry, Host, Shape, sizing};

/// What a caller can choose.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The counters in a hash row. Up to four times as many keys are summed exactly.
    pub width: i64,
    /// Picks the hash functions.
    pub seed: i64,
    /// How often the bounds should hold the truth.
    pub confidence: f64,
}

impl Options {
    /// The greatest width that there can be.
    pub const MAX_WIDTH: usize = Shape::MAX_CELLS / DEPTH;

    /// The width at which a join of so many inputs takes a few times `bytes` at most.
    pub fn width_for(bytes: usize, inputs: usize) -> i64 {
        (bytes / 128 / inputs.max(2)).clamp(256, Self::MAX_WIDTH) as i64
    }
}

/// The size of the join. The three numbers are equal if no sketch was needed, and none is negative.
pub fn estimate<S: Source, H: Host>(
    tree: &Tree,
    source: &mut S,
    options: Options,
    host: H,
) -> Result<Bounds, S::Error> {
    sizing::check_probability("confidence", options.confidence)?;
    let shape = Shape::new(options.width, DEPTH as i64)?;
    let edges = tree.edges.iter().map(|_| EdgeState::new()).collect();
    let mut passes = Passes { tree, source, edges, shape, seed: options.seed, host };

    for (number, edge) in tree.edges.iter().enumerate().filter(|(_, edge)| edge.kind == EdgeKind::Outer) {
        passes.edges[number].base = f64::from(passes.keeps_unmatched_rows(edge.ends[1].input)?);
    }
    while let Some(side) = passes.next_leaf() {
        passes.survey(side.input)?;
    }
    while let Some(input) = passes.next_to_survey() {
        passes.survey(input)?;
    }
    let root = passes.choose_root();
    passes.sketch_below(root, None)?;
    let mut total = Weight::default();
    passes.read_weights(root, &mut |_, weights| {
        weights.iter().for_each(|&weight| total.add(weight));
        Ok(())
    })?;
    let bounds = bounds::of_total(total, options.confidence);
    if bounds.upper.is_finite() { Ok(bounds) } else { Err(sketch::Error::Overflow("the size of the join").into()) }
}

/// An edge as one of its inputs sees it.
#[derive(Clone, Copy)]
struct Side {
    input: usize,
    edge: usize,
    /// Which of the edge's ends the input is.
    end: usize,
}

struct EdgeState<H: Host> {
    /// For each end.
    surveys: [Option<Survey<H>>; 2],
    /// For each end, the keys of its rows that may be in the join.
    filters: [Option<BloomFilter<H>>; 2],
    /// The end that is the parent, and what the other has passed to it.
    passed: Option<(usize, KeySums<H>)>,
    /// What a key is worth before its sum is added: 1 where an outer join keeps the rows that match nothing.
    base: f64,
}

impl<H: Host> EdgeState<H> {
    fn new() -> Self {
        Self { surveys: [None, None], filters: [None, None], passed: None, base: 0.0 }
    }

    /// What a row at this end must pass to be in the join.
    fn filter_for(&self, end: usize) -> Option<&BloomFilter<H>> {
        self.filters[1 - end].as_ref().filter(|_| end == 1 || self.base == 0.0)
    }
}

struct Passes<'a, S, H: Host> {
    tree: &'a Tree,
    source: &'a mut S,
    edges: Vec<EdgeState<H>>,
    shape: Shape,
    seed: i64,
    host: H,
}

impl<'a, S: Source, H: Host> Passes<'a, S, H> {
    fn sides(&self, input: usize) -> impl Iterator<Item = Side> + use<'a, S, H> {
        let ends = self.tree.edges.iter().enumerate().flat_map(|(number, edge)| [0, 1].map(|end| (number, edge, end)));
        ends.filter(move |&(_, edge, end)| edge.ends[end].input == input).map(move |(edge, _, end)| Side {
            input,
            edge,
            end,
        })
    }

    /// Those over which nothing has been passed yet.
    fn open_sides(&self, input: usize) -> Vec<Side> {
        self.sides(input).filter(|side| self.edges[side.edge].passed.is_none()).collect()
    }

    fn can_be_child(&self, side: Side) -> bool {
        side.end == 1 || self.tree.edges[side.edge].kind == EdgeKind::Inner
    }

    /// Whether a row with no match in this nullable input passes the filters on it and on all below it.
    fn keeps_unmatched_rows(&mut self, input: usize) -> Result<bool, S::Error> {
        let mut children = self.tree.children(input);
        children.try_fold(self.source.passes_null_row(input)?, |all, edge| {
            Ok(all && self.keeps_unmatched_rows(edge.ends[1].input)?)
        })
    }

    fn next_leaf(&self) -> Option<Side> {
        let leaves = (0..self.tree.rows.len()).filter_map(|input| <[Side; 1]>::try_from(self.open_sides(input)).ok());
        let unread = leaves
            .flatten()
            .filter(|&side| self.can_be_child(side) && self.edges[side.edge].surveys[side.end].is_none());
        unread.min_by(|a, b| self.tree.rows[a.input].total_cmp(&self.tree.rows[b.input]))
    }

    /// Small inputs come first, as they rule out most rows. The rest go from the leaves inward, to carry heavy keys along.
    fn next_to_survey(&self) -> Option<usize> {
        let unsurveyed = |input, end_of: fn(Side) -> usize| {
            self.open_sides(input)
                .into_iter()
                .filter(|&side| self.edges[side.edge].surveys[end_of(side)].is_none())
                .count()
        };
        let order = |&input: &usize| {
            let rows = self.tree.rows[input] as usize;
            (rows > self.shape.width() && unsurveyed(input, |side| 1 - side.end) > 1, rows)
        };
        (0..self.tree.rows.len()).filter(|&input| unsurveyed(input, |side| side.end) > 0).min_by_key(order)
    }

    /// Skims an input by the key of each open edge. A leaf whose keys all fit passes its sums on.
    fn survey(&mut self, input: usize) -> Result<(), S::Error> {
        let (sides, tree, host) = (self.open_sides(input), self.tree, self.host);
        let is_repeatable = self.source.is_repeatable(input);
        let surveyors = sides.iter().map(|_| Surveyor::new(self.shape.width(), is_repeatable, host));
        let mut surveyors = surveyors.collect::<sketch::Result<Vec<_>>>()?;
        let neighbours = Vec::from_iter(sides.iter().map(|side| self.edges[side.edge].surveys[1 - side.end].take()));
        let (mut keys, mut values, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let columns = |side: &Side| &tree.edges[side.edge].ends[side.end].columns;
        self.read_weights(input, &mut |rows, weights| {
            for (side, surveyor) in sides.iter().zip(&mut surveyors) {
                values.clear();
                values.extend(weights.iter().map(|weight| weight.certain()));
                for (other, survey) in sides.iter().zip(&neighbours).filter(|(other, _)| other.edge != side.edge) {
                    let Some(survey) = survey else { continue };
                    let keys = keys_of(rows, columns(other), &mut keys);
                    values.iter_mut().zip(keys).for_each(|(value, &key)| *value *= survey.guess(key));
                }
                let keys = keys_of(rows, columns(side), &mut keys);
                let weighted = keys.iter().zip(&values).filter_map(|(&key, &value)| Some(Entry { key: key?, value }));
                entries.clear();
                entries.extend(weighted.filter(|entry| entry.value != 0.0));
                surveyor.add(&entries)?;
            }
            Ok(())
        })?;

        for ((&side, mut surveyor), neighbour) in sides.iter().zip(surveyors).zip(neighbours) {
            let builder = &mut surveyor.builder;
            if sides.len() == 1 && self.can_be_child(side) && builder.holds_all_keys() {
                self.subtract_matches(side, |keys, minus| {
                    keys.iter().flatten().try_for_each(|&key| builder.add(Entry { key, value: minus }))
                })?;
                if builder.holds_all_keys() {
                    let sums = KeySums::Exact(ExactSums::new(&builder.heaviest_keys(usize::MAX), host));
                    let (passed, base) = (Some((1 - side.end, sums)), self.edges[side.edge].base);
                    self.edges[side.edge] = EdgeState { passed, base, ..EdgeState::new() };
                    continue;
                }
            }
            let ((survey, filter), edge) = (surveyor.finish(host), &mut self.edges[side.edge]);
            (edge.surveys[side.end], edge.surveys[1 - side.end]) = (Some(survey), neighbour);
            edge.filters[side.end] = filter;
        }
        Ok(())
    }

    fn choose_root(&self) -> usize {
        let mut root = (f64::NEG_INFINITY, 0);
        for input in 0..self.tree.rows.len() {
            let is_child = |side: Side| match &self.edges[side.edge].passed {
                Some((parent, _)) => *parent != side.end,
                None => side.end == 1 && self.tree.edges[side.edge].kind != EdgeKind::Inner,
            };
            let surveys = self.sides(input).filter_map(|side| self.edges[side.edge].surveys[side.end].as_ref());
            let other_weight = surveys.map(|survey| survey.other_weight).sum::<f64>();
            if !self.sides(input).any(is_child) && other_weight > root.0 {
                root = (other_weight, input);
            }
        }
        root.1
    }

    /// Has each open edge of this input, but the one to its parent, pass it a sketch.
    fn sketch_below(&mut self, input: usize, parent_edge: Option<usize>) -> Result<(), S::Error> {
        for side in self.open_sides(input).into_iter().filter(|side| Some(side.edge) != parent_edge) {
            let end = &self.tree.edges[side.edge].ends[1 - side.end];
            let child = Side { input: end.input, end: 1 - side.end, ..side };
            self.sketch_below(child.input, Some(side.edge))?;

            let surveys = std::mem::take(&mut self.edges[side.edge].surveys);
            let heavy_keys = surveys.iter().flatten().flat_map(|survey| survey.heavy.keys());
            // With one seed, an edge's noise would line up with the next one's, and add to the estimate.
            let seed = mix(mix(self.seed as u64).wrapping_add(side.edge as u64)) as i64;
            let (mut sums, mut keys) = (SketchedSums::new(heavy_keys, self.shape, seed, self.host), Vec::new());
            drop(surveys);
            self.read_weights(child.input, &mut |rows, weights| {
                sums.add(keys_of(rows, &end.columns, &mut keys), weights);
                Ok(())
            })?;
            self.subtract_matches(child, |keys, minus| {
                sums.add(keys, &vec![Weight::exactly(minus); keys.len()]);
                Ok(())
            })?;
            self.edges[side.edge].passed = Some((side.end, KeySums::Sketched(sums)));

            // The child has been read for the last time.
            for below in self.sides(child.input).filter(|below| below.edge != side.edge) {
                self.edges[below.edge] = EdgeState::new();
            }
        }
        Ok(())
    }

    /// An outer join gives a key its base only if nothing matches it. So the base is taken back from the keys that match.
    fn subtract_matches(
        &mut self,
        child: Side,
        mut add: impl FnMut(&[Option<u64>], f64) -> sketch::Result<()>,
    ) -> Result<(), S::Error> {
        let (edge, base, mut keys) = (&self.tree.edges[child.edge], self.edges[child.edge].base, Vec::new());
        if base == 0.0 {
            return Ok(());
        }
        let columns = Vec::from_iter(0..edge.ends[1].columns.len());
        let filter = self.edges[child.edge].filter_for(child.end);
        self.source.read_matching_keys(self.tree, edge, &mut |rows| {
            let keys = keys_of(&rows, &columns, &mut keys).iter();
            add(
                &Vec::from_iter(keys.map(|key| key.filter(|&key| !filter.is_some_and(|filter| filter.excludes(key))))),
                -base,
            )
        })
    }

    /// Visits an input's rows with their weights from all that has been passed to it.
    fn read_weights(
        &mut self,
        input: usize,
        visit: &mut dyn FnMut(&Rows, &[Weight]) -> sketch::Result<()>,
    ) -> Result<(), S::Error> {
        let (sides, tree) = (Vec::from_iter(self.sides(input)), self.tree);
        let (mut weights, mut keys) = (Vec::new(), Vec::new());
        self.source.read(input, &mut |rows| {
            weights.clear();
            weights.resize(rows.len, Weight::exactly(1.0));
            for &[a, b] in &tree.equal_columns[input] {
                let pairs = rows.columns[a].iter().zip(&rows.columns[b]).zip(&mut weights);
                pairs.filter(|((a, b), _)| a != b).for_each(|(_, weight)| *weight = Weight::default());
            }
            for side in &sides {
                let edge = &mut self.edges[side.edge];
                let keys = keys_of(&rows, &tree.edges[side.edge].ends[side.end].columns, &mut keys);
                if let Some(filter) = edge.filter_for(side.end) {
                    let unmatched =
                        keys.iter().zip(&mut weights).filter(|(key, _)| key.is_none_or(|key| filter.excludes(key)));
                    unmatched.for_each(|(_, weight)| *weight = Weight::default());
                }
                if let Some((_, sums)) = edge.passed.as_mut().filter(|(parent, _)| *parent == side.end) {
                    sums.multiply(keys, edge.base, &mut weights);
                }
            }
            self.host.check_interrupts();
            visit(&rows, &weights)
        })
    }
}

/// The keys that these columns make together. A row with a NULL in any of them has none.
fn keys_of<'a>(rows: &Rows<'a>, columns: &[usize], space: &'a mut Vec<Option<u64>>) -> &'a [Option<u64>] {
    if let [only] = columns {
        return &rows.columns[*only];
    }
    let key = |row: usize| {
        columns.iter().try_fold(Chain::new(), |chain, &column| Some(chain.then(rows.columns[column][row]?)))
    };
    space.clear();
    space.extend((0..rows.len).map(|row| key(row).map(Chain::key)));
    space
}
