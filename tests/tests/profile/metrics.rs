//! Prometheus text.

use crate::{builder, row, work};

#[test]
fn metrics_agree_with_the_profile_and_the_world() {
    let runtime = builder().in_memory().unwrap();
    work(&runtime);
    let profiler = runtime.profiler();
    work(&runtime);
    let (text, profile) = (profiler.metrics().unwrap(), profiler.systems().unwrap());
    let total = row(&profile, "render").total;
    for line in [
        &format!("cortexel_ticks_total {}", profile.ticks),
        "# TYPE cortexel_inputs_total counter",
        r#"cortexel_inputs_total{kind="memory.deposit/1"} 3"#,
        r#"cortexel_inputs_total{kind="farm.\"sub\\mit\"/1"} 1"#,
        &format!(r#"cortexel_system_seconds_sum{{system="render"}} {total}"#),
        r#"cortexel_system_seconds_count{system="render"} 1"#,
        r#"cortexel_system_seconds{system="pack_columns",quantile="0.99"} NaN"#,
        r#"cortexel_queue_depth{queue="queued attention"} 0"#,
        r#"cortexel_queue_depth_max{queue="queued attention"} 2"#,
        r#"cortexel_memories{state="volatile"} 6"#,
        "cortexel_sessions 1",
        "cortexel_sleep_passes_total 2",
    ] {
        assert!(text.lines().any(|it| it == line), "{line} is not in\n{text}");
    }
    assert!(text.ends_with('\n') && !text.contains("secret"));
}
