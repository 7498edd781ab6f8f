//! `make demo`: real join sizes, estimated and exact. `make psql` opens the same database instead.

use std::time::Instant;

use harness::joins::planner_rows;
use harness::{Server, Session};

struct Join {
    title: &'static str,
    key: &'static str,
    value: &'static str,
    sides: [&'static str; 2],
}

const TESTAMENTS: [&str; 2] = ["bible WHERE testament = 'old'", "bible WHERE testament = 'new'"];
const AIRPORTS: [&str; 2] = ["flights WHERE origin = 'JFK'", "flights WHERE origin = 'LGA'"];

const JOINS: [Join; 3] = [
    Join { title: "Words of the Old Testament joined to those of the New", key: "word", value: "1", sides: TESTAMENTS },
    Join {
        title: "Flights from JFK joined to those from LGA, by tail number",
        key: "tailnum",
        value: "1",
        sides: AIRPORTS,
    },
    Join { title: "The same join, weighted by arrival delay", key: "tailnum", value: "arr_delay", sides: AIRPORTS },
];

const MANY_TABLES: &str = "\
SELECT 1 FROM flights f JOIN planes p USING (tailnum) JOIN flights g USING (tailnum) JOIN airports a ON a.faa = f.dest
WHERE f.origin = 'JFK' AND p.seats > 100 AND a.lon < -100";

fn main() {
    let server = Server::start(&[]);
    let mut db = server.database();
    println!("Loading the sample data into a throwaway PostgreSQL {}", db.text("SHOW server_version"));
    db.load_sample_data();
    if std::env::args().any(|argument| argument == "psql") {
        server.command(server.bin().join("psql")).arg(&db.database).status().expect("psql runs");
        return;
    }
    JOINS.iter().for_each(|join| show(&mut db, join));
    show_join_size(&mut db);
}

fn show_join_size(db: &mut Session) {
    println!("\nA join of four tables: pairs of flights by one large plane, from JFK to the west and from anywhere\n");
    println!("  {}\n", MANY_TABLES.replace("\n", "\n  "));
    println!("  {:14} {:>12} {:>9} {:>9}", "", "rows", "error", "ms");
    let mut timed = |answer: &dyn Fn(&mut Session) -> f64| {
        let start = Instant::now();
        (answer(db), start.elapsed().as_secs_f64() * 1e3)
    };
    let exact = timed(&|db| db.get(&format!("SELECT count(*)::float8 FROM ({MANY_TABLES}) joined")));
    let planner = timed(&|db| planner_rows(db, MANY_TABLES));
    let ours = timed(&|db| db.get(&format!("SELECT estimate FROM ams_join_size($${MANY_TABLES}$$)")));
    for (name, (rows, milliseconds)) in [("count(*)", exact), ("the planner", planner), ("ams_join_size", ours)] {
        println!("  {name:14} {rows:12.0} {:+8.2}% {milliseconds:9.1}", 100.0 * (rows / exact.0 - 1.0));
    }
}

fn show(db: &mut Session, Join { title, key, value, sides }: &Join) {
    let [x, y] = sides.map(|rows| format!("(SELECT {key} AS k, sum({value}) AS v FROM {rows} GROUP BY 1)"));
    let exact_query = format!("SELECT sum(x.v * y.v)::float8 FROM {x} x JOIN {y} y USING (k)");
    let exact: f64 = db.get(&exact_query);
    let milliseconds = |db: &mut Session, sql: &str| db.time(sql).as_secs_f64() * 1e3;

    println!("\n{title}\n");
    println!(
        "  {:12} {:>12} {:>9} {:>11} {:>12} {:>9} {:>11}",
        "", "answer", "error", "95% bounds", "bytes a side", "build ms", "answer ms"
    );
    println!("  {:12} {exact:12.0} {:44} {:11.2}", "exact", "", milliseconds(db, &exact_query));
    for aggregate in ["ams_agg", "ams_skim_agg"] {
        let [a, b] = sides.map(|rows| format!("(SELECT {aggregate}({key}, {value}) FROM {rows})"));
        let build = milliseconds(db, &format!("CREATE TABLE pair AS SELECT {a} AS a, {b} AS b"));
        let query = "SELECT estimate, upper - estimate, ((ams_info(a)).bytes + (ams_info(b)).bytes) / 2
                     FROM pair, ams_dot_bounds(a, b)";
        let row = db.client.query_one(query, &[]).expect("the query runs");
        let (estimate, margin, bytes): (f64, f64, i32) = (row.get(0), row.get(1), row.get(2));
        let (error, margin) = (100.0 * (estimate / exact - 1.0), format!("+-{:.3}%", 100.0 * margin / exact.abs()));
        let answer = milliseconds(db, "SELECT ams_dot(a, b) FROM pair");
        println!("  {aggregate:12} {estimate:12.0} {error:+8.4}% {margin:>11} {bytes:12} {build:9.1} {answer:11.2}");
        db.run("DROP TABLE pair");
    }
}
