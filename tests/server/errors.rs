//! Each error has its SQLSTATE, names what is wrong, and gives a hint.

use crate::database;

/// SQLSTATE | part of the message | what follows SELECT
const CASES: &str = r#"
22023 | not NaN                  | ams_agg(i, CASE i WHEN 70 THEN 'NaN'::float8 ELSE 1 END) FROM t
22023 | not -Infinity            | ams_skim_agg(i, '-Infinity'::numeric) FROM t
22023 | not Infinity             | ams_add(ams_empty(), 1, 'Infinity')
22023 | not NaN                  | ams_from_array('{1,NaN}')
22023 | factor must be finite    | number * 'NaN' FROM s
22023 | divisor must be finite   | number / 'Infinity' FROM s
22012 | division by zero         | number / 0 FROM s
22003 | overflows                | ams_agg(1, 1e308) FROM t
22003 | overflows                | ams_agg(i % 50, 1e308, 2, 1) FROM t
22003 | overflows                | ams_agg(1, 1e400)
22003 | overflows                | huge + huge FROM s
22003 | overflows                | huge * 2 FROM s
22003 | inner product overflows  | ams_dot(huge, huge) FROM s
22003 | total overflows          | ams_total(ams_add(huge, 2, 1e308)) FROM s
22003 | distance overflows       | huge <-> -huge FROM s
22003 | embedding overflows      | ams_embedding(huge) FROM s
22023 | 0 x 3 is out of range    | ams_agg(i, 1, 0, 3) FROM t
22023 | 8 x 32 is out of range   | ams_empty(8, 32)
22023 | 16777217 x 1             | ams_from_array('{1}', 16777217, 1)
22023 | 16777216 x 3             | ams_resize(number, 16777216, 3) FROM s
22023 | -1 x 3                   | NULL::ams_sketch(-1, 3)
22023 | two modifiers, not 1     | NULL::ams_sketch(8)
22004 | width must not be null   | ams_agg(i, 1, NULL, 3) FROM t
22004 | seed must not be null    | ams_agg(i, 1, 8, 3, nullif(0, i / 70 - 1)) FROM t
22023 | from 8 x 3 to 9 x 3      | ams_agg(i, 1, 8 + i / 70, 3) FROM t
22023 | seed changes             | ams_skim_agg(i, 1, 8, 3, i / 70) FROM t
22023 | from (number) to (text)  | ams_agg(r) FROM (SELECT ROW(1) UNION ALL SELECT ROW(2) UNION ALL SELECT ROW('a'::text)) mixed (r)
22023 | 4096 x 3 and 8 x 3       | number + small FROM s
22023 | 8 x 3 and 4096 x 3       | sum(each) FROM s, unnest(ARRAY[small, number]) each
22023 | seed: 0 and 1            | ams_dot(number, ams_empty(4096, 3, 1)) FROM s
22023 | number and text          | number <=> text FROM s
22023 | number and text          | ams_get(number, '1') FROM s
22023 | text and number          | ams_add(text, 1) FROM s
22023 | timestamp and timestamptz | ams_agg(current_date) - ams_agg(now())
22023 | 16 x 3, not 8 x 3        | small::ams_sketch(16, 3) FROM s
22023 | from 8 x 3 to 3 x 3      | ams_resize(small, 3, 3) FROM s
22023 | from 8 x 3 to 8 x 4      | ams_resize(small, 8, 4) FROM s
22023 | not 95                   | ams_dot_bounds(number, number, 95) FROM s
22023 | not 1                    | ams_get_bounds(number, 1, 1) FROM s
22023 | not 0                    | ams_distance_bounds(number, number, 0) FROM s
22023 | not NaN                  | ams_cosine_bounds(number, number, 'NaN') FROM s
22023 | not -1                   | ams_keys(number, -1) FROM s
22023 | does not keep its keys   | ams_keys(small) FROM s
22023 | number and text          | ams_get_bounds(number, '1') FROM s
22023 | number and text          | ams_cosine_bounds(number, text) FROM s
22023 | 4096 x 3 and 8 x 3       | ams_distance_bounds(number, small) FROM s
0A000 | type point               | ams_key(point(1, 2))
22023 | epsilon 0.0001           | ams_width(0.0001)
22023 | delta 1e-9               | ams_depth(1e-9)
2202E | one dimension, not 2     | ams_from_array('{{1},{2}}')
0A000 | type json                | ams_agg((1, ARRAY['1'::json]))
0A000 | type citext              | ams_agg('a'::citext)
0A000 | type point               | ams_get(number, point(1, 2)) FROM s
42P18 | field types              | ams_agg('{}'::record[])
22P02 | does not start with      | 'sketch'::ams_sketch
22P02 | odd number               | '\x410'::ams_sketch
22P02 | character 6              | ' \x41zz'::ams_sketch
22P02 | format version 9         | '\x4109'::ams_sketch
22P03 | checksum                 | set_byte(small::bytea, 30, get_byte(small::bytea, 30) # 1)::ams_sketch FROM s
22P03 | does not start as        | ''::bytea::ams_sketch
"#;

#[test]
fn each_has_its_sqlstate_message_and_hint() {
    let mut db = database();
    db.run(
        "CREATE EXTENSION citext;
         CREATE TABLE t AS SELECT generate_series(1, 100) AS i;
         CREATE TABLE s AS SELECT ams_agg(i) AS number, ams_agg(i::text) AS text, ams_agg(i, 1, 8, 3) AS small,
                                  ams_add(ams_empty(), 1, 1e308) AS huge FROM t",
    );
    for case in CASES.trim().lines() {
        let [sqlstate, message, query] = Vec::from_iter(case.split(" | ").map(str::trim))[..] else { panic!("{case}") };
        let error = db.error(&format!("SELECT {query}"));
        assert!(error.code().code() == sqlstate && error.message().contains(message), "{case}\ngave {error:?}");
        assert!(error.hint().is_some(), "{case}");
    }
}

/// Only a server built with ICU can have one.
#[test]
fn a_nondeterministic_collation_is_refused_where_the_server_has_them() {
    let mut db = database();
    if db.get("SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')") {
        db.run("CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
        for key in ["'a' COLLATE caseless", "(1, 'a'::text COLLATE caseless)", "ARRAY['a' COLLATE caseless]"] {
            let error = db.error(&format!("SELECT ams_agg({key})"));
            assert!(error.code().code() == "0A000" && error.hint().is_some_and(|hint| hint.contains("COLLATE")));
        }
    } else {
        let error = db.error("CREATE COLLATION any_icu (provider = icu, locale = 'und')");
        assert_eq!((error.code().code(), error.message()), ("0A000", "ICU is not supported in this build"));
    }
}

#[test]
fn bad_input_is_a_soft_error_where_the_server_has_them() {
    let mut db = database();
    if db.get("SELECT current_setting('server_version_num')::int >= 160000") {
        db.check(r"pg_input_is_valid(ams_empty()::text, 'ams_sketch') AND NOT pg_input_is_valid('\x41', 'ams_sketch')");
        db.check(r"sql_error_code = '22P02' FROM pg_input_error_info('\x41 zz', 'ams_sketch')");
        db.check("sql_error_code = '22023' FROM pg_input_error_info(ams_empty(8, 1)::text, 'ams_sketch(9, 1)')");
    } else {
        assert_eq!(db.error(r"SELECT '\x41 zz'::ams_sketch").code().code(), "22P02");
        assert_eq!(db.error("SELECT ams_empty(8, 1)::text::ams_sketch(9, 1)").code().code(), "22023");
    }
}
