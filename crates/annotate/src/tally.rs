//! Adds up costs by line, method and address.

use std::cmp::Reverse;
use std::ops::Range;

use droidperf_profile::{BinaryId, EventId, FrameId, FunctionId, Id, List, Shape, StackId, report};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::locate::Locator;
use crate::{Annotation, Cost, FileCosts, FunctionCosts, Gap};

/// Something that has a cost. Files and names are numbered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Line {
        file: usize,
        line: u32,
    },
    Method {
        file: usize,
        name: usize,
    },
    Address {
        function: FunctionId,
        binary: BinaryId,
        address: u64,
    },
    /// A frame with no source, and whether it has an address.
    Gap(Option<BinaryId>, bool),
}

#[derive(Default)]
struct Account {
    cost: Cost,
    /// The function that it was first seen in.
    name: usize,
    /// How many frames of the current stack are here.
    active: u32,
}

struct Tally<'a> {
    locator: &'a Locator<'a>,
    show: &'a dyn Fn(FunctionId) -> bool,
    files: IndexMap<String, FileCosts, RandomState>,
    names: IndexMap<String, (), RandomState>,
    accounts: IndexMap<Place, Account, RandomState>,
    /// Each frame's run of `members`, once it has been located.
    frames: List<FrameId, Option<Range<usize>>>,
    /// Accounts, each with whether the frame's own cost is that account's too.
    members: Vec<(usize, bool)>,
}

pub fn annotate(locator: &Locator, event: EventId, show: &dyn Fn(FunctionId) -> bool) -> Annotation {
    let profile = locator.profile;
    let (files, names, accounts, members) = Default::default();
    let mut tally =
        Tally { locator, show, files, names, accounts, members, frames: profile.frames.map(|_| None) };
    let mut own = profile.stacks.map(|_| None);
    let mut total = 0i64;
    for sample in profile.samples.iter().filter(|sample| sample.event == event) {
        own[sample.stack] = Some(sample.weight.saturating_add(own[sample.stack].unwrap_or(0)));
        total = total.saturating_add(sample.weight);
    }
    tally.add_stacks(&own);
    if profile.shape == Shape::Edges {
        tally.add_calls(event);
    }
    tally.finish(total)
}

impl Tally<'_> {
    fn join(&mut self, place: Place, name: usize, has_own: bool) {
        let entry = self.accounts.entry(place);
        self.members.push((entry.index(), has_own));
        entry.or_insert(Account { name, ..Account::default() });
    }

    /// The run of `members` that a frame's costs go to.
    fn members_of(&mut self, id: FrameId) -> Range<usize> {
        if let Some(known) = &self.frames[id] {
            return known.clone();
        }
        let (profile, start) = (self.locator.profile, self.members.len());
        let (frame, binary) = (profile.frames[id], profile.binary_of(id));
        if (self.show)(frame.function) {
            let spots = self.locator.spots(id);
            if spots.is_empty() {
                self.join(Place::Gap(binary, frame.address.is_some()), 0, true);
            }
            for (depth, spot) in spots.into_iter().enumerate() {
                let name = self.names.insert_full(spot.function, ()).0;
                let entry = self.files.entry(spot.path);
                let file = entry.index();
                entry.or_insert_with(|| FileCosts { class: spot.class, ..FileCosts::default() });
                let place = if spot.line == 0 {
                    Place::Method { file, name }
                } else {
                    Place::Line { file, line: spot.line }
                };
                self.join(place, name, depth == 0);
            }
            if let (Some(binary), Some(address), false) = (binary, frame.address, frame.inlined) {
                self.join(Place::Address { function: frame.function, binary, address }, 0, true);
            }
        }
        self.frames[id].insert(start..self.members.len()).clone()
    }

    /// Calls `each` with every account of a frame, and whether it takes the frame's own cost.
    fn each_account(&mut self, frame: FrameId, mut each: impl FnMut(&Place, &mut Account, bool)) {
        for at in self.members_of(frame) {
            let (index, has_own) = self.members[at];
            self.accounts
                .get_index_mut(index)
                .into_iter()
                .for_each(|(place, account)| each(place, account, has_own));
        }
    }

    /// Walks the tree of stacks once. A place takes a subtree's cost unless a caller is at that place too.
    fn add_stacks(&mut self, own: &List<StackId, Option<i64>>) {
        let profile = self.locator.profile;
        let mut below = own.clone();
        // The cost of a frame's instruction: its own, and that of the frames inlined at it.
        let mut machine = own.map(|own| own.unwrap_or(0));
        let (mut first_callee, mut sibling) = (own.map(|_| None), own.map(|_| None));
        let mut pending = Vec::new();
        for (id, stack) in profile.stacks.entries().rev() {
            match (below[id], stack.caller) {
                (None, _) => {}
                (Some(_), None) => pending.push((id, true)),
                (Some(cost), Some(caller)) => {
                    below[caller] = Some(cost.saturating_add(below[caller].unwrap_or(0)));
                    sibling[id] = first_callee[caller].replace(id);
                    if profile.frames[stack.frame].inlined {
                        machine[caller] = machine[caller].saturating_add(machine[id]);
                    }
                }
            }
        }
        while let Some((id, entering)) = pending.pop() {
            let frame = profile.stacks[id].frame;
            if !entering {
                self.each_account(frame, |_, account, _| account.active -= 1);
                continue;
            }
            self.each_account(frame, |place, account, has_own| {
                let own = if let Place::Address { .. } = place {
                    machine[id]
                } else {
                    own[id].filter(|_| has_own).unwrap_or(0)
                };
                account.cost +=
                    Cost { own, inclusive: below[id].filter(|_| account.active == 0).unwrap_or(0) };
                account.active += 1;
            });
            pending.push((id, false));
            pending.extend(
                std::iter::successors(first_callee[id], |&callee| sibling[callee])
                    .map(|callee| (callee, true)),
            );
        }
    }

    /// Adds each call's cost to its call site. That of a recursive call is already in the calls that led to it.
    fn add_calls(&mut self, event: EventId) {
        let profile = self.locator.profile;
        // Valgrind names the deeper calls of a recursive function `NAME'2`.
        let function = |frame: FrameId| {
            let function = &profile.functions[profile.frames[frame].function];
            let name = &profile.strings[function.name];
            let level = name.rsplit_once('\'').filter(|(_, level)| level.parse::<u32>().is_ok());
            (level.map_or(name, |(name, _)| name), function.binary, function.file)
        };
        let ends = profile
            .calls
            .iter()
            .map(|call| [call.caller, call.callee].map(|end| (call.thread, function(end))));
        for (call, _) in
            profile.calls.iter().zip(report::in_cycles(ends)).filter(|&(_, recursive)| !recursive)
        {
            let inclusive = call.costs.get(event.index()).copied().unwrap_or(0);
            self.each_account(call.caller, |_, account, _| account.cost += Cost { own: 0, inclusive });
        }
    }

    fn finish(mut self, total: i64) -> Annotation {
        let profile = self.locator.profile;
        let mut functions: HashMap<_, FunctionCosts> = HashMap::default();
        let mut gaps = Vec::new();
        for (place, Account { mut cost, name, .. }) in
            self.accounts.into_iter().filter(|it| it.1.cost != Cost::default())
        {
            if profile.shape == Shape::Edges {
                // Edges cannot show that two functions, one below the other, share an inlined line.
                cost.inclusive = cost.inclusive.min(total);
            }
            let name = || self.names.get_index(name).map(|(name, ())| name.clone()).unwrap_or_default();
            let file = match place {
                Place::Line { file, line } => {
                    self.files[file].lines.insert(line, (cost, name()));
                    file
                }
                Place::Method { file, .. } => {
                    self.files[file].methods.push((cost, name()));
                    file
                }
                Place::Address { function, binary, address } => {
                    let empty = || FunctionCosts { function, binary, own: 0, addresses: Default::default() };
                    let function = functions.entry((function, binary)).or_insert_with(empty);
                    function.own = function.own.saturating_add(cost.own);
                    function.addresses.insert(address, cost);
                    continue;
                }
                Place::Gap(binary, has_addresses) => {
                    let gap =
                        || Gap { binary, own: cost.own, reason: self.locator.reason(binary, has_addresses) };
                    gaps.extend((cost.own != 0).then(gap));
                    continue;
                }
            };
            self.files[file].own = self.files[file].own.saturating_add(cost.own);
        }
        let mut files: Vec<_> =
            self.files.into_iter().map(|(path, file)| FileCosts { path, ..file }).collect();
        files.retain(|file| !(file.lines.is_empty() && file.methods.is_empty()));
        files.iter_mut().for_each(|file| file.methods.sort_by(|a, b| b.cmp(a)));
        files.sort_by(|a, b| b.own.cmp(&a.own).then(a.path.cmp(&b.path)));
        let mut functions: Vec<_> = functions.into_values().collect();
        functions.sort_by_key(|it| (Reverse(it.own), it.function, it.binary));
        gaps.sort_by_key(|gap| Reverse(gap.own));
        Annotation { total, files, functions, gaps, needs_mapping: self.locator.java.needs_mapping.get() }
    }
}
