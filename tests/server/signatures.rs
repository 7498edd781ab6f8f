//! Reading a datum is sound only if the SQL declaration has the Rust function's types. The library describes those.

use crate::database;

/// Each C function's symbol, strictness, argument types and result, spelled as the library spells them.
const DECLARED: &str = "
    SELECT prosrc, proisstrict,
           (SELECT coalesce(string_agg(format_type(type, NULL), ', ' ORDER BY place), '')
            FROM unnest(proargtypes) WITH ORDINALITY arguments (type, place)),
           CASE WHEN proretset THEN 'setof ' ELSE '' END || coalesce(
               (SELECT '(' || string_agg(format_type(type, NULL), ', ' ORDER BY place) || ')'
                FROM unnest(proallargtypes, proargmodes) WITH ORDINALITY outputs (type, mode, place) WHERE mode IN ('o', 't')),
               format_type(prorettype, NULL))
    FROM pg_proc WHERE probin = '$libdir/ams'";

/// Whether a signature such as `ams_sketch?[, integer] -> bigint` fits a declaration. Brackets hold optional arguments.
fn fits(signature: &str, is_strict: bool, arguments: &str, result: &str) -> bool {
    let (taken, returned) = signature.split_once(" -> ").unwrap();
    let parts = Vec::from_iter(
        taken.split("[,").map(|part| if taken.contains("[,") { part.trim_end_matches(']') } else { part }),
    );
    let arguments = arguments.replace("anycompatible", "any").replace("\"any\"", "any");
    returned == result
        && (1..=parts.len()).map(|count| parts[..count].join(",")).any(|taken| {
            let takes_nulls = taken.split(", ").all(|argument| argument.ends_with('?'));
            taken.replace('?', "") == arguments && (is_strict || takes_nulls)
        })
}

#[test]
fn every_function_is_declared_with_its_rust_types() {
    let mut db = database();
    let declared = db.text(DECLARED);
    assert!(declared.lines().count() > 40, "{declared}");
    for function in declared.lines() {
        let [symbol, is_strict, arguments, result] = Vec::from_iter(function.split('|'))[..] else {
            panic!("{function}")
        };
        db.run(&format!(
            "CREATE OR REPLACE FUNCTION described() RETURNS cstring AS 'ams', 'signature_of_{symbol}' LANGUAGE c"
        ));
        let signature = db.text("SELECT described()");
        assert!(fits(&signature, is_strict == "t", arguments, result), "{function}\nis in Rust\n{signature}");
    }
}

#[test]
fn a_wrong_declaration_would_be_noticed() {
    let signature = "ams_sketch?, any?[, integer, bigint] -> bigint";
    assert!(fits(signature, false, "ams_sketch, anycompatible", "bigint"));
    assert!(fits(signature, true, "ams_sketch, \"any\", integer, bigint", "bigint"));
    assert!(!fits(signature, false, "ams_sketch, \"any\", integer, bigint", "bigint"));
    assert!(!fits(signature, true, "ams_sketch, \"any\", integer", "bigint"));
    assert!(!fits(signature, true, "bytea, anycompatible", "bigint"));
    assert!(!fits(signature, true, "ams_sketch, anycompatible", "integer"));
}
