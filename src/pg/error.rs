//! The one place where failures get their SQLSTATE and hint.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};

use pgrx::pg_sys::AsPgCStr;
use pgrx::pg_sys::panic::ErrorReport;
use pgrx::{PgLogLevel, PgSqlErrorCode, pg_sys};

use crate::join;
use crate::sketch::{Error, Shape, key_type};

// The parts of `ereport`, which pgrx keeps to itself.
unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Sketch(#[from] Error),
    /// A sketch that came as text.
    #[error(transparent)]
    Text(Error),
    #[error("invalid sketch: its text does not start with \"\\x\"")]
    NoHexPrefix,
    #[error("invalid sketch: its text has an odd number of digits in a row")]
    OddHex,
    #[error("invalid sketch: character {0} of its text is not a hexadecimal digit")]
    NotHex(usize),
    #[error("{0} changes between rows, from {1} to {2}")]
    ChangesBetweenRows(&'static str, String, String),
    #[error("{0} must not be null")]
    NullParameter(&'static str),
    #[error("expected a sketch of shape {expected}, not {found}")]
    WrongShape { expected: Shape, found: Shape },
    #[error("type ams_sketch takes two modifiers, not {0}")]
    ModifierCount(usize),
    #[error("array must have one dimension, not {0}")]
    NotAVector(usize),
    /// The name is in the database's encoding, so PostgreSQL puts it in: see [`Self::report_with_name`].
    #[error("type %s cannot be a sketch's key")]
    UnsupportedKeyType { name: CString, cast: &'static str },
    #[error("a key with a nondeterministic collation cannot be sketched")]
    NondeterministicCollation,
    #[error("cannot tell the field types of a record that is null or absent")]
    UnknownFields,
    #[error("cannot tell whether a row with a null field counts, because its fields have no names")]
    NamelessFields,
    #[error("function is for the use of ams aggregates only")]
    NotInAggregate,
    #[error("a function that returns a table was called where only one value is accepted")]
    SetNotAccepted,
    /// `what` may have a `%s` for a name or a clause, as above.
    #[error("cannot estimate the size of a join with {what}")]
    Unestimable { what: &'static str, name: Option<CString>, hint: Cow<'static, str> },
    #[error("width must be between 1 and {max}, not {0}", max = join::Options::MAX_WIDTH)]
    JoinWidthOutOfRange(i32),
    #[error("a value of {0} bytes is larger than PostgreSQL allows")]
    TooLarge(usize),
    #[error("out of memory, asking for {0} bytes for a sketch")]
    OutOfMemory(usize),
}

impl Failure {
    pub fn unestimable(what: &'static str, hint: &'static str) -> Self {
        Self::Unestimable { what, name: None, hint: hint.into() }
    }

    pub fn unestimable_named(what: &'static str, name: &CStr, hint: &'static str) -> Self {
        Self::Unestimable { what, name: Some(name.into()), hint: hint.into() }
    }

    /// Turns the refusal of a key into that of the join condition that compares it.
    pub fn in_condition(self, condition: CString) -> Self {
        Self::Unestimable {
            what: "%s, which compares values that cannot be keys",
            name: Some(condition),
            hint: self.hint().into(),
        }
    }

    fn sqlstate(&self) -> PgSqlErrorCode {
        use PgSqlErrorCode::*;
        match self {
            Self::Sketch(Error::Overflow(_)) => ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
            Self::Sketch(Error::DivisionByZero) => ERRCODE_DIVISION_BY_ZERO,
            Self::Sketch(Error::Malformed(_) | Error::UnknownVersion(_)) => ERRCODE_INVALID_BINARY_REPRESENTATION,
            Self::Sketch(_)
            | Self::ChangesBetweenRows(..)
            | Self::WrongShape { .. }
            | Self::ModifierCount(_)
            | Self::JoinWidthOutOfRange(_) => ERRCODE_INVALID_PARAMETER_VALUE,
            Self::Text(_) | Self::NoHexPrefix | Self::OddHex | Self::NotHex(_) => ERRCODE_INVALID_TEXT_REPRESENTATION,
            Self::NullParameter(_) => ERRCODE_NULL_VALUE_NOT_ALLOWED,
            Self::NotAVector(_) => ERRCODE_ARRAY_ELEMENT_ERROR,
            Self::UnsupportedKeyType { .. }
            | Self::NondeterministicCollation
            | Self::NotInAggregate
            | Self::Unestimable { .. }
            | Self::SetNotAccepted => ERRCODE_FEATURE_NOT_SUPPORTED,
            Self::UnknownFields | Self::NamelessFields => ERRCODE_INDETERMINATE_DATATYPE,
            Self::TooLarge(_) => ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            Self::OutOfMemory(_) => ERRCODE_OUT_OF_MEMORY,
        }
    }

    fn hint(&self) -> String {
        match self {
            Self::Sketch(error) | Self::Text(error) => return sketch_hint(error),
            Self::UnsupportedKeyType { cast, .. } => return format!("Cast the key, as in {cast}."),
            Self::Unestimable { hint, .. } => hint,
            Self::NoHexPrefix | Self::OddHex | Self::NotHex(_) => {
                "A sketch's text is \\x and then hexadecimal digits. COPY's text format doubles the backslash."
            }
            Self::ChangesBetweenRows(..) | Self::NullParameter(_) => {
                "Give every row of a group the same width, depth, seed and type of key."
            }
            Self::WrongShape { .. } => "Build the sketch with that width and depth, or use ams_resize.",
            Self::ModifierCount(_) => "Write ams_sketch(width, depth).",
            Self::NotAVector(_) => "Flatten it with ARRAY(SELECT unnest(...)).",
            Self::NondeterministicCollation => "Normalize the key and cast it, as in lower(key)::text COLLATE \"C\".",
            Self::UnknownFields => "Cast the record to a named composite type.",
            Self::JoinWidthOutOfRange(_) => "Leave it out to have it follow work_mem.",
            Self::NamelessFields => "Filter such rows out, or cast the key to a named composite type to count them.",
            Self::SetNotAccepted => "Call it in FROM.",
            Self::NotInAggregate => "Use ams_agg, ams_skim_agg or sum.",
            Self::TooLarge(_) | Self::OutOfMemory(_) => "Use a smaller width or depth.",
        }
        .into()
    }

    /// Unwinds to the guard around the SQL function, which makes it an ERROR.
    #[cold]
    #[track_caller]
    pub fn raise(self) -> ! {
        if self.name().is_some() {
            self.report_with_name(PgLogLevel::ERROR, &self.to_string(), &self.hint());
        } else {
            ErrorReport::new(self.sqlstate(), self.to_string(), "ams").set_hint(self.hint()).report(PgLogLevel::ERROR);
        }
        unreachable!("an ERROR does not return")
    }

    /// Says that this refusal was avoided by running a subquery, which may take as long as the join would.
    pub fn notify_of_running(&self) {
        let message = format!("running the join in a view or subquery, as ams {self}");
        self.report_with_name(PgLogLevel::NOTICE, &message, "Set statement_timeout if that join may be large.");
    }

    fn name(&self) -> Option<&CStr> {
        match self {
            Self::UnsupportedKeyType { name, .. } => Some(name),
            Self::Unestimable { name, .. } => name.as_deref(),
            _ => None,
        }
    }

    /// The format's `%s`, if it has one, stands for a name from the catalog. pgrx's own reports hold only UTF-8.
    fn report_with_name(&self, level: PgLogLevel, format: &str, hint: &str) {
        let (code, name) = (self.sqlstate() as c_int, self.name().unwrap_or_default());
        let (format, hint) = (format.as_pg_cstr(), hint.as_pg_cstr());
        // SAFETY: the calls are in `ereport`'s order, each format takes one string at most, and the closure has nothing to drop.
        unsafe {
            pg_sys::ffi::pg_guard_ffi_boundary(|| {
                if errstart(level as c_int, std::ptr::null()) {
                    errcode(code);
                    errmsg(format, name.as_ptr());
                    errhint(c"%s".as_ptr(), hint);
                    errfinish(c"error.rs".as_ptr(), 0, c"ams".as_ptr());
                }
            });
        }
    }

    /// Raises the failure, unless the caller only wants to hear of it, as `COPY ... ON_ERROR ignore` does.
    ///
    /// # Safety
    /// `context` must be that of the current call.
    #[cold]
    #[cfg_attr(any(feature = "pg14", feature = "pg15"), expect(unused_variables))]
    pub unsafe fn report(self, context: *mut pg_sys::Node) {
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        // SAFETY: a call's context is null or a node.
        if unsafe { pgrx::is_a(context, pg_sys::NodeTag::T_ErrorSaveContext) } {
            // SAFETY: just checked.
            return unsafe { self.save(context) };
        }
        self.raise()
    }

    /// PostgreSQL's `errsave` macro, which pgrx lacks. `context` must be an `ErrorSaveContext`.
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    unsafe fn save(self, context: *mut pg_sys::Node) {
        unsafe extern "C-unwind" {
            fn errsave_start(context: *mut pg_sys::Node, domain: *const c_char) -> bool;
            fn errsave_finish(context: *mut pg_sys::Node, file: *const c_char, line: c_int, function: *const c_char);
        }
        let (code, message, hint) = (self.sqlstate() as c_int, self.to_string().as_pg_cstr(), self.hint().as_pg_cstr());
        // SAFETY: the calls are in the macro's order, and the closure holds nothing to drop.
        unsafe {
            pg_sys::ffi::pg_guard_ffi_boundary(|| {
                if errsave_start(context, std::ptr::null()) {
                    errcode(code);
                    errmsg(c"%s".as_ptr(), message);
                    errhint(c"%s".as_ptr(), hint);
                    errsave_finish(context, c"error.rs".as_ptr(), 0, c"ams".as_ptr());
                }
            });
        }
    }
}

fn sketch_hint(error: &Error) -> String {
    let (width, depth, cells) = (Shape::MAX_WIDTH, Shape::MAX_DEPTH, Shape::MAX_CELLS);
    match error {
        Error::ShapeOutOfRange { .. } => {
            return format!("Width is 1 to {width}, depth is 1 to {depth}, and their product is at most {cells}.");
        }
        Error::EpsilonOutOfRange(_) => "Epsilon must be finite and at least 1/1024.",
        Error::DeltaOutOfRange(_) => "Delta must be at least 2e-7.",
        Error::ShapeMismatch(..) => "Build both with the same width and depth, or use ams_resize.",
        Error::SeedMismatch(..) => "Build both with the same seed.",
        Error::KeyTypeMismatch(_, given) if given == key_type::NUMBER => {
            "Cast the keys to one type. For a key from ams_keys or ams_key, give the value that it stands for instead."
        }
        Error::KeyTypeMismatch(..) => "Cast the keys to one type. A literal or parameter without a type is text.",
        Error::CannotResize { .. } => "The new width must divide the old one, and the depth must not grow.",
        Error::NotFinite { .. } => "Filter out NaN and infinite values.",
        Error::NotAProbability { name: "confidence", value } if *value > 1.0 => {
            "Give a fraction, not a percentage. For a number of rows use LIMIT, and give a width by name."
        }
        Error::NotAProbability { .. } => "Give a fraction, not a percentage. Both ends are excluded.",
        Error::Overflow(_) => "Scale the values down.",
        Error::NoKeptKeys => "Build it with ams_skim_agg, which keeps the heaviest keys. To keep them through a sum, the width must be at least 64.",
        Error::DivisionByZero => "Use NULLIF(divisor, 0) to get NULL instead.",
        Error::UnknownVersion(_) => "The value is damaged, or comes from a newer release of ams.",
        Error::Malformed(_) => "The value must be just as ams wrote it. Check whether it was cut or re-encoded.",
    }
    .into()
}
