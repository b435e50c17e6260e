//! Java and Kotlin frames as their author wrote them: no interpreter, one entry for a method, original names.

use droidperf_symbols::{Mapping, method_name};
use foldhash::HashMap;

use crate::formats::report_sample;
use crate::{BinaryKind, Builder, Frame, Function, FunctionId, List, Profile, StackId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Native,
    /// A function of libart.
    Runtime,
    /// The stub through which Java calls a native method. What it calls is shown, even if libart has it.
    Trampoline,
    Interpreted,
    Jit,
}

impl Role {
    fn is_java(self) -> bool {
        matches!(self, Self::Interpreted | Self::Jit)
    }
}

/// What a stack's callees need to know of it.
#[derive(Clone, Copy, Default)]
struct State {
    role: Role,
    /// Whether only the runtime's frames lie between here and a Java caller.
    under_java: bool,
    /// The stack that a Java callee goes on: without the runtime's frames that lead to it.
    for_java: Option<StackId>,
}

fn role(profile: &Profile, function: &Function) -> Role {
    let path = profile.binary_path(function.binary);
    match function.binary.map(|binary| profile.binaries[binary].kind) {
        Some(BinaryKind::Dex) => Role::Interpreted,
        Some(BinaryKind::Jit) => Role::Jit,
        _ if profile.strings[function.name].ends_with("jni_trampoline") => Role::Trampoline,
        _ if path.ends_with("/libart.so") || path.ends_with("/libartd.so") => Role::Runtime,
        _ => Role::Native,
    }
}

/// Hides each run of the runtime's frames that touches an interpreted or JIT frame, and gives a JIT method the
/// function of its dex twin.
pub fn simplify(profile: &mut Builder) {
    let roles = profile.functions.map(|function| role(profile, function));
    if !roles.iter().any(|role| role.is_java()) || was_simplified(profile, &roles) {
        return;
    }
    let name = |id: FunctionId| profile.strings.get(profile.functions[id].name).map(method_name);
    let in_dex = roles.ids().rev().filter(|&id| roles[id] == Role::Interpreted);
    let in_dex: HashMap<_, _> = in_dex.filter_map(|id| Some((name(id)?, id))).collect();
    let twin = |id| name(id).filter(|_| roles[id] == Role::Jit).and_then(|name| in_dex.get(name).copied());
    let twins: List<FunctionId, _> = roles.ids().map(twin).collect();

    profile.rewrite_stacks(|profile, (shown, caller): (_, State), id| {
        let frame = profile.frames[id];
        let role = roles[frame.function];
        let for_java = match role {
            Role::Native => Some(profile.stack(shown, id)),
            Role::Runtime | Role::Trampoline if caller.role == Role::Trampoline => {
                Some(profile.stack(caller.for_java, id))
            }
            Role::Runtime | Role::Trampoline => caller.for_java,
            Role::Interpreted | Role::Jit => match twins[frame.function] {
                Some(twin) if is_interpreting(profile, caller.for_java, twin) => caller.for_java,
                Some(function) => {
                    let merged = profile.frame(Frame { function, ..frame });
                    Some(profile.stack(caller.for_java, merged))
                }
                None => Some(profile.stack(caller.for_java, id)),
            },
        };
        let in_runtime = matches!(role, Role::Runtime | Role::Trampoline);
        let under_java = if in_runtime { caller.under_java } else { role != Role::Native };
        let shown = if in_runtime && !under_java { Some(profile.stack(shown, id)) } else { for_java };
        (shown, State { role, under_java, for_java })
    });
}

/// Whether `report-sample` has hidden the runtime already. It leaves libart's native methods without the
/// trampolines that mark them, so they would be hidden next. It never leaves two frames of libart above Java.
fn was_simplified(profile: &Profile, roles: &List<FunctionId, Role>) -> bool {
    let enters_java = |stack| {
        let mut roles = profile.walk(stack).map(|frame| roles[profile.frames[frame].function]);
        roles.next().is_some_and(Role::is_java) && roles.take(2).eq([Role::Runtime; 2])
    };
    profile.format == report_sample::FORMAT.name && !profile.stacks.ids().any(enters_java)
}

/// Whether `stack` ends in the interpreter's frame for `method`. That is how a loop in it moves to compiled
/// code, and it is not a call.
fn is_interpreting(profile: &Profile, stack: Option<StackId>, method: FunctionId) -> bool {
    stack.map(|stack| profile.stacks[stack].frame).is_some_and(|frame| {
        let in_dex = profile.binary_of(frame).is_some_and(|it| profile.binaries[it].kind == BinaryKind::Dex);
        in_dex && profile.functions[profile.frames[frame].function].name == profile.functions[method].name
    })
}

/// Undoes R8's renaming of the methods in dex, JIT and compiled code.
pub fn restore_names(profile: &mut Profile, mapping: &Mapping) {
    for id in profile.functions.ids().filter(|_| !mapping.is_empty()) {
        let Function { name, symbol, binary, .. } = profile.functions[id];
        let compiled = [".oat", ".odex", ".dex"].iter().any(|it| profile.binary_path(binary).ends_with(it));
        // Method traces and folded stacks name no binary.
        let java =
            binary.is_none_or(|it| matches!(profile.binaries[it].kind, BinaryKind::Dex | BinaryKind::Jit));
        if let Some(restored) =
            mapping.method(method_name(&profile.strings[name])).filter(|_| java || compiled)
        {
            profile.functions[id].symbol = symbol.or(name);
            profile.functions[id].name = profile.strings.intern(&restored.name);
        }
    }
}
