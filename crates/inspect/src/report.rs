//! One file that holds the page and what it shows of each run's end.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use cortexel::Id;
use cortexel_transcript::redact;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use crate::{
    Ask, Error, Inspector, Result, page,
    views::{LISTS, LONGEST_PAGE, MOST_COLUMNS, PARTS, rewrite_texts},
};

const MOST_TIMELINES: usize = 5;
const MOST_OBSERVATIONS: usize = 1000;
const MOST_MEMORIES: usize = 600;
const MOST_SLEEPS: usize = 1000;
const MOST_OF_A_KIND: usize = 200;

impl Inspector {
    /// Writes a page that opens offline. Strings that look like credentials are left out.
    pub fn write_report(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Self::check_report_path(path)?;
        let mut report = self.view("runs", &Ask::default())?;
        for run in 0..self.runs.len() {
            self.describe_run(run, &mut report["runs"][run])?;
        }
        let differences = (self.runs.len() > 1).then(|| self.view("differences", &Ask::default()));
        report["differences"] = json!(differences.transpose()?);
        rewrite_texts(&mut report, |text| redact(text).0.into_owned());

        // A temporary file is private, as a person's prompts need.
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let written = NamedTempFile::new_in(folder.unwrap_or(".".as_ref())).and_then(|mut file| {
            file.write_all(page::with_report(&report).as_bytes())?;
            Ok(file.persist(path).map(drop)?)
        });
        written.map_err(|reason| Error::Report { path: path.to_owned(), reason })
    }

    /// Refuses to put a report in place of any file but an earlier report.
    pub fn check_report_path(path: &Path) -> Result<()> {
        let mut start = Vec::new();
        let read =
            File::open(path).and_then(|it| it.take(page::SIGNED_BYTES).read_to_end(&mut start));
        if read.map_or(!path.exists(), |bytes| bytes == 0 || page::is_a_report(&start)) {
            return Ok(());
        }
        let reason = io::Error::other("it is not a report, so it is not replaced");
        Err(Error::Report { path: path.to_owned(), reason })
    }

    fn describe_run(&self, run: usize, report: &mut Value) -> Result<()> {
        let ask = || Ask { run, ..Ask::default() };
        report["live"] = false.into();
        report["summary"] = self.view("summary", &Ask { hash: 1, ..ask() })?;
        report["systems"] = self.view("systems", &ask())?;
        report["sleeps"] = self.list("sleeps", ask(), MOST_SLEEPS)?;

        let timeline =
            |stream| self.view("timeline", &Ask { stream, columns: Some(MOST_COLUMNS), ..ask() });
        let mut timelines = vec![timeline(None)?];
        for stream in ids(&timelines[0]["streams"], "id").into_iter().take(MOST_TIMELINES).skip(1) {
            timelines.push(timeline(Some(stream))?);
        }
        let mut columns = Vec::from_iter(timelines.iter().flat_map(|it| items(&it["columns"])));
        // Changes first, and the latest of each, since those are what a reader clicks.
        columns.reverse();
        columns.sort_by_key(|column| items(&column["changed"]).next().is_none());
        let shown = Value::from_iter(columns.into_iter().take(MOST_OBSERVATIONS).cloned());
        report["observations"] = self.details("observation", run, ids(&shown, "observation"))?;
        report["timelines"] = timelines.into();

        report["memories"] = self.list("memories", ask(), MOST_MEMORIES)?;
        report["deleted"] = self.list("deleted", ask(), LONGEST_PAGE)?;
        let listed = ["memories", "deleted"].map(|list| ids(&report[list]["items"], "id"));
        report["memory_details"] = self.details("memory", run, listed.concat())?;

        let (kinds, mut listed) = (self.view("kinds", &ask())?["kinds"].take(), Vec::new());
        for kind in items(&kinds).filter_map(|kind| kind["name"].as_str()) {
            let page =
                self.list("entities", Ask { kind: Some(kind.into()), ..ask() }, MOST_OF_A_KIND)?;
            listed.extend(ids(&page["items"], "id"));
            report["entities"][kind] = page;
        }
        report["entity_details"] = self.details("entity", run, listed)?;
        report["kinds"] = kinds;
        for part in PARTS {
            report["reflection"][part] =
                self.view("reflection", &Ask { kind: Some(part.into()), ..ask() })?;
        }
        self.describe_agents(run, report)
    }

    fn describe_agents(&self, run: usize, report: &mut Value) -> Result<()> {
        let ask = || Ask { run, ..Ask::default() };
        report["agents"] = self.view("agents", &ask())?;
        let mut listed = BTreeSet::new();
        for list in LISTS {
            let page =
                self.list("acts", Ask { kind: Some(list.into()), ..ask() }, MOST_OF_A_KIND)?;
            listed.extend(ids(&page["items"], "id"));
            report["acts"][list] = page;
        }
        report["act_details"] = self.details("act", run, Vec::from_iter(listed))?;
        Ok(())
    }

    /// The first pages of a list, as one.
    fn list(&self, view: &str, ask: Ask, most: usize) -> Result<Value> {
        let (mut all, mut total) = (Vec::new(), Value::Null);
        for offset in (0..most).step_by(LONGEST_PAGE) {
            let mut page =
                self.view(view, &Ask { offset, limit: Some(LONGEST_PAGE), ..ask.clone() })?;
            all.extend(items(&page["items"]).cloned());
            total = page["total"].take();
        }
        Ok(json!({"total": total, "offset": 0, "items": all}))
    }

    fn details(&self, view: &str, run: usize, ids: Vec<Id>) -> Result<Value> {
        let detail = |id: Id| {
            Ok((id.to_string(), self.view(view, &Ask { run, id: Some(id), ..Ask::default() })?))
        };
        Ok(ids.into_iter().map(detail).collect::<Result<Map<_, _>>>()?.into())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn ids(list: &Value, field: &str) -> Vec<Id> {
    items(list).filter_map(|item| item[field].as_str()?.parse().ok()).collect()
}
