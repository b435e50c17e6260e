//! Values on their way out of SQLite and into it.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr;
use std::rc::Rc;

use droidperf_table::Value;
use rusqlite::ffi;

use super::{c_string, drop_box};
use crate::{Context, Datum, Error, Frame, Result};

/// The tags of the pointers that travel as SQL values. SQL sees such a value as NULL and cannot forge one.
const ROWS: &CStr = c"droidperf rows";
const VOID: &CStr = c"droidperf void";

/// A value that SQLite owns.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Argument<'a>(pub(super) *mut ffi::sqlite3_value, PhantomData<&'a ()>);

impl<'a> Argument<'a> {
    /// # Safety
    /// `value` stays valid and unchanged for `'a`.
    pub(super) unsafe fn new(value: *mut ffi::sqlite3_value) -> Self {
        Self(value, PhantomData)
    }

    /// # Safety
    /// `values` holds `count` values, and all stay valid and unchanged for `'a`.
    pub(super) unsafe fn slice(values: *mut *mut ffi::sqlite3_value, count: c_int) -> &'a [Self] {
        // SAFETY: the caller's promise; `Self` is a transparent wrapper of the pointer.
        if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(values.cast(), count as usize) } }
    }

    #[inline]
    pub fn get(self) -> Datum<'a> {
        // SAFETY: the value is valid for `'a`. Each accessor matches its type, so none converts it.
        unsafe {
            let bytes = || match (ffi::sqlite3_value_blob(self.0), ffi::sqlite3_value_bytes(self.0)) {
                (start, _) if start.is_null() => &[][..],
                (start, length) => std::slice::from_raw_parts(start.cast::<u8>(), length as usize),
            };
            match ffi::sqlite3_value_type(self.0) {
                ffi::SQLITE_INTEGER => Datum::Int(ffi::sqlite3_value_int64(self.0)),
                ffi::SQLITE_FLOAT => Datum::Real(ffi::sqlite3_value_double(self.0)),
                ffi::SQLITE_TEXT => Datum::Text(match str::from_utf8(bytes()) {
                    Ok(text) => text.into(),
                    Err(_) => String::from_utf8_lossy(bytes()),
                }),
                ffi::SQLITE_BLOB => Datum::Blob(bytes().into()),
                _ => Datum::Null,
            }
        }
    }

    /// Reads a copy, since a conversion changes the value in place.
    fn converted(self, convert: impl FnOnce(*mut ffi::sqlite3_value) -> Datum<'static>) -> Datum<'static> {
        // SAFETY: the value is valid, and the copy is freed after its last use.
        unsafe {
            let copy = ffi::sqlite3_value_dup(self.0);
            let datum = if copy.is_null() { Datum::Null } else { convert(copy) };
            ffi::sqlite3_value_free(copy);
            datum
        }
    }

    /// The value with numeric affinity: text that spells a number becomes that number.
    #[inline]
    pub fn numeric(self) -> Datum<'a> {
        match self.get() {
            // SAFETY: the copy is valid until the closure returns.
            Datum::Text(_) => self.converted(|copy| unsafe {
                ffi::sqlite3_value_numeric_type(copy);
                Argument::new(copy).get().into_owned()
            }),
            other => other,
        }
    }

    /// The value as `CAST(value AS TEXT)` gives it.
    pub fn to_text(self) -> Option<Cow<'a, str>> {
        let text = match self.get() {
            known @ (Datum::Null | Datum::Text(_)) => known,
            // SAFETY: the copy is valid until the closure returns, and its text ends in a NUL.
            _ => self.converted(|copy| unsafe { super::string(ffi::sqlite3_value_text(copy).cast()).into() }),
        };
        if let Datum::Text(text) = text { Some(text) } else { None }
    }

    /// The table that an [`Output::Rows`] made.
    pub fn rows(self) -> Option<Rc<Frame>> {
        // SAFETY: only `Output::write` makes a pointer with this tag, from a `Box<Rc<Frame>>` that the value owns.
        unsafe { ffi::sqlite3_value_pointer(self.0, ROWS.as_ptr()).cast::<Rc<Frame>>().as_ref().cloned() }
    }

    /// Whether an [`Output::Void`] made it.
    pub fn is_void(self) -> bool {
        // SAFETY: the value is valid.
        unsafe { !ffi::sqlite3_value_pointer(self.0, VOID.as_ptr()).is_null() }
    }

    /// Visits the right side of an `IN` that a virtual table asked to get whole.
    pub fn for_each_in(self, mut visit: impl FnMut(Argument<'_>)) -> Result<()> {
        let mut item = ptr::null_mut();
        // SAFETY: SQLite checks that the value is such a list. An item is valid until the next call.
        unsafe {
            let mut code = ffi::sqlite3_vtab_in_first(self.0, &mut item);
            while code == ffi::SQLITE_OK {
                visit(Argument::new(item));
                code = ffi::sqlite3_vtab_in_next(self.0, &mut item);
            }
            if code == ffi::SQLITE_DONE { Ok(()) } else { Err(Error::new("cannot read an IN list")) }
        }
    }
}

/// What a function returns. Anything that converts to a [`Datum`] converts to this.
pub enum Output<'a> {
    /// A value.
    Datum(Datum<'a>),
    /// A cell of a table; a string is in [`Context::strings`].
    Cell(Value),
    /// A table, for an operator to read.
    Rows(Rc<Frame>),
    /// Nothing: a statement that selects only this has no result set.
    Void,
}

impl<'a, T: Into<Datum<'a>>> From<T> for Output<'a> {
    fn from(value: T) -> Self {
        Self::Datum(value.into())
    }
}

impl Output<'_> {
    /// NULL.
    pub const NULL: Self = Self::Cell(Value::Null);

    /// Gives SQLite the result of the function or table `name`.
    ///
    /// # Safety
    /// `target` belongs to a call in progress on the database of `context`.
    pub(super) unsafe fn write(
        result: Result<Self>,
        name: &str,
        target: *mut ffi::sqlite3_context,
        context: &Context,
    ) {
        // SAFETY: the caller's promise. SQLite copies what is transient, and frees the box once.
        unsafe {
            match result {
                Ok(Self::Cell(value)) => write_cell(value, target, context),
                Ok(Self::Datum(Datum::Null)) => ffi::sqlite3_result_null(target),
                Ok(Self::Datum(Datum::Int(value))) => ffi::sqlite3_result_int64(target, value),
                Ok(Self::Datum(Datum::Real(value))) => ffi::sqlite3_result_double(target, value),
                Ok(Self::Datum(Datum::Text(text))) => write_text(&text, target, ffi::SQLITE_TRANSIENT()),
                Ok(Self::Datum(Datum::Blob(bytes))) => {
                    let length = bytes.len() as u64;
                    ffi::sqlite3_result_blob64(
                        target,
                        bytes.as_ptr().cast(),
                        length,
                        ffi::SQLITE_TRANSIENT(),
                    );
                }
                Ok(Self::Rows(frame)) => {
                    let pointer = Box::into_raw(Box::new(frame)).cast();
                    ffi::sqlite3_result_pointer(target, pointer, ROWS.as_ptr(), Some(drop_box::<Rc<Frame>>));
                }
                Ok(Self::Void) => {
                    ffi::sqlite3_result_pointer(target, VOID.as_ptr().cast_mut().cast(), VOID.as_ptr(), None);
                }
                Err(error) => {
                    ffi::sqlite3_result_error(target, c_string(error.message()).as_ptr(), -1);
                    context.raise(name, error);
                }
            }
        }
    }
}

/// # Safety
/// As for [`Output::write`].
#[inline]
pub(super) unsafe fn write_cell(value: Value, target: *mut ffi::sqlite3_context, context: &Context) {
    // SAFETY: the caller's promise. The trace's strings never move, and outlive every step of a statement.
    unsafe {
        match value {
            Value::Null => ffi::sqlite3_result_null(target),
            Value::Int(value) => ffi::sqlite3_result_int64(target, value),
            Value::Real(value) => ffi::sqlite3_result_double(target, value),
            Value::Str(id) if id.index() < context.trace().strings.id_limit() => {
                write_text(&context.trace().strings[id], target, ffi::SQLITE_STATIC());
            }
            Value::Str(id) => write_text(&context.strings()[id], target, ffi::SQLITE_TRANSIENT()),
        }
    }
}

#[inline]
unsafe fn write_text(text: &str, target: *mut ffi::sqlite3_context, free: ffi::sqlite3_destructor_type) {
    // An empty `str` may dangle, and SQLite reads the byte after some strings.
    let start = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
    // SAFETY: the caller vouches for `target`, and for `text` as long as `free` requires.
    unsafe { ffi::sqlite3_result_text64(target, start, text.len() as u64, free, ffi::SQLITE_UTF8 as u8) }
}
