//! Fills a profile, keeping each thread, binary, mapping, function, frame and stack once.

use std::ops::{Deref, DerefMut};

use crate::list::Lookup;
use crate::{
    Binary, BinaryId, Event, EventId, Frame, FrameId, Function, FunctionId, Loss, Mapping, MappingId,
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

    /// The finished profile, with its samples in order of time.
    pub fn finish(mut self) -> Profile {
        if !self.profile.samples.is_sorted_by_key(|sample| sample.time) {
            self.profile.samples.sort_by_key(|sample| sample.time);
        }
        self.profile
    }
}

/// Opens a finished profile for more work.
impl From<Profile> for Builder {
    fn from(profile: Profile) -> Self {
        Self {
            events: Lookup::of(&profile.events),
            threads: Lookup::of(&profile.threads),
            binaries: Lookup::of(&profile.binaries),
            mappings: Lookup::of(&profile.mappings),
            functions: Lookup::of(&profile.functions),
            frames: Lookup::of(&profile.frames),
            stacks: Lookup::of(&profile.stacks),
            profile,
        }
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
