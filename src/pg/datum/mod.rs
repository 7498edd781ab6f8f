//! Reading and writing values as PostgreSQL lays them out in memory.

pub mod array;
pub mod list;
pub mod numeric;
pub mod storage;
pub mod value;
pub mod varlena;
