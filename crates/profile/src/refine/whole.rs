//! Tells whether a call chain that came ready-made reaches the start of its thread.

use crate::{List, Profile, StackId, Unwound};

/// The functions in which a thread starts, in bionic, glibc, musl, Go and the kernel. Frame pointers often
/// end one or two calls short of the very first.
const ENTRIES: &[&str] = &[
    "_start",
    "_start_main",
    "[linker]_start",
    "__libc_init",
    "__start_thread",
    "__pthread_start(void*)",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "_dl_start_user",
    "start_thread",
    "main",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "runtime.mstart.abi0",
    "kthread",
    "cpu_startup_entry",
];

/// Settles each sample that is marked as cut, but for those that were `unwound_here`. It is whole if it passes
/// through a thread's first function. If not, that cannot be told where its outermost frame has no name.
pub fn judge_chains(profile: &mut Profile, unwound_here: &[bool]) {
    let entries: Vec<_> = ENTRIES.iter().filter_map(|name| profile.strings.find(name)).collect();
    let verdicts = profile.functions.map(|function| match function.name {
        name if entries.contains(&name) => Unwound::Whole,
        name if name.is_null() && function.binary.is_some() => Unwound::Unknown,
        _ => Unwound::Cut,
    });
    let mut stacks = List::<StackId, Unwound>::default();
    for stack in profile.stacks.iter() {
        let own = verdicts[profile.frames[stack.frame].function];
        stacks.push(stack.caller.filter(|_| own != Unwound::Whole).map_or(own, |caller| stacks[caller]));
    }
    for (sample, &settled) in profile.samples.iter_mut().zip(unwound_here) {
        if sample.unwound == Unwound::Cut && !settled {
            sample.unwound = stacks[sample.stack];
        }
    }
}
