//! Safe types over SQLite's C interface.
//!
//! `rusqlite` opens and closes the database. Statements, functions and virtual tables go through its
//! `ffi`, because the engine keeps statements inside callbacks, which its borrowed types cannot express,
//! and hands over the trace's strings without a copy.

#![allow(unsafe_code)]

mod function;
mod statement;
mod value;
mod vtab;

use std::ffi::{CStr, CString, c_char, c_int};
use std::rc::Rc;
use std::sync::Once;

use rusqlite::limits::Limit;
use rusqlite::{Connection, ffi};

pub use self::function::{Aggregate, Call};
pub(crate) use self::statement::Statement;
pub(crate) use self::value::Argument;
pub use self::value::Output;
pub(crate) use self::vtab::{Constraint, IndexInfo, MODULE, Op};
use crate::{Error, Result};

/// An error as SQLite reports it.
#[derive(Debug)]
pub(crate) struct Failure {
    pub message: String,
    /// The byte of the statement at fault, if SQLite knows it.
    pub offset: Option<usize>,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.message)
    }
}

/// A database in memory. Its statements keep it open.
pub(crate) struct Db(Connection);

impl Db {
    pub fn open() -> Result<Rc<Self>> {
        static CONFIGURE: Once = Once::new();
        // Memory statistics take a global lock on every allocation.
        // SAFETY: the option takes one int. If SQLite is already in use, the call is refused and does nothing.
        CONFIGURE.call_once(|| _ = unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0 as c_int) });
        let open = || {
            let connection = Connection::open_in_memory()?;
            // ATTACH and VACUUM INTO are the only ways from SQL to the user's files.
            connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
            connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF")?;
            Ok(Rc::new(Self(connection)))
        };
        open().map_err(|error: rusqlite::Error| Error::new(error.to_string()))
    }

    fn handle(&self) -> *mut ffi::sqlite3 {
        // SAFETY: nothing in this module closes the handle.
        unsafe { self.0.handle() }
    }

    fn check(&self, code: c_int) -> Result<(), Failure> {
        if code == ffi::SQLITE_OK {
            return Ok(());
        }
        // SAFETY: the handle is open, and the message is copied before the next call.
        unsafe {
            let message = string(ffi::sqlite3_errmsg(self.handle()));
            Err(Failure { message, offset: ffi::sqlite3_error_offset(self.handle()).try_into().ok() })
        }
    }
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// The destructor of a `Box<T>` that SQLite owns.
unsafe extern "C" fn drop_box<T>(pointer: *mut std::ffi::c_void) {
    // SAFETY: SQLite calls this once, with the pointer from `Box::into_raw` that was given along with it.
    drop(unsafe { Box::from_raw(pointer.cast::<T>()) });
}
