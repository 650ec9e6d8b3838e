//! Whether a stage is ready to render, and which prims are at fault.

use std::path::Path;

use cortexel::acting::ToolFailure;
use serde::Serialize;
use serde_json::{Value, json};

use super::setup::Setup;
use crate::{Host, Outcome, failure::missing};

const MOST_NAMED: usize = 20;
const MOST_READ: usize = 5000;

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    /// Whether a fault here stops a render, or only warns.
    stops: bool,
    passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    prims: Vec<String>,
}

pub(super) struct Readiness {
    stage: String,
    findings: Vec<Finding>,
    /// Whether the stage was too large to look at every prim.
    is_cut: bool,
}

/// What is wrong, and with which prims.
type Fault = Option<(String, Vec<String>)>;

fn prims(read: &Value) -> impl Iterator<Item = &Value> + Clone {
    read["prims"].as_array().into_iter().flatten()
}

fn path(prim: &Value) -> String {
    prim["path"].as_str().unwrap_or_default().to_owned()
}

fn fault(message: impl Into<String>) -> Fault {
    Some((message.into(), Vec::new()))
}

pub(super) fn assess(host: &Host, setup: &Setup, engine: Option<&str>) -> Outcome<Readiness> {
    let none =
        || ToolFailure::new("NotReady", "there is no stage: no LOP is shown, or feeds the ROP");
    let stage = setup.lop.clone().ok_or_else(none)?;
    // One visit each, so that the interface is drawn in between.
    let read = |types: &[&str], with: &[&str]| {
        host.ask(
            json!({"op": "stage", "node": stage, "types": types, "with": with, "limit": MOST_READ}),
        )
    };
    let (cameras, settings) =
        (read(&["Camera"], &[])?, read(&["RenderSettings"], &["relationships"])?);
    let (shapes, all) =
        (read(&["Gprim", "PointInstancer"], &["material"])?, read(&[], &["unresolved"])?);
    let wanted = setup.rop_text("settings").or_else(|| setup.settings()?.text("prim"));
    let chosen = prims(&settings).find(|it| wanted.is_none_or(|wanted| it["path"] == wanted));
    let is_drawn = |it: &&Value| {
        it["active"] == true
            && it["visible"] != false
            && it["purpose"] != "guide"
            && it["purpose"] != "proxy"
    };
    let drawn = prims(&shapes).filter(is_drawn);
    let bare =
        drawn.clone().filter(|it| it["material"].is_null() && it["type"] != "PointInstancer");
    let bare = Vec::from_iter(bare.map(path));

    // What was not looked at is not known to be absent.
    let is_empty = drawn.count() == 0 && shapes["truncated"] != true;
    let hidden = || prims(&shapes).map(path).collect();
    let faults = [
        ("camera", true, camera(setup, chosen, &cameras)),
        (
            "renderable_prims",
            true,
            is_empty.then(|| ("no visible geometry would render".into(), hidden())),
        ),
        ("frame_range", true, frame_range(setup)),
        (
            "materials",
            false,
            (!bare.is_empty()).then(|| ("some geometry has no material".into(), bare)),
        ),
        ("render_settings", false, render_settings(setup, wanted, chosen.is_some(), engine)),
        ("output_path", false, output(setup)),
        ("lop_order", false, order(setup)),
        ("missing_assets", false, assets(&all)),
    ];
    let findings = faults.map(|(check, stops, fault)| {
        let (mut message, prims) = fault.unzip();
        let mut prims = prims.unwrap_or_default();
        if let Some(message) = message.as_mut().filter(|_| prims.len() > MOST_NAMED) {
            *message += &format!(" (the first {MOST_NAMED} of {} prims)", prims.len());
            prims.truncate(MOST_NAMED);
        }
        Finding { check, stops, passed: message.is_none(), message, prims }
    });
    let is_cut = [cameras, settings, shapes, all].iter().any(|it| it["truncated"] == true);
    Ok(Readiness { stage, findings: findings.into(), is_cut })
}

fn camera(setup: &Setup, settings: Option<&Value>, cameras: &Value) -> Fault {
    let known = Vec::from_iter(prims(cameras).filter(|it| it["active"] == true).map(path));
    let named =
        setup.rop_text("camera").or_else(|| settings?["relationships"]["camera"][0].as_str());
    match named {
        _ if cameras["truncated"] == true => None,
        Some(name) if !known.iter().any(|it| it == name) => {
            let slip = missing("camera", name, "the stage", known.iter().map(String::as_str));
            Some((slip.message, vec![name.to_owned()]))
        }
        None if known.is_empty() => fault("the stage has no camera; add one"),
        _ => None,
    }
}

fn frame_range(setup: &Setup) -> Fault {
    let [first, last, step] = setup.own_range()?;
    fault(format!("{} runs from {first} to {last} by {step}, which is no frames", setup.rop_path()))
        .filter(|_| last < first || step <= 0.0)
}

fn render_settings(
    setup: &Setup,
    wanted: Option<&str>,
    is_there: bool,
    engine: Option<&str>,
) -> Fault {
    match (wanted, engine, setup.settings().and_then(|it| it.text("engine"))) {
        (Some(prim), ..) if !is_there => {
            Some(("these settings are not there".into(), vec![prim.into()]))
        }
        _ if !is_there => fault("the stage has no render settings, so defaults apply"),
        (_, Some(asked), Some(set)) if asked != set => {
            fault(format!("the engine is {set}, not {asked}"))
        }
        (_, Some(asked), None) => {
            fault(format!("no Karma settings node chooses the engine {asked}"))
        }
        _ => None,
    }
}

fn output(setup: &Setup) -> Fault {
    let file = match setup.files() {
        Ok(files) => files.into_iter().next()?,
        Err(failure) => return fault(failure.message),
    };
    let nearest: &Path = file.ancestors().skip(1).find(|it| it.exists())?;
    let is_open = nearest.metadata().is_ok_and(|it| it.is_dir() && !it.permissions().readonly());
    fault(format!("nothing can be written in {}", nearest.display())).filter(|_| !is_open)
}

fn order(setup: &Setup) -> Fault {
    let farthest = |role: &str| setup.chain.iter().rposition(|it| it.role == role);
    match (&setup.unseen_display, farthest("assignment"), farthest("library")) {
        (Some(shown), ..) => {
            fault(format!("the viewport shows {shown}, which does not feed the render"))
        }
        (_, Some(assignment), Some(library)) if assignment > library => {
            let [first, second] = [assignment, library].map(|at| &setup.chain[at].path);
            fault(format!("{first} assigns materials before {second} makes any"))
        }
        _ => None,
    }
}

fn assets(all: &Value) -> Fault {
    let broken = prims(all).filter_map(|it| Some((path(it), it["unresolved"][0].as_str()?)));
    let (paths, files): (Vec<_>, Vec<_>) = broken.unzip();
    (!paths.is_empty())
        .then(|| (format!("not found: {}", files[..files.len().min(5)].join(", ")), paths))
}

impl Readiness {
    fn faults(&self, stops: bool) -> Vec<&Finding> {
        self.findings.iter().filter(|it| !it.passed && it.stops == stops).collect()
    }

    pub fn warnings(&self) -> Value {
        json!(self.faults(false))
    }

    /// Itself, unless something stops a render.
    pub fn required(self) -> Outcome<Self> {
        let told = |it: &&Finding| {
            let prims =
                if it.prims.is_empty() { String::new() } else { format!(" {:?}", it.prims) };
            format!("{}: {}{prims}", it.check, it.message.as_deref().unwrap_or_default())
        };
        match Vec::from_iter(self.faults(true).iter().map(told)) {
            stops if stops.is_empty() => Ok(self),
            stops => Err(ToolFailure::new(
                "NotReady",
                format!("nothing was rendered. {}", stops.join("; ")),
            )),
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "stage": self.stage,
            "ready": self.faults(true).is_empty(),
            "checks": self.findings,
            "truncated": self.is_cut,
        })
    }
}
