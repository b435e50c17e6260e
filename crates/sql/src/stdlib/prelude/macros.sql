-- A value as an integer.
CREATE PERFETTO MACRO cast_int(value Expr) RETURNS Expr AS CAST($value AS INT);

-- A value as a floating-point number.
CREATE PERFETTO MACRO cast_double(value Expr) RETURNS Expr AS CAST($value AS REAL);

-- A value as text.
CREATE PERFETTO MACRO cast_string(value Expr) RETURNS Expr AS CAST($value AS TEXT);

-- The rows of an operator. Called directly, a column that its input lacks would be taken from the caller's results.
CREATE PERFETTO MACRO __call(operator TableOrSubquery) RETURNS TableOrSubquery AS (SELECT * FROM $operator);
