//! The `android.*` modules.

pub(super) mod startup;
