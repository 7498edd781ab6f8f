//! What an ordinary user can and cannot do with a trusted extension.

use harness::Session;

use crate::SERVER;

/// A database without the extension, as a user who may create things in it.
fn as_ordinary_user() -> Session<'static> {
    let mut db = SERVER.bare_database("");
    let name = db.database.clone();
    db.run(&format!("CREATE ROLE user_of_{name}; GRANT CREATE ON DATABASE {name} TO user_of_{name}; SET SESSION AUTHORIZATION user_of_{name}"));
    db.run("CREATE SCHEMA mine; SET search_path = mine");
    db
}

#[test]
fn an_ordinary_user_installs_and_uses_it_and_it_can_move() {
    let mut db = as_ordinary_user();
    db.run("CREATE EXTENSION ams; CREATE TABLE t AS SELECT ams_agg(i) AS s FROM generate_series(1, 9) i");
    db.run("RESET SESSION AUTHORIZATION; CREATE SCHEMA elsewhere; ALTER EXTENSION ams SET SCHEMA elsewhere; SET search_path = ''");
    db.check("elsewhere.ams_total(elsewhere.sum(s) OPERATOR(elsewhere.+) elsewhere.ams_skim_agg(1)) = 10 FROM mine.t");
    db.run("DROP EXTENSION ams CASCADE; DROP SCHEMA elsewhere");
}

#[test]
fn planted_objects_are_never_used() {
    let mut db = as_ordinary_user();
    for name in ["float8", "bytea", "text", "cstring", "oid", "\"any\"", "\"numeric\"", "int4", "bool"] {
        db.run(&format!(
            "CREATE DOMAIN mine.{name} AS pg_catalog.date; CREATE DOMAIN pg_temp.{name} AS pg_catalog.date"
        ));
    }
    for name in ["ams_dot", "ams_plus", "ams_eq", "ams_cmp", "ams_agg_step", "eqsel"] {
        db.run(&format!(
            "CREATE FUNCTION {name}(anyelement, anyelement) RETURNS boolean LANGUAGE sql AS 'SELECT true'"
        ));
    }
    db.run("CREATE OPERATOR = (LEFTARG = anyelement, RIGHTARG = anyelement, FUNCTION = ams_eq); CREATE EXTENSION ams");
    db.run("RESET SESSION AUTHORIZATION; DISCARD TEMP; SET search_path = ''");
    let members = "SELECT (pg_identify_object(classid, objid, 0)).identity FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ams') ORDER BY 1";
    let with_plants = db.text(members);
    assert!(with_plants.lines().any(|member| member == "mine.ams_sketch"), "{with_plants}");

    // Had any member come to depend on a planted object, this would take the extension with it.
    db.run(&format!("DO $$ DECLARE o record; BEGIN
                FOR o IN SELECT (pg_identify_object(classid, objid, 0)).* FROM pg_shdepend
                         WHERE refobjid = 'user_of_{}'::regrole AND classid IN ('pg_proc'::regclass, 'pg_type'::regclass) LOOP
                    EXECUTE format('DROP %s IF EXISTS %s CASCADE', o.type, o.identity);
                END LOOP;
            END $$", db.database));
    assert_eq!(db.text(members), with_plants);

    let mut clean = as_ordinary_user();
    clean.run("CREATE EXTENSION ams; SET search_path = ''");
    assert_eq!(clean.text(members), with_plants);
}

#[test]
fn an_object_in_the_way_stops_the_script() {
    let mut db = as_ordinary_user();
    db.run("CREATE FUNCTION ams_width(epsilon float8) RETURNS integer LANGUAGE sql AS 'SELECT 1'");
    assert_eq!(db.error("CREATE EXTENSION ams").code().code(), "42723");
}

#[test]
fn a_state_cannot_be_forged() {
    let mut db = as_ordinary_user();
    db.run("CREATE EXTENSION ams");
    let forged = "CREATE AGGREGATE forged(bigint) (STYPE = internal, SFUNC = int8_avg_accum, FINALFUNC = ams_final)";
    assert_eq!(db.error(forged).code().code(), "42P13");
    // A query cannot pass an `internal`. Some releases say so, and others find no function. They would say that of a
    // misspelt name too, so check that each function is there.
    for (function, types, arguments) in [
        ("ams_final", "internal", "NULL"),
        ("int8_avg_accum", "internal, int8", "NULL, 1"),
        ("ams_final", "internal", "int8_avg_accum(NULL, 1)"),
        ("ams_agg_step", r#"internal, "any""#, "NULL, 1"),
        ("ams_deserialize", "bytea, internal", r"'\x00', NULL"),
    ] {
        db.check(&format!("to_regprocedure('{function}({types})') IS NOT NULL"));
        let error = db.error(&format!("SELECT {function}({arguments})"));
        let refusal = (error.code().code(), error.message());
        assert!(matches!(refusal, ("42883", _) | ("0A000", "cannot accept a value of type internal")), "{error:?}");
    }
}

#[test]
fn a_function_that_takes_a_state_refuses_a_call_from_outside_an_aggregate() {
    let mut db = SERVER.database();
    // Newer servers let no query pass an `internal`, so these declarations put a false address in its place.
    for (symbol, types, arguments) in [
        ("ams_agg_step", "int8, int8", "8, 1"),
        ("ams_agg_step", "int8, int8, float8, int4, int4", "8, 1, 1, 64, 3"),
        ("ams_skim_agg_step", "int8, int8, float8", "8, 1, 1"),
        ("ams_skim_agg_step", "int8, int8", "NULL, NULL"),
        ("ams_sum_step", "int8, ams_sketch", "8, ams_empty()"),
        ("ams_combine", "int8, int8", "8, 8"),
        ("ams_serialize", "int8", "8"),
        ("ams_deserialize", "bytea, int8", "'', 8"),
        ("ams_final", "int8", "8"),
        ("ams_final", "int8", "NULL"),
    ] {
        let error = db.error(&format!(
            "CREATE FUNCTION outside({types}) RETURNS int8 AS '$libdir/ams', '{symbol}' LANGUAGE c;
             SELECT outside({arguments})"
        ));
        assert_eq!(error.code().code(), "0A000", "{symbol}({arguments})");
        assert_eq!(error.message(), "function is for the use of ams aggregates only", "{symbol}({arguments})");
    }
}

#[test]
fn a_schemas_owner_can_still_grant_on_all_its_functions() {
    let mut db = as_ordinary_user();
    db.run(
        "CREATE EXTENSION ams; CREATE FUNCTION one() RETURNS integer RETURN 1; REVOKE ALL ON FUNCTION one FROM PUBLIC",
    );
    db.run("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mine TO PUBLIC");
    db.check("has_function_privilege('public', 'one()', 'EXECUTE')");
}
