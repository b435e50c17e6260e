//! The Callgrind format, of which Cachegrind's is a subset.
//!
//! A file has one or more parts, each a [`header`] and a [`body`]. It gives call edges and no stacks.

mod body;
mod header;
mod names;
mod numbers;

use self::body::Body;
use self::header::Header;
use super::text;
use crate::{Builder, Error, Format, Input, Options, Shape};

pub const FORMAT: Format = Format { name: "callgrind", detect, read };

/// What is wrong with a line.
type Problem = std::borrow::Cow<'static, str>;

fn detect(head: &[u8]) -> bool {
    // A long command line can push `events:` out of the head.
    let starts: [&[u8]; 4] = [b"events:", b"# callgrind format", b"creator: callgrind", b"desc: I1 cache:"];
    text::first_lines(head).iter().any(|line| starts.iter().any(|start| line.starts_with(start)))
}

struct Reader<'a> {
    out: &'a mut Builder,
    header: Header,
    body: Body,
    line: u64,
}

fn read(input: Input<'_>, options: &Options, out: &mut Builder) -> Result<(), Error> {
    // The format does not say where it was made, and names binaries only by their paths.
    out.local = true;
    out.shape = Shape::Edges;
    let mut reader =
        Reader { out, header: Header::default(), body: Body::new(options.functions_only), line: 0 };
    let last = text::blocks(input, |block| reader.block(block))?;
    // The last line counts if it is whole but for its line feed.
    last.iter().for_each(|last| _ = reader.block(last));
    let Reader { out, mut header, mut body, line } = reader;
    if out.events.is_empty() && !header.has_events() {
        return Err(Error::Syntax { problem: "the file ends before its `events:` line".into(), line });
    }
    if body.part().is_none() && out.events.is_empty() {
        body.start(header.part(out).map_err(|problem| Error::Syntax { problem: problem.into(), line })?);
    }
    let is_mid_call = body.is_mid_call();
    body.end(out);
    let is_closed = header.totals_match == Some(true);
    if is_mid_call || header.lacks_totals(!out.calls.is_empty()) || last.is_some() && !is_closed {
        super::cut_off(out, format_args!("line {line}"));
    }
    Ok(())
}

impl Reader<'_> {
    fn block(&mut self, mut text: &[u8]) -> Result<(), Error> {
        while let Some(first) = text.first() {
            self.line += 1;
            let parsed = if matches!(first, b'0'..=b'9' | b'+' | b'-' | b'*') && self.body.part().is_some() {
                self.body.costs(self.out, &mut text)
            } else {
                self.other(&mut text)
            };
            parsed.map_err(|problem| Error::Syntax { problem: problem.into(), line: self.line })?;
        }
        Ok(())
    }

    /// Any line but a plain cost line in the middle of a body.
    fn other(&mut self, text: &mut &[u8]) -> Result<(), Problem> {
        let mut whole = *text;
        let line = text::line(text);
        let (key, rest) = line.split_at(line.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        match rest {
            [] | [b'#', ..] if key.is_empty() => Ok(()),
            [b':', value @ ..] if !key.is_empty() => {
                let totals = self.body.end(self.out);
                self.header.line(self.out, key, value.trim_ascii(), totals)
            }
            // What a shell printed above the header.
            _ if !self.header.has_events() => Ok(()),
            _ => {
                if self.body.part().is_none() {
                    self.body.start(self.header.part(self.out)?);
                }
                match rest {
                    [b'=', value @ ..] => self.body.setting(self.out, key, value.trim_ascii_start()),
                    [b'0'..=b'9' | b'+' | b'-' | b'*', ..] if key.is_empty() => {
                        self.body.costs(self.out, &mut whole)
                    }
                    _ => Err(format!(
                        "expected costs, `key=value` or `key: value`, and found {}",
                        text::quoted(line)
                    )
                    .into()),
                }
            }
        }
    }
}
