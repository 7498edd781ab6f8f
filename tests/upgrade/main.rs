//! `make test-upgrade`: databases are filled under the last release, and then updated to this version.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use harness::{Server, Session};

const RELEASED_VERSION: &str = "0.1.0";
const UPDATE: &str = "ALTER EXTENSION ams UPDATE";

/// Partition keys that the update must refuse. Each gets a database of its own.
const PARTITION_KEYS: [&str; 5] = [
    "HASH (s)",
    "RANGE (list)",
    "LIST ((ams_hash(s) % 2))",
    "HASH ((s + s))",
    "LIST (ams_hash(ams_add(ams_empty(), id)))",
];

/// A server that has this version's files, and databases that are still at the released version.
struct Installation {
    server: Server,
    /// What `stored.sql` made, as the released version read it.
    contents: String,
}

static INSTALLATION: LazyLock<Installation> = LazyLock::new(|| {
    let server = Server::start(&["autovacuum = off"]);
    let released = PathBuf::from(env::var_os("AMS_RELEASED").expect("run this through make"));
    let [libraries, shared] = ["PKGLIBDIR", "SHAREDIR"].map(|name| {
        let path = server.connect("postgres").text(&format!("SELECT setting FROM pg_config WHERE name = '{name}'"));
        let private_copy = server.home().ancestors().nth(2).unwrap().canonicalize().unwrap();
        assert!(fs::canonicalize(&path).unwrap().starts_with(private_copy), "{path} is not in the private copy");
        PathBuf::from(path)
    });
    let (library, set_aside) = (libraries.join("ams.so"), libraries.join("ams.new"));
    fs::rename(&library, &set_aside).unwrap();
    fs::copy(released.join("ams.so"), &library).unwrap();
    fs::copy(released.join("sql/ams.sql"), shared.join(format!("extension/ams--{RELEASED_VERSION}.sql"))).unwrap();

    let contents = fill_databases(&server);
    fs::rename(&set_aside, &library).unwrap();
    Installation { server, contents }
});

fn fill_databases(server: &Server) -> String {
    let install = format!("CREATE EXTENSION ams VERSION '{RELEASED_VERSION}'");
    let create = |name: &str, script: &str| {
        server.connect("postgres").run(&format!("CREATE DATABASE {name}"));
        server.psql(name, script);
    };
    create("bare", &install);
    create(
        "owned",
        &format!(
            "CREATE ROLE owner; ALTER DATABASE owned OWNER TO owner; {AS_OWNER}; CREATE SCHEMA \"My schema\"; {install}; {}",
            include_str!("planted.sql")
        ),
    );
    for (number, key) in PARTITION_KEYS.iter().enumerate() {
        let table = format!("CREATE TABLE parted (id int, s ams_sketch, list ams_sketch[]) PARTITION BY {key}");
        create(&format!("parted{number}"), &format!("{install}; {table}"));
    }
    create("stored", &format!("{install}; {}", include_str!("stored.sql")));
    let mut db = server.connect("stored");
    assert_eq!(wrong_lookups(&mut db, &[]), [""; 0]);
    db.text("TABLE contents")
}

const AS_OWNER: &str = r#"SET SESSION AUTHORIZATION owner; SET search_path = "My schema""#;

fn connect(database: &str) -> Session<'static> {
    INSTALLATION.server.connect(database)
}

/// The lookups of `stored.sql` that an index answers differently from a scan. They may fail with these SQLSTATEs.
fn wrong_lookups(db: &mut Session, allowed_errors: &[&str]) -> Vec<String> {
    let lookups = db.text("TABLE lookups");
    let mut is_wrong = |lookup: &str| {
        let (index, query) = lookup.split_once('|').unwrap();
        let answers = [("off", "on"), ("on", "off")].map(|(scans, indexes)| {
            db.run(&format!(
                "SET enable_seqscan = {scans}; SET enable_indexscan = {indexes}; SET enable_bitmapscan = {indexes}"
            ));
            let plan = db.client.query(&format!("EXPLAIN {query}"), &[])?;
            assert_eq!(plan.iter().any(|line| line.get::<_, &str>(0).contains(index)), indexes == "on", "{lookup}");
            db.client.query_one(query, &[]).map(|row| row.get::<_, i64>(0))
        });
        match answers {
            [Ok(by_index), Ok(by_scan)] => by_index != by_scan || by_scan == 0,
            [Err(error), _] | [_, Err(error)] => {
                assert!(allowed_errors.contains(&error.code().unwrap().code()), "{lookup}: {error:?}");
                false
            }
        }
    };
    assert!(!lookups.is_empty());
    lookups.lines().filter(|lookup| is_wrong(lookup)).map(String::from).collect()
}

#[test]
fn stored_sketches_views_and_indexes_survive() {
    const UNDEFINED_FUNCTION: &str = "42883";
    let mut db = connect("stored");
    assert!(db.text("TABLE contents") == INSTALLATION.contents);
    assert_eq!(db.error("SELECT count(DISTINCT s) FROM sketches").code().code(), UNDEFINED_FUNCTION);
    assert_eq!(wrong_lookups(&mut db, &[UNDEFINED_FUNCTION]), [""; 0]);

    db.run("CREATE TEMP TABLE files AS SELECT oid, relname, relfilenode FROM pg_class WHERE relkind = 'i' AND relnamespace = 'public'::regnamespace");
    db.run(UPDATE);
    let untouched = "SELECT files.relname FROM files JOIN pg_class USING (oid, relfilenode) ORDER BY 1";
    assert_eq!(db.text(untouched), "parted_0_id_idx\nparted_1_id_idx\nsketches_pkey\nunrelated");
    for mut db in [db.another(), db] {
        assert!(db.text("TABLE contents") == INSTALLATION.contents);
        assert_eq!(wrong_lookups(&mut db, &[]), [""; 0]);
        db.check("count(DISTINCT s) = count(DISTINCT s::bytea) FROM sketches");
        db.check("(SELECT sum(s) FROM large) <-> s < 1e-12 * ams_norm(s) FROM summed");
        // Against a plain sketch, a skimmed one's variance is as before, but its norm is estimated in another way.
        let changed = "SELECT ams_info(a), ams_info(b), old.estimate, old.upper, new.*
             FROM bounded old, ams_dot_bounds(a, b) new
             WHERE (new.estimate, a <-> b, a <=> b) IS DISTINCT FROM (old.estimate, distance, cosine_distance) OR NOT (
                 (new.lower, new.upper) = (old.lower, old.upper)
                 OR abs(new.lower - old.lower) + abs(new.upper - old.upper) < 1e-15 * (abs(old.lower) + abs(old.upper))
                 OR skimmed_sides = 1 AND new.upper - new.lower < 1.0001 * (old.upper - old.lower)
                 OR skimmed_sides = 2 AND new.lower >= old.lower AND new.upper <= old.upper)";
        assert_eq!(db.text(changed), "");
        db.check(
            "bool_or(new.upper - new.lower < (old.upper - old.lower) / 2) FROM bounded old, ams_dot_bounds(a, b) new",
        );
    }
}

#[track_caller]
fn assert_same_catalog<'a>(updated: &mut Session<'a>, fresh: &mut Session<'a>) {
    let [updated, fresh] = [updated, fresh].map(|db| db.text(include_str!("catalog.sql")));
    let only_in = |these: &str, those: &str| {
        Vec::from_iter(these.lines().filter(|line| !those.lines().any(|other| other == *line))).join("\n")
    };
    assert!(fresh.lines().count() > 300, "{fresh}");
    assert!(updated == fresh, "updated:\n{}\nfresh:\n{}", only_in(&updated, &fresh), only_in(&fresh, &updated));
}

#[test]
fn the_catalog_equals_that_of_a_fresh_install() {
    let mut db = connect("bare");
    db.run(UPDATE);
    assert_same_catalog(&mut db, &mut INSTALLATION.server.database());
}

#[test]
fn an_ordinary_owner_updates_it_and_planted_objects_are_never_used() {
    let mut db = connect("owned");
    db.run(&format!("{AS_OWNER}; {UPDATE}"));
    assert_eq!(db.text("SHOW search_path"), r#""My schema""#);
    let mut fresh = INSTALLATION.server.bare_database("");
    fresh.run(r#"CREATE SCHEMA "My schema"; CREATE EXTENSION ams SCHEMA "My schema""#);
    assert_same_catalog(&mut db.another(), &mut fresh);
}

#[test]
fn a_table_partitioned_by_a_sketch_stops_the_update() {
    for (number, key) in PARTITION_KEYS.iter().enumerate() {
        let mut db = connect(&format!("parted{number}"));
        let error = db.error(UPDATE);
        assert_eq!(error.code().code(), "0A000", "{key}");
        assert_eq!(error.message(), "cannot update ams while table public.parted is partitioned by a sketch", "{key}");
        db.run(&format!("DROP TABLE parted; {UPDATE}"));
    }
}
