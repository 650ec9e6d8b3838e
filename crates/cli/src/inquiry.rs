//! `patterns` and `inquiry`. The comments on the arguments are the text of `--help`.

use anyhow::{Result, bail};
use cortexel::{
    Id,
    reflecting::inquiry::{Inquiries, PatternKind, Patterns, Subject},
};
use serde::Serialize;

use crate::{
    DONE, Output,
    memories::named,
    show::{
        page::{Page, printable},
        units::{counted, day},
    },
    store::Store,
};

const MOST_SKILLS: usize = 20;

#[derive(clap::Args)]
pub struct Inquiry {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the questions so far (the default)
    List,
    /// Put the next question, if one is due and this is a calm moment
    Ask,
    /// Answer a question
    Answer {
        /// Its id, or the start of it
        id: String,
        /// accept, reject, not now, never, or your own words
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// List what you have ruled out, or change it
    #[group(multiple = false)]
    Boundaries {
        /// Rule out every pattern with any of these words
        #[arg(long, value_name = "WORDS")]
        topic: Option<String>,
        /// Rule out recurring_theme, time_of_day, escalation or growth
        #[arg(long, value_parser = named::<PatternKind>)]
        kind: Option<PatternKind>,
        /// Lift the boundary whose id starts with this
        #[arg(long, value_name = "ID")]
        lift: Option<String>,
    },
}

pub fn patterns(store: &Store, output: &Output) -> Result<u8> {
    let found = store.or_empty()?.patterns(None)?;
    output.print(&found, || account(&found))?;
    Ok(DONE)
}

fn name(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

fn short(id: Id) -> String {
    id.to_string()[..8].to_owned()
}

fn account(found: &Patterns) -> String {
    let mut page = Page::new(true);
    let days = counted(found.days as u64, "working day");
    page.heading("Patterns", &format!("{} beyond chance in {days}", found.count));
    for it in &found.patterns {
        let evidence = Vec::from_iter(it.evidence.iter().map(|&id| short(id))).join(" ");
        page.whole_line(format!("  {}", printable(&it.description)));
        page.whole_line(format!("    {}", it.alternative));
        page.whole_line(format!("    {} to {}: {evidence}", day(it.first_seen), day(it.last_seen)));
    }
    page.heading("Skills", &counted(found.skills.len() as u64, "domain"));
    let rows = found.skills.iter().take(MOST_SKILLS).map(|it| {
        let (days, count) = (counted(it.days as u64, "day"), counted(it.count as u64, "time"));
        [it.domain.clone(), days, count, day(it.last_seen), it.trend.replace('_', " ")]
    });
    page.table("<>><<", rows);
    page.finish()
}

fn starting(digits: &str, what: &str, ids: impl Iterator<Item = Id>) -> Result<Id> {
    let start = digits.trim().to_lowercase();
    match Vec::from_iter(ids.filter(|id| !start.is_empty() && id.to_string().starts_with(&start)))[..]
    {
        [id] => Ok(id),
        [] => bail!("id: no {what} starts with {digits:?}"),
        _ => bail!("id: more than one {what} starts with {digits:?}; give more digits"),
    }
}

pub fn inquiry(asked: Inquiry, store: &Store, output: &Output) -> Result<u8> {
    match asked.action.unwrap_or(Action::List) {
        Action::List => {
            let all = store.or_empty()?.inquiries()?;
            output.print(&all, || listing(&all))?;
        }
        Action::Ask => {
            let runtime = store.or_empty()?;
            let (question, hold) = (runtime.ask_inquiry(None)?, runtime.inquiries()?.hold);
            output.print(&question, || match (&question, hold) {
                (Some(it), _) => format!(
                    "{}\nAnswer with: cortexel inquiry answer {} accept | reject | not now | never\n",
                    printable(it.question.as_deref().unwrap_or_default()),
                    short(it.id)
                ),
                (None, Some(hold)) => format!("Nothing is asked now: {hold}.\n"),
                (None, None) => "There is nothing to ask.\n".into(),
            })?;
        }
        Action::Answer { id, words } => {
            let runtime = store.existing()?;
            let id =
                starting(&id, "inquiry", runtime.inquiries()?.inquiries.iter().map(|it| it.id))?;
            let answered = runtime.answer_inquiry(id, &words.join(" "))?;
            output.print(&answered, || match answered.answer {
                Some(_) => format!("Noted: {}.\n", name(answered.status)),
                None => {
                    "That is unclear, so nothing changed. Say accept, reject, not now or never.\n"
                        .into()
                }
            })?;
        }
        Action::Boundaries { topic, kind, lift } => {
            let subject = topic.as_deref().map(Subject::Topic).or(kind.map(Subject::Kind));
            let runtime = if subject.is_some() { store.create()? } else { store.or_empty()? };
            subject.map(|it| runtime.set_boundary(it)).transpose()?;
            if let Some(digits) = lift {
                let ids = runtime.inquiries()?.boundaries.into_iter().map(|it| it.id);
                runtime.lift_boundary(starting(&digits, "boundary", ids)?)?;
            }
            let boundaries = runtime.inquiries()?.boundaries;
            output.print(&boundaries, || {
                let mut page = Page::new(true);
                page.heading("Boundaries", if boundaries.is_empty() { "none" } else { "" });
                let rows = boundaries.iter().map(|it| {
                    let subject =
                        it.kind.map(|kind| format!("every {}", name(kind))).or(it.topic.clone());
                    [short(it.id), subject.unwrap_or_else(|| "(words forgotten)".into())]
                });
                page.table("<<", rows);
                page.finish()
            })?;
        }
    }
    Ok(DONE)
}

fn listing(all: &Inquiries) -> String {
    let mut page = Page::new(true);
    page.heading(
        "Inquiries",
        if all.inquiries.is_empty() { "none; `cortexel inquiry ask` looks for one" } else { "" },
    );
    for it in &all.inquiries {
        let question = printable(it.question.as_deref().unwrap_or("(its evidence is forgotten)"));
        page.whole_line(format!(
            "  {}  {}  {:9}  {question}",
            short(it.id),
            day(it.raised),
            name(it.status)
        ));
    }
    page.finish()
}

pub fn put_in_a_scene(page: &mut Page, questions: &[cortexel::reflecting::inquiry::Question]) {
    for it in questions {
        page.heading("Inquiry", &format!("{}, {}", day(it.raised), name(it.status)));
        page.whole_line(format!("  {}", printable(it.question.as_deref().unwrap_or_default())));
    }
}
