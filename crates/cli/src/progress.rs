//! A progress bar on standard error, shown only in a terminal and only once work proves long.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use cortexel::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(300);

pub struct Bar {
    bar: ProgressBar,
    began: Instant,
}

impl Bar {
    pub fn new() -> Self {
        let template = "{msg:>10} {bar:40} {percent:>3}%  {elapsed}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, began: Instant::now() }
    }

    /// For work that could be broken off.
    pub fn until_done(self) -> impl Fn(Progress) -> ControlFlow<()> {
        move |progress| {
            self.update(progress);
            ControlFlow::Continue(())
        }
    }

    pub fn update(&self, Progress { stage, done, total }: Progress) {
        if self.began.elapsed() >= QUIET_START {
            self.bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            self.bar.set_message(stage);
        }
    }
}
