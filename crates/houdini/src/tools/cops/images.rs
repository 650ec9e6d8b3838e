//! Cooks image nodes, and judges their pixels on the tool's thread.

use std::collections::BTreeMap;

use cortexel::acting::ToolFailure;
use cortexel_frames::{Check, Checker, FrameReport, Image};
use serde_json::{Value, json};

use super::{image_node, items, text};
use crate::{Host, Outcome, failure::invalid};

const MOST_PIXELS: u64 = 8192 * 8192;
const MOST_COOKS: usize = 1000;
const MOST_SHOWN: usize = 50;
/// How far on each side of the present frame a sequence reaches, unless a range is given.
const USUAL_REACH: i64 = 5;

/// One visit to the main thread, so that the interface is drawn between frames.
fn cooked(host: &Host, op: Value) -> Outcome {
    if host.call.is_cancelled() {
        return Err(ToolFailure::new("Cancelled", "the call was stopped"));
    }
    host.ask(op)
}

fn has_failed(info: &Value) -> bool {
    !items(&info["errors"]).is_empty()
}

/// The pixels of `node`, and what the host says of them. The inner error is why there are none.
fn pixels(
    host: &Host,
    node: &Value,
    frame: Option<i64>,
) -> Outcome<Result<(Image, Value), String>> {
    let io = |error: std::io::Error| ToolFailure::new("OSError", error.to_string());
    let folder = tempfile::tempdir().map_err(io)?;
    let file = folder.path().join("pixels");
    let op = json!({"op": "image", "node": node, "frame": frame, "file": file, "most_pixels": MOST_PIXELS});
    let mut info = cooked(host, op)?;
    if has_failed(&info) {
        return Ok(Err(format!("it does not cook: {}", info["errors"])));
    }
    let [Some(width), Some(height)] = [0, 1].map(|at| info["resolution"][at].as_u64()) else {
        return Ok(Err("its first output is not an image".to_owned()));
    };
    if width * height > MOST_PIXELS {
        return Err(invalid(format!(
            "it is {width} by {height}; the limit is 8192 by 8192 pixels"
        )));
    }
    let bytes = std::fs::read(&file).map_err(io)?;
    let mut samples =
        Vec::from_iter(bytes.as_chunks::<4>().0.iter().map(|it| f32::from_ne_bytes(*it)));
    drop(bytes);
    let finite = || samples.iter().copied().filter(|it| it.is_finite());
    info["range"] = json!([finite().reduce(f32::min), finite().reduce(f32::max)]);
    if info["channels"] == 2 {
        // These are U and V, and would be taken for grey and alpha.
        samples = samples.as_chunks::<2>().0.iter().flat_map(|&[u, v]| [u, v, 0.0]).collect();
    }
    let image = Image::from_samples(width as usize, height as usize, &samples);
    Ok(image.map(|it| (it, info)).map_err(|why| why.to_string()))
}

fn no_image(node: &Value, why: &str) -> ToolFailure {
    ToolFailure::new("CookError", format!("{} cannot be checked, as {why}", text(node)))
}

fn checks_named(names: &Value) -> impl Iterator<Item = Check> {
    items(names).iter().filter_map(|name| match text(name) {
        "black_pixels" => Some(Check::Black),
        "nan" => Some(Check::Nan),
        "clipping" => Some(Check::Clipping),
        "noise" | "fireflies" => Some(Check::Fireflies),
        "flicker" => Some(Check::Flicker),
        "diff" | "consistency" => Some(Check::Discontinuity),
        // The dynamic range is a measure, and has no verdict.
        _ => None,
    })
}

pub(super) fn read_layer_info(host: &Host, arguments: &Value) -> Outcome {
    let mut info = host.ask(json!({"op": "image", "node": arguments["node"]}))?;
    info["cook_status"] = if has_failed(&info) { "error" } else { "ok" }.into();
    Ok(info)
}

pub(super) fn analyze_render(host: &Host, arguments: &Value) -> Outcome {
    let (node, asked) = (&arguments["node"], &arguments["checks"]);
    let (image, info) = pixels(host, node, None)?.map_err(|why| no_image(node, &why))?;
    let checker = Checker { checks: checks_named(asked).collect(), ..Checker::default() };
    let report = checker.frame(&image);
    let quality = match (report.passed, report.issues.is_empty()) {
        _ if checker.checks.is_empty() => "not_judged",
        (false, _) => "fail",
        (true, false) => "warning",
        (true, true) => "pass",
    };
    Ok(json!({
        "node": info["node"], "planes": info["planes"], "resolution": info["resolution"],
        "checks_run": asked, "overall_quality": quality, "score": report.score,
        "issues": report.issues, "measures": report.measures, "dynamic_range": info["range"],
    }))
}

/// The first and last frame, for `nodes` nodes. Without a range, `reach` on each side of now.
fn frames(host: &Host, range: &Value, reach: i64, nodes: usize) -> Outcome<[i64; 2]> {
    let [first, last] = match [0, 1].map(|at| range[at].as_f64()) {
        [Some(first), Some(last)] => [first as i64, last as i64],
        _ => {
            let now = host.ask(json!({"op": "scene"}))?["frame"].as_f64().unwrap_or(1.0) as i64;
            [now - reach, now + reach]
        }
    };
    if first > last || last.abs_diff(first) >= (MOST_COOKS / nodes.max(1)) as u64 {
        let rule = "frame_range is [first, last], and one call makes";
        return Err(invalid(format!("{rule} at most {MOST_COOKS} cooks")));
    }
    Ok([first, last])
}

pub(super) fn temporal_analysis(host: &Host, arguments: &Value) -> Outcome {
    let node = &arguments["node"];
    let [first, last] = frames(host, &arguments["frame_range"], USUAL_REACH, 1)?;
    if last - first < 2 {
        return Err(invalid("flicker shows only over three frames or more"));
    }
    // A black frame is left out of the comparisons, so it must be reported.
    let checks = checks_named(&arguments["metrics"]).chain([Check::Black, Check::Nan]).collect();
    let checker = Checker { checks, ..Checker::default() };
    let (mut reports, mut failures) = (BTreeMap::new(), Vec::new());
    for frame in first..=last {
        let judged = pixels(host, node, Some(frame))?.map(|it| checker.frame(&it.0));
        failures.extend(judged.as_ref().err().cloned());
        reports.insert(frame, judged.unwrap_or_else(FrameReport::unreadable));
    }
    if failures.len() == reports.len() {
        return Err(no_image(node, &failures[0]));
    }
    let sequence = checker.sequence(&reports, [first, last, 1]);
    let mut issues = sequence.issues;
    for (&frame, report) in &reports {
        let numbered = |it| cortexel_frames::Issue { frame: Some(frame), ..it };
        issues.extend(report.issues.iter().cloned().map(numbered));
    }
    Ok(json!({
        "node": node, "frame_range": [first, last], "frame_count": reports.len(),
        "metrics_requested": arguments["metrics"], "score": sequence.score,
        "overall": if issues.is_empty() { "stable" } else { "unstable" },
        "analysis": {"frame_errors": failures.len(), "error_rate": failures.len() as f64 / reports.len() as f64},
        "issues": issues[..issues.len().min(MOST_SHOWN)], "truncated": issues.len() > MOST_SHOWN,
    }))
}

pub(super) fn batch_cook(host: &Host, arguments: &Value) -> Outcome {
    if arguments["parallel"] == true {
        return Err(invalid("Houdini cooks image nodes one at a time; for parallel work use TOPs"));
    }
    let nodes = items(&arguments["nodes"]);
    let [first, last] = frames(host, &arguments["frame_range"], 0, nodes.len())?;
    nodes.iter().try_for_each(|it| image_node(host, it).map(drop))?;
    let (mut done, mut failures) = (0, Vec::new());
    // Frame by frame, so that what the nodes share is cooked once.
    for (frame, node) in (first..=last).flat_map(|frame| nodes.iter().map(move |it| (frame, it))) {
        let info = cooked(host, json!({"op": "image", "node": node, "frame": frame}))?;
        if has_failed(&info) {
            failures.push(json!({"node": node, "frame": frame, "errors": info["errors"]}));
        } else {
            done += 1;
        }
    }
    Ok(json!({
        "name": arguments["name"], "frame_range": [first, last], "cooked": done, "failed": failures.len(),
        "failures": failures[..failures.len().min(MOST_SHOWN)], "truncated": failures.len() > MOST_SHOWN,
    }))
}
