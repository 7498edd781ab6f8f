//! Join sizes against exact counts, on generated joins.

use std::collections::{BTreeSet, HashMap};

use ams::join::{self, Block, Column, Cycle, Edge, End, Options, Rows, Source, Tree, Visitor};
use ams::sketch::{Bounds, Error, Heap, Result};
use harness::data::Random;
use harness::reference::median;

const COLUMNS: usize = 3;
type Row = [Option<u64>; COLUMNS];

/// Inputs in memory. An outer join's nullable side is a single input with no late filter.
struct Tables {
    rows: Vec<Vec<Row>>,
    reads: Vec<usize>,
}

fn visit_rows(rows: &[Row], visit: &mut Visitor) -> Result<()> {
    rows.chunks(100).try_for_each(|rows| {
        let columns = Vec::from_iter((0..COLUMNS).map(|column| rows.iter().map(|row| row[column]).collect()));
        visit(Rows { len: rows.len(), columns: &columns })
    })
}

impl Source for Tables {
    type Error = Error;

    fn read(&mut self, input: usize, visit: &mut Visitor) -> Result<()> {
        self.reads[input] += 1;
        visit_rows(&self.rows[input], visit)
    }

    fn is_repeatable(&self, _: usize) -> bool {
        true
    }

    fn read_matching_keys(&mut self, _: &Tree, edge: &Edge, visit: &mut Visitor) -> Result<()> {
        let End { input, columns } = &edge.ends[1];
        let key = |row: &Row| std::array::from_fn(|place| columns.get(place).and_then(|&column| row[column]));
        visit_rows(&Vec::from_iter(BTreeSet::from_iter(self.rows[*input].iter().map(key))), visit)
    }

    fn passes_null_row(&mut self, _: usize) -> Result<bool> {
        Ok(true)
    }
}

struct Join {
    rows: Vec<Vec<Row>>,
    blocks: Vec<Block>,
}

impl Join {
    /// Each input is joined to an earlier one on up to two columns, or outer-joined to it. Low keys are the commonest.
    fn generate(random: &mut Random, inputs: usize, most_rows: usize, keys: usize) -> Self {
        let mut key = || (random.below(30) > 0).then(|| (keys as f64).powf(random.fraction().sqrt()) as u64);
        let rows = Vec::from_iter(
            (0..inputs).map(|input| Vec::from_iter((0..most_rows / (1 + input % 3)).map(|_| [key(), key(), key()]))),
        );
        let mut blocks = vec![Block { inputs: vec![0], ..Block::default() }];
        for input in 1..inputs {
            let parent = blocks[0].inputs[random.below(blocks[0].inputs.len())];
            let count = [0, 1, 1, 1, 1, 1, 2, 2][random.below(8)];
            let ends = [parent, input]
                .map(|input| End { input, columns: (0..count).map(|_| random.below(COLUMNS)).collect() });
            if random.below(4) == 0 {
                blocks.push(Block { inputs: vec![input], equalities: Vec::new(), attachment: Some(ends) });
            } else {
                let pair = |place| ends.each_ref().map(|end| Column { input: end.input, index: end.columns[place] });
                blocks[0].equalities.extend((0..count).map(pair));
                blocks[0].inputs.push(input);
            }
        }
        Self { rows, blocks }
    }

    /// Follows the edges as they were generated, which need not be those of the tree.
    fn exact(&self) -> f64 {
        let mut weights = Vec::from_iter(self.rows.iter().map(|rows| vec![1.0; rows.len()]));
        for input in (1..self.rows.len()).rev() {
            let outer =
                self.blocks.iter().filter_map(|block| block.attachment.clone()).find(|ends| ends[1].input == input);
            let pairs = Vec::from_iter(self.blocks[0].equalities.iter().filter(|pair| pair[1].input == input));
            let end = |side: usize, other| End {
                input: pairs.first().map_or(other, |pair| pair[side].input),
                columns: pairs.iter().map(|pair| pair[side].index).collect(),
            };
            let [parent, child] = outer.clone().unwrap_or_else(|| [end(0, 0), end(1, input)]);
            let key =
                |end: &End, row: &Row| end.columns.iter().map(|&column| row[column]).collect::<Option<Vec<u64>>>();
            let mut sums = HashMap::new();
            for (row, weight) in self.rows[input].iter().zip(&weights[input]) {
                key(&child, row).into_iter().for_each(|key| *sums.entry(key).or_insert(0.0) += weight);
            }
            for (row, weight) in self.rows[parent.input].iter().zip(&mut weights[parent.input]) {
                *weight *=
                    key(&parent, row).and_then(|key| sums.get(&key).copied()).unwrap_or(f64::from(outer.is_some()));
            }
        }
        weights[0].iter().sum()
    }

    fn estimate(&self, width: i64, seed: i64) -> (Bounds, Vec<usize>) {
        let tree = Tree::new(&self.blocks, self.rows.iter().map(|rows| rows.len() as f64).collect()).unwrap();
        let mut tables = Tables { rows: self.rows.clone(), reads: vec![0; self.rows.len()] };
        (join::estimate(&tree, &mut tables, Options { width, seed, confidence: 0.9 }, Heap).unwrap(), tables.reads)
    }
}

#[test]
fn where_the_keys_fit_it_is_exact_and_reads_each_input_once() {
    let mut random = Random::new(7);
    for round in 0..1500 {
        let join = Join::generate(&mut random, 1 + round % 7, [0, 3, 40][round % 3], 6);
        let (bounds, reads) = join.estimate(64, 0);
        assert_eq!(bounds, Bounds::exactly(join.exact()), "{:?}", join.blocks);
        assert_eq!(reads, vec![1; join.rows.len()]);
    }
}

#[test]
fn where_they_do_not_the_bounds_cover_and_the_error_is_small() {
    let (mut random, mut errors, mut misses) = (Random::new(8), Vec::new(), 0);
    for round in 0..500 {
        let join = Join::generate(&mut random, 2 + round % 5, 6000, 3000);
        let ((Bounds { estimate, lower, upper }, reads), exact) = (join.estimate(64, round as i64), join.exact());
        assert!(0.0 <= lower && lower <= estimate && estimate <= upper && reads.iter().all(|&reads| reads <= 2));
        misses += usize::from(exact < lower * (1.0 - 1e-12) || upper * (1.0 + 1e-12) < exact);
        errors.extend((lower < upper).then(|| (estimate / exact.max(1.0) - 1.0).abs()));
    }
    assert!(errors.len() > 300 && misses * 10 <= errors.len(), "{misses} of {}", errors.len());
    assert!(median(errors.clone()) < 0.05, "{}", median(errors));
}

#[test]
fn three_inputs_on_one_key_are_not_overestimated() {
    let join = on_one_key(&[0..5000, 0..5000, 0..5000]);
    let mean = (0..100).map(|seed| join.estimate(256, seed).0.estimate).sum::<f64>() / 100.0;
    assert!((mean / 5000.0 - 1.0).abs() < 0.05, "{mean}");
}

#[test]
fn a_cycle_is_found_unless_its_keys_are_all_equal() {
    let triangle = |second_column| {
        let sides =
            (0..3).map(|input| [Column { input, index: 0 }, Column { input: (input + 1) % 3, index: second_column }]);
        let leaf = [Column { input: 3, index: 0 }, Column { input: 0, index: 2 }];
        Tree::new(
            &[Block { inputs: vec![0, 1, 2, 3], equalities: sides.chain([leaf]).collect(), attachment: None }],
            vec![1.0; 4],
        )
    };
    assert_eq!(triangle(0).unwrap().edges.len(), 3);
    assert_eq!(triangle(1).unwrap_err(), Cycle(vec![0, 1, 2]));
}

/// Inputs that are all joined on their first column.
fn on_one_key(keys: &[std::ops::Range<u64>]) -> Join {
    let rows = Vec::from_iter(keys.iter().map(|keys| keys.clone().map(|key| [Some(key); COLUMNS]).collect()));
    let equalities = (1..keys.len()).map(|input| [0, input].map(|input| Column { input, index: 0 })).collect();
    Join { rows, blocks: vec![Block { inputs: (0..keys.len()).collect(), equalities, attachment: None }] }
}

#[test]
fn a_small_overlap_of_large_inputs_is_exact() {
    assert_eq!(on_one_key(&[0..10_000, 9_990..20_000]).estimate(256, 0).0, Bounds::exactly(10.0));
}

#[test]
fn the_noise_of_many_edges_does_not_swamp_the_answer() {
    let join = on_one_key(&vec![0..5000; 6]);
    let errors = Vec::from_iter((0..40).map(|seed| (join.estimate(512, seed).0.estimate / 5000.0 - 1.0).abs()));
    assert!(median(errors.clone()) < 0.1, "{errors:?}");
}
