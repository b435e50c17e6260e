//! Turns a tree of spans into a sequence.

use super::Span;

/// A span inside a root.
#[derive(Clone, Copy, Debug)]
pub struct Child<T> {
    /// Its time, which must have a length.
    pub span: Span,
    /// What owns the time once it begins.
    pub label: T,
    /// What owns the time again once it ends.
    pub parent: T,
}

/// Cuts `root` wherever a child begins or ends, and gives each piece to the child that is open there.
/// The pieces are in order. The first and the last, before and after all children, have `root_label` and
/// may be empty.
///
/// Where several children begin or end at one moment, a beginning beats an end, and then the earlier in
/// `children` wins. So, as in Perfetto, a parent listed first hides a child that begins with it.
pub fn flatten<T: Copy>(root: Span, root_label: T, children: &[Child<T>]) -> Vec<(Span, T)> {
    let starts = children.iter().map(|child| (child.span.ts, child.label));
    let ends = children.iter().map(|child| (child.span.end(), child.parent));
    let mut changes: Vec<_> = starts.chain(ends).collect();
    changes.sort_by_key(|&(ts, _)| ts);
    changes.dedup_by_key(|&mut (ts, _)| ts);

    let (Some(&(first, _)), Some(&(last, _))) = (changes.first(), changes.last()) else {
        return vec![(root, root_label)];
    };
    let inner = changes.windows(2).map(|pair| (Span::between(pair[0].0, pair[1].0), pair[0].1));
    let [before, after] =
        [(root.ts, first), (last, root.end())].map(|(a, b)| (Span::between(a, b), root_label));
    [before].into_iter().chain(inner).chain([after]).collect()
}
