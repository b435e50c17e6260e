//! Stacks that are deeper than their copy.

use droidperf_unwind::{Arch, End, Frame, FrameKind, Joiner};
use proptest::prelude::*;

use crate::scene::{Scene, seeded};

const CUT: End = End::StackCopyEnded;

/// Joins stacks of (thread, frames, end). A frame's last digit is its depth, and so decides its stack pointer.
fn joined(samples: &[(u32, &[u64], End)]) -> Vec<(Vec<u64>, End)> {
    let frame = |&address: &u64| Frame { address, sp: 1000 - address % 10, kind: FrameKind::Caller };
    join(samples.iter().map(|&(thread, frames, end)| (thread, frames.iter().map(frame).collect(), end)))
}

fn join(samples: impl Iterator<Item = (u32, Vec<Frame>, End)>) -> Vec<(Vec<u64>, End)> {
    let mut joiner = Joiner::default();
    for (index, (thread, frames, end)) in samples.enumerate() {
        assert_eq!(joiner.add(thread, &frames, end, |frame| frame.address), index);
    }
    let mut tree = Vec::new();
    let stacks = joiner.finish(|caller, &address| {
        tree.push((address, caller));
        tree.len() - 1
    });
    let addresses =
        |stack| std::iter::successors(stack, |&at: &usize| tree[at].1).map(|at| tree[at].0).collect();
    stacks.into_iter().map(|(stack, end)| (addresses(stack), end)).collect()
}

#[test]
fn a_stack_three_copies_deep_is_joined_in_any_order() {
    let (arch, deep) = (Arch::Arm64, [(2000, false); 12]);
    // Samples at three depths, each with the 64 KB above its stack pointer.
    let sample = |depth: usize| {
        let mut scene = Scene::calls(arch, &deep);
        let start = scene.frames[depth];
        scene.stack = scene.stack[depth * 2000..].iter().copied().take(8191).collect();
        let (mut frames, end) = scene.with(32, start.address).with(31, start.sp).unwind();
        frames[0] = start;
        (1, frames, end)
    };
    assert_eq!([0, 3, 6, 9].map(|depth| sample(depth).2), [CUT, CUT, CUT, End::Whole]);
    let truth: Vec<_> = Scene::calls(arch, &deep).frames.iter().map(|frame| frame.address).collect();
    for order in [[0, 3, 6, 9], [9, 6, 3, 0], [3, 9, 0, 6]] {
        let expected = order.map(|depth| (truth[depth..].to_vec(), End::Whole));
        assert_eq!(join(order.into_iter().map(sample)), expected);
    }
}

#[test]
fn only_the_same_frame_of_the_same_thread_joins() {
    let whole = (1, &[12, 11, 10][..], End::Whole);
    for (thread, frames, end) in
        [(2, &[13, 12], CUT), (1, &[13, 22], CUT), (1, &[14, 13], CUT), (1, &[13, 12], End::NoTable)]
    {
        assert_eq!(joined(&[whole, (thread, frames, end)])[1], (frames.to_vec(), end));
    }
}

#[test]
fn the_latest_earlier_sample_is_preferred_and_a_whole_one_above_all() {
    let (first, second) = ((1, &[12, 11, 10][..], End::Whole), (1, &[12, 21, 10][..], End::Whole));
    let (other, cut) = ((1, &[31, 10][..], End::Whole), (1, &[13, 12][..], CUT));
    assert_eq!(joined(&[first, second, other, cut, first])[3].0, [13, 12, 21, 10]);
    assert_eq!(joined(&[cut, other, second, first])[0].0, [13, 12, 21, 10]);
    assert_eq!(
        joined(&[first, (1, &[12, 41], End::NoBinary), other, cut])[3],
        (vec![13, 12, 11, 10], End::Whole)
    );
}

#[test]
fn a_joined_stack_ends_as_its_donor_does() {
    assert_eq!(
        joined(&[(1, &[13, 12], CUT), (1, &[12, 11], End::NoBinary)])[0],
        (vec![13, 12, 11], End::NoBinary)
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_stacks_keep_their_own_frames_and_stay_finite(
        samples in prop::collection::vec((0..2u32, prop::collection::vec((0..2u64, 0..5u64), 0..5), 0..3usize), 0..30),
    ) {
        let frame = |&(address, sp): &(u64, u64)| Frame { address, sp, kind: FrameKind::Caller };
        let ends = [CUT, CUT, End::Whole];
        let stacks = join(samples.iter().map(|(thread, frames, end)| (*thread, frames.iter().map(frame).collect(), ends[*end])));
        for ((_, frames, end), (stack, _)) in samples.iter().zip(stacks) {
            let own: Vec<_> = frames.iter().map(|frame| frame.0).collect();
            let kept = if ends[*end] == CUT { stack.starts_with(&own) } else { stack == own };
            prop_assert!(kept);
        }
    }
}
