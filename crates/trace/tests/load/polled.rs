//! Counters and logs that the recorder polls.

use droidperf_fixture::{Message, TraceBuilder};
use droidperf_table::Timestamp;
use proptest::prelude::*;

use crate::support::{load, rows, seeded, stat, try_load};

fn pair(key: i64, value: i64) -> Message {
    Message::new().int(1, key).int(2, value)
}

fn named(name: &str) -> Message {
    Message::new().bytes(1, name)
}

fn polled(field: u32, packets: impl IntoIterator<Item = Message>, columns: &str) -> Vec<String> {
    let mut trace = TraceBuilder::new();
    (1..).zip(packets).for_each(|(ts, packet)| _ = trace.packet_at(ts, field, packet));
    rows(&load(&trace), "counter", columns)
}

#[test]
fn system_counters_have_their_names_and_units() {
    let stats = Message::new()
        .message(1, pair(3, 2))
        .message(2, pair(50, 7))
        .int(4, 90)
        .message(6, pair(11, 5))
        .message(10, named("bus").int(2, 300))
        .message(14, pair(5, 1234))
        .message(15, Message::new().int(2, 41).bytes(3, "skin"))
        .message(16, Message::new().int(1, 2).message(2, named("C1").int(2, 80)))
        .message(18, named("dentry").int(2, 2).int(3, 3))
        .packed(11, [600, 900])
        .int(17, 450);
    assert_eq!(
        polled(7, [stats], "track_id.type track_id.name track_id.unit track_id.cpu value"),
        [
            "meminfo MemAvailable bytes - 2048",
            "vmstat pgmajfault - - 7",
            "num_forks num_forks - - 90",
            "num_irq num_irq (id: 11) - - 5",
            "clock_frequency bus Frequency - - 300",
            "psi psi.mem.some - - 1234",
            "thermal_temperature_sys skin C - 41",
            "cpu_idle_state cpuidle2.C1 us 2 80",
            "slabinfo mem.slab.dentry bytes - 24576",
            "cpu_frequency cpufreq - 0 600",
            "cpu_frequency cpufreq - 1 900",
            "gpu_frequency gpufreq kHz - 450",
        ]
    );
}

#[test]
fn a_cpu_has_all_its_times() {
    let times = polled(7, [Message::new().message(3, pair(1, 10).int(5, 70))], "track_id.name value");
    assert_eq!(
        (times.len(), &times[0][..], &times[3][..]),
        (8, "cpu.times.user_ns 10", "cpu.times.idle_ns 70")
    );
}

#[test]
fn free_blocks_are_sized_by_the_page() {
    let mut trace = TraceBuilder::new();
    trace.packet_at(1, 7, Message::new().message(12, named("0").bytes(2, "Normal").int(3, 9).int(3, 4)));
    trace.packet_at(2, 45, Message::new().int(6, 16384));
    assert_eq!(
        rows(&load(&trace), "counter", "track_id.name value"),
        ["mem.buddyinfo[0][Normal][16 kB] 9", "mem.buddyinfo[0][Normal][32 kB] 4"]
    );
}

#[test]
fn a_disk_reports_its_change_since_the_poll_before() {
    let disk = |name, sectors, ms| Message::new().message(13, named(name).int(2, sectors).int(3, ms));
    let polls = [disk("sda", 1000, 10), disk("sdb", 5, 5), disk("sda", 5096, 510)];
    let values = polled(7, polls, "ts track_id.name value track_id.unit");
    assert_eq!(values.len(), 8);
    assert_eq!(values[..2], ["3 diskstat.[sda].read_amount 2 MB", "3 diskstat.[sda].read_throughput 4 MB/s"]);
}

#[test]
fn a_battery_gets_its_charge_from_energy_and_its_power_from_current() {
    let laptop = Message::new().bytes(5, "BAT1").int(6, 30_000_000).int(7, 12_000_000).int(3, -500_000);
    assert_eq!(
        polled(38, [laptop, Message::new().float(2, 61.5).int(6, 5).int(7, 0)], "track_id.name value"),
        [
            "batt.BAT1.charge_uah 2500000",
            "batt.BAT1.current_ua -500000",
            "batt.BAT1.voltage_uv 12000000",
            "batt.BAT1.power_mw 6000",
            "batt.capacity_pct 61.5",
            "batt.voltage_uv 0",
        ]
    );
}

#[test]
fn energy_readings_have_their_own_times() {
    let mut trace = TraceBuilder::new();
    trace.energy(9_000_000, &[(1, 5, 50), (0, 3, 30), (7, 4, 40)]).power_rails(&["S9M_VDD_CPUCL2", "FAN"]);
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "counter", "ts track_id.name value arg_set_id.packet_ts"),
        ["3000000 power.rails.cpu.big 30 9000000", "5000000 power.FAN_uws 50 9000000"]
    );
    assert_eq!(stat(&trace, "power_rail_unknown_index"), 1);
}

#[test]
fn the_state_at_the_start_shares_tracks_with_later_changes() {
    let mut trace = TraceBuilder::new();
    trace.packet_at(1, 70, Message::new().int(1, 2)).packet_at(2, 71, pair(0, 40).int(3, 4096));
    let names = ["screen_state", "plug_type", "battery_stats.wifi", "device_state", "mcc", "other"];
    let names = names.map(|name| format!("debug.tracing.{name}"));
    let values: Vec<_> = names.iter().map(String::as_str).zip(["1", "2", "3", "FOLDED", "x", "6"]).collect();
    let trace = load(trace.properties(3, &values));
    assert_eq!(
        rows(&trace, "counter", "track_id track_id.name track_id.upid.pid value"),
        [
            "0 ScreenState - 2",
            "1 GPU Memory 40 4096",
            "0 ScreenState - 1",
            "2 PlugType - 2",
            "3 battery_stats.wifi - 3"
        ]
    );
    assert_eq!(rows(&trace, "slice", "track_id.name name"), ["DeviceStateChanged FOLDED"]);
}

#[test]
fn log_lines_are_in_trace_time_and_widen_the_bounds() {
    let mut trace = TraceBuilder::new();
    trace.clock_snapshot(&[(1, 5000), (6, 100)]).thread(11, 10, "worker");
    trace.logcat(&[(5900, 11, "Late", "second"), (5200, 12, "Early", "first")]);
    let values = [named("n").int(2, -3), named("f").float(3, 0.5), named("s").bytes(4, "a b")];
    let event =
        Message::new().int(2, 10).int(3, 11).int(5, 6000).bytes(6, "am").int(7, 6).repeated(9, values);
    let trace = load(trace.packet_at(0, 39, Message::new().message(1, event)));
    assert_eq!(
        rows(&trace, "android_logs", "ts utid.upid.pid prio tag msg"),
        ["300 12 4 Early first", "1000 10 4 Late second", "1100 10 6 am  n=-3 f=0.500000 s=\"a b\""]
    );
    assert_eq!((trace.bounds.start, trace.bounds.end), (Timestamp(300), Timestamp(1100)));
}

#[test]
fn what_cannot_be_used_is_counted() {
    let mut trace = TraceBuilder::new();
    let unknown =
        [1, 2, 14].into_iter().fold(Message::new(), |stats, field| stats.message(field, pair(9999, 1)));
    trace.packet_at(1, 7, unknown.message(3, Message::new())).packet_at(2, 38, Message::new().raw([0x0a, 9]));
    let trace = load(trace.logcat(&[(1, 1, "No", "wall clock")]));
    let names = ["meminfo_unknown_keys", "vmstat_unknown_keys", "psi_unknown_resource", "invalid_cpu_times"];
    for name in names.into_iter().chain(["packet_malformed", "clock_sync_failure"]) {
        assert_eq!(stat(&trace, name), 1, "{name}");
    }
    assert!(trace.counter.is_empty() && trace.android_logs.is_empty());
}

/// A message whose fields have low numbers and arbitrary types.
pub fn any_message(most: u32) -> impl Strategy<Value = Message> {
    let number = prop_oneof![3 => 0..4i64, 1 => 0..128i64, 1 => any::<i64>(), 1 => Just(i64::MAX), 1 => Just(i64::MIN)];
    let leaf = (1..=most, number).prop_map(|(field, value)| Message::new().int(field, value));
    leaf.prop_recursive(4, 48, 8, move |inner| {
        prop::collection::vec((0..=most, inner), 0..8).prop_map(|fields| {
            fields.into_iter().fold(Message::new(), |message, (field, value)| match field % 2 {
                0 => message.raw(value),
                _ => message.message(field / 2 + 1, value),
            })
        })
    })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn arbitrary_polls_leave_counters_in_order(
        packets in prop::collection::vec((prop::sample::select(&[7, 38, 39, 40, 70, 71, 86]), any_message(36)), 1..12),
    ) {
        let mut trace = TraceBuilder::new();
        trace.clock_snapshot(&[(1, 0), (6, 0)]);
        (0..).zip(packets).for_each(|(ts, (field, packet))| _ = trace.packet_at(ts, field, packet));
        let trace = try_load(&trace.to_bytes()).unwrap();
        prop_assert!(trace.counter.ts.as_slice().is_sorted() && trace.android_logs.ts.as_slice().is_sorted());
    }
}
