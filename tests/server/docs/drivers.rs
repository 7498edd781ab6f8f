//! The programs on the page about drivers run, print what it shows, and write back the sketch that they read.

use std::fs;

use harness::{Session, project_path};

use super::page::fences;
use crate::database;

const PAGE: &str = "docs/drivers.md";
/// Where `scripts/setup` puts them.
const DRIVERS: &str = "target/drivers";

/// Runs a program against the session's database, and returns what it printed.
fn run(db: &Session, language: &str, code: &str) -> String {
    let (interpreter, options): (_, &[_]) = match language {
        "python" => ("python3", &["-s", "-W", "error", "-c"]),
        "js" => ("node", &["--input-type=module", "--eval"]),
        _ => panic!("{PAGE} has {language} code that is not run"),
    };
    let drivers = project_path(DRIVERS);
    assert!(drivers.join("versions").exists(), "the drivers are missing: run this through make test");
    let mut command = db.server.command(interpreter);
    command.args(options).arg(code).env("PGDATABASE", &db.database);
    // Node looks for packages from its working directory.
    let output = command.env("PYTHONPATH", drivers.join("python")).current_dir(drivers).output().unwrap();
    assert!(output.status.success(), "{code}\nfailed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_driver_reads_and_writes_sketches() {
    let (mut db, page) = (database(), fs::read_to_string(project_path(PAGE)).unwrap());
    let blocks = Vec::from_iter(page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()));
    assert_eq!(blocks.len(), 2 * fences(&page, "text"), "each program should be followed by its output");
    for example in blocks.chunks(2) {
        let [(language, code), ("text", shown)] = *example else { panic!("{example:?} shows no output") };
        assert_eq!(run(&db, language, code), shown, "{code}");
    }
    let copies = "SELECT copy.name FROM sketches copy JOIN sketches original ON copy.s::bytea = original.s::bytea
                  WHERE original.name = 'original' ORDER BY 1";
    assert_eq!(db.text(copies), "node\noriginal\npandas\npsycopg");
}

#[test]
fn an_untyped_number_makes_a_sketch_of_text() {
    let code = "import pg from 'pg';
                const db = new pg.Client();
                await db.connect();
                const { rows } = await db.query('SELECT key_type FROM ams_info(ams_add(ams_empty(), $1))', [7]);
                console.log(rows[0].key_type);
                await db.end();";
    assert_eq!(run(&database(), "js", code), "text\n");
}
