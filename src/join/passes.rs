//! The order in which the inputs are read.
//!
//! 1. Each leaf is *surveyed*, smallest first: its rows are skimmed by key. If all its keys fit, its sums go to its
//!    parent exactly and it leaves the tree, which may make the parent a leaf. Often only one input is left.
//! 2. The others are surveyed on each of their edges, for their heavy keys.
//! 3. The one with the most weight outside its heavy keys is the root, as it is never sketched. The rest are read again
//!    from the leaves up, into sketches that keep the heavy keys of both ends.

use super::key_sums::{DEPTH, ExactSums, KeySums, SketchedSums, Weight};
use super::{EdgeKind, Rows, Source, Tree, bounds};
use crate::sketch::hash::mix;
use crate::sketch::key::Chain;
use crate::sketch::{self, Bounds, Buffer, Builder, Config, Entry, Host, Mode, Shape, key_type, sizing};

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

    /// The width at which a join of so many inputs takes up to about three times `bytes`.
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
    let edges = tree.edges.iter().map(|_| EdgeState { surveys: [None, None], passed: None, base: 0.0 }).collect();
    let mut passes = Passes { tree, source, edges, shape, seed: options.seed, host };

    for (number, edge) in tree.edges.iter().enumerate().filter(|(_, edge)| edge.kind == EdgeKind::Outer) {
        passes.edges[number].base = f64::from(passes.keeps_unmatched_rows(edge.ends[1].input)?);
    }
    while let Some(side) = passes.next_leaf() {
        passes.survey(side.input)?;
    }
    let root = passes.choose_root()?;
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
    /// The end that is the parent, and what the other has passed to it.
    passed: Option<(usize, KeySums<H>)>,
    /// What a key is worth before its sum is added: 1 where an outer join keeps the rows that match nothing.
    base: f64,
}

struct Survey<H: Host> {
    heavy_keys: Buffer<Entry, H>,
    other_weight: f64,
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

    /// Skims an input by the key of each open edge. A leaf whose keys all fit passes its sums on.
    fn survey(&mut self, input: usize) -> Result<(), S::Error> {
        let (sides, tree, host) = (self.open_sides(input), self.tree, self.host);
        // The counters of a survey are never read.
        let config = Config::new(Shape::new(self.shape.width() as i64, 1)?, 0, key_type::NUMBER);
        let mut builders = Vec::from_iter(sides.iter().map(|_| (Builder::new(Mode::Skim, config, host), 0.0)));
        let (mut keys, mut entries) = (Vec::new(), Vec::new());
        self.read_weights(input, &mut |rows, weights| {
            for (side, (builder, total)) in sides.iter().zip(&mut builders) {
                let keys = keys_of(rows, &tree.edges[side.edge].ends[side.end].columns, &mut keys);
                let weighted =
                    keys.iter().zip(weights).map(|(key, weight)| Some(Entry { key: (*key)?, value: weight.certain() }));
                entries.clear();
                entries.extend(weighted.flatten().filter(|entry| entry.value != 0.0));
                *total += entries.iter().map(|entry| entry.value).sum::<f64>();
                builder.add_batch(&entries).map_err(|_| sketch::Error::Overflow("the size of the join"))?;
            }
            Ok(())
        })?;

        for (&side, (mut builder, total)) in sides.iter().zip(builders) {
            if sides.len() == 1 && self.can_be_child(side) && builder.holds_all_keys() {
                self.subtract_matches(side, &mut |keys, minus| {
                    keys.iter().flatten().try_for_each(|&key| builder.add(Entry { key, value: minus }))
                })?;
                if builder.holds_all_keys() {
                    let sums = ExactSums::new(&builder.heaviest_keys(usize::MAX), host);
                    self.edges[side.edge].surveys = [None, None];
                    self.edges[side.edge].passed = Some((1 - side.end, KeySums::Exact(sums)));
                    continue;
                }
            }
            // If this end's keys are all kept, the other end's counters are never read.
            let count = if builder.holds_all_keys() { usize::MAX } else { self.shape.width() };
            let heavy_keys = builder.heaviest_keys(count);
            let other_weight = total - heavy_keys.iter().map(|entry| entry.value).sum::<f64>();
            self.edges[side.edge].surveys[side.end] = Some(Survey { heavy_keys, other_weight });
        }
        Ok(())
    }

    /// Surveys what is left of the tree, unless that is a single input.
    fn choose_root(&mut self) -> Result<usize, S::Error> {
        let mut root = (f64::NEG_INFINITY, 0);
        for input in 0..self.tree.rows.len() {
            if self.open_sides(input).iter().any(|side| self.edges[side.edge].surveys[side.end].is_none()) {
                self.survey(input)?;
            }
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
        Ok(root.1)
    }

    /// Has each open edge of this input, but the one to its parent, pass it a sketch.
    fn sketch_below(&mut self, input: usize, parent_edge: Option<usize>) -> Result<(), S::Error> {
        for side in self.open_sides(input).into_iter().filter(|side| Some(side.edge) != parent_edge) {
            let end = &self.tree.edges[side.edge].ends[1 - side.end];
            let child = Side { input: end.input, end: 1 - side.end, ..side };
            self.sketch_below(child.input, Some(side.edge))?;

            let surveys = std::mem::take(&mut self.edges[side.edge].surveys);
            let heavy_keys = surveys.iter().flatten().flat_map(|survey| &survey.heavy_keys).map(|entry| entry.key);
            // With one seed, an edge's noise would line up with the next one's, and add to the estimate.
            let seed = mix(mix(self.seed as u64).wrapping_add(side.edge as u64)) as i64;
            let (mut sums, mut keys) = (SketchedSums::new(heavy_keys, self.shape, seed, self.host), Vec::new());
            drop(surveys);
            self.read_weights(child.input, &mut |rows, weights| {
                sums.add(keys_of(rows, &end.columns, &mut keys), weights);
                Ok(())
            })?;
            self.subtract_matches(child, &mut |keys, minus| {
                sums.add(keys, &vec![Weight::exactly(minus); keys.len()]);
                Ok(())
            })?;
            self.edges[side.edge].passed = Some((side.end, KeySums::Sketched(sums)));

            // The child has been read for the last time.
            for below in self.sides(child.input).filter(|below| below.edge != side.edge) {
                self.edges[below.edge].passed = None;
            }
        }
        Ok(())
    }

    /// An outer join gives a key its base only if nothing matches it. So the base is taken back from the keys that match.
    fn subtract_matches(
        &mut self,
        child: Side,
        add: &mut dyn FnMut(&[Option<u64>], f64) -> sketch::Result<()>,
    ) -> Result<(), S::Error> {
        let (edge, base, mut keys) = (&self.tree.edges[child.edge], self.edges[child.edge].base, Vec::new());
        if base == 0.0 {
            return Ok(());
        }
        let columns = Vec::from_iter(0..edge.ends[1].columns.len());
        self.source.read_matching_keys(self.tree, edge, &mut |rows| add(keys_of(&rows, &columns, &mut keys), -base))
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
                if let EdgeState { passed: Some((parent, sums)), base, .. } = &mut self.edges[side.edge]
                    && *parent == side.end
                {
                    sums.multiply(
                        keys_of(&rows, &tree.edges[side.edge].ends[side.end].columns, &mut keys),
                        *base,
                        &mut weights,
                    );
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
