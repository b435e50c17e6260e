//! The fixed-size form in which events wait for their turn.

use droidperf_table::{Str, StringPool, Timestamp};

/// Something that happened. All of a trace's events are in memory at once, so size matters.
#[derive(Clone, Copy)]
pub struct Event {
    pub ts: Timestamp,
    /// The thread that was running, unless the kind says otherwise.
    pub tid: u32,
    pub kind: Kind,
}

const _: () = assert!(size_of::<Event>() == 32);

/// The frequent kernel events are decoded up front, on every core. The rest keep their bytes.
#[derive(Clone, Copy)]
pub enum Kind {
    /// Thread `tid` takes the CPU from whichever had it.
    CompactSwitch {
        cpu: u16,
        state: u16,
        priority: i32,
        name: Text,
    },
    /// Thread `tid` takes the CPU from thread `prev`.
    Switch {
        cpu: u16,
        state: u16,
        priority: i16,
        name: Text,
        prev: u32,
        prev_name: Text,
    },
    /// Thread `tid` is woken by whichever has the CPU.
    CompactWaking {
        cpu: u16,
        in_interrupt: bool,
    },
    Waking {
        woken: u32,
        name: Text,
    },
    Begin {
        pid: u32,
        name: Text,
    },
    End {
        pid: u32,
    },
    Counter {
        pid: u32,
        name: Text,
        value: Wide,
    },
    CpuIdle {
        cpu: u32,
        state: u32,
    },
    CpuFrequency {
        cpu: u32,
        khz: u32,
    },
    Rss(super::ftrace::RssUpdate),
    /// Any other kernel event that has an importer.
    Ftrace {
        id: u16,
        bytes: Span,
    },
    /// A kernel event that says no more than that its thread existed.
    Unused,
    /// A track event. `tid` is the number of its track.
    Track {
        head: super::track_event::Head,
        body: super::track_event::Body,
    },
    /// The content of a packet, which is its field `field`, or a part of that. `tid` is its importer's to use.
    Packet {
        field: u16,
        bytes: Span,
    },
}

/// An `i64` that does not make its neighbours pad to eight bytes.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Wide(pub i64);

/// Bytes that were kept from a block.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub block: u32,
    pub start: u32,
    pub length: u32,
}

/// The bytes kept from each block.
#[derive(Default)]
pub struct Kept(pub Vec<Box<[u8]>>);

impl Kept {
    #[inline]
    pub fn get(&self, span: Span) -> &[u8] {
        &self.0[span.block as usize][span.start as usize..][..span.length as usize]
    }

    /// Where `part`, a part of the bytes of `whole`, is.
    pub fn narrow(&self, whole: Span, part: &[u8]) -> Span {
        let skipped = part.as_ptr().addr().saturating_sub(self.get(whole).as_ptr().addr());
        if part.is_empty() {
            Span { length: 0, ..whole }
        } else {
            Span { start: whole.start + skipped as u32, length: part.len() as u32, ..whole }
        }
    }
}

/// A string in the pool of one of the decoders: its id there times their number, plus which one.
#[derive(Clone, Copy)]
pub struct Text(pub u32);

/// One decoder's strings.
pub struct TextPool {
    pool: StringPool,
    decoder: u32,
    decoders: u32,
}

impl TextPool {
    pub fn new(decoder: usize, decoders: usize) -> Self {
        Self { pool: StringPool::default(), decoder: decoder as u32, decoders: decoders as u32 }
    }

    /// The id of a field's text, which is NULL if the field is missing.
    #[inline]
    pub fn intern(&mut self, text: Option<&[u8]>) -> Text {
        let id = text.map_or(Str::NULL, |text| self.pool.intern_bytes(text));
        Text((id.index() as u32).wrapping_mul(self.decoders).wrapping_add(self.decoder))
    }

    /// Whether its ids have outgrown 32 bits.
    pub fn is_full(&self) -> bool {
        (self.pool.id_limit() as u32).checked_mul(self.decoders).is_none()
    }
}

/// Moves the decoders' strings to the trace's pool as events use them. Their ids there follow time order,
/// and so do not depend on which decoder got which block.
pub struct Texts {
    pools: Vec<TextPool>,
    moved: Vec<Str>,
}

impl Texts {
    pub fn new(pools: Vec<TextPool>) -> Self {
        let most = pools.iter().map(|texts| texts.pool.id_limit()).max().unwrap_or(0);
        Self { moved: vec![Str::NULL; most * pools.len()], pools }
    }

    #[inline]
    pub fn resolve(&mut self, text: Text, into: &mut StringPool) -> Str {
        let moved = self.moved[text.0 as usize];
        if moved.is_null() { self.move_text(text.0 as usize, into) } else { moved }
    }

    #[cold]
    fn move_text(&mut self, index: usize, into: &mut StringPool) -> Str {
        let text = self.pools[index % self.pools.len()].pool.get(Str::from_index(index / self.pools.len()));
        self.moved[index] = text.map_or(Str::NULL, |text| into.intern(text));
        self.moved[index]
    }
}
