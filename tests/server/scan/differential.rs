//! Generated queries over generated tables, with the node and without.

use harness::Session;
use harness::data::Random;

use super::{NODE, SERIAL, analyze, assert_same_rows, on_and_off, plan};
use crate::{PARALLEL, database};

const TABLES: u64 = 12;
const QUERIES: usize = 25;

/// Types of every length and alignment, each with a way to make a value from the number `n`.
const TYPES: [(&str, &str); 12] = [
    ("bool", "n % 2 = 0"),
    ("int2", "n % 30000 - 99"),
    ("int4", "n - 99"),
    ("int8", "(n - 99) * 1000000007"),
    ("float8", "n / 4.0"),
    ("numeric", "round(n / 7.0, 2)"),
    ("date", "date '2020-01-01' + n::int"),
    ("timestamptz", "to_timestamp(n)"),
    ("uuid", "md5(n::text)::uuid"),
    ("text", "repeat('é', n::int % 90) || n"),
    ("varchar", "n::text"),
    ("bytea", "int8send(n)"),
];

struct Generator {
    random: Random,
    columns: Vec<String>,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.below(choices.len())]
    }

    /// Picks a template, and puts a column in place of its `#`.
    fn fill(&mut self, templates: &[&str]) -> String {
        let column = self.random.below(self.columns.len());
        self.pick(templates).replace('#', &self.columns[column])
    }

    /// Makes `t`, with `i` somewhere among its columns, and then gives it a history.
    fn create_table(&mut self, db: &mut Session) {
        let mut outputs = Vec::new();
        for number in 0..2 + self.random.below(10) {
            let (type_name, value) = TYPES[self.random.below(TYPES.len())];
            let n = format!("(i::int8 * 7919 % {})", self.pick(&["3", "40", "6007"]));
            let present = self.pick(&["true", "true", "i % 5 > 0", "i % 1500 > 0"]);
            outputs
                .push(format!("(SELECT ({value})::{type_name} FROM (SELECT {n}) _ (n) WHERE {present}) AS c{number}"));
            self.columns.push(format!("c{number}"));
        }
        outputs.insert(self.random.below(outputs.len()), "i".into());
        db.run(&format!(
            "CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT {} FROM generate_series(1, 8000) i",
            outputs.join(", ")
        ));
        if self.random.below(2) == 0 {
            let dropped = self.columns.remove(self.random.below(self.columns.len()));
            db.run(&format!("ALTER TABLE t DROP {dropped}"));
        }
        if self.random.below(2) == 0 {
            db.run(&format!("ALTER TABLE t ADD added {}", self.pick(&["int", "int8 DEFAULT 7", "text DEFAULT 'old'"])));
            db.run("UPDATE t SET added = i WHERE i % 9 = 0");
            self.columns.push("added".into());
        }
        for _ in 0..3 {
            db.run(self.pick(&[
                "DELETE FROM t WHERE i % 13 = 0 OR i BETWEEN 2000 AND 2900",
                "UPDATE t SET i = i + 1 WHERE i % 17 = 0",
                "BEGIN; INSERT INTO t SELECT * FROM t LIMIT 500; ROLLBACK",
                "VACUUM t",
            ]));
        }
        analyze(db);
    }

    fn condition(&mut self) -> String {
        self.fill(&[
            "i % 4 > 0",
            "i > 1234",
            "i::int8 <= 7000",
            "i::float8 <> 77",
            "# IS NOT NULL",
            "#::text > '1'",
            "(# IS NULL OR i % 2 = 0)",
            "i % 10 IN (1, 2, 3, 5, 8)",
            "length(#::text) < 30",
        ])
    }

    fn optional_conditions(&mut self) -> Option<String> {
        let conditions = Vec::from_iter((0..self.random.below(3)).map(|_| self.condition()));
        (!conditions.is_empty()).then(|| format!("WHERE {}", conditions.join(" AND ")))
    }

    /// The arguments and the filter of an aggregate.
    fn call(&mut self, values: &[&str]) -> String {
        let key = self.fill(&["#", "#", "#", "i", "i::int8 * 3", "#::text", "(#, i % 5)", "coalesce(#::text, '')"]);
        let (value, shape) = (self.fill(values), self.pick(&["16, 1", "64, 3", "100, 2, -5"]));
        let filter = self.optional_conditions().map_or(String::new(), |conditions| format!(" FILTER ({conditions})"));
        format!("({key}, {value}, {shape}){filter}")
    }

    /// A query for the outputs, after a name for each group.
    fn query(&mut self, outputs: &str) -> String {
        let grouped = Vec::from_iter((0..self.random.below(3)).map(|_| self.fill(&["#", "i % 3", "# IS NULL"])));
        let (columns, filter) = (grouped.join(", "), self.optional_conditions().unwrap_or_default());
        let group_by = if grouped.is_empty() { String::new() } else { format!("GROUP BY {columns}") };
        format!("SELECT ROW({columns})::text AS name, {outputs} FROM t {filter} {group_by}")
    }
}

/// Values whose sums are exact in any order.
const EXACT: [&str; 6] = ["1", "i % 9 - 3", "nullif(i % 4, 0)", "i::float8", "round(i / 7.0, 2)", "length(#::text)"];

/// Asserts a condition on each group's sketches: `a` from the node, and `b` from the ordinary plan.
fn assert_for_each_group(db: &mut Session, query: &str, condition: &str) {
    let mut tables = ["a", "b"].into_iter();
    on_and_off(db, |db| db.run(&format!("CREATE TABLE {} AS {query}", tables.next().unwrap())));
    let wrong = format!(
        "SELECT count(*) FROM a a_ (name, a) FULL JOIN b b_ (name, b) USING (name) WHERE ({condition}) IS NOT TRUE"
    );
    assert_eq!(db.text(&wrong), "0", "{query}");
    db.run("DROP TABLE a, b");
}

/// Returns whether the query got the node.
fn check_a_query(db: &mut Session, generator: &mut Generator) -> bool {
    let is_parallel = generator.random.below(5) == 0;
    db.run(&format!("RESET ALL; {SERIAL}; {}", if is_parallel { PARALLEL } else { "" }));
    db.run(generator.pick(&["", "", "SET work_mem = '64kB'", "SET enable_hashagg = off"]));
    let (outputs, condition) = match generator.random.below(5) {
        0 => {
            let call = generator.call(&["i / 7::float8", "sin(i)"]);
            (format!("ams_agg{call}"), Some("a <-> b <= 1e-9 * (1 + ams_norm(b))"))
        }
        1 => (format!("ams_skim_agg{}", generator.call(&EXACT)), Some("a <-> b = 0")),
        _ => {
            let calls = (0..=generator.random.below(3)).map(|_| format!("ams_agg{}", generator.call(&EXACT)));
            (Vec::from_iter(calls).join(", "), None)
        }
    };
    let query = generator.query(&outputs);
    let [on, off] = on_and_off(db, |db| plan(db, &query));
    // Which keys are skimmed depends on the order of the rows, which workers and sorts change.
    let keeps_order = !is_parallel && !off.contains("Sort");
    match condition {
        Some(condition) if !(keeps_order && query.contains("skim")) => assert_for_each_group(db, &query, condition),
        _ => assert_same_rows(db, &query),
    }
    on.contains(NODE)
}

#[test]
fn generated_queries_give_the_ordinary_results() {
    let (mut db, mut served) = (database(), 0);
    for seed in 0..TABLES {
        let mut generator = Generator { random: Random::new(seed), columns: Vec::new() };
        generator.create_table(&mut db);
        served += (0..QUERIES).filter(|_| check_a_query(&mut db, &mut generator)).count();
        db.run("DROP TABLE t");
    }
    let all = TABLES as usize * QUERIES;
    assert!(served * 10 >= all * 8, "only {served} of {all} queries got the node");
}
