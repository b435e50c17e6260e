//! Prepared statements.

use std::ffi::c_int;
use std::ptr;
use std::rc::Rc;

use rusqlite::ffi;

use super::{Argument, Db, Failure, string};
use crate::Datum;

/// One compiled statement. The handle is null if the text had none, which SQLite's accessors allow.
pub(crate) struct Statement {
    handle: *mut ffi::sqlite3_stmt,
    db: Rc<Db>,
}

impl Statement {
    pub fn new(db: &Rc<Db>, sql: &str) -> Result<Self, Failure> {
        let mut statement = Self { handle: ptr::null_mut(), db: db.clone() };
        let Ok(length) = c_int::try_from(sql.len()) else {
            return Err(Failure { message: "the statement is too long".into(), offset: None });
        };
        let start = if sql.is_empty() { c"".as_ptr() } else { sql.as_ptr().cast() };
        // SAFETY: the database is open, and `start` has `length` bytes, which SQLite copies.
        db.check(unsafe {
            ffi::sqlite3_prepare_v2(db.handle(), start, length, &mut statement.handle, ptr::null_mut())
        })?;
        Ok(statement)
    }

    /// Runs to the next row; false at the end.
    #[inline]
    pub fn step(&mut self) -> Result<bool, Failure> {
        if self.handle.is_null() {
            return Ok(false);
        }
        // SAFETY: the handle is valid, and `&mut self` shows that no value of the last row is borrowed.
        match unsafe { ffi::sqlite3_step(self.handle) } {
            ffi::SQLITE_ROW => Ok(true),
            ffi::SQLITE_DONE => Ok(false),
            code => self.db.check(code).map(|()| false),
        }
    }

    pub fn reset(&mut self) {
        // SAFETY: as for `step`. The code that it returns repeats the last step's.
        unsafe { ffi::sqlite3_reset(self.handle) };
    }

    /// A column of the current row; NULL if there is none.
    #[inline]
    pub fn column(&self, index: usize) -> Argument<'_> {
        // SAFETY: the value lasts until the next step or reset. Reading it needs no lock: one thread uses the database.
        unsafe { Argument::new(ffi::sqlite3_column_value(self.handle, index as c_int)) }
    }

    pub fn column_count(&self) -> usize {
        // SAFETY: the handle is valid or null.
        unsafe { ffi::sqlite3_column_count(self.handle) as usize }
    }

    pub fn column_names(&self) -> Vec<String> {
        // SAFETY: the index is in range, and the name is copied at once.
        let name = |index| unsafe { string(ffi::sqlite3_column_name(self.handle, index as c_int)) };
        (0..self.column_count()).map(name).collect()
    }

    /// The declared type of a column that comes straight from a table; otherwise empty.
    pub fn column_type(&self, index: usize) -> String {
        // SAFETY: SQLite checks the index, and the type is copied at once.
        unsafe { string(ffi::sqlite3_column_decltype(self.handle, index as c_int)) }
    }

    /// Each parameter as it was written, such as `$ts`; empty for `?`.
    pub fn parameter_names(&self) -> Vec<String> {
        // SAFETY: the indices are in range, and each name is copied at once.
        unsafe {
            let name = |index| string(ffi::sqlite3_bind_parameter_name(self.handle, index));
            (1..=ffi::sqlite3_bind_parameter_count(self.handle)).map(name).collect()
        }
    }

    /// Sets the parameter at `index` of [`Statement::parameter_names`].
    pub fn bind(&mut self, index: usize, value: &Datum<'_>) -> Result<(), Failure> {
        let (handle, at, copy) = (self.handle, index as c_int + 1, ffi::SQLITE_TRANSIENT());
        // SAFETY: SQLite checks the handle and the index, and copies the bytes.
        self.db.check(unsafe {
            match value {
                Datum::Null => ffi::sqlite3_bind_null(handle, at),
                Datum::Int(value) => ffi::sqlite3_bind_int64(handle, at, *value),
                Datum::Real(value) => ffi::sqlite3_bind_double(handle, at, *value),
                Datum::Text(text) => {
                    let start = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
                    ffi::sqlite3_bind_text64(
                        handle,
                        at,
                        start,
                        text.len() as u64,
                        copy,
                        ffi::SQLITE_UTF8 as u8,
                    )
                }
                Datum::Blob(bytes) => {
                    ffi::sqlite3_bind_blob64(handle, at, bytes.as_ptr().cast(), bytes.len() as u64, copy)
                }
            }
        })
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the handle is valid or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.handle) };
    }
}
