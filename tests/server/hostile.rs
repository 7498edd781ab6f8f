//! Damaged values through each way in.

use std::io::Write;

use harness::Session;
use harness::data::Random;
use harness::hostile::{damage, exercise, specimens, with_checksum};

use crate::database;
use crate::resources::cap_memory;

fn binary_copy(db: &mut Session, bytes: &[u8]) -> Result<u64, postgres::Error> {
    let mut writer = db.client.copy_in("COPY t FROM STDIN (FORMAT binary)")?;
    let header: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0\0\x01";
    writer.write_all(&[header, &(bytes.len() as u32).to_be_bytes(), bytes, b"\xff\xff"].concat()).unwrap();
    writer.finish()
}

/// Inserts the bytes as text, by binary COPY and through the cast. All three must take them, or give a data error.
#[track_caller]
fn offer(db: &mut Session, bytes: &[u8], is_valid: bool) {
    let outcomes = [
        db.client.execute(&format!(r"INSERT INTO t VALUES ('\x{}')", const_hex::encode(bytes)), &[]),
        binary_copy(db, bytes),
        db.client.execute("INSERT INTO t VALUES ($1::bytea)", &[&bytes]),
    ];
    let sqlstates =
        outcomes.map(|outcome| outcome.err().map(|error| error.code().expect("the backend lives").code().to_owned()));
    assert_eq!(sqlstates, ["22P02", "22P03", "22P03"].map(|code| (!is_valid).then(|| code.into())), "{bytes:02x?}");
}

#[test]
fn damage_is_a_data_error_or_a_sketch_that_is_safe_to_use() {
    let (mut db, specimens, mut random) = (database(), specimens(), Random::new(5));
    db.run("CREATE TABLE t (s ams_sketch)");
    for specimen in specimens.iter().cycle().take(1200) {
        let mut bytes = damage(specimen, &mut random);
        bytes.truncate(bytes.len() - usize::from(random.below(8) == 0));
        offer(&mut db, &bytes, exercise(&bytes));
    }
    db.check("count(*) > 100 FROM t");
    db.run(
        "DO $$ DECLARE s ams_sketch; finished int := 0; BEGIN
             FOR s IN TABLE t LOOP BEGIN
                 PERFORM s::text, ams_info(s), ams_hash(s), s < -s, s - s, ams_compact(s), ams_resize(s, 1, 1), s <=> s, s <-> -s;
                 PERFORM ams_total(s), ams_norm(s), ams_dot_bounds(s, s), s + s, ams_embedding(s);
                 finished := finished + 1;
             EXCEPTION WHEN numeric_value_out_of_range THEN END; END LOOP;
             ASSERT finished > 100;
         END $$",
    );
}

#[test]
fn a_small_value_cannot_claim_a_huge_shape() {
    let mut db = database();
    db.run("CREATE TABLE t (s ams_sketch); SELECT ams_empty(); SET statement_timeout = '5s'");
    cap_memory(&mut db, 16 << 20);
    let header = |width: u32, depth: u8| {
        [&b"A\x01\x01\xfc"[..], &width.to_le_bytes(), &[depth], b"\x01\x00\x01\x06number\x00"].concat()
    };
    let counters = [&[0, 1][..], &[0; 8], &[1, 0]].concat();
    let many_keys = [&[0xfc][..], &(1_u32 << 22).to_le_bytes(), &[0]].concat();
    for (width, depth) in [(1 << 24, 2), (u32::MAX, 255)] {
        for claim in [&counters, &many_keys] {
            for column in [[0, 0, 0], [0, 0, 1], [1, 0, 0], [64, 0, 0]] {
                offer(&mut db, &with_checksum(&[&header(width, depth)[..], claim, &column, &[0; 64]].concat()), false);
            }
        }
    }

    // An exact sketch may have any shape, and does not pay for it.
    offer(&mut db, &with_checksum(&[&header(1 << 24, 2)[..], &[0, 0]].concat()), true);
    db.check("bool_and(s + s = 2 * s AND s > ams_empty() AND ams_hash(s) <> 0 AND s <=> s = 0) FROM (SELECT ams_add(s, 1) AS s FROM t) one_key");
}
