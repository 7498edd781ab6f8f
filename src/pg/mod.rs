//! The glue. Each SQL function decodes its arguments, calls the core and encodes the result.
//!
//! `sql/` declares the functions by hand, and the types there are what makes reading datums sound.

mod aggregate;
mod array;
mod cache;
mod call;
mod error;
mod functions;
mod guard;
mod key;
mod list;
mod memory;
mod numeric;
mod record;
mod varlena;

pgrx::pg_module_magic!(name);

// For `cargo pgrx install` and `cargo pgrx package`.
pgrx::extension_sql_file!("../../sql/ams.sql");
