//! A Citus coordinator with two workers gives an ordinary user the answers of a single server.

use harness::{Server, Session};

use crate::docs::page::sections;

pub const PAGE: &str = "docs/cookbook/citus.md";
const NODE: &str = "Custom Scan (SketchScan)";
const PUSH_DOWN: &str = "citus.allow_aggregate_worker_combine_on_internal_types";

/// Each of these tables has the same rows, stored in one of Citus's ways.
const TABLES: [(&str, &str); 8] = [
    ("by_g", "SELECT create_distributed_table('by_g', 'g')"),
    ("also_by_g", "SELECT create_distributed_table('also_by_g', 'g', colocate_with => 'by_g')"),
    ("by_i", "SELECT create_distributed_table('by_i', 'i', shard_count => 3)"),
    ("reference", "SELECT create_reference_table('reference')"),
    ("managed", "SELECT citus_add_local_table_to_metadata('managed')"),
    ("plain", "SELECT"),
    ("columns", "ALTER TABLE columns SET ACCESS METHOD columnar"),
    (
        "columns_by_g",
        "ALTER TABLE columns_by_g SET ACCESS METHOD columnar; SELECT create_distributed_table('columns_by_g', 'g')",
    ),
];

struct Cluster {
    coordinator: Server,
    _workers: [Server; 2],
}

impl Cluster {
    fn start(libraries: &str) -> Self {
        let start = || {
            let libraries = format!("shared_preload_libraries = '{libraries}'");
            let server =
                Server::create("AMS_BIN", &[&libraries, "citus.enable_statistics_collection = off", "jit = off"]);
            // A node also connects to itself, and would look on localhost.
            server.control(&["start", "-o", &format!("-c citus.local_hostname={}", server.home().display())]);
            server.connect("postgres").run("CREATE EXTENSION citus");
            server
        };
        let (coordinator, workers) = (start(), [start(), start()]);
        let mut db = coordinator.connect("postgres");
        let address = |server: &Server| format!("'{}', current_setting('port')::int", server.home().display());
        db.run(&format!("SELECT citus_set_coordinator_host({})", address(&coordinator)));
        for worker in &workers {
            db.run(&format!("SELECT citus_add_node({})", address(worker)));
        }
        db.run("CREATE EXTENSION ams; CREATE EXTENSION IF NOT EXISTS citus_columnar");
        db.run("CREATE ROLE analyst LOGIN; GRANT CREATE ON SCHEMA public TO analyst");
        drop(db);
        Self { coordinator, _workers: workers }
    }

    fn as_analyst(&self) -> Session<'_> {
        let mut db = self.coordinator.connect("postgres");
        db.run("SET SESSION AUTHORIZATION analyst");
        db
    }

    /// The analyst's session with [`TABLES`], and one in a database that has the same rows and no Citus.
    fn with_tables(&self) -> [Session<'_>; 2] {
        let (mut db, mut single) = (self.as_analyst(), self.coordinator.database());
        db.run("SET citus.shard_count = 4");
        for (table, store) in TABLES {
            let create = format!(
                "CREATE TABLE {table} AS
                 SELECT i, i % 4 AS g, nullif(i * 7919 % 3001, 5) AS k, nullif(i % 11, 3) + 1 AS v, 'word ' || i % 501 AS s
                 FROM generate_series(1, 12000) i;
                 ANALYZE {table}"
            );
            single.run(&create);
            db.run(&create);
            db.run(store);
            // Citus leaves the old rows in the coordinator's shell. After this, reading the shell gives other answers.
            let more =
                format!("INSERT INTO {table} SELECT i, i % 4, i % 13, 2, 'late' FROM generate_series(12001, 13000) i");
            for db in [&mut db, &mut single] {
                db.run(&more);
                db.run(&format!("ANALYZE {table}"));
            }
        }
        [db, single]
    }
}

/// Whether this Citus tries to push down a plain `ams_agg`, as its main branch does.
fn has_push_down(db: &mut Session) -> bool {
    db.get(&format!("SELECT current_setting('{PUSH_DOWN}', true) IS NOT NULL"))
}

/// The plan's lines for the coordinator, and those for the shards.
fn plans(db: &mut Session, query: &str) -> [String; 2] {
    let plan = db.text(&format!("EXPLAIN (COSTS OFF) {query}"));
    let (coordinator, shards) = plan.split_once("Task Count").unwrap_or((&plan, ""));
    [coordinator.into(), shards.into()]
}

#[test]
#[ignore = "needs Citus"]
fn the_recipes_move_only_sketches_and_give_the_bytes_of_a_single_server() {
    let cluster = Cluster::start("citus");
    let (mut db, mut single) = (cluster.as_analyst(), cluster.coordinator.database());
    single.load_sample_data();
    db.psql("\\connect - analyst\n\\include examples/data.sql");
    // The page's figures are with the setting off. It does not reach the session that is open, which checks the default.
    if has_push_down(&mut db) {
        db.run(&format!("ALTER ROLE CURRENT_USER SET {PUSH_DOWN} = off"));
    }
    for recipe in sections(PAGE) {
        recipe.check(&db.psql(&format!("\\connect - analyst\n{}", recipe.sql())));
    }

    db.run("SET citus.coordinator_aggregation_strategy = disabled");
    for (distributed, plain) in [
        ("SELECT s::bytea FROM delays", "SELECT ams_agg(tailnum, arr_delay)::bytea FROM flights"),
        (
            "SELECT carrier, month, md5(s::bytea) FROM monthly ORDER BY 1, 2",
            "SELECT carrier, date_trunc('month', day)::date, md5(ams_agg(tailnum, arr_delay)::bytea)
             FROM flights GROUP BY 1, 2 ORDER BY 1, 2",
        ),
        ("SELECT sum(s)::bytea FROM monthly", "SELECT ams_agg(tailnum, arr_delay)::bytea FROM flights"),
        (
            "SELECT estimate FROM pairs",
            "SELECT round(ams_dot(ams_agg(tailnum) FILTER (WHERE origin = 'JFK'), ams_agg(tailnum) FILTER (WHERE origin = 'LGA')))
             FROM flights",
        ),
    ] {
        assert!(db.text(distributed) == single.text(plain), "{distributed}");
    }
    let skimmed =
        db.text("SELECT sum(s) FROM (SELECT ams_skim_agg(tailnum) AS s FROM flights GROUP BY carrier) carriers");
    single.check(&format!("ams_skim_agg(tailnum) <-> '{skimmed}' = 0 FROM flights"));
}

#[test]
#[ignore = "needs Citus"]
fn a_plain_aggregate_is_right_or_fails_until_push_down_is_off() {
    let cluster = Cluster::start("citus");
    let [analyst, mut single] = cluster.with_tables();
    for mut db in [analyst, cluster.coordinator.connect("postgres")] {
        let queries = ["ams_agg(k)", "ams_agg(s, v)", "ams_agg(k, v, 64, 3)", "ams_skim_agg(g, v)"]
            .map(|aggregate| format!("SELECT md5({aggregate}::bytea) FROM by_i"));
        if has_push_down(&mut db) {
            for query in &queries {
                assert!(db.error(query).message().contains("could not confirm type correctness"), "{query}");
            }
            db.run(&format!("SET {PUSH_DOWN} = off"));
        }
        for query in &queries {
            assert_eq!(db.text(query), single.text(query), "{query}");
        }
        db.run("SET citus.coordinator_aggregation_strategy = disabled");
        assert!(db.error(&queries[0]).message().contains("unsupported aggregate function"));
    }
}

#[test]
#[ignore = "needs Citus"]
fn the_scan_runs_on_shards_and_never_on_their_shell_in_any_order_of_loading() {
    for libraries in ["citus", "citus, ams", "ams, citus"] {
        let cluster = Cluster::start(libraries);
        let [mut db, mut single] = cluster.with_tables();
        if has_push_down(&mut db) {
            db.run(&format!("SET {PUSH_DOWN} = off"));
        }
        db.run("SET citus.propagate_set_commands = local");
        for (table, _) in TABLES {
            let queries = [
                format!("SELECT md5(ams_agg(k, v)::bytea) FROM {table}"),
                format!("SELECT md5(ams_agg(s)::bytea) FROM {table} WHERE g = 3 AND v > 2"),
                format!("SELECT g, md5(ams_agg(k, v / 4.0, 64, 3, 9)::bytea) FROM {table} GROUP BY g ORDER BY g"),
                format!(
                    "SELECT v, md5(ams_agg(k)::bytea) FROM {table} GROUP BY v HAVING ams_total(ams_agg(k)) > 9 ORDER BY v"
                ),
                format!(
                    "SELECT md5(sum(s)::bytea) FROM (SELECT ams_agg((g, s), v) AS s FROM {table} GROUP BY g) groups"
                ),
                format!("SELECT md5(ams_agg(t.k)::bytea) FROM {table} t JOIN reference USING (i)"),
            ];
            for query in &queries {
                let expected = single.text(query);
                for setting in ["on", "off"] {
                    db.run(&format!("BEGIN; SET LOCAL ams.enable_scan = {setting}"));
                    assert_eq!(db.text(query), expected, "{libraries}, scan {setting}: {query}");
                    db.run("COMMIT");
                }
                let [coordinator, _] = plans(&mut db, query);
                assert!(table == "plain" || !coordinator.contains(NODE), "{libraries}: {query}\n{coordinator}");
            }
        }

        let grouped = "SELECT sum(s) FROM (SELECT ams_agg(k, v) AS s FROM by_g GROUP BY g) groups";
        for (query, place) in [
            (grouped, 1),
            ("SELECT ams_agg(k, v) FROM by_g WHERE g = 3", 1),
            ("SELECT ams_agg(k, v) FROM reference", 1),
            ("SELECT ams_agg(k, v) FROM managed", 1),
            ("SELECT ams_agg(k, v) FROM plain", 0),
        ] {
            let plans = plans(&mut db, query);
            assert!(plans[place].contains(NODE), "{libraries}: {query}\n{}", plans.concat());
            assert!(db.text(query) == single.text(query), "{libraries}: {query}");
        }
        // Citus looks inside every custom scan of a subquery that it runs first, here ours over the local table.
        let mixed =
            "SELECT g, ams_total(groups.s), count(*) FROM (SELECT g, ams_agg(k, v) AS s FROM plain GROUP BY g) groups
                     JOIN by_g USING (g) GROUP BY 1, 2 ORDER BY 1";
        assert!(plans(&mut db, mixed)[0].contains(NODE));
        assert_eq!(db.text(mixed), single.text(mixed));

        db.run("BEGIN; SET LOCAL ams.enable_scan = off");
        assert!(!plans(&mut db, grouped).concat().contains(NODE), "the setting should reach the workers");
    }
}

#[test]
#[ignore = "needs Citus"]
fn a_row_key_with_a_null_field_is_right_or_an_error() {
    let cluster = Cluster::start("citus");
    let [mut db, mut single] = cluster.with_tables();
    if has_push_down(&mut db) {
        db.run(&format!("SET {PUSH_DOWN} = off"));
    }
    for db in [&mut db, &mut single] {
        db.run("CREATE TYPE triple AS (g int, k int, s text)");
    }
    let subquery = "(SELECT g, k, s FROM by_g) t";
    for query in [
        "SELECT g, md5(ams_agg((k, s))::bytea) FROM by_g GROUP BY g ORDER BY g",
        "SELECT g, md5(ams_agg(by_g)::bytea) FROM by_g GROUP BY g ORDER BY g",
        "SELECT md5(ams_agg(by_g)::bytea) FROM by_g",
        "SELECT md5(ams_agg((k, s))::bytea) FROM by_g WHERE k IS NOT NULL",
        &format!("SELECT md5(ams_agg((g, k, s)::triple)::bytea) FROM {subquery}"),
        &format!("SELECT g, md5(ams_agg((g, k, s)::triple)::bytea) FROM {subquery} GROUP BY g ORDER BY g"),
    ] {
        assert_eq!(db.text(query), single.text(query), "{query}");
    }
    // The coordinator cannot know that a row with no names came from a constructor.
    assert_eq!(db.error(&format!("SELECT ams_agg((g, k, s)) FROM {subquery}")).code().code(), "42P18");
}

#[test]
#[ignore = "needs Citus"]
fn a_subquerys_whole_row_counts_with_its_null_fields() {
    let cluster = Cluster::start("citus");
    let [mut db, mut single] = cluster.with_tables();
    let settings = if has_push_down(&mut db) { format!("SET {PUSH_DOWN} = off") } else { String::new() };
    for db in [&mut db, &mut single] {
        db.run("CREATE VIEW seen AS SELECT g, k, s FROM by_g");
    }
    for rows in ["(SELECT g, k, s FROM by_g) t", "seen t", "(SELECT g, k, s FROM plain) t"] {
        for (outputs, rest) in [
            ("md5(ams_agg(t)::bytea)", ""),
            ("g, md5(ams_agg(t)::bytea), ams_total(ams_agg(t))", "GROUP BY g ORDER BY g"),
            ("g", "GROUP BY g HAVING ams_total(ams_skim_agg(t, 2)) = 6500 ORDER BY g"),
            ("g, md5(ams_agg(DISTINCT t)::bytea)", "GROUP BY g ORDER BY g"),
            ("g, md5(ams_agg(CASE WHEN g < 9 THEN coalesce(t, t) END)::bytea)", "GROUP BY g ORDER BY g"),
            ("g, md5(ams_agg(t::text)::bytea), md5(ams_agg((t, 1))::bytea)", "GROUP BY g ORDER BY g"),
            ("ams_total(ams_agg(t) OVER (PARTITION BY g))", "ORDER BY g LIMIT 1"),
            ("count(ams_key(t)), count(ams_get(ams_empty(), t)), count(ams_get_bounds(ams_empty(), t))", ""),
            ("count(*)", "WHERE ams_total(ams_add(ams_empty(), t)) + ams_total(ams_add(ams_empty(), t, 0.5)) = 1.5"),
        ] {
            // The library is not loaded yet in a new session.
            let (query, mut fresh) = (format!("SELECT {outputs} FROM {rows} {rest}"), cluster.as_analyst());
            fresh.run(&settings);
            assert_eq!(fresh.text(&query), single.text(&query), "{query}");
        }
    }
    let grouped = |table| format!("SELECT ams_key(t) FROM (SELECT g, k, s FROM {table}) t GROUP BY t, g ORDER BY 1");
    assert_eq!(db.text(&grouped("plain")), single.text(&grouped("plain")));
    assert_eq!(db.error(&grouped("by_g")).code().code(), "42803");
    db.run("CREATE TEMP VIEW unshared AS TABLE seen");
    assert_eq!(db.error("SELECT ams_agg(t) FROM unshared t GROUP BY g").code().code(), "42704");
}

#[test]
#[ignore = "needs Citus"]
fn join_sizes_are_those_of_a_single_server() {
    let cluster = Cluster::start("citus");
    let [mut db, mut single] = cluster.with_tables();
    let with_each_table = TABLES.into_iter().flat_map(|(table, _)| {
        [
            format!("by_g a JOIN {table} b USING (g)"),
            format!("by_g a JOIN {table} b USING (k) WHERE a.g = 3 AND b.v > 4"),
            format!("by_i a LEFT JOIN {table} b ON a.k = b.i AND b.g < 3 WHERE b.v IS NULL"),
            format!("by_i a WHERE a.i IN (SELECT k FROM {table} WHERE v = 2)"),
        ]
    });
    let others = [
        "by_g",
        "by_g a, by_i b WHERE a.v = 1 AND b.i < 10",
        "by_g a JOIN also_by_g b USING (g, k)",
        "by_g a JOIN by_i b USING (s) JOIN reference r ON r.i = b.k WHERE r.v = 2 AND a.s LIKE 'word 1%'",
        "by_g a JOIN by_i b ON a.k + 1 = b.i % 100",
        "by_g a JOIN (SELECT k FROM by_i GROUP BY k HAVING count(*) > 4) b USING (k)",
        "by_g a WHERE NOT EXISTS (SELECT FROM also_by_g b WHERE b.g = a.g AND b.k = a.i)",
        "by_g a LEFT JOIN (by_i b JOIN also_by_g c ON b.k = c.i AND c.v = 2) ON a.k = b.i",
        "by_g a JOIN by_i b USING (k) WHERE a.v > (SELECT avg(v) FROM by_i)",
        "(WITH few AS MATERIALIZED (SELECT k FROM by_i WHERE v = 2) SELECT k FROM few JOIN by_g USING (k)) joined",
    ];
    for from in with_each_table.chain(others.map(String::from)) {
        // At this width every key is kept, so the answer is exact.
        let size = format!("SELECT * FROM ams_join_size($$SELECT * FROM {from}$$, width => 100000)");
        let count = single.text(&format!("SELECT count(*) FROM {from}"));
        assert_eq!(db.text(&size), [&*count; 3].join("|"), "{from}");
    }

    // A subquery in a filter is run as it is written, so Citus refuses what it would refuse anywhere.
    let query = "SELECT FROM by_i a WHERE EXISTS (SELECT FROM by_g b WHERE b.k = a.i)";
    assert_eq!(db.error(&format!("SELECT ams_join_size('{query}')")).message(), db.error(query).message());
}
