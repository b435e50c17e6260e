//! Scalar, aggregate and window functions.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::c_int;
use std::rc::{Rc, Weak};

use rusqlite::ffi;

use super::{Argument, Output, c_string, drop_box};
use crate::error::bail;
use crate::{Context, Datum, Error, Result};

/// One call of a function: its arguments, and the engine.
pub struct Call<'a> {
    /// The engine.
    pub context: &'a Context,
    name: &'a str,
    arguments: &'a [Argument<'a>],
    target: *mut ffi::sqlite3_context,
}

impl<'a> Call<'a> {
    /// The number of arguments.
    pub fn count(&self) -> usize {
        self.arguments.len()
    }

    /// An argument; NULL past the last.
    #[inline]
    pub fn get(&self, index: usize) -> Datum<'a> {
        self.arguments.get(index).map_or(Datum::Null, |argument| argument.get())
    }

    /// An argument that must be an integer or NULL.
    pub fn int(&self, index: usize) -> Result<Option<i64>> {
        match self.get(index) {
            Datum::Null => Ok(None),
            Datum::Int(value) => Ok(Some(value)),
            _ => Err(self.mistyped(index, "LONG")),
        }
    }

    /// An argument that must be a string or NULL.
    pub fn text(&self, index: usize) -> Result<Option<Cow<'a, str>>> {
        match self.get(index) {
            Datum::Null => Ok(None),
            Datum::Text(text) => Ok(Some(text)),
            _ => Err(self.mistyped(index, "STRING")),
        }
    }

    /// An argument, with text that spells a number turned into that number.
    pub fn numeric(&self, index: usize) -> Datum<'a> {
        self.arguments.get(index).map_or(Datum::Null, |argument| argument.numeric())
    }

    /// An argument of any type, as text.
    pub fn to_text(&self, index: usize) -> Option<Cow<'a, str>> {
        self.arguments.get(index)?.to_text()
    }

    /// The error for an argument that should have had the type `expected`.
    pub fn mistyped(&self, index: usize, expected: &str) -> Error {
        let found = self.get(index).type_name();
        Error::new(format!("{}: argument {} must be {expected}, but is {found}", self.name, index + 1))
    }

    /// What `make` derives from an argument, kept from row to row while that argument is a constant.
    /// Only for scalar functions.
    pub fn derived<T: 'static>(&self, index: usize, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        // SAFETY: the call is in progress, and only this function stores auxiliary data: a `Box<Rc<dyn Any>>`.
        let known =
            unsafe { ffi::sqlite3_get_auxdata(self.target, index as c_int).cast::<Rc<dyn Any>>().as_ref() };
        if let Some(known) = known.and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        let made = Rc::new(make()?);
        let boxed = Box::into_raw(Box::new(made.clone() as Rc<dyn Any>)).cast();
        // SAFETY: the call is in progress, and SQLite frees the box once.
        unsafe {
            ffi::sqlite3_set_auxdata(self.target, index as c_int, boxed, Some(drop_box::<Rc<dyn Any>>))
        };
        Ok(made)
    }
}

/// The state of an aggregate function for one group or window.
pub trait Aggregate {
    /// Adds a row.
    fn step(&mut self, call: &Call<'_>) -> Result<()>;

    /// Removes the oldest row, when the start of a window's frame moves.
    fn inverse(&mut self, call: &Call<'_>) -> Result<()> {
        bail!("{}: the window's frame must start at UNBOUNDED PRECEDING", call.name)
    }

    /// The result for the rows so far.
    fn value(&mut self) -> Result<Output<'static>>;
}

type Scalar = Box<dyn for<'a> Fn(&Call<'a>) -> Result<Output<'a>>>;
type Start = fn() -> Box<dyn Aggregate>;

/// What SQLite keeps for a function. The database must not keep its own engine alive.
struct Registered<T> {
    context: Weak<Context>,
    name: String,
    body: T,
}

impl Context {
    /// Defines or replaces a scalar function. `arity` is `None` for any number of arguments.
    pub(crate) fn register_scalar(&self, name: &str, arity: Option<usize>, body: Scalar) -> Result<()> {
        let (data, arity) = (self.registered(name, body), arity.map_or(-1, |arity| arity as c_int));
        let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC;
        let (db, name, free) = (self.db.handle(), c_string(name), drop_box::<Registered<Scalar>>);
        // SAFETY: the callback reads `data` as the type that it has, and SQLite frees it once.
        Ok(self.db.check(unsafe {
            ffi::sqlite3_create_function_v2(
                db,
                name.as_ptr(),
                arity,
                flags,
                data,
                Some(scalar),
                None,
                None,
                Some(free),
            )
        })?)
    }

    /// Defines an aggregate function, which also works over windows.
    pub(crate) fn register_aggregate(&self, name: &str, arity: Option<usize>, start: Start) -> Result<()> {
        let (data, arity) = (self.registered(name, start), arity.map_or(-1, |arity| arity as c_int));
        // SAFETY: the callbacks read `data` as the type that it has, and SQLite frees it once.
        Ok(self.db.check(unsafe {
            ffi::sqlite3_create_window_function(
                self.db.handle(),
                c_string(name).as_ptr(),
                arity,
                ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC,
                data,
                Some(step::<false>),
                Some(value::<true>),
                Some(value::<false>),
                Some(step::<true>),
                Some(drop_box::<Registered<Start>>),
            )
        })?)
    }

    fn registered<T>(&self, name: &str, body: T) -> *mut std::ffi::c_void {
        Box::into_raw(Box::new(Registered { context: self.weak(), name: name.into(), body })).cast()
    }
}

unsafe extern "C" fn scalar(
    target: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes a call in progress with its arguments, and the data from `register_scalar`.
    unsafe {
        let function = &*ffi::sqlite3_user_data(target).cast::<Registered<Scalar>>();
        let Some(context) = function.context.upgrade() else { return };
        let call = Call {
            context: &context,
            name: &function.name,
            arguments: Argument::slice(values, count),
            target,
        };
        Output::write((function.body)(&call), &function.name, target, &context);
    }
}

type State = Option<Box<dyn Aggregate>>;

/// # Safety
/// `target` is a call in progress of an aggregate function.
unsafe fn state<'a>(
    target: *mut ffi::sqlite3_context,
) -> Option<(&'a Registered<Start>, &'a mut Option<Box<State>>)> {
    // SAFETY: SQLite zeroes the slot on first use and aligns it to 8 bytes; a null thin box is `None`.
    unsafe {
        let slot = ffi::sqlite3_aggregate_context(target, size_of::<Option<Box<State>>>() as c_int);
        Some((&*ffi::sqlite3_user_data(target).cast(), slot.cast::<Option<Box<State>>>().as_mut()?))
    }
}

unsafe extern "C" fn step<const INVERSE: bool>(
    target: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes a call in progress with its arguments.
    unsafe {
        let Some((function, slot)) = state(target) else { return ffi::sqlite3_result_error_nomem(target) };
        let Some(context) = function.context.upgrade() else { return };
        let aggregate = slot.get_or_insert_default().get_or_insert_with(function.body);
        let call = Call {
            context: &context,
            name: &function.name,
            arguments: Argument::slice(values, count),
            target,
        };
        if let Err(error) = if INVERSE { aggregate.inverse(&call) } else { aggregate.step(&call) } {
            Output::write(Err(error), &function.name, target, &context);
        }
    }
}

unsafe extern "C" fn value<const LAST: bool>(target: *mut ffi::sqlite3_context) {
    // SAFETY: SQLite passes a call in progress. It makes the last one for every group, even after an error.
    unsafe {
        let Some((function, slot)) = state(target) else { return ffi::sqlite3_result_error_nomem(target) };
        if let Some(context) = function.context.upgrade() {
            Output::write(
                slot.get_or_insert_default().get_or_insert_with(function.body).value(),
                &function.name,
                target,
                &context,
            );
        }
        if LAST {
            *slot = None;
        }
    }
}
