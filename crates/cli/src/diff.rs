//! `diff`. The comments on arguments are the text of `--help`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, bail, ensure};
use clap::Args;
use cortexel::{
    Id, parse_setting,
    sweep::{self, Differences, Field, InputAt, Source, parse_axis, plain},
};
use serde_json::Value;

use crate::{
    DONE, FAILED, Output,
    show::{page::Page, printable, units},
    sweep::{Runs, measure},
};

const SHOWN_TO_A_PERSON: usize = 3;
const SHOWN_IN_JSON: usize = 100;

#[derive(Args)]
pub struct Diff {
    /// A .ron scene, a transcript, a folder of them, a recording or a store
    a: PathBuf,
    /// Another [default: the first again]
    b: Option<PathBuf>,
    /// Change a setting in both runs, or with two values, one in each (repeatable)
    #[arg(long, value_name = "KEY=A[,B]", value_parser = parse_axis)]
    set: Vec<(String, Vec<Value>)>,
    /// Change a setting in the second run only (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set_b: Vec<(String, Value)>,
    /// Start the second run from another preset
    #[arg(long, value_name = "NAME")]
    preset_b: Option<String>,
    /// Show every entity that differs, not only the first few
    #[arg(long)]
    all: bool,
    /// Fail if the runs part
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    runs: Runs,
}

pub fn diff(diff: Diff, output: &Output) -> Result<u8> {
    let Diff { a, b, set, set_b, preset_b, all, check, runs } = diff;
    let has_two_values = set.iter().any(|(_, values)| values.len() > 1);
    ensure!(
        b.is_some() || has_two_values || !set_b.is_empty() || preset_b.is_some(),
        "there is only one run; add a second path, --set KEY=A,B or --set-b KEY=VALUE"
    );
    let mut first = runs.builder();
    let mut second = preset_b.into_iter().fold(runs.builder(), |it, name| it.preset(name));
    for (key, values) in set {
        let ([one @ other] | [one, other]) = values.as_slice() else {
            bail!("{key} needs one value, or one for each run; `sweep` takes more");
        };
        (first, second) = (first.set(&key, one.clone()), second.set(&key, other.clone()));
    }
    let second = set_b.into_iter().fold(second, |it, (key, value)| it.set(key, value));
    let (source, other) = (Source::open(&[a])?, b.map(|b| Source::open(&[b])).transpose()?);
    for source in [&source].into_iter().chain(&other) {
        source
            .notes()?
            .iter()
            .for_each(|note| drop(writeln!(io::stderr(), "note: {}", printable(note))));
    }
    let limit = match (all, output.json) {
        (true, _) => usize::MAX,
        (false, true) => SHOWN_IN_JSON,
        (false, false) => SHOWN_TO_A_PERSON,
    };
    let both = [(&source, first), (other.as_ref().unwrap_or(&source), second)];
    let diff = sweep::diff(both, &runs.options(), limit)?;
    output.print(&diff, || shown(&diff, all))?;
    Ok(if check && !diff.same { FAILED } else { DONE })
}

fn shown(diff: &sweep::Diff, all: bool) -> String {
    let mut page = Page::new(all);
    if !diff.settings.is_empty() {
        page.heading("Settings", "a → b");
        diff.settings.iter().for_each(|it| page.line(format!("  {}", field(it))));
    }
    if diff.same {
        page.heading("The runs are the same", &units::counted(diff.inputs[0], "input"));
        return page.finish();
    }
    if let Some(parting) = &diff.parting {
        let why = if parting.same_input { "one input, two results" } else { "the inputs differ" };
        page.heading("The runs part", why);
        for (side, name) in ["a", "b"].into_iter().enumerate() {
            page.line(format!("  {name}  {}", input(&parting.input[side], diff.inputs[side])));
        }
        entities(&mut page, &parting.differences, true);
    }
    if diff.ends.is_empty() {
        page.heading("They end the same", "");
        return page.finish();
    }
    page.heading("They end apart", "a → b");
    let [a, b] = diff.measures.each_ref().map(|it| it.columns());
    for ((name, a), (_, b)) in a.into_iter().zip(b).filter(|(a, b)| a != b) {
        page.line(format!("  {name}: {} → {}", measure(a, name), measure(b, name)));
    }
    entities(&mut page, &diff.ends, all);
    page.finish()
}

fn input(input: &Option<InputAt>, total: u64) -> String {
    let Some(InputAt { number, time, kind, label, .. }) = input else {
        return format!("has ended, after {}", units::counted(total, "input"));
    };
    let [number, total] = [*number, total].map(units::number);
    format!("input {number} of {total}  {time}  {kind}  {}", quoted(label))
}

fn entities(page: &mut Page, differences: &Differences, in_detail: bool) {
    if !differences.is_empty() {
        page.line("");
    }
    for (component, top) in differences {
        page.line(format!(
            "  {component} differs in {}",
            units::counted(top.total as u64, "entity")
        ));
        for difference in top.items.iter().filter(|_| in_detail) {
            if difference.id != Id::WORLD {
                page.line(format!("    {}  {}", difference.id, quoted(&difference.label)));
            }
            difference.fields.iter().for_each(|it| page.line(format!("      {}", field(it))));
        }
        if in_detail {
            page.rest(top.items.len(), top.total);
        }
    }
}

fn quoted(label: &Option<String>) -> String {
    label.as_ref().map(|label| format!("“{}”", printable(label))).unwrap_or_default()
}

fn field(Field { field, a, b }: &Field) -> String {
    let [a, b] = [a, b].map(|it| if it.is_null() { "(none)".to_owned() } else { plain(it) });
    printable(&format!("{field}{} {a} → {b}", if field.is_empty() { "" } else { ":" }))
}
