//! The unwinder, on binaries and stacks that the tests build.

mod art;
mod compiled;
mod damage;
mod elf;
mod exidx;
mod guesses;
mod join;
mod registers;
mod scene;
mod tables;
