//! The steps that put and answer an inquiry.

use super::script::Performance;
use crate::Result;

impl Performance<'_> {
    pub(super) fn inquire(&mut self) -> Result<()> {
        self.flush()?;
        if !self.options.is_past_the_end(self.now) {
            self.played.inquiries.extend(self.runtime.ask_inquiry_at(self.now, None)?);
        }
        Ok(())
    }

    /// Answers the last question. With other settings there may have been none, which is no error.
    pub(super) fn answer_inquiry(&mut self, words: &str) -> Result<()> {
        self.flush()?;
        let is_in_time = !self.options.is_past_the_end(self.now);
        if let Some(question) = self.played.inquiries.last_mut().filter(|_| is_in_time) {
            question.status = self.runtime.answer_inquiry_at(self.now, question.id, words)?.status;
        }
        Ok(())
    }
}
