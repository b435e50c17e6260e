//! Sorts threads and frames into the groups that the keys make. A row is one of each.

use foldhash::HashMap;

use super::{Grouping, Key, Row};
use crate::list::ids;
use crate::{FrameId, Id, List, Profile, Str, ThreadId};

ids! {
    /// Threads and CPUs that the keys do not tell apart.
    Who;
    /// Frames that the keys do not tell apart.
    Code;
}

pub struct Groups {
    pub code_of: List<FrameId, Code>,
    /// One frame of each group, and whether the filter chose the group.
    pub codes: List<Code, (FrameId, bool)>,
    /// Whether the keys divide functions.
    pub within_functions: bool,
    /// The first thread that is like each.
    alike: List<ThreadId, ThreadId>,
    by_cpu: bool,
    whos: List<Who, (ThreadId, Option<u16>)>,
    who_of: HashMap<(ThreadId, Option<u16>), Who>,
}

impl Groups {
    pub fn new(profile: &Profile, grouping: Grouping<'_>) -> Self {
        let has = |key| grouping.keys.contains(&key);
        let mut first = HashMap::default();
        let alike = profile.threads.entries().map(|(id, thread)| {
            let process = has(Key::Process).then(|| profile.processes.get(&thread.pid));
            let ids = (has(Key::Pid).then_some(thread.pid), has(Key::Tid).then_some(thread.tid));
            *first.entry((has(Key::Comm).then_some(thread.name), process, ids)).or_insert(id)
        });
        let alike = alike.collect();

        let chosen = grouping.filter.functions(profile);
        let mut first = HashMap::default();
        let functions = profile.functions.entries().map(|(id, function)| {
            let path = function.binary.map_or(Str::NULL, |binary| profile.binaries[binary].path);
            let unnamed = function.name.is_null() && !grouping.merge_unnamed;
            let name = has(Key::Symbol).then(|| (function.name, unnamed.then_some((path, function.address))));
            *first.entry((has(Key::Dso).then_some(path), name, chosen[id])).or_insert(id)
        });
        let functions: List<crate::FunctionId, _> = functions.collect();

        let (by_address, by_line) = (has(Key::Address), has(Key::Line));
        let by_file = by_line || has(Key::File);
        let (mut codes, mut known) = (List::default(), HashMap::default());
        let code_of = profile.frames.entries().map(|(id, frame)| {
            let file = by_file.then(|| frame.file.or(profile.functions[frame.function].file));
            let key = (
                functions[frame.function],
                frame.address.filter(|_| by_address),
                file,
                by_line.then_some(frame.line),
            );
            *known.entry(key).or_insert_with(|| codes.push((id, chosen[frame.function])))
        });
        let (code_of, (whos, who_of)) = (code_of.collect(), Default::default());
        Self {
            code_of,
            codes,
            within_functions: by_address || by_file,
            alike,
            by_cpu: has(Key::Cpu),
            whos,
            who_of,
        }
    }

    #[inline]
    pub fn who(&mut self, thread: ThreadId, cpu: Option<u16>) -> Who {
        let key = (self.alike[thread], cpu.filter(|_| self.by_cpu));
        *self.who_of.entry(key).or_insert_with(|| self.whos.push(key))
    }

    /// A row with no costs yet.
    pub fn row(&self, who: Who, code: Code) -> Row {
        let ((thread, cpu), (frame, chosen)) = (self.whos[who], self.codes[code]);
        Row { own: 0, inclusive: 0, samples: 0, calls: 0, cycle: None, chosen, example: (thread, cpu, frame) }
    }
}

/// The items that belong to each id, in their order.
pub struct Buckets<I, T> {
    /// Where each id's items start, and then where the last one's end.
    starts: Vec<u32>,
    items: Vec<T>,
    ids: std::marker::PhantomData<I>,
}

impl<I: Id, T: Copy> Buckets<I, T> {
    pub fn new(ids: usize, pairs: impl Iterator<Item = (I, T)> + Clone) -> Self {
        let mut starts = vec![0; ids + 2];
        pairs.clone().for_each(|(id, _)| starts[id.index() + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items: Vec<T> = pairs.clone().map(|(_, item)| item).collect();
        for (id, item) in pairs {
            items[starts[id.index() + 1] as usize] = item;
            starts[id.index() + 1] += 1;
        }
        Self { starts, items, ids: std::marker::PhantomData }
    }

    pub fn get(&self, id: I) -> &[T] {
        &self.items[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }
}
