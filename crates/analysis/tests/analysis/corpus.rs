//! Real launches, against what Macrobenchmark measured on them.

use std::path::Path;

use droidperf_analysis::startup::explain;

#[test]
#[ignore = "needs ../shared"]
fn display_times_equal_macrobenchmarks() {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/perfetto/api30_macrobench_ab");
    let data: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("benchmarkData.json")).unwrap()).unwrap();
    for (benchmark, name) in ["none", "baselineprofile"].into_iter().enumerate() {
        for run in 0..5 {
            let file = folder.join(format!("{name}_iter{run:03}.perfetto-trace"));
            let trace = droidperf_trace::load_file(&file, &|_| {}).unwrap();
            let expected = ["timeToInitialDisplayMs", "timeToFullDisplayMs"].map(|metric| {
                let millis = data["benchmarks"][benchmark]["metrics"][metric]["runs"][run].as_f64().unwrap();
                Some((millis * 1e6).round() as i64)
            });
            let found: Vec<_> =
                explain(&trace).launches.iter().map(|r| [r.ttid, r.ttfd].map(|t| Some(t?.0))).collect();
            assert_eq!(found, [expected], "{}", file.display());
        }
    }
}
