//! One process of the simulation. It is the only part that calls the product.

use std::{fs, path::Path, time::Instant};

use cortexel::{
    Filter, Forgetting, Id, ManualClock, Memory, MemoryState, NewMemory, PlayOptions, Record,
    Result, Runtime, Severity, Signals, Time,
    memory::{Census, MemoryKind, QueuedAttention, SleepLedger},
};

use super::orders::*;
use crate::{START, child::say, quiet, vector};

/// Answers each line of its input with an [`Answer`] and the seconds that it took.
pub fn serve(store: &Path, number: u64) {
    let clock = ManualClock::new(START).unwrap();
    let open = || quiet().clock(clock.clone()).open(store).unwrap();
    let mut runtime = open();
    say("ready");
    for line in std::io::stdin().lines() {
        let (order, began): (Order, _) =
            (serde_json::from_str(&line.unwrap()).unwrap(), Instant::now());
        clock.set(order.now).unwrap();
        let answer = if let Job::Reopen = order.job {
            let closed = runtime.close();
            runtime = open();
            closed.map(|()| Answer::Done(Vec::new()))
        } else {
            perform(&runtime, store, number, &order)
        };
        let answer = answer.unwrap_or_else(|error| Answer::Failed(format!("{error}: {error:?}")));
        say(serde_json::to_string(&(answer, began.elapsed().as_secs_f64())).unwrap());
    }
}

fn perform(runtime: &Runtime, store: &Path, number: u64, order: &Order) -> Result<Answer> {
    let saw = |runtime: &Runtime| view(runtime, &order.question).map(Answer::Saw);
    match &order.job {
        Job::Write(order) => return write(runtime, order.clone()).map(Answer::Done),
        Job::Checkpoint => runtime.checkpoint()?,
        Job::Compact => drop(runtime.compact()?),
        Job::SyncStage => runtime.sync_stage()?,
        // It may be missing, or gain a file meanwhile.
        Job::DeleteCache => drop(fs::remove_dir_all(store.join("cache"))),
        Job::Doctor { strict } => {
            let diagnosis = quiet().doctor(store)?;
            if diagnosis.worst() > if *strict { Severity::Ok } else { Severity::Warning } {
                return Ok(Answer::Failed(format!("{diagnosis:?}")));
            }
        }
        Job::Look => return saw(runtime),
        Job::Backup(name) => {
            runtime.backup(store.with_file_name(name))?;
            return view_backup(&store.with_file_name(name), order).map(Answer::Saw);
        }
        Job::Export => {
            // Always the same place, so that it replaces what a kill left there.
            let root = store.with_file_name(format!("world-{number}.usda"));
            runtime.export(&root, true)?;
            let loaded = quiet().clock(ManualClock::new(order.now)?).in_memory()?;
            loaded.load_stage(root)?;
            return saw(&loaded);
        }
        Job::Replay(latest) => {
            let clock = ManualClock::new(*latest)?;
            let replayed = quiet().clock(clock.clone()).in_memory()?;
            assert_eq!(replayed.replay(&[store], &PlayOptions::default())?.skipped, []);
            clock.set(order.now)?;
            return saw(&replayed);
        }
        Job::Reopen => unreachable!("it needs the runtime itself"),
    }
    Ok(Answer::Done(Vec::new()))
}

pub fn view_backup(folder: &Path, order: &Order) -> Result<View> {
    view(&quiet().clock(ManualClock::new(order.now)?).open(folder)?, &order.question)
}

/// As long as the embedder's, and with the cosines of the short one.
fn long_vector(name: &str) -> Vec<f32> {
    vector(name).repeat(24)
}

fn memory(New { draft, floor, vector }: New) -> NewMemory {
    let Draft { text: payload, author, scope, session, tags, is_decision } = draft;
    let kind = if is_decision { MemoryKind::Decision } else { MemoryKind::Note };
    let record =
        Record { payload, kind, tags, scope, session, author: Some(author), ..Record::default() };
    NewMemory { record, floor, embedding: vector.as_deref().map(long_vector), details: None }
}

fn write(runtime: &Runtime, write: Write) -> Result<Vec<Id>> {
    match write {
        Write::Deposit(all) => return runtime.deposit_many(all.into_iter().map(memory)),
        Write::Supersede(old, new) => return runtime.deposit_many([memory(new).supersedes(old)]),
        Write::Update(old, text) => return Ok(vec![runtime.update(old, text)?]),
        Write::Attend(weights) => runtime.signal_attention(weights)?,
        Write::Pin(id, floor) => runtime.pin(id, floor)?,
        Write::Hide(id) => runtime.set_hidden(id, true)?,
        Write::Restore(id) => runtime.restore(id)?,
        Write::Sleep => drop(runtime.run_sleep_pass()?),
        Write::Exchange { session, prompt } => {
            drop(runtime.observe(&session, Some(&prompt), Signals::default())?)
        }
        Write::Forget(id) => drop(runtime.forget(id)?),
        Write::ForgetSession(name) => drop(runtime.forget(Forgetting::Session(&name))?),
        Write::ForgetScope(name) => drop(runtime.forget(Forgetting::Scope(&name))?),
    }
    Ok(Vec::new())
}

fn row(memory: Memory, signals_waiting: u64) -> Row {
    let Record { payload: text, kind, tags, scope, session, author, .. } = memory.record;
    let (author, is_decision) = (author.unwrap_or_default(), kind == MemoryKind::Decision);
    Row {
        draft: Draft { text, author, scope, session, tags, is_decision },
        created: memory.created.unix(),
        floor: memory.protected_floor,
        state: match memory.state {
            MemoryState::StagedForSync => MemoryState::Consolidated,
            other => other,
        },
        attended: memory.attended_count,
        signals_waiting,
        hidden: memory.hidden,
        superseded: memory.superseded.map(Time::unix),
        merged_into: memory.merged_into,
    }
}

fn view(runtime: &Runtime, question: &Question) -> Result<View> {
    let Question { scopes, tags, session, state, superseded, hidden, limit, .. } = question.clone();
    let [since, as_of] = [question.since, question.as_of].map(|it| Time::from_unix(it?).ok());
    let filter = Filter {
        scopes,
        tags,
        session,
        state,
        since,
        as_of,
        superseded,
        hidden,
        ..Filter::default()
    };
    let by_vector =
        runtime.query_where(long_vector(&question.vector).as_slice(), limit, &filter)?;
    let by_word = runtime.query_where(question.word.as_str(), limit, &filter)?;

    let mut exchanges = [0; SESSIONS.len()];
    for (count, session) in exchanges.iter_mut().zip(SESSIONS) {
        *count = runtime.state(Runtime::session_id(session))?.map_or(0, |it| it.index + 1);
    }
    let memories = runtime.memories()?;
    let (memories, Census { states, protected }, sleep) = runtime.read(|world| {
        let waiting = |id: Id| id.get::<QueuedAttention>(world).map_or(0, |it| it.signals);
        let rows = memories.iter().map(|it| (it.id, row(it.clone(), waiting(it.id)), it.utility));
        (rows.collect(), *world.resource(), world.resource::<SleepLedger>().clone())
    })?;
    Ok(View {
        hash: runtime.state_hash()?.to_string(),
        memories,
        counts: Counts {
            volatile: states.volatile,
            consolidated: states.consolidated + states.staged_for_sync,
            archived: states.archived,
            protected,
            passes: sleep.passes,
            writes_since_pass: sleep.writes_since_pass,
            exchanges,
        },
        staged: states.staged_for_sync,
        listed: runtime.list(&filter, limit)?.iter().map(|it| it.id).collect(),
        by_vector: by_vector.iter().map(|hit| (hit.id, hit.score)).collect(),
        by_word: by_word.iter().map(|hit| hit.id).collect(),
    })
}
