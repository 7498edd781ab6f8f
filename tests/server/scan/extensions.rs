//! The node works beside another extension.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::LazyLock;

use harness::project_path;

use super::{NODE, assert_served, assert_uses_node, plan, with_rows};
use crate::SERVER;

/// The path of `other_extension.c`, compiled for the server.
static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let pg_config = std::env::var("PG_CONFIG").unwrap_or("pg_config".into());
    let headers = Command::new(pg_config).arg("--includedir-server").output().unwrap().stdout;
    let library = SERVER.home().join("other_extension.so");
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-D_GNU_SOURCE", "-I", str::from_utf8(&headers).unwrap().trim()]);
    // The Makefile has put a header here that some builds of PostgreSQL need.
    let major = SERVER.connect("postgres").text("SELECT current_setting('server_version_num')::int / 10000");
    compiler.args(["-idirafter", &format!("{}/../pg{major}/include", env!("CARGO_TARGET_TMPDIR"))]);
    let output =
        compiler.arg(project_path("tests/server/scan/other_extension.c")).arg("-o").arg(&library).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // The server may run as another user.
    fs::set_permissions(&library, fs::Permissions::from_mode(0o755)).unwrap();
    library.display().to_string()
});

#[test]
fn planner_hooks_chain_in_either_order() {
    let (mut db, other) = (with_rows(), LIBRARY.as_str());
    db.run(&format!("CREATE FUNCTION groupings_planned() RETURNS int LANGUAGE c AS '{other}'"));
    for [first, second] in [["ams", other], [other, "ams"]] {
        let mut db = db.another();
        db.run(&format!("LOAD '{first}'; LOAD '{second}'"));
        assert_uses_node(&mut db, "SELECT ams_agg(k) FROM t");
        db.check("groupings_planned() = 1");
        db.run("SELECT count(*) FROM t");
        db.check("groupings_planned() = 2");
    }
}

#[test]
fn another_access_method_is_read_through_its_own_scan() {
    let mut db = with_rows();
    db.run(&format!(
        "CREATE FUNCTION odd_rows_handler(internal) RETURNS table_am_handler LANGUAGE c AS '{}';
         CREATE ACCESS METHOD odd_rows TYPE TABLE HANDLER odd_rows_handler;
         CREATE ACCESS METHOD renamed_heap TYPE TABLE HANDLER heap_tableam_handler;
         CREATE TABLE odd USING odd_rows AS SELECT i, g, k, v FROM t LIMIT 100;
         CREATE TABLE renamed USING renamed_heap AS TABLE t;
         ANALYZE odd, renamed",
        *LIBRARY
    ));
    db.check("count(*) = 50 FROM odd");
    assert!(!plan(&mut db, "SELECT ams_agg(k) FROM odd").contains(NODE));
    assert_served(&mut db, "SELECT ams_agg(k) FROM (SELECT k FROM t UNION ALL SELECT k FROM odd) rows");
    assert_served(&mut db, "SELECT ams_agg(k) FROM renamed");
}
