//! A flame graph in SVG.

use std::io::{self, Write};

use super::tree::Tree;
use super::{Export, Needs, Target, one_line};
use crate::{BinaryKind, Unit};

pub const TARGET: Target = Target {
    name: "svg",
    about: "A flame graph that zooms and searches, for a browser",
    is_binary: false,
    has_lines: false,
    has_many_events: false,
    needs: Needs::Stacks,
    write,
};

/// It reads names from the drawing as text, and holds none itself. It has these measures too.
const SCRIPT: &str = include_str!("flame_graph.js");
const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const ROW: usize = 17;
const LETTER: f64 = 7.3;

/// The room above the frames and below them.
const TOP: usize = 62;
const BOTTOM: usize = 30;

/// Narrower frames are left out.
const MIN_WIDTH: f64 = 0.05;

/// One frame. `start` and `total` are costs.
struct Bar<'a> {
    name: &'a str,
    kind: Option<BinaryKind>,
    row: usize,
    start: i128,
    total: i128,
}

fn escape(text: &str) -> String {
    one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn bars<'a>(export: &Export, tree: &'a Tree<'_>) -> Vec<Bar<'a>> {
    let mut bars = vec![Bar { name: "all", kind: None, row: 0, start: 0, total: 0 }];
    let (mut open, mut end) = (vec![0], 0);
    // A frame's callees come first and its own cost last, so that it starts where the last frame ended.
    let mut close = |bars: &mut Vec<Bar>, open: &mut Vec<usize>, row: usize| {
        for bar in open.drain(row..).rev() {
            end += bars[bar].total;
            bars[bar].total = end - bars[bar].start;
        }
        end
    };
    for node in &tree.nodes {
        let start = close(&mut bars, &mut open, node.depth + 1);
        open.push(bars.len());
        let kind = node.binary.map(|binary| export.profile.binaries[binary].kind);
        bars.push(Bar {
            name: &tree.names[node.name],
            kind,
            row: node.depth + 1,
            start,
            total: node.own.max(0).into(),
        });
    }
    close(&mut bars, &mut open, 0);
    bars
}

/// Blue for the kernel, green for Java and other JITs, and red to yellow for the rest. A name always
/// has the same shade.
fn colour(bar: &Bar<'_>) -> String {
    let shade =
        bar.name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 251;
    let hue = match bar.kind {
        Some(BinaryKind::Kernel | BinaryKind::KernelModule) => 200 + shade % 25,
        Some(BinaryKind::Dex | BinaryKind::Jit | BinaryKind::SymbolMap) => 95 + shade % 40,
        _ => 5 + shade % 45,
    };
    format!("hsl({hue},75%,{}%)", 62 + shade % 13)
}

fn amount(cost: i128, unit: Unit) -> String {
    match unit {
        Unit::Count => cost.to_string(),
        Unit::Nanoseconds => format!("{:.3} ms", cost as f64 / 1e6),
        Unit::Bytes => format!("{cost} bytes"),
    }
}

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let tree = Tree::new(&export.profile);
    let mut bars = bars(export, &tree);
    let total = bars[0].total;
    let scale = (WIDTH - 2.0 * MARGIN) / total.max(1) as f64;
    bars.retain(|bar| bar.row == 0 || bar.total as f64 * scale >= MIN_WIDTH);
    let rows = bars.iter().map(|bar| bar.row + 1).max().unwrap_or(1);
    let (height, unit) = (TOP + rows * ROW + BOTTOM, export.profile.events[export.event].unit);
    let (title, event) = (escape(&export.title), escape(export.event_name(export.event)));
    let caveat =
        if export.is_estimate { ". Estimated from call edges: the profile has no stacks" } else { "" };
    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" viewBox="0 0 {WIDTH} {height}" font-family="monospace" font-size="12">
<title>{title}</title>
<style>#frames g, #search {{ cursor: pointer }} #frames g:hover rect {{ stroke: #000 }} #frames .found rect {{ fill: #e6f }}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text x="{MARGIN}" y="24" font-size="17">{title}</text>
<text x="{MARGIN}" y="44">{event}: {}{caveat}</text>
<text id="search" x="{}" y="24" text-anchor="end"></text>
<text id="details" x="{MARGIN}" y="{}"></text>
<g id="frames">"##,
        amount(total, unit),
        WIDTH - MARGIN,
        height - 10,
    )?;
    for bar in &bars {
        let (x, y, width) =
            (MARGIN + bar.start as f64 * scale, TOP + (rows - 1 - bar.row) * ROW, bar.total as f64 * scale);
        let room = ((width - 4.0) / LETTER) as usize;
        let label = match bar.name.chars().count() {
            length if length <= room => bar.name.to_owned(),
            _ if room < 3 => String::new(),
            _ => bar.name.chars().take(room - 1).chain(['…']).collect(),
        };
        writeln!(
            out,
            r#"<g data-start="{}" data-total="{}"><title>{} ({}, {:.2}%)</title><rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" fill="{}"/><text x="{:.2}" y="{}">{}</text></g>"#,
            bar.start,
            bar.total,
            escape(bar.name),
            amount(bar.total, unit),
            100.0 * bar.total as f64 / total.max(1) as f64,
            ROW - 1,
            colour(bar),
            x + 3.0,
            y + 12,
            escape(&label),
        )?;
    }
    writeln!(out, "</g>\n<script><![CDATA[\n{SCRIPT}]]></script>\n</svg>")
}
