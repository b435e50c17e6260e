//! Folded stacks.

use std::io::{self, Write};

use super::tree::Tree;
use super::{Export, Needs, Target, one_line};

pub const TARGET: Target = Target {
    name: "folded",
    about: "One line for each stack, for flamegraph.pl, inferno and speedscope",
    is_binary: false,
    has_lines: false,
    has_many_events: false,
    needs: Needs::Stacks,
    write,
};

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let tree = Tree::new(&export.profile);
    // The format has no escapes, and Rust's array types and Java's signatures hold semicolons.
    let names: Vec<_> = tree.names.iter().map(|name| one_line(name).replace(';', ":")).collect();
    let (mut line, mut ends) = (String::new(), vec![0]);
    for node in &tree.nodes {
        ends.truncate(node.depth + 1);
        line.truncate(ends[node.depth]);
        if node.depth > 0 {
            line.push(';');
        }
        line.push_str(&names[node.name]);
        ends.push(line.len());
        if node.own != 0 {
            writeln!(out, "{line} {}", node.own)?;
        }
    }
    Ok(())
}
