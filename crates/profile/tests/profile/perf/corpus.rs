//! Real recordings.

use std::path::Path;

use super::*;

#[test]
#[ignore = "needs ../shared"]
fn every_recording_loads() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/perf");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "data")).collect();
    assert!(paths.len() > 40);
    for path in paths {
        let options = Options { off_cpu: Some(droidperf_profile::OffCpu::Apart), ..Options::default() };
        let profile =
            droidperf_profile::open(&path, &options).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        assert!(!profile.events.is_empty(), "{path:?}");
        assert!(profile.losses.keys().all(|loss| loss.name != "perf_damaged_records"), "{path:?}");
        assert!(
            profile.warnings.iter().all(|it| it.contains("instruction trace")),
            "{path:?}: {:?}",
            profile.warnings
        );
    }
}
