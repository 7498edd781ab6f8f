//! The SQL in the docs runs, and prints what they show.

mod drivers;
pub mod page;
mod triggers;

use std::fs;
use std::sync::LazyLock;

use harness::{Server, Session, project_path};

use self::page::{Section, fences, sections};
use crate::{SERVER, database};

const MANUAL: [&str; 3] = ["README.md", "docs/reference.md", "docs/format.md"];
const JOIN_SIZE: &str = "docs/join-size.md";
const COOKBOOK: &str = "docs/cookbook";

const PGVECTOR: &str = "Similar documents through pgvector";
const SHARDS: &str = "Shards behind postgres_fdw";
const TRIGGERS: &str = "A sketch that follows its table";

fn recipes() -> Vec<Section> {
    let pages = fs::read_dir(project_path(COOKBOOK)).unwrap().map(|page| page.unwrap().file_name());
    pages.flat_map(|page| sections(&format!("{COOKBOOK}/{}", page.display()))).collect()
}

fn recipe(title: &str) -> Section {
    recipes().into_iter().find(|section| section.title == title).unwrap()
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
    MANUAL.into_iter().flat_map(sections).for_each(|section| section.run(&db));
}

#[test]
fn the_page_on_join_sizes() {
    sections(JOIN_SIZE).iter().for_each(|section| section.run(&with_sample_data()));
}

#[test]
fn no_other_page_has_sql() {
    let files = ["", "docs"].into_iter().flat_map(|directory| fs::read_dir(project_path(directory)).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut with_sql = Vec::from_iter(pages.filter(|page| fences(&fs::read_to_string(page).unwrap(), "sql") > 0));
    let mut tested = Vec::from_iter(MANUAL.into_iter().chain([JOIN_SIZE]).map(project_path));
    with_sql.sort();
    tested.sort();
    assert_eq!(with_sql, tested);
}

#[test]
fn the_recipes_that_need_nothing_more() {
    let mut recipes = recipes();
    recipes.retain(|recipe| ![PGVECTOR, SHARDS, TRIGGERS].contains(&&*recipe.title));
    recipes.retain(|recipe| ![crate::citus::PAGE, crate::timescaledb::PAGE].contains(&&*recipe.page));
    assert!(!recipes.is_empty());
    for recipe in recipes {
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
fn the_comparison_recipe_sees_null_fields_and_ignores_settings() {
    let sql = recipe("Whether two copies agree").sql();
    let comparison = &sql[sql.find("SELECT a <-> b").unwrap()..sql.rfind(';').unwrap()];
    let mut db = database();
    db.run(
        r"CREATE TABLE flights AS
          SELECT i, NULL::text AS note, i * interval '1 day 1 hour' AS length, '\x00ff'::bytea AS bytes, now(), 1 / 3::float8 AS third
          FROM generate_series(1, 100) i;
          CREATE TABLE copy AS TABLE flights",
    );
    assert_eq!(db.text(comparison), "t|0");
    db.run("UPDATE copy SET i = -i WHERE i <= 3");
    assert_eq!(db.text(comparison), "f|6");

    let sketch = "SELECT encode(ams_agg(flights.*)::bytea, 'hex') FROM flights";
    let before = db.text(sketch);
    db.run(
        "SET IntervalStyle = iso_8601; SET bytea_output = escape; SET DateStyle = German;
         SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -3",
    );
    assert_eq!(db.text(sketch), before);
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
    let skimmed =
        "SELECT sum(s) FROM (SELECT ams_skim_agg(tailnum, arr_delay) AS s FROM sharded GROUP BY origin) shards";
    let plan = db.text(&format!("EXPLAIN VERBOSE {skimmed}"));
    assert_eq!(plan.lines().filter(|line| line.contains("Remote SQL") && line.contains("ams_skim_agg(")).count(), 2);
    db.check(&format!("({skimmed}) <-> sum(s) = 0 FROM shard_sketches"));
    db.check("(SELECT sum(s)::bytea FROM shard_sketches) = (SELECT ams_agg(tailnum, arr_delay)::bytea FROM flights WHERE origin <> 'EWR')");
}
