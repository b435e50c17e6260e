//! The standard library: one line for each module.

mod prelude;

use crate::{Item, Module};

const fn module(name: &'static str, sql: &'static str, items: &'static [Item]) -> Module {
    Module { name, sql, items }
}

#[rustfmt::skip]
pub(crate) static MODULES: &[Module] = &[
    module("prelude.aggregates", "", prelude::aggregates::ITEMS),
    module("prelude.clocks", "", prelude::clocks::ITEMS),
    module("prelude.macros", include_str!("stdlib/prelude/macros.sql"), prelude::macros::ITEMS),
    module("prelude.math", "", prelude::math::ITEMS),
    module("prelude.relatives", "", prelude::relatives::ITEMS),
    module("prelude.strings", "", prelude::strings::ITEMS),
    module("prelude.trace", include_str!("stdlib/prelude/trace.sql"), prelude::trace::ITEMS),
    module("prelude.tracks", include_str!("stdlib/prelude/tracks.sql"), &[]),
    module("prelude.window", "", prelude::window::ITEMS),

    module("slices.with_context", include_str!("stdlib/slices/with_context.sql"), &[]),
    module("time.conversion", include_str!("stdlib/time/conversion.sql"), &[]),
];
