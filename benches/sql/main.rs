//! `make bench`: every path through SQL, as a ratio to a baseline from the same run.
//!
//! The tables of `docs/performance.md` go to stdout. Each measurement as it is taken, and then the targets that were
//! missed, go to stderr.
//!
//! `make bench ONLY='ams_dot sum'` runs the cases whose names hold one of those words.

mod building;
mod cases;
mod chart;
mod joins;
mod page;

use std::time::{Duration, Instant};

use harness::reference::median;
use harness::{Server, Session, project_path};

use self::cases::Case;

const SETTINGS: [&str; 4] =
    ["shared_buffers = 8GB", "max_parallel_workers_per_gather = 0", "jit = off", "autovacuum = off"];
const HEADER: &str = "| Work | ms | Baseline | ms | Ratio |\n|---|--:|---|--:|--:|";
const MIN_ROUNDS: usize = 3;
const TIME_FOR_A_CASE: Duration = Duration::from_secs(2);

struct Measurement {
    case: Case,
    seconds: f64,
    baseline_seconds: f64,
    ratio: f64,
}

impl Measurement {
    /// The two take turns, so that a noisy moment slows both. The first round only warms up.
    fn take(db: &mut Session, case: Case) -> Self {
        let mut round = || [&case.sql, &case.baseline_sql].map(|sql| db.time(sql).as_secs_f64());
        round();
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < MIN_ROUNDS || start.elapsed() < TIME_FOR_A_CASE {
            rounds.push(round());
        }
        let typical = |figure: fn(&[f64; 2]) -> f64| median(rounds.iter().map(figure).collect());
        Self { case, seconds: typical(|r| r[0]), baseline_seconds: typical(|r| r[1]), ratio: typical(|r| r[0] / r[1]) }
    }

    fn misses_target(&self) -> bool {
        self.case.target.is_some_and(|target| self.ratio > target)
    }

    /// A line of a table under [`HEADER`].
    fn line(&self) -> String {
        let Self { case: Case { name, baseline, .. }, seconds, baseline_seconds, ratio } = self;
        let digits = if *ratio < 0.2 { 3 } else { 2 };
        let (ms, baseline_ms) = (seconds * 1e3, baseline_seconds * 1e3);
        format!("| `{name}` | {ms:.1} | {baseline} | {baseline_ms:.1} | **{ratio:.digits$}x** |")
    }
}

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with("--")));
    let server = Server::start(&SETTINGS);
    let mut db = server.database();
    let home = server.home().to_str().unwrap();
    eprintln!("Loading the tables into PostgreSQL {}. This takes a minute or two.", db.text("SHOW server_version"));
    db.psql(&format!("\\set text_file {home}/text\n\\set binary_file {home}/binary\n{}", include_str!("tables.sql")));

    db.load_sample_data();

    let (mut cases, mut latin1_cases) = (cases::all(home), cases::in_latin1());
    for name in page::TABLES.iter().flat_map(|(_, names)| *names) {
        let is_a_case = cases.iter().chain(&latin1_cases).any(|case| case.name == *name);
        assert!(is_a_case, "the page lists {name}, which is not a case");
    }
    let is_wanted = |case: &Case| words.is_empty() || words.iter().any(|word| case.name.contains(word));
    cases.retain(is_wanted);
    latin1_cases.retain(is_wanted);
    let count = cases.len() + latin1_cases.len();
    assert!(count > 0, "no case has any of {words:?} in its name");

    let mut latin1 = server.bare_database("ENCODING 'LATIN1'");
    latin1.run(include_str!("latin1.sql"));
    latin1.run("VACUUM (FREEZE, ANALYZE)");

    eprintln!("\nTiming {count} cases.\n\n{HEADER}");
    let (last, first): (Vec<_>, _) = cases.into_iter().partition(|case| case.name.contains(building::SMALL_BUFFERS));
    let mut measurements = measure(&mut db, first);
    measurements.extend(measure(&mut latin1, latin1_cases));
    server.control(&["restart", "--options=-c shared_buffers=128MB"]);
    let mut db = db.another();
    measurements.extend(measure(&mut db, last));

    if words.is_empty() {
        print_times(&measurements);
        print_sizes(&mut db);
        chart::draw(&measurements, &project_path("target/speed.svg")).expect("the chart is drawn");
        eprintln!("\nThe chart of the targets is in target/speed.svg.");
    }
    for Measurement { case, ratio, .. } in measurements.iter().filter(|measured| measured.misses_target()) {
        eprintln!("Missed a target: {} takes {ratio:.3}x, over {:.3}x.", case.name, case.target.unwrap());
    }
}

fn measure(db: &mut Session, cases: Vec<Case>) -> Vec<Measurement> {
    let measurements = cases.into_iter().map(|case| Measurement::take(db, case));
    measurements.inspect(|measured| eprintln!("{}", measured.line())).collect()
}

fn print_times(measurements: &[Measurement]) {
    for (title, names) in page::TABLES {
        println!("\n## {title}\n\n{HEADER}");
        for name in names {
            println!("{}", measurements.iter().find(|measured| measured.case.name == *name).unwrap().line());
        }
    }
}

fn print_sizes(db: &mut Session) {
    println!("\n## Stored sketches\n\n| Kind | Sketches | Mean bytes |\n|---|--:|--:|");
    for table in cases::STORED {
        println!(
            "| {} | {} |",
            cases::describe(table),
            db.text(&format!("SELECT count(*) || ' | ' || avg((ams_info(s)).bytes)::int FROM {table}"))
        );
    }
    println!("\n## Memory\n\n| Aggregate | kB added by 500,000 rows | by 5M rows |\n|---|--:|--:|");
    for aggregate in ["ams_agg", "ams_skim_agg"] {
        let [small, large] = ["tenth", "uniform"].map(|table| {
            let mut fresh = db.another();
            fresh.run(&format!("SELECT {aggregate}(k, v) FROM {table} WHERE false"));
            fresh.peak_memory_added(&format!("SELECT {aggregate}(k, v) IS NULL FROM {table}")) / 1000
        });
        println!("| `{aggregate}` | {small} | {large} |");
    }
    let mut fresh = db.another();
    fresh.run("SELECT ams_join_size('SELECT FROM airlines')");
    println!(
        "\n`ams_join_size` of 10M rows adds {} MB.",
        fresh.peak_memory_added(&joins::of_three_tables()) / 1_000_000
    );
}
