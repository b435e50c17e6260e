-- Trace time for a number of nanoseconds.
CREATE PERFETTO FUNCTION time_from_ns(nanoseconds LONG) RETURNS TIMESTAMP AS SELECT $nanoseconds;

-- The whole nanoseconds in a trace time.
CREATE PERFETTO FUNCTION time_to_ns(time TIMESTAMP) RETURNS LONG AS SELECT $time;

-- Trace time for a number of microseconds.
CREATE PERFETTO FUNCTION time_from_us(microseconds LONG) RETURNS TIMESTAMP AS SELECT $microseconds * 1_000;

-- The whole microseconds in a trace time.
CREATE PERFETTO FUNCTION time_to_us(time TIMESTAMP) RETURNS LONG AS SELECT $time / 1_000;

-- Trace time for a number of milliseconds.
CREATE PERFETTO FUNCTION time_from_ms(milliseconds LONG) RETURNS TIMESTAMP AS SELECT $milliseconds * 1_000_000;

-- The whole milliseconds in a trace time.
CREATE PERFETTO FUNCTION time_to_ms(time TIMESTAMP) RETURNS LONG AS SELECT $time / 1_000_000;

-- Trace time for a number of seconds.
CREATE PERFETTO FUNCTION time_from_s(seconds LONG) RETURNS TIMESTAMP AS SELECT $seconds * 1_000_000_000;

-- The whole seconds in a trace time.
CREATE PERFETTO FUNCTION time_to_s(time TIMESTAMP) RETURNS LONG AS SELECT $time / 1_000_000_000;

-- Trace time for a number of minutes.
CREATE PERFETTO FUNCTION time_from_min(minutes LONG) RETURNS TIMESTAMP AS SELECT $minutes * 60_000_000_000;

-- The whole minutes in a trace time.
CREATE PERFETTO FUNCTION time_to_min(time TIMESTAMP) RETURNS LONG AS SELECT $time / 60_000_000_000;

-- Trace time for a number of hours.
CREATE PERFETTO FUNCTION time_from_hours(hours LONG) RETURNS TIMESTAMP AS SELECT $hours * 3_600_000_000_000;

-- The whole hours in a trace time.
CREATE PERFETTO FUNCTION time_to_hours(time TIMESTAMP) RETURNS LONG AS SELECT $time / 3_600_000_000_000;

-- Trace time for a number of days.
CREATE PERFETTO FUNCTION time_from_days(days LONG) RETURNS TIMESTAMP AS SELECT $days * 86_400_000_000_000;

-- The whole days in a trace time.
CREATE PERFETTO FUNCTION time_to_days(time TIMESTAMP) RETURNS LONG AS SELECT $time / 86_400_000_000_000;
