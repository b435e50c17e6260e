//! The one virtual table module. It passes each of SQLite's calls on to [`crate::scan`].

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::rc::{Rc, Weak};

use rusqlite::ffi;

use super::value::write_cell;
use super::{Argument, Output, c_string, drop_box, string};
use crate::scan::{Cursor, Relation};
use crate::{Context, Error, Result};

/// The module's name. Its one argument is a relation's number in the context.
pub(crate) const MODULE: &str = "__columnar";

/// How a constraint compares a column with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Is,
    IsNull,
    IsNotNull,
    In,
    Like,
    Glob,
    Regexp,
    Limit,
    Offset,
    Other,
}

/// A term of a query that a table may apply itself.
pub(crate) struct Constraint<'a> {
    /// `None` is the rowid.
    pub column: Option<usize>,
    pub op: Op,
    /// Whether the value is known when this table's loop starts.
    pub usable: bool,
    /// The value, if it is written in the query.
    pub literal: Option<Argument<'a>>,
    /// Whether text is compared byte by byte.
    pub binary: bool,
}

/// The planner's question to a table, and the answer.
pub(crate) struct IndexInfo<'a>(&'a mut ffi::sqlite3_index_info);

impl<'a> IndexInfo<'a> {
    pub fn constraints(&mut self) -> Vec<Constraint<'a>> {
        let info = ptr::from_mut(self.0);
        // SAFETY: the planner is waiting for the answer to `info`, and each index is in range.
        let constraint = |at: c_int| unsafe {
            let raw = &*(*info).aConstraint.offset(at as isize);
            let op = match c_int::from(raw.op) {
                ffi::SQLITE_INDEX_CONSTRAINT_EQ if ffi::sqlite3_vtab_in(info, at, -1) != 0 => Op::In,
                ffi::SQLITE_INDEX_CONSTRAINT_EQ => Op::Eq,
                ffi::SQLITE_INDEX_CONSTRAINT_NE => Op::Ne,
                ffi::SQLITE_INDEX_CONSTRAINT_LT => Op::Lt,
                ffi::SQLITE_INDEX_CONSTRAINT_LE => Op::Le,
                ffi::SQLITE_INDEX_CONSTRAINT_GT => Op::Gt,
                ffi::SQLITE_INDEX_CONSTRAINT_GE => Op::Ge,
                ffi::SQLITE_INDEX_CONSTRAINT_IS => Op::Is,
                ffi::SQLITE_INDEX_CONSTRAINT_ISNULL => Op::IsNull,
                ffi::SQLITE_INDEX_CONSTRAINT_ISNOTNULL => Op::IsNotNull,
                ffi::SQLITE_INDEX_CONSTRAINT_LIKE => Op::Like,
                ffi::SQLITE_INDEX_CONSTRAINT_GLOB => Op::Glob,
                ffi::SQLITE_INDEX_CONSTRAINT_REGEXP => Op::Regexp,
                ffi::SQLITE_INDEX_CONSTRAINT_LIMIT => Op::Limit,
                ffi::SQLITE_INDEX_CONSTRAINT_OFFSET => Op::Offset,
                _ => Op::Other,
            };
            let mut literal = ptr::null_mut();
            ffi::sqlite3_vtab_rhs_value(info, at, &mut literal);
            let collation = ffi::sqlite3_vtab_collation(info, at);
            Constraint {
                column: raw.iColumn.try_into().ok(),
                op,
                usable: raw.usable != 0,
                literal: (!literal.is_null()).then(|| Argument::new(literal)),
                binary: collation.is_null()
                    || CStr::from_ptr(collation).to_bytes().eq_ignore_ascii_case(b"BINARY"),
            }
        };
        (0..self.0.nConstraint).map(constraint).collect()
    }

    /// The columns to order or group by (`None` is the rowid), each with whether it descends.
    pub fn order(&self) -> impl Iterator<Item = (Option<usize>, bool)> {
        // SAFETY: each index is in range.
        let term = |at| unsafe { &*self.0.aOrderBy.offset(at as isize) };
        (0..self.0.nOrderBy).map(term).map(|term| (term.iColumn.try_into().ok(), term.desc != 0))
    }

    /// The result of `sqlite3_vtab_distinct`: 0 to order, 1 to group, 2 for DISTINCT, 3 for DISTINCT in order.
    pub fn distinct(&mut self) -> c_int {
        // SAFETY: the planner is waiting for the answer.
        unsafe { ffi::sqlite3_vtab_distinct(self.0) }
    }

    /// A bit for each column that the query mentions. The last stands for all further columns.
    pub fn used_columns(&self) -> u64 {
        self.0.colUsed
    }

    /// Asks for a constraint's value as argument `position` of the filter. If `exact`, SQLite does not test it again.
    pub fn take(&mut self, constraint: usize, position: usize, exact: bool) {
        assert!(constraint < self.0.nConstraint as usize);
        // SAFETY: the index is in range. Asking for a whole list does nothing to other constraints than IN.
        unsafe {
            let usage = &mut *self.0.aConstraintUsage.add(constraint);
            (usage.argvIndex, usage.omit) = (position as c_int + 1, exact.into());
            ffi::sqlite3_vtab_in(self.0, constraint as c_int, 1);
        }
    }

    pub fn answer(&mut self, plan: usize, ordered: bool, rows: f64, cost: f64) {
        self.0.idxNum = plan as c_int;
        self.0.orderByConsumed = ordered.into();
        self.0.estimatedRows = rows.ceil().max(1.0) as i64;
        self.0.estimatedCost = cost;
    }
}

/// The context owns the database and the relation, so the database must not own them.
#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    context: Weak<Context>,
    relation: Weak<Relation>,
    number: usize,
}

/// It lives only while a statement runs.
#[repr(C)]
struct Scan {
    base: ffi::sqlite3_vtab_cursor,
    context: Rc<Context>,
    cursor: Cursor,
}

impl Context {
    pub(crate) fn register_module(&self) -> Result<()> {
        static CALLBACKS: ffi::sqlite3_module = ffi::sqlite3_module {
            xCreate: Some(create),
            xConnect: Some(connect),
            xBestIndex: Some(best_index),
            xDisconnect: Some(disconnect),
            xDestroy: Some(destroy),
            xOpen: Some(open),
            xClose: Some(close),
            xFilter: Some(filter),
            xNext: Some(next),
            xEof: Some(eof),
            xColumn: Some(column),
            xRowid: Some(rowid),
            // SAFETY: the other fields are a version, for which 0 is valid, and optional callbacks.
            ..unsafe { std::mem::zeroed() }
        };
        let (data, free) = (Box::into_raw(Box::new(self.weak())).cast(), drop_box::<Weak<Context>>);
        // SAFETY: `connect` reads `data` as the type that it has, and SQLite frees it once.
        Ok(self.db.check(unsafe {
            ffi::sqlite3_create_module_v2(
                self.db.handle(),
                c_string(MODULE).as_ptr(),
                &CALLBACKS,
                data,
                Some(free),
            )
        })?)
    }
}

/// # Safety
/// `slot` holds null or a string from SQLite's allocator.
unsafe fn set_message(slot: *mut *mut c_char, message: &str) -> c_int {
    // SAFETY: the caller's promise; the format takes one string.
    unsafe {
        ffi::sqlite3_free((*slot).cast());
        *slot = ffi::sqlite3_mprintf(c"%s".as_ptr(), c_string(message).as_ptr());
    }
    ffi::SQLITE_ERROR
}

/// # Safety
/// `table` is connected.
#[cold]
unsafe fn fail(table: *mut ffi::sqlite3_vtab, context: &Context, error: Error) -> c_int {
    // SAFETY: the caller's promise.
    let (code, parts) = unsafe { (set_message(&raw mut (*table).zErrMsg, error.message()), parts(table)) };
    context.raise(parts.as_ref().map_or("", |(_, relation)| &relation.name), error);
    code
}

/// SQLite would treat the module itself as a table if this were the same function as `connect`.
unsafe extern "C" fn create(
    db: *mut ffi::sqlite3,
    data: *mut c_void,
    count: c_int,
    arguments: *const *const c_char,
    table: *mut *mut ffi::sqlite3_vtab,
    message: *mut *mut c_char,
) -> c_int {
    // SAFETY: the two callbacks have one contract.
    unsafe { connect(db, data, std::hint::black_box(count), arguments, table, message) }
}

unsafe extern "C" fn connect(
    db: *mut ffi::sqlite3,
    data: *mut c_void,
    count: c_int,
    arguments: *const *const c_char,
    table: *mut *mut ffi::sqlite3_vtab,
    message: *mut *mut c_char,
) -> c_int {
    // SAFETY: SQLite passes the data from `register_module`, `count` strings, and places for the results.
    unsafe {
        let context = (*data.cast::<Weak<Context>>()).clone();
        let number = if count == 4 { string(*arguments.add(3)).parse().ok() } else { None };
        let relation = context.upgrade().zip(number).and_then(|(context, number)| context.relation(number));
        let Some((relation, number)) = relation.zip(number) else {
            return set_message(message, "the table's rows are gone");
        };
        if ffi::sqlite3_declare_vtab(db, c_string(&relation.declaration()).as_ptr()) != ffi::SQLITE_OK {
            return set_message(message, &string(ffi::sqlite3_errmsg(db)));
        }
        let connected =
            Table { base: std::mem::zeroed(), context, relation: Rc::downgrade(&relation), number };
        *table = Box::into_raw(Box::new(connected)).cast();
        ffi::SQLITE_OK
    }
}

unsafe extern "C" fn disconnect(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: SQLite gives back the box from `connect`, once.
    unsafe { drop_box::<Table>(table.cast()) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn destroy(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: SQLite gives back the box from `connect`, once.
    let table = unsafe { Box::from_raw(table.cast::<Table>()) };
    if let Some(context) = table.context.upgrade() {
        context.forget_relation(table.number);
    }
    ffi::SQLITE_OK
}

/// # Safety
/// `table` is connected.
unsafe fn parts(table: *mut ffi::sqlite3_vtab) -> Option<(Rc<Context>, Rc<Relation>)> {
    // SAFETY: the caller's promise.
    let table = unsafe { &*table.cast::<Table>() };
    table.context.upgrade().zip(table.relation.upgrade())
}

unsafe extern "C" fn best_index(table: *mut ffi::sqlite3_vtab, info: *mut ffi::sqlite3_index_info) -> c_int {
    // SAFETY: SQLite passes a connected table, and a question that nothing else touches meanwhile.
    unsafe {
        let Some((context, relation)) = parts(table) else { return ffi::SQLITE_ERROR };
        match relation.plan(&mut IndexInfo(&mut *info)) {
            Ok(true) => ffi::SQLITE_OK,
            Ok(false) => ffi::SQLITE_CONSTRAINT,
            Err(error) => fail(table, &context, error),
        }
    }
}

unsafe extern "C" fn open(table: *mut ffi::sqlite3_vtab, scan: *mut *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: SQLite passes a connected table, and a place for the result.
    unsafe {
        let Some((context, relation)) = parts(table) else { return ffi::SQLITE_ERROR };
        let base = ffi::sqlite3_vtab_cursor { pVtab: table };
        *scan = Box::into_raw(Box::new(Scan { base, context, cursor: Cursor::new(relation) })).cast();
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(scan: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: SQLite gives back the box from `open`, once.
    unsafe { drop_box::<Scan>(scan.cast()) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn filter(
    scan: *mut ffi::sqlite3_vtab_cursor,
    plan: c_int,
    _: *const c_char,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: SQLite passes an open cursor, which only its own statement uses, and `count` values.
    unsafe {
        let Scan { base, context, cursor } = &mut *scan.cast::<Scan>();
        match cursor.start(context, plan as usize, Argument::slice(values, count)) {
            Ok(()) => ffi::SQLITE_OK,
            Err(error) => fail(base.pVtab, context, error),
        }
    }
}

unsafe extern "C" fn next(scan: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: SQLite passes an open cursor, which only its own statement uses.
    unsafe {
        let Scan { base, context, cursor } = &mut *scan.cast::<Scan>();
        match cursor.advance(context) {
            Ok(()) => ffi::SQLITE_OK,
            Err(error) => fail(base.pVtab, context, error),
        }
    }
}

unsafe extern "C" fn eof(scan: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: SQLite passes an open cursor.
    unsafe { (*scan.cast::<Scan>()).cursor.is_done().into() }
}

unsafe extern "C" fn column(
    scan: *mut ffi::sqlite3_vtab_cursor,
    target: *mut ffi::sqlite3_context,
    index: c_int,
) -> c_int {
    // SAFETY: SQLite passes an open cursor, and a call in progress for the result.
    unsafe {
        let Scan { context, cursor, .. } = &*scan.cast::<Scan>();
        match cursor.cell(index as usize) {
            Some(value) => write_cell(value, target, context),
            None => Output::write(cursor.hidden(index as usize), "", target, context),
        }
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn rowid(scan: *mut ffi::sqlite3_vtab_cursor, id: *mut i64) -> c_int {
    // SAFETY: SQLite passes an open cursor, and a place for the result.
    unsafe { *id = (*scan.cast::<Scan>()).cursor.row() as i64 };
    ffi::SQLITE_OK
}
