//! The SQL in the docs runs, and prints what they show.

mod page;

use std::sync::LazyLock;
use std::thread;

use harness::{Server, Session};

use self::page::{Section, sections};
use crate::{SERVER, database};

const PGVECTOR: &str = "Similar documents through pgvector";
const SHARDS: &str = "Shards behind postgres_fdw";
const TRIGGERS: &str = "A sketch that follows its table";

fn recipe(title: &str) -> Section {
    sections("docs/cookbook.md").into_iter().find(|section| section.title == title).unwrap()
}

fn with_sample_data() -> Session<'static> {
    static TEMPLATE: LazyLock<String> = LazyLock::new(|| {
        let db = database();
        db.load_sample_data();
        db.database
    });
    SERVER.copy_of_database(&TEMPLATE)
}

#[test]
fn the_readme_and_the_manual() {
    let db = SERVER.bare_database("");
    ["README.md", "docs/reference.md", "docs/format.md"]
        .into_iter()
        .flat_map(sections)
        .for_each(|section| section.run(&db));
}

#[test]
fn the_recipes_that_need_nothing_more() {
    for recipe in
        sections("docs/cookbook.md").iter().filter(|recipe| ![PGVECTOR, SHARDS, TRIGGERS].contains(&&*recipe.title))
    {
        recipe.run(&with_sample_data());
    }
}

#[test]
#[ignore = "needs pgvector"]
fn the_pgvector_recipe() {
    let mut db = with_sample_data();
    recipe(PGVECTOR).run(&db);
    db.run("BEGIN; SELECT most_similar(s) FROM chapters LIMIT 1");
    db.check("pg_stat_get_xact_numscans('chapters_embedding_idx'::regclass) > 0");
}

#[test]
fn the_trigger_recipe_with_concurrent_writers() {
    let mut db = with_sample_data();
    recipe(TRIGGERS).run(&db);
    let is_current = "(SELECT sum(s) FROM tailnum_parts) = (SELECT ams_agg(tailnum) FROM flights)";
    db.run("CREATE INDEX ON flights (flight)");
    thread::scope(|scope| {
        for (writer, isolation) in ["READ COMMITTED", "READ COMMITTED", "REPEATABLE READ"].into_iter().enumerate() {
            let mut db = db.another();
            scope.spawn(move || {
                for round in 0..40 {
                    let (flight, end) = (100 * writer + round, if round % 5 == 0 { "ROLLBACK" } else { "COMMIT" });
                    db.run(&format!(
                        "BEGIN ISOLATION LEVEL {isolation};
                         INSERT INTO flights SELECT * FROM flights WHERE flight = {flight};
                         UPDATE flights SET tailnum = nullif('T' || arr_delay, 'T0') WHERE flight = {flight};
                         DELETE FROM flights WHERE flight = {flight} AND origin = 'JFK';
                         {end}"
                    ));
                }
            });
        }
        for _ in 0..10 {
            db.run("WITH parts AS (DELETE FROM tailnum_parts RETURNING s) INSERT INTO tailnum_parts SELECT sum(s) FROM parts");
            db.check(is_current);
        }
    });
    db.check(is_current);
    db.run("CREATE ROLE writer; GRANT ALL ON flights TO writer; SET ROLE writer; SET search_path = ''");
    db.run(
        "TRUNCATE public.flights; INSERT INTO public.flights (tailnum) VALUES ('N2'); RESET ROLE; RESET search_path",
    );
    db.check(is_current);
}

#[test]
fn the_shards_recipe_moves_only_sketches() {
    let (recipe, mut db) = (recipe(SHARDS), with_sample_data());
    let mut sql = recipe.sql();
    let _shards = ["jfk", "lga"].map(|airport| {
        let shard = Server::start(&[]);
        shard.connect("postgres").run("CREATE DATABASE shard");
        let mut rows = shard.connect("shard");
        rows.load_sample_data();
        rows.run(&format!("CREATE EXTENSION ams; DELETE FROM flights WHERE origin <> upper('{airport}')"));
        sql = sql.replace(&format!("{airport}-host"), shard.home().to_str().unwrap());
        drop(rows);
        shard
    });
    recipe.check(&db.psql(&sql));

    db.run("SET enable_partitionwise_aggregate = on");
    let plan = db.text("EXPLAIN VERBOSE SELECT sum(s) FROM shard_sketches");
    let remote = Vec::from_iter(plan.lines().filter(|line| line.contains("Remote SQL")));
    assert!(
        remote.len() == 2 && remote.iter().all(|sql| sql.contains("ams_agg(") && sql.contains("GROUP BY")),
        "{plan}"
    );
    db.check("(SELECT sum(s)::bytea FROM shard_sketches) = (SELECT ams_agg(tailnum, arr_delay)::bytea FROM flights WHERE origin <> 'EWR')");
}
