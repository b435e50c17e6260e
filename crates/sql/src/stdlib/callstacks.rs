//! The tree of functions that a set of samples' stacks pass through.

use std::borrow::Cow;

use droidperf_symbols::demangle;
use droidperf_table::{Opt, RowId, Str, Value, table};
use droidperf_trace::{Symbol, Trace};

use crate::{Context, Frame, Input, Item, Result};

pub(crate) const ITEMS: &[Item] = &[Item::Operator("__callstack_tree", tree)];

table! {
    /// The nodes that samples reach.
    "__callstack_tree": NodeTable of Node by NodeRow {
        /// Its number among all nodes.
        node: u32,
        /// Its caller's.
        parent: Opt<u32>,
        /// The function.
        name: Str,
        /// Its binary.
        mapping_name: Str,
        /// Its source file.
        source_file: Str,
        /// The line.
        line_number: Opt<u32>,
        /// The samples that end here.
        self_count: i64,
        /// The samples that pass through here.
        cumulative_count: i64,
    }
}

/// A frame's functions, innermost first. One that has no symbols has a blank one.
fn functions(trace: &Trace, set: Opt<u32>) -> impl Iterator<Item = Symbol> {
    let symbols = set.get().into_iter().flat_map(|set| trace.symbols(set)).map(|(_, symbol)| symbol);
    symbols.chain(set.is_none().then(Symbol::default))
}

/// Takes a column of callsites. Each callsite is one node for each of its functions. Nodes are numbered
/// over all callsites, so that the trees of different samples share their ids.
fn tree(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let trace = context.trace().clone();
    let (callsites, frames) = (&trace.stack_profile_callsite, &trace.stack_profile_frame);
    let mut own = vec![0; callsites.len()];
    for samples in inputs.iter().take(1) {
        let samples = samples.rows()?;
        for row in 0..samples.len() {
            let Value::Int(id) = samples.column(0).get(row) else { continue };
            own.get_mut(id as usize).into_iter().for_each(|count| *count += 1);
        }
    }
    let mut cumulative = own.clone();
    for (id, parent) in callsites.parent_id.iter().rev() {
        parent.get().inspect(|parent| cumulative[parent.index()] += cumulative[id.index()]);
    }

    let mut readable = foldhash::HashMap::default();
    let (mut nodes, mut innermost, mut next) = (NodeTable::default(), Vec::with_capacity(callsites.len()), 0);
    for (id, callsite) in callsites.rows().enumerate() {
        let frame = frames.row(callsite.frame_id);
        let first = next;
        innermost.push(first);
        next += functions(&trace, frame.symbol_set_id).count() as u32;
        for (symbol, node) in
            functions(&trace, frame.symbol_set_id).zip(first..).filter(|_| cumulative[id] > 0)
        {
            let caller = callsite.parent_id.get().map(|parent| innermost[parent.index()]);
            let name = symbol.name.or(frame.deobfuscated_name).or(frame.name);
            let name = *readable.entry(name).or_insert_with(|| match trace.strings.get(name).map(demangle) {
                Some(Cow::Borrowed(_)) => name,
                changed => context.intern(changed.as_deref().unwrap_or("unknown")),
            });
            nodes.push(Node {
                node,
                parent: if node + 1 < next { Some(node + 1) } else { caller }.into(),
                name,
                mapping_name: trace.stack_profile_mapping.name[frame.mapping],
                source_file: symbol.source_file,
                line_number: symbol.line_number,
                self_count: if node == first { own[id] } else { 0 },
                cumulative_count: cumulative[id],
            });
        }
    }
    Ok(Frame::from_table(nodes))
}
