-- The tree of functions that the stacks in a table's `callsite_id` column pass through, with the number of rows
-- that end in each and that pass through each. An inlined function is a node of its own.
CREATE PERFETTO MACRO _callstack_summary_tree(samples TableOrSubquery) RETURNS TableOrSubquery AS (
  SELECT
    c1 AS id, c2 AS parent_id, c3 AS name, c4 AS mapping_name, c5 AS source_file, c6 AS line_number,
    c7 AS self_count, c8 AS cumulative_count
  FROM __call!(__callstack_tree(__rows!($samples, callsite_id)))
);
