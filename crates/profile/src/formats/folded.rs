//! Folded stacks: on each line, frames joined by semicolons, outermost first, then a space and a weight.

use super::text;
use crate::{Builder, Error, Format, Input, Options, Sample, StackId, Thread, Unit};

pub const FORMAT: Format = Format { name: "folded", detect, read };

/// A line's stack and weight. flamegraph.pl allows a fraction.
fn split(line: &[u8]) -> Option<(&[u8], i64, bool)> {
    let (stack, weight) = line.split_at(line.iter().rposition(u8::is_ascii_whitespace)?);
    let weight = std::str::from_utf8(&weight[1..]).ok()?;
    let rounded = || {
        let is_plain = weight.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let number = weight.parse::<f64>().ok().filter(|&number| is_plain && number < i64::MAX as f64)?;
        Some((number.round() as i64, number.fract() != 0.0))
    };
    let (weight, was_rounded) = weight.parse().ok().map(|weight| (weight, false)).or_else(rounded)?;
    Some((stack.trim_ascii_end(), weight, was_rounded))
}

/// Whether a line can be the first stack. A shell's prompt and command may also end in a number.
fn starts_stacks(line: &[u8]) -> bool {
    split(line).is_some_and(|(stack, ..)| {
        let root = stack.split(|&byte| byte == b';').next().unwrap_or(stack);
        // Threads have names such as `Worker # 1`, so the rarer prompts count only on a line with no calls.
        let is_prompt = |pair: &[u8]| pair == b"$ " || root == stack && matches!(pair, b"# " | b"% ");
        !root.windows(2).any(is_prompt) && !root.starts_with(b"> ") && !root.starts_with(b"PS ")
    })
}

fn is_comment(line: &[u8]) -> bool {
    line.first().is_none_or(|&first| first == b'#')
}

fn detect(head: &[u8]) -> bool {
    let mut lines = text::first_lines(head);
    lines.retain(|line| !is_comment(line));
    let depth = |line: &[u8]| line.iter().filter(|&&byte| byte == b';').count();
    let is_stack = |line: &&[u8]| split(line).is_some();
    droidperf_input::describe(head).is_none()
        && match lines.iter().position(|line| starts_stacks(line)) {
            // A deep Java stack is longer than the head.
            None => {
                head.len() > 4000 && lines.last().is_some_and(|line| line.len() > 2000 && depth(line) > 4)
            }
            Some(0) if lines[..lines.len() - 1].iter().all(is_stack) => true,
            Some(first) => {
                let stacks = lines[first..].iter().copied().filter(is_stack);
                2 * stacks.clone().count() >= lines.len() - first && stacks.map(depth).sum::<usize>() > 0
            }
        }
}

fn read(input: Input<'_>, _: &Options, out: &mut Builder) -> Result<(), Error> {
    let (event, thread) = (out.named_event("samples", Unit::Count), out.thread(Thread::default()));
    let mut number = 0;
    // Lines are usually sorted, so most of a stack is that of the line before.
    let mut previous: Vec<StackId> = Vec::new();
    let mut take = |mut block: &[u8]| {
        while !block.is_empty() {
            number += 1;
            let line = text::line(&mut block);
            if is_comment(line) || out.samples.is_empty() && !starts_stacks(line) {
                continue;
            }
            let (stack, weight, was_rounded) = split(line).ok_or_else(|| Error::Syntax {
                problem: format!(
                    "expected a stack and a count, as in `main;work 12`, and found {}",
                    text::quoted(line)
                ),
                line: number,
            })?;
            if was_rounded {
                out.warn("Counts with a fraction were rounded to whole numbers.");
            }
            let mut depth = 0;
            for name in stack.split(|&byte| byte == b';').filter(|name| !name.is_empty()) {
                let name_of =
                    |&id| &out.strings[out.functions[out.frames[out.stacks[id].frame].function].name];
                if previous.get(depth).is_none_or(|id| name_of(id).as_bytes() != name) {
                    previous.truncate(depth);
                    let frame = out.named_frame(name, None);
                    previous.push(out.stack(previous.last().copied(), frame));
                }
                depth += 1;
            }
            let stack = previous[..depth].last().copied().unwrap_or_else(|| out.stack_of([]));
            let count = u32::try_from(weight).unwrap_or(0);
            out.samples.push(Sample { count, ..Sample::new(event, thread, stack, weight) });
        }
        Ok(())
    };
    if let Some(last) = text::blocks(input, &mut take)? {
        // It counts if it is whole but for its line feed.
        _ = take(&last);
        super::cut_off(out, format_args!("line {number}"));
    }
    if out.samples.is_empty() { Err(Error::Foreign) } else { Ok(()) }
}
