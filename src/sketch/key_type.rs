//! The names of key types. They are stored in each sketch, and only sketches with the same name can be combined.

/// Integers, decimals and floats: see [`key::integer`](super::key::integer).
pub const NUMBER: &str = "number";
/// Strings and enum labels: see [`key::bytes`](super::key::bytes).
pub const TEXT: &str = "text";
/// Dates, and times with no time zone.
pub const TIMESTAMP: &str = "timestamp";
/// Instants in time.
pub const TIMESTAMPTZ: &str = "timestamptz";
/// Times of day.
pub const TIME: &str = "time";
/// Lengths of time.
pub const INTERVAL: &str = "interval";
/// True and false.
pub const BOOL: &str = "bool";
/// UUIDs.
pub const UUID: &str = "uuid";
/// Strings of bytes.
pub const BYTEA: &str = "bytea";
/// Six-byte hardware addresses.
pub const MACADDR: &str = "macaddr";
/// IP addresses and networks.
pub const INET: &str = "inet";
/// JSON values.
pub const JSONB: &str = "jsonb";

/// The name for rows with fields of these key types, such as `(number,text)`.
pub fn row<S: std::borrow::Borrow<str>>(fields: &[S]) -> String {
    format!("({})", fields.join(","))
}

/// The name for arrays of this key type, such as `text[]`.
pub fn array(element: &str) -> String {
    format!("{element}[]")
}

/// Whether a stored sketch may have this name.
pub(super) fn is_valid(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || b"(),[]".contains(&byte))
}
