//! `chat`: a conversation in the terminal, with the memory tools.

use std::{
    collections::VecDeque,
    env,
    io::{self, BufRead, IsTerminal, Read, Write},
    path::{self, PathBuf},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use cortexel::{
    Runtime,
    inspection::start_of,
    turns::{MOST_PROMPT_BYTES, Turn, TurnEvent, TurnOptions, TurnResult, TurnStatus},
};

use crate::{
    DONE, FAILED, Output,
    show::{printable, verbatim},
    store::Store,
};

/// How soon Ctrl+C is noticed while the model is silent.
const LOOK: Duration = Duration::from_millis(50);
const SHOWN_BYTES: usize = 160;

#[derive(clap::Args)]
pub struct Chat {
    /// Ask this and exit. Without it, each line of standard input is a turn; /clear starts afresh
    prompt: Option<String>,
    /// The session's name [default: "chat in" and the project]
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// The delegate to ask [default: the one that routing picks]
    #[arg(long, value_name = "NAME")]
    delegate: Option<String>,
    /// The project whose memories it sees [default: this folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

enum Typed {
    Line(String),
    End,
    Interrupt,
}

struct Terminal<'a> {
    output: &'a Output,
    typed: Receiver<Typed>,
    /// What came while a turn ran.
    ahead: VecDeque<Typed>,
    has_a_person: bool,
    is_mid_line: bool,
}

pub fn chat(chat: Chat, store: &Store, output: &Output) -> Result<u8> {
    let mut options =
        TurnOptions::chat(chat.project.map_or_else(env::current_dir, path::absolute)?);
    options.requester.session = chat.session.unwrap_or(options.requester.session);
    options.delegate = chat.delegate;
    let runtime = Runtime::open(store.path()?)?;
    let has_a_person = io::stdin().is_terminal();
    let typed = listen(chat.prompt.is_none())?;
    let (ahead, is_mid_line) = Default::default();
    let mut terminal = Terminal { output, typed, ahead, has_a_person, is_mid_line };

    if let Some(prompt) = chat.prompt {
        let result = terminal.follow(&runtime.submit_turn(prompt, options)?)?;
        output.print(&result, String::new)?;
        return Ok(if result.status == TurnStatus::Complete { DONE } else { FAILED });
    }
    let (mut results, mut status) = (Vec::new(), DONE);
    while let Some(line) = terminal.next_line()? {
        ensure!(line.len() <= MOST_PROMPT_BYTES, "a line is over {} MiB", MOST_PROMPT_BYTES >> 20);
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            "/clear" => runtime.clear_conversation(&options.requester.session),
            prompt => {
                let result = terminal.follow(&runtime.submit_turn(prompt, options.clone())?)?;
                let ended = result.status;
                results.extend(output.json.then_some(result));
                match ended {
                    TurnStatus::Complete => {}
                    TurnStatus::Cancelled if has_a_person => {}
                    _ => status = FAILED,
                }
                // Whoever interrupts a script wants none of its other lines asked.
                if ended == TurnStatus::Cancelled && !has_a_person {
                    break;
                }
            }
        }
    }
    output.print(&results, String::new)?;
    Ok(status)
}

/// Ctrl+C, and the lines of standard input if they are wanted.
fn listen(wants_lines: bool) -> Result<Receiver<Typed>> {
    let (sender, typed) = mpsc::channel();
    let interrupts = sender.clone();
    ctrlc::set_handler(move || _ = interrupts.send(Typed::Interrupt))?;
    let read = move || {
        let mut input = io::stdin().lock();
        // One byte past the limit is enough to refuse a line, which ends the chat.
        let longest = MOST_PROMPT_BYTES as u64 + 1;
        while let Some(Ok(line)) = input.by_ref().take(longest).split(b'\n').next() {
            let _ = sender.send(Typed::Line(String::from_utf8_lossy(&line).into_owned()));
            if line.len() > MOST_PROMPT_BYTES {
                break;
            }
        }
        let _ = sender.send(Typed::End);
    };
    if wants_lines {
        thread::Builder::new().spawn(read)?;
    }
    Ok(typed)
}

impl Terminal<'_> {
    fn next_line(&mut self) -> Result<Option<String>> {
        if self.has_a_person {
            write!(io::stderr(), "> ")?;
        }
        match self.ahead.pop_front().or_else(|| self.typed.recv().ok()) {
            Some(Typed::Line(line)) => Ok(Some(line)),
            _ if self.has_a_person => Ok(writeln!(io::stderr()).map(|()| None)?),
            _ => Ok(None),
        }
    }

    fn follow(&mut self, turn: &Turn) -> Result<TurnResult> {
        let mut seen = 0;
        loop {
            self.take_typed(turn);
            for event in turn.events_after(seen, LOOK) {
                seen += 1;
                self.show(&event)?;
                if matches!(event, TurnEvent::End { .. }) {
                    return Ok(turn.result());
                }
            }
        }
    }

    fn take_typed(&mut self, turn: &Turn) {
        for typed in self.typed.try_iter() {
            match typed {
                Typed::Interrupt => _ = turn.cancel(),
                other => self.ahead.push_back(other),
            }
        }
    }

    fn show(&mut self, event: &TurnEvent) -> Result<()> {
        let short = |text: &str| printable(&start_of(text, SHOWN_BYTES));
        match event {
            TurnEvent::Text { text } => self.say(text),
            TurnEvent::Retry { seconds, why, .. } => {
                self.note(&format!("({}; starting again in {seconds:.1} s)", printable(why)))
            }
            TurnEvent::ToolRequested { tool, arguments, .. } => {
                self.note(&format!("→ {} {}", short(tool), short(&arguments.to_string())))
            }
            TurnEvent::ToolResult { tool, text, is_error: true, .. } => {
                self.note(&format!("  {} failed: {}", short(tool), short(text)))
            }
            TurnEvent::Suspended => self.note("(suspended; `cortexel resume assistant` goes on)"),
            TurnEvent::End { error: Some(error), .. } => {
                self.note(&format!("error: {}", printable(error)))
            }
            TurnEvent::End { status: TurnStatus::Cancelled, .. } => self.note("(cancelled)"),
            TurnEvent::End { .. } => self.end_line(),
            // No memory tool needs approval.
            TurnEvent::ToolResult { .. }
            | TurnEvent::Usage { .. }
            | TurnEvent::AwaitingApproval { .. } => Ok(()),
        }
    }

    fn say(&mut self, text: &str) -> Result<()> {
        if self.output.json {
            return Ok(());
        }
        self.is_mid_line = !text.ends_with('\n');
        self.output.print(&(), || verbatim(text))
    }

    fn end_line(&mut self) -> Result<()> {
        if self.is_mid_line { self.say("\n") } else { Ok(()) }
    }

    /// To standard error, so that a pipe gets only the model's words.
    fn note(&mut self, line: &str) -> Result<()> {
        self.end_line()?;
        Ok(writeln!(io::stderr(), "{line}")?)
    }
}
