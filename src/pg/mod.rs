//! The glue between PostgreSQL and the core. Each SQL function decodes its arguments, calls the core and encodes the result.
//!
//! Datums and memory carry the lifetime of what owns them, so that safe code cannot keep either for too long.

mod aggregate;
mod call;
mod datum;
mod error;
mod functions;
mod join;
mod key;
mod memory;
mod scan;

pgrx::pg_module_magic!(name);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn _PG_init() {
    // SAFETY: this frame has nothing to drop.
    unsafe { call::guard(scan::install) }
}

// For `cargo pgrx install` and `cargo pgrx package`.
pgrx::extension_sql_file!("../../sql/ams.sql");
