//! The macros that declare tables and ids.

/// Declares a 32-bit id type that columns can hold.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $id:ident, $sql:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive($crate::bytemuck::Pod, $crate::bytemuck::Zeroable)]
        #[bytemuck(crate = "::droidperf_table::bytemuck")]
        #[repr(transparent)]
        pub struct $id(pub u32);

        impl $crate::RowId for $id {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        $crate::scalar!($id, u32, $sql);
    };
}

/// Declares a table: its storage, its row and id types, and its SQL face.
///
/// A column marked `as Rare` is stored as a [`Rare`](crate::Rare). A `computed` column exists only in
/// SQL, at the given position, and takes no memory.
///
/// ```
/// use droidperf_table::{Cells, Opt, Str, Table, Timestamp, Value, table};
///
/// table! {
///     /// Things that happened.
///     "event": EventTable of Event by EventId {
///         /// When.
///         ts: Timestamp,
///         /// What led to it.
///         cause: Opt<EventId> as Rare,
///     }
///     computed {
///         /// Another name for `id`.
///         event_id: EventId, at 1 = |_| Cells::RowNumber,
///     }
/// }
///
/// let mut events = EventTable::default();
/// let id = events.push(Event { ts: Timestamp(7), ..Event::default() });
/// assert_eq!(events.ts[id], Timestamp(7));
/// let row: Vec<_> = events.columns().iter().map(|cells| cells.get(0)).collect();
/// assert_eq!(row, [Value::Int(0), Value::Int(0), Value::Int(7), Value::Null]);
/// ```
#[macro_export]
macro_rules! table {
    (
        $(#[doc = $doc:literal])+
        $name:literal: $table:ident of $row:ident by $id:ident {
            $($(#[doc = $column_doc:literal])+ $column:ident: $type:ty $(as $store:ident)?,)+
        }
        $(computed {
            $($(#[doc = $computed_doc:literal])+ $computed:ident: $computed_type:ty, at $at:literal = $cells:expr,)+
        })?
    ) => {
        $crate::id! {
            #[doc = concat!("The number of a row in [`", stringify!($table), "`].")]
            $id, "ID"
        }

        #[doc = concat!("One row of [`", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $row {
            $($(#[doc = $column_doc])+ pub $column: $type,)+
        }

        $(#[doc = $doc])+
        #[derive(Clone, Debug, Default)]
        pub struct $table {
            rows: usize,
            $($(#[doc = $column_doc])+ pub $column: $crate::table!(@store $($store)?, $id, $type),)+
        }

        impl $table {
            /// Adds a row at the end.
            #[inline(always)]
            pub fn push(&mut self, row: $row) -> $id {
                let id = $id(self.rows as u32);
                $(self.$column.append(id, row.$column);)+
                self.rows += 1;
                id
            }

            /// A copy of one row.
            #[inline]
            pub fn row(&self, id: $id) -> $row {
                $row { $($column: self.$column.get(id),)+ }
            }

            /// The id of each row, in order.
            pub fn ids(&self) -> impl DoubleEndedIterator<Item = $id> + ExactSizeIterator + use<> {
                (0..self.rows as u32).map($id)
            }

            /// A copy of each row, in order.
            pub fn rows(&self) -> impl DoubleEndedIterator<Item = $row> + ExactSizeIterator {
                self.ids().map(|id| self.row(id))
            }

            /// The number of rows.
            #[inline]
            pub fn len(&self) -> usize {
                self.rows
            }

            /// Whether there are no rows.
            pub fn is_empty(&self) -> bool {
                self.rows == 0
            }

            /// Makes room for this many more rows.
            pub fn reserve(&mut self, rows: usize) {
                $(self.$column.reserve(rows);)+
            }
        }

        impl FromIterator<$row> for $table {
            fn from_iter<I: IntoIterator<Item = $row>>(rows: I) -> Self {
                let mut table = Self::default();
                rows.into_iter().for_each(|row| _ = table.push(row));
                table
            }
        }

        impl $crate::Table for $table {
            fn schema() -> $crate::Schema {
                #[allow(unused_mut)]
                let mut columns = vec![
                    $crate::ColumnSchema { name: "id", sql_type: "ID", doc: "The row's number." },
                    $($crate::table!(@schema $column, $type, $($column_doc)+),)+
                ];
                $($(columns.insert($at, $crate::table!(@schema $computed, $computed_type, $($computed_doc)+));)+)?
                $crate::Schema { name: $name, doc: concat!($($doc),+).trim(), columns }
            }

            fn row_count(&self) -> usize {
                self.rows
            }

            fn columns(&self) -> Vec<$crate::Cells<'_>> {
                #[allow(unused_mut)]
                let mut columns = vec![$crate::Cells::RowNumber, $(self.$column.cells(),)+];
                $($(
                    let cells: fn(&Self) -> $crate::Cells<'_> = $cells;
                    columns.insert($at, cells(self));
                )+)?
                columns
            }
        }
    };
    (@store, $id:ty, $type:ty) => { $crate::Column<$id, $type> };
    (@store $store:ident, $id:ty, $type:ty) => { $crate::$store<$id, $type> };
    (@schema $column:ident, $type:ty, $($doc:literal)+) => {
        $crate::ColumnSchema {
            name: stringify!($column).trim_start_matches("r#"),
            sql_type: <$type as $crate::Cell>::SQL_TYPE,
            doc: concat!($($doc),+).trim(),
        }
    };
}
