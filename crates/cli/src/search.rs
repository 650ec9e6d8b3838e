//! `recall` and `list`. The comments on arguments are the text of `--help`.

use std::env;

use anyhow::Result;
use clap::Args;
use cortexel::{
    Filter, MemoryState, Time,
    memory::{MemoryKind, Tier},
    operations::Caller,
    within_budget,
};

use crate::{DONE, Output, memories::named, show, store::Store};

const LISTED_FOR_A_PERSON: usize = 20;

/// A scope as typed, where `.` is the folder in which the command runs.
pub fn scope(text: &str) -> std::io::Result<String> {
    Ok(if text == "." { env::current_dir()?.display().to_string() } else { text.to_owned() })
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only those of this project; . is this folder (repeatable)
    #[arg(long, value_parser = scope)]
    scope: Vec<String>,
    /// Only those with this tag (repeatable)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only those of this session
    #[arg(long)]
    session: Option<String>,
    /// Only those of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = named::<MemoryKind>)]
    kind: Option<MemoryKind>,
    /// Only those of this tier
    #[arg(long, value_parser = named::<Tier>)]
    tier: Option<Tier>,
    /// Only those from this source
    #[arg(long)]
    source: Option<String>,
    /// Only those by this author
    #[arg(long)]
    author: Option<String>,
    /// Only those about this scene file
    #[arg(long, value_name = "FILE")]
    scene_file: Option<String>,
    /// Only those about this node
    #[arg(long = "node", value_name = "PATH")]
    node_path: Option<String>,
    /// Only those about this frame
    #[arg(long, allow_negative_numbers = true)]
    frame: Option<i64>,
    /// Only volatile, staged_for_sync, consolidated or archived ones
    #[arg(long, value_parser = named::<MemoryState>)]
    state: Option<MemoryState>,
    /// Only those made at or after this time (UTC unless it has an offset)
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only those made at or before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// What was known at this time, with what has been superseded since
    #[arg(long, value_name = "TIME")]
    as_of: Option<Time>,
    /// Superseded memories too
    #[arg(long)]
    superseded: bool,
    /// Those that a model has hidden too
    #[arg(long)]
    hidden: bool,
}

impl From<Filters> for Filter {
    fn from(it: Filters) -> Self {
        let Filters { scope, tags, session, kind, tier, source, author, scene_file, .. } = it;
        let Filters { node_path, frame, state, since, until, as_of, superseded, hidden, .. } = it;
        let scopes = scope.into_iter().map(Some).collect();
        Self {
            scopes,
            tags,
            session,
            kind,
            tier,
            source,
            author,
            scene_file,
            node_path,
            frame,
            state,
            since,
            until,
            as_of,
            superseded,
            hidden,
        }
    }
}

#[derive(Args)]
pub struct Recall {
    /// What to look for, in words
    query: String,
    /// The most memories to show
    #[arg(long, short = 'n', default_value_t = 5)]
    limit: usize,
    /// Show only what fits in about this many tokens
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Look in every project, not only in this one and the global memories
    #[arg(long, conflicts_with = "scope")]
    everywhere: bool,
    /// Show how each score came about
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn recall(recall: Recall, store: &Store, output: &Output) -> Result<u8> {
    let (runtime, query, asked) =
        (store.or_empty()?, recall.query.as_str(), Filter::from(recall.filters));
    let is_local = !recall.everywhere && asked.scopes.is_empty() && asked.session.is_none();
    let scopes = if is_local {
        Caller { project: env::current_dir()? }.scopes()
    } else {
        asked.scopes.clone()
    };
    let hits = runtime.query_where(query, recall.limit, &Filter { scopes, ..asked.clone() })?;
    let is_elsewhere =
        is_local && hits.is_empty() && !runtime.query_where(query, 1, &asked)?.is_empty();
    let hits = within_budget(hits, recall.budget.unwrap_or(usize::MAX));
    output.print(&hits, || match &hits[..] {
        [] if is_elsewhere => {
            "Nothing here matches, but another project does: add --everywhere.\n".into()
        }
        [] => "Nothing matches.\n".into(),
        hits => show::hits(hits, recall.explain),
    })?;
    Ok(DONE)
}

#[derive(Args)]
pub struct List {
    /// Show only the newest N [default: 20, and all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Show all
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn list(list: List, store: &Store, output: &Output) -> Result<u8> {
    let limit = list.limit.unwrap_or(if list.all || output.json {
        usize::MAX
    } else {
        LISTED_FOR_A_PERSON
    });
    let memories = store.or_empty()?.list(&list.filters.into(), limit.saturating_add(1))?;
    let has_more = memories.len() > limit;
    let memories = &memories[usize::from(has_more)..];
    output.print(&memories, || show::memories(memories, has_more))?;
    Ok(DONE)
}
