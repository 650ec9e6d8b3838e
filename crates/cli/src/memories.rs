//! The commands that work on single memories. The comments on arguments are the text of `--help`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use cortexel::{
    Forgetting, Id, NewMemory, Record, Runtime,
    memory::{Details, Link, LinkKind, MAX_PAYLOAD_BYTES, MemoryKind, Tier},
    read_text,
};
use serde::de::DeserializeOwned;

use crate::{DONE, Output, search::scope, show, store::Store};

const SHORTEST_ID: usize = 6;

/// Reads the name of a type, tier, state or link, in any letter case.
pub fn named<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.trim().to_lowercase().replace('-', "_").into())
}

fn link(text: &str) -> Result<(LinkKind, String), serde_json::Error> {
    let (kind, target) = text.split_once(':').unwrap_or(("related", text));
    Ok((named(kind)?, target.to_owned()))
}

/// The memory with this id, or the only one whose id starts so.
fn resolve(runtime: &Runtime, text: &str) -> Result<Id> {
    let start = text.trim().to_lowercase().replace('-', "");
    if let Ok(id) = start.parse() {
        return Ok(id);
    }
    ensure!(
        start.len() >= SHORTEST_ID,
        "{text:?} is too short; give at least {SHORTEST_ID} digits of an id"
    );
    match runtime.ids_starting(&start)?[..] {
        [id] => Ok(id),
        [] => bail!("no memory has the id {text:?}; `cortexel list` shows the ids"),
        _ => bail!("several ids start with {text:?}; give more of it"),
    }
}

#[derive(Args)]
pub struct Remember {
    /// The text, or - to read it from standard input
    text: String,
    /// context, decision, task, action, note, reference, feedback, error or summary
    #[arg(long = "type", value_name = "TYPE", value_parser = named::<MemoryKind>, default_value = "note")]
    kind: MemoryKind,
    /// conversation, shot, sequence or show
    #[arg(long, value_parser = named::<Tier>, default_value = "shot")]
    tier: Tier,
    /// A label (repeatable, or separated by commas)
    #[arg(long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// The project that it belongs to; . is this folder [default: none, so it is global]
    #[arg(long, value_parser = scope)]
    scope: Option<String>,
    /// The session in which it arose
    #[arg(long)]
    session: Option<String>,
    /// What made it
    #[arg(long, default_value = "user")]
    source: String,
    /// Who made it
    #[arg(long)]
    author: Option<String>,
    /// Keep its utility above this, from 0 to 1 [default: 0.9 for decisions and the show tier]
    #[arg(long, default_value_t = 0.0, hide_default_value = true)]
    floor: f64,
    /// Why a decision was taken (repeatable)
    #[arg(long = "reason", value_name = "TEXT")]
    reasons: Vec<String>,
    /// What else was considered (repeatable)
    #[arg(long = "alternative", value_name = "TEXT")]
    alternatives: Vec<String>,
    /// The scene file that it concerns
    #[arg(long, value_name = "FILE")]
    scene_file: Option<String>,
    /// A node that it concerns (repeatable)
    #[arg(long = "node", value_name = "PATH")]
    node_paths: Vec<String>,
    /// The frame that it concerns
    #[arg(long, allow_negative_numbers = true)]
    frame: Option<i64>,
    /// A link to another memory, such as supports:3fa85f64; supersedes:ID hides that one (repeatable)
    #[arg(long = "link", value_name = "[TYPE:]ID", value_parser = link)]
    links: Vec<(LinkKind, String)>,
}

pub fn remember(remember: Remember, store: &Store, output: &Output) -> Result<u8> {
    let Remember { mut text, kind, tier, tags, scope, session, source, author, floor, .. } =
        remember;
    if text == "-" {
        let input = read_text(io::stdin(), MAX_PAYLOAD_BYTES as u64);
        text = input.context("cannot read standard input")?.trim_end().replace("\r\n", "\n");
    }
    Record::check_text(&text)?;
    let mut runtime = store.or_empty()?;
    let link = |(kind, target): (_, String)| {
        let target = resolve(&runtime, &target)?.to_string();
        Ok(Link { target, kind, created: Some(runtime.now()), ..Link::default() })
    };
    let details = Details {
        links: remember.links.into_iter().map(link).collect::<Result<_>>()?,
        reasons: remember.reasons,
        alternatives: remember.alternatives,
        scene_file: remember.scene_file,
        node_paths: remember.node_paths,
        frame: remember.frame,
        ..Details::default()
    };
    let record =
        Record { payload: text, kind, tier, tags, scope, session, source: Some(source), author };
    let memory = NewMemory { record, floor, details: Some(details.into()), embedding: None };
    if runtime.store_status()?.is_none() {
        // Tried before a store is made for it.
        runtime.deposit(memory.clone())?;
        runtime = store.create()?;
    }
    let id = runtime.remember([memory])?[0];
    output.print(&runtime.get(id)?, || format!("{id}\n"))?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Update {
    /// A memory's id, or the start of it
    id: String,
    /// Its new text; the old one stays as history
    text: String,
}

pub fn update(Update { id, text }: Update, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.existing()?;
    let id = runtime.update(resolve(&runtime, &id)?, text)?;
    output.print(&runtime.get(id)?, || format!("{id}\n"))?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Forget {
    #[command(flatten)]
    what: What,
    /// Do not ask first (a terminal is asked about a session or a scope)
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct What {
    /// A memory's id, or the start of it
    id: Option<String>,
    /// Everything said in the session with this name
    #[arg(long)]
    session: Option<String>,
    /// Everything of this project; . is this folder
    #[arg(long, value_parser = scope)]
    scope: Option<String>,
}

pub fn forget(Forget { what, yes }: Forget, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.existing()?;
    let forgetting = match (&what.session, &what.scope) {
        (Some(session), _) => Forgetting::Session(session),
        (_, Some(scope)) => Forgetting::Scope(scope),
        _ => resolve(&runtime, what.id.as_deref().unwrap_or_default())?.into(),
    };
    if what.id.is_none()
        && !yes
        && !output.json
        && io::stdin().is_terminal()
        && io::stderr().is_terminal()
    {
        eprint!("This erases everything in it, and cannot be undone. Go on? [y/N] ");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(answer.trim().to_lowercase().starts_with('y'), "nothing was forgotten");
    }
    let forgotten = runtime.forget(forgetting)?;
    let (mut memories, mut statements) = (forgotten.clone(), String::new());
    runtime.read(|world| {
        use cortexel::reflect::{composition::Opinion, verification::Safeguard};
        memories.also_in.retain(|id| {
            let fact = id.get::<Opinion>(world);
            let fact = fact
                .map(|it| format!("the fact {:?} {:?} from {:?}", it.subject, it.key, it.source));
            let name = fact.or(id.get::<Safeguard>(world).map(|_| format!("the safeguard {id}")));
            statements.extend(name.iter().map(|it| format!("The same words are still in {it}\n")));
            name.is_none()
        });
    })?;
    output.print(&forgotten, || show::forgotten(&memories) + &statements)?;
    crate::houdini::warn_of_published(&runtime, &store.path()?)?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Pin {
    /// A memory's id, or the start of it
    id: String,
    /// Its utility never falls below this, from 0 to 1
    #[arg(long, default_value_t = 0.9)]
    floor: f64,
}

#[derive(Args)]
pub struct Unpin {
    /// A memory's id, or the start of it
    id: String,
}

impl From<Unpin> for Pin {
    fn from(Unpin { id }: Unpin) -> Self {
        Self { id, floor: 0.0 }
    }
}

pub fn pin(Pin { id, floor }: Pin, store: &Store, output: &Output) -> Result<u8> {
    change_and_show(&id, store, output, |runtime, id| runtime.pin(id, floor))
}

pub fn unhide(id: &str, store: &Store, output: &Output) -> Result<u8> {
    change_and_show(id, store, output, |runtime, id| runtime.restore(id))
}

fn change_and_show(
    id: &str,
    store: &Store,
    output: &Output,
    change: impl FnOnce(&Runtime, Id) -> cortexel::Result<()>,
) -> Result<u8> {
    let runtime = store.existing()?;
    let id = resolve(&runtime, id)?;
    change(&runtime, id)?;
    let memory = runtime.get(id)?;
    output.print(&memory, || show::memories(memory.as_slice(), false))?;
    Ok(DONE)
}
