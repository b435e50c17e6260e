//! Fills a profile, keeping each thread, binary, mapping, function, frame and stack once.

use std::ops::{Deref, DerefMut};

use crate::list::Lookup;
use crate::{
    Binary, BinaryId, Event, EventId, Frame, FrameId, Function, FunctionId, List, Loss, Mapping, MappingId,
    Profile, Stack, StackId, Str, Thread, ThreadId, Unit,
};

/// A [`Profile`] in the making. Samples, calls and facts are pushed straight onto it.
#[derive(Debug, Default)]
pub struct Builder {
    profile: Profile,
    events: Lookup<EventId>,
    threads: Lookup<ThreadId>,
    binaries: Lookup<BinaryId>,
    mappings: Lookup<MappingId>,
    functions: Lookup<FunctionId>,
    frames: Lookup<FrameId>,
    stacks: Lookup<StackId>,
}

macro_rules! interned {
    ($($method:ident: $item:ident => $id:ident in $list:ident;)*) => {$(
        #[doc = concat!("The id of a [`", stringify!($item), "`], which is added if it is new.")]
        #[inline]
        pub fn $method(&mut self, item: $item) -> $id {
            self.$list.intern(&mut self.profile.$list, item)
        }
    )*};
}

impl Builder {
    interned! {
        event: Event => EventId in events;
        thread: Thread => ThreadId in threads;
        binary: Binary => BinaryId in binaries;
        mapping: Mapping => MappingId in mappings;
        function: Function => FunctionId in functions;
        frame: Frame => FrameId in frames;
    }

    /// Interns text. Bytes that are not UTF-8 become U+FFFD.
    #[inline]
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Str {
        self.profile.strings.intern_bytes(text.as_ref())
    }

    /// The id of an event of which only the name and unit are known.
    pub fn named_event(&mut self, name: &str, unit: Unit) -> EventId {
        let name = self.text(name);
        self.event(Event { name, unit, ..Event::default() })
    }

    /// The id of a frame of which only the function's name and binary are known.
    pub fn named_frame(&mut self, name: impl AsRef<[u8]>, binary: Option<BinaryId>) -> FrameId {
        let name = self.text(name);
        let function = self.function(Function { name, binary, ..Function::default() });
        self.frame(Frame::of(function))
    }

    /// The stack in which `caller` calls `frame`.
    #[inline]
    pub fn stack(&mut self, caller: Option<StackId>, frame: FrameId) -> StackId {
        self.stacks.intern(&mut self.profile.stacks, Stack { caller, frame })
    }

    /// The stack of `frames`, outermost first. Without frames it is one frame named `unknown`.
    pub fn stack_of(&mut self, frames: impl IntoIterator<Item = FrameId>) -> StackId {
        frames.into_iter().fold(None, |caller, frame| Some(self.stack(caller, frame))).unwrap_or_else(|| {
            let unknown = self.named_frame("unknown", None);
            self.stack(None, unknown)
        })
    }

    /// Records what the file says of itself: see [`Profile::facts`].
    pub fn fact(&mut self, key: &str, value: impl Into<String>) {
        self.profile.facts.insert(key.to_owned(), value.into());
    }

    /// Counts lost or skipped data.
    pub fn lose(&mut self, loss: Loss, count: u64) {
        if count > 0 {
            let total = self.profile.losses.entry(loss).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// Adds a warning, unless it is already there.
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.profile.warnings.contains(&warning) {
            self.profile.warnings.push(warning);
        }
    }

    /// Removes events, with their samples and costs. The ids of the others change.
    pub fn remove_events(&mut self, mut unwanted: impl FnMut(EventId) -> bool) {
        let Profile { events, samples, calls, .. } = &mut self.profile;
        let mut kept = List::default();
        let new_ids: List<EventId, _> =
            events.entries().map(|(id, &event)| (!unwanted(id)).then(|| kept.push(event))).collect();
        if kept.len() == events.len() {
            return;
        }
        kept.iter_mut().for_each(|event: &mut Event| event.leader = event.leader.and_then(|id| new_ids[id]));
        samples.retain_mut(|sample| new_ids[sample.event].map(|id| sample.event = id).is_some());
        for call in calls {
            call.costs =
                call.costs.iter().zip(new_ids.iter()).filter_map(|(&cost, id)| id.map(|_| cost)).collect();
        }
        (*events, self.events) = (kept, Lookup::default());
    }

    /// Builds the stacks anew, from the outside in, and keeps those that samples then have.
    ///
    /// `step` takes what it gave for a stack's caller, and the stack's frame. It gives the new stack, and any
    /// state that it wants for the callees. A sample that is left with no frames keeps its innermost one.
    pub fn rewrite_stacks<State: Copy + Default>(
        &mut self,
        mut step: impl FnMut(&mut Self, (Option<StackId>, State), FrameId) -> (Option<StackId>, State),
    ) {
        let old = std::mem::take(&mut self.profile.stacks);
        self.stacks = Lookup::default();
        let mut new = List::<StackId, (Option<StackId>, State)>::default();
        for stack in old.iter() {
            new.push(step(self, stack.caller.map(|caller| new[caller]).unwrap_or_default(), stack.frame));
        }
        let mut samples = std::mem::take(&mut self.profile.samples);
        for sample in &mut samples {
            sample.stack = new[sample.stack].0.unwrap_or_else(|| self.stack(None, old[sample.stack].frame));
        }
        self.profile.samples = samples;
        self.drop_unused_stacks();
    }

    /// Removes the stacks that no sample has or passes through. The ids of the others change.
    pub fn drop_unused_stacks(&mut self) {
        let Profile { stacks, samples, .. } = &mut self.profile;
        let mut used = stacks.map(|_| false);
        samples.iter().for_each(|sample| used[sample.stack] = true);
        for (id, stack) in stacks.entries().rev() {
            stack.caller.inspect(|&caller| used[caller] |= used[id]);
        }
        let (mut kept, mut new_ids) = (List::default(), stacks.map(|_| None));
        for (id, stack) in stacks.entries().filter(|&(id, _)| used[id]) {
            new_ids[id] =
                Some(kept.push(Stack { caller: stack.caller.and_then(|it| new_ids[it]), ..*stack }));
        }
        samples.iter_mut().for_each(|sample| sample.stack = new_ids[sample.stack].unwrap_or(sample.stack));
        (*stacks, self.stacks) = (kept, Lookup::default());
    }

    pub(crate) fn sort_samples(&mut self) {
        if !self.profile.samples.is_sorted_by_key(|sample| sample.time) {
            self.profile.samples.sort_by_key(|sample| sample.time);
        }
    }

    /// The finished profile, with its samples in order of time.
    pub fn finish(mut self) -> Profile {
        self.sort_samples();
        self.profile
    }
}

/// Opens a finished profile for more work.
impl From<Profile> for Builder {
    fn from(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }
}

impl Deref for Builder {
    type Target = Profile;

    #[inline]
    fn deref(&self) -> &Profile {
        &self.profile
    }
}

impl DerefMut for Builder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Profile {
        &mut self.profile
    }
}
