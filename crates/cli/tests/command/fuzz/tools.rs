//! The targets that are the arguments of tools and commands.

use std::{ffi::OsString, fs, process::Stdio, sync::Arc, thread, time::Duration};

use anyhow::{Context, ensure};
use cortexel::{
    acting::{Gate, Requester, Tool},
    operations,
};
use cortexel_houdini::{Bridge, Options, catalogue};
use serde_json::{Value, json};

use super::{
    Case, Verdict,
    targets::{SEEDS, data},
    world::{self, PROJECT, live_on},
};

/// A value that fits a schema, with every property that it may have.
fn example(name: &str, schema: &Value) -> Value {
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    let stated = [&schema["default"], &schema["enum"][0]].into_iter().find(|it| !it.is_null());
    let choice = schema["anyOf"].get(0).or(schema["oneOf"].get(0));
    let ends_in = |ends: &[&str]| ends.iter().any(|it| name.ends_with(it));
    match (stated, choice, kind) {
        (Some(stated), ..) => stated.clone(),
        (_, Some(choice), _) => example(name, choice),
        (.., Some("object")) => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            Value::from_iter(properties.map(|(name, it)| (name, example(name, it))))
        }
        (.., Some("array")) => {
            let length = schema["minItems"].as_u64().unwrap_or(2) as usize;
            vec![example(name, &schema["items"]); length].into()
        }
        (.., Some("integer" | "number")) => schema.get("minimum").unwrap_or(&json!(1)).clone(),
        (.., Some("boolean")) => true.into(),
        _ if ends_in(&["node", "path", "parent", "source", "target"]) => "/stage/key".into(),
        _ => "light".into(),
    }
}

/// The tool's name on one line, and its arguments: all of them, and only those that it needs.
fn calls(name: &str, schema: Value) -> [Vec<u8>; 2] {
    let all = example("", &schema);
    let needed = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let needed = Value::from_iter(needed.map(|it| (it, all[it].clone())));
    [needed, all].map(|it| format!("{name}\n{it:#}").into_bytes())
}

fn call_in(case: &Case) -> anyhow::Result<(String, Value)> {
    let text = case.text();
    let (name, arguments) = text.split_once('\n').context("no arguments")?;
    Ok((name.into(), serde_json::from_str(arguments)?))
}

pub fn operation_calls() -> Vec<Vec<u8>> {
    let tools = operations::all().into_iter().map(Tool::from);
    let typed = [
        r#"{"message": "The fog is thin", "tags": ["fog"], "injection_state": {"profile": "none", "s_nm": 0.5, "alpha": 0.5, "exchange_count": 3, "transition": "none"}}"#,
    ];
    let typed = typed.map(|it| format!("store\n{it}").into_bytes());
    tools.flat_map(|it| calls(&it.name, it.input_schema.into())).chain(typed).collect()
}

pub fn operation(case: &Case) -> Verdict {
    let ((name, arguments), runtime) = (call_in(case)?, world::empty());
    runtime.deposit("The key light is 4300 K")?;
    runtime.call_tool(&name, arguments, &Requester::host(PROJECT))?;
    live_on(&runtime, case.folder);
    Ok(())
}

/// From `approve` up, a tool may write files or start a render.
fn is_harmless(tool: &&catalogue::Definition) -> bool {
    tool.gate < Gate::Approve
}

pub fn houdini_calls() -> Vec<Vec<u8>> {
    let tools = catalogue::all().iter().filter(is_harmless);
    let first = b"synapse_list_recipes\n{}".to_vec();
    [first].into_iter().chain(tools.flat_map(|it| calls(&it.name, it.schema()))).collect()
}

/// Calls a tool, in a Houdini that finds every node and has nothing to say of any.
fn call_houdini(case: &Case, name: &str, arguments: Value) -> Verdict {
    catalogue::all().iter().filter(is_harmless).find(|it| it.name == name).context("no tool")?;
    let (runtime, folder) = (world::empty(), case.folder.to_owned());
    let (houdini, only_tools) = (Some(folder.clone()), Some(vec![name.into()]));
    let options = Options { project: folder.clone(), houdini, only_tools, ..Options::default() };
    let bridge = Bridge::attach(&runtime, options)?;
    let call = runtime.submit_call(name, arguments, &Requester::host(folder))?;
    let (host, answered) = (Arc::clone(&bridge), call.clone());
    thread::spawn(move || {
        while !answered.done() {
            if let Some((number, job)) = host.pump.next(Duration::from_millis(5)) {
                let job: Value = serde_json::from_str(&job).unwrap_or_default();
                let results = vec![json!({}); job["ops"].as_array().map_or(0, Vec::len)];
                host.pump.finish(number, json!({"results": results}).to_string());
            }
        }
    });
    // One that waits for a cook would wait for good.
    let result = call.wait(Duration::from_secs(2));
    call.cancel();
    bridge.pump.close();
    ensure!(result.context("still waiting")?.is_ok());
    Ok(())
}

pub fn houdini_tool(case: &Case) -> Verdict {
    let (name, arguments) = call_in(case)?;
    call_houdini(case, &name, arguments)
}

pub fn houdini_help(case: &Case) -> Verdict {
    call_houdini(case, "synapse_knowledge_lookup", json!({"query": "box size"}))
}

/// A command, and then an option on each line. Paths and operands are ours, and never changed.
pub fn command_line(case: &Case) -> Verdict {
    let (text, seeds) = (case.text(), data(SEEDS));
    let command = text.lines().next().unwrap_or_default();
    let operand: Option<OsString> = match command {
        "remember" | "recall" => Some("key light".into()),
        "run" => Some(seeds.join("scene.ron").into()),
        "replay" => Some(seeds.join("claude.jsonl").into()),
        "frames" => {
            Some(fs::copy(seeds.join("frame.png"), "key.1001.png").map(|_| "key.1001.png")?.into())
        }
        "list" | "configure" => None,
        _ => anyhow::bail!("not a command of the samples"),
    };
    let start = ["cortexel", command, "--store=store"].map(OsString::from);
    let options = text.lines().filter(|it| it.starts_with("--")).map(OsString::from);
    if matches!(command, "run" | "replay" | "configure") {
        let _ = fs::remove_dir_all("store");
    }
    ensure!(cortexel_cli::main(start.into_iter().chain(operand).chain(options)) == 0);
    Ok(())
}

pub fn hook(case: &Case) -> Verdict {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_cortexel"));
    command.args(["hook", "--store=store"]).current_dir(case.folder).stdout(Stdio::null());
    fs::copy(data(SEEDS).join("claude.jsonl"), case.folder.join("session.jsonl"))?;
    let status = command.stdin(fs::File::open(case.path)?).status()?;
    assert!(matches!(status.code(), Some(0 | 1)), "{status}");
    ensure!(status.success());
    Ok(())
}
