//! `intake` and `biometrics`. The comments on arguments are the text of `--help`.

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};
use cortexel::reflecting::profile::{Answers, BodyLoad, CheckIn, QUESTIONS, Question, Summary};

use crate::{
    DONE, Output,
    show::{
        page::Page,
        units::{counted, date},
    },
    store::Store,
};

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Intake {
    /// Answers, as a JSON object or as lines of `key: answer`; without it, you are asked
    file: Option<PathBuf>,
    /// Show the profile, and change nothing
    #[arg(long)]
    show: bool,
    /// Print the questions, as a file to fill in
    #[arg(long)]
    questions: bool,
    /// Recalibrate: put the profile aside, and set the trust score to 0
    #[arg(long)]
    reset: bool,
    /// Bring back the profile that was last put aside
    #[arg(long)]
    restore: bool,
}

pub fn intake(asked: Intake, store: &Store, output: &Output) -> Result<u8> {
    if asked.questions {
        let blank = |Question { key, text, poles: [low, high], .. }: &Question| {
            format!("# {text} From 1, {low}, to 5, {high}.\n{key}:\n")
        };
        return output.print(&QUESTIONS, || QUESTIONS.iter().map(blank).collect()).map(|()| DONE);
    }
    let profile = match asked.file {
        _ if asked.show => store.or_empty()?.profile()?,
        _ if asked.reset => store.existing()?.recalibrate()?,
        _ if asked.restore => store.existing()?.restore_profile()?,
        file => {
            let answers = file.map_or_else(interview, |it| Ok(Answers::from_file(&it)?))?;
            store.create()?.intake(&answers)?
        }
    };
    output.print(&profile, || account(&profile))?;
    Ok(DONE)
}

/// Asks on standard error, so that standard output holds only the result.
fn interview() -> Result<Answers> {
    let (mut answers, mut lines, mut screen) =
        (Answers::default(), io::stdin().lock().take(Answers::MOST_BYTES).lines(), io::stderr());
    writeln!(screen, "Answer with a number or in your own words, which are not kept.")?;
    writeln!(
        screen,
        "Enter skips a question, \"done\" skips the rest, and Ctrl-C changes nothing."
    )?;
    for (place, question @ Question { text, poles: [low, high], .. }) in
        QUESTIONS.iter().enumerate()
    {
        writeln!(screen, "\n{} of {}. {text}", place + 1, QUESTIONS.len())?;
        writeln!(
            screen,
            "  1 {low}\n  2 more the first\n  3 in between\n  4 more the last\n  5 {high}"
        )?;
        answers.0[place] = loop {
            write!(screen, "> ")?;
            let is_done =
                |it: &String| ["done", "stop", "quit"].contains(&it.trim().to_lowercase().as_str());
            let Some(line) = lines.next().transpose()?.filter(|it| !is_done(it)) else {
                return Ok(answers);
            };
            match question.score(&line) {
                Ok(score) => break score,
                Err(expected) if io::stdin().is_terminal() => writeln!(screen, "{expected}")?,
                // Asking again would give this question the next one's answer.
                Err(expected) => bail!(expected),
            }
        };
        if let Some(score) = answers.0[place] {
            writeln!(screen, "  Taken as {:.0}.", 1.0 + 4.0 * score)?;
        }
    }
    Ok(answers)
}

fn account(profile: &Summary) -> String {
    let mut page = Page::new(true);
    page.heading(
        "Profile",
        match profile {
            Summary { enabled: false, .. } => {
                "off (profile.enabled), so these are the usual values"
            }
            Summary { intake_complete: false, .. } => "none, so these are the usual values",
            _ => "from your intake",
        },
    );
    let rows = [
        ("A query is surprising from", profile.thresholds.surprise),
        ("Associates bring back a memory below", profile.thresholds.reconstruction),
        ("Memories link at a rate of", profile.thresholds.hebbian_alpha),
        ("An inquiry needs extra confidence of", profile.thresholds.apophenia_offset),
        ("You count as depleted from a load of", profile.depleting_load),
    ];
    page.table("<<", rows.into_iter().map(|(name, value)| [name.to_owned(), value.to_string()]));
    if !profile.coaching.is_empty() {
        page.heading("Agents are told", "");
        profile.coaching.iter().for_each(|line| page.line(format!("  {line}")));
    }
    if profile.can_restore {
        page.heading("Earlier profile", "`cortexel intake --restore` brings it back");
    }
    page.finish()
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Biometrics {
    /// JSON Lines, CSV, or Apple Health's export.xml or export.zip; without it, the load is shown
    file: Option<PathBuf>,
    /// Erase every sample
    #[arg(long)]
    erase: bool,
}

pub fn biometrics(asked: Biometrics, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.or_empty()?;
    if let Some(file) = asked.file {
        let it = runtime.add_biometrics_file(file)?;
        output.print(&it, || {
            let dropped =
                format!("{} stale, {} in the future, {} unused", it.stale, it.future, it.unused);
            format!(
                "Took {}; dropped {dropped}.\n{}",
                counted(it.fresh, "fresh sample"),
                load(&it.body)
            )
        })?;
    } else if asked.erase {
        let erased = runtime.erase_biometrics()? as u64;
        let text = || format!("Erased {}.\n", counted(erased, "sample"));
        output.print(&serde_json::json!({ "erased": erased }), text)?;
    } else {
        let body = runtime.body_load()?;
        output.print(&body, || load(&body))?;
    }
    Ok(DONE)
}

fn load(body: &BodyLoad) -> String {
    let effect = if body.depleted { ": agents will ask you before each change" } else { "" };
    match body.load {
        Some(load) => {
            format!("Load {load:.2} from {}{effect}.\n", counted(body.samples as u64, "sample"))
        }
        None if body.enabled => "No sample is fresh.\n".into(),
        None => "Samples are off; `cortexel configure profile.biometrics=true` opts in.\n".into(),
    }
}

/// A scene's `CheckIn` steps.
pub fn check_ins(page: &mut Page, check_ins: &[CheckIn]) {
    for CheckIn { time, depleted, coaching } in check_ins {
        let gate = match depleted {
            true => "depleted, so each change waits for approval",
            false => "not depleted, so standing consent holds",
        };
        page.heading("Check-in", &format!("{}: {gate}", date(*time)));
        coaching.iter().for_each(|line| page.line(format!("  {line}")));
    }
}
