//! An index of the pages in a help folder. `nodes.zip` holds what would be the folder `nodes`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use cortexel_text::Lexicon;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::markup::Page;

const MOST_PAGE_BYTES: u64 = 1 << 20;
const MOST_UNREADABLE: usize = 10;
/// The shares of a page's score that its name, its summary and its text give.
const WEIGHTS: [f32; 3] = [0.5, 0.2, 0.3];

/// Where a page is. Its text is read again when it is wanted.
pub(super) struct Entry {
    /// Such as `nodes/sop/box`.
    pub topic: String,
    pub summary: String,
    pub file: PathBuf,
    member: Option<String>,
}

impl Entry {
    pub fn read(&self) -> io::Result<String> {
        match &self.member {
            Some(member) => text_of(archive(&self.file)?.by_name(member)?),
            None => text_of(File::open(&self.file)?),
        }
    }
}

#[derive(Default)]
pub(super) struct Help {
    entries: Vec<Entry>,
    /// For each of [`WEIGHTS`], the words and their total length.
    fields: [(Lexicon, u64); 3],
    /// The first few files that could not be read, and why.
    pub unreadable: Vec<String>,
}

fn archive(path: &Path) -> io::Result<ZipArchive<BufReader<File>>> {
    Ok(ZipArchive::new(BufReader::new(File::open(path)?))?)
}

fn text_of(file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(MOST_PAGE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Help {
    pub fn index(folder: &Path) -> Self {
        let mut help = Self::default();
        for file in WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
            let path = file.path();
            let within = path.strip_prefix(folder).unwrap_or(path).with_extension("");
            let topic = within.to_string_lossy().replace('\\', "/");
            let added = match path.extension().and_then(|it| it.to_str()) {
                Some("zip") => help.add_archive(path, &topic),
                Some("txt") => {
                    File::open(path).and_then(text_of).map(|it| help.add(path, None, topic, &it))
                }
                _ => Ok(()),
            };
            help.unreadable.extend(added.err().map(|it| format!("{}: {it}", path.display())));
        }
        help.unreadable.truncate(MOST_UNREADABLE);
        help
    }

    fn add_archive(&mut self, path: &Path, topic: &str) -> io::Result<()> {
        let mut archive = archive(path)?;
        let pages = archive.file_names().filter(|it| it.ends_with(".txt")).map(str::to_owned);
        for member in Vec::from_iter(pages) {
            let text = text_of(archive.by_name(&member)?)?;
            let topic = format!("{topic}/{}", member.trim_end_matches(".txt"));
            self.add(path, Some(member), topic, &text);
        }
        Ok(())
    }

    fn add(&mut self, file: &Path, member: Option<String>, topic: String, text: &str) {
        let page = Page::parse(text);
        let (name, body) = (format!("{topic} {}", page.title), page.paragraphs.join("\n"));
        for ((words, length), text) in self.fields.iter_mut().zip([&name, &page.summary, &body]) {
            words.extend(&[(text.as_str(), None)], None);
            *length += words.length(self.entries.len() as u32);
        }
        self.entries.push(Entry { topic, summary: page.summary, file: file.to_owned(), member });
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The best pages, each with a score from 0 to 1.
    pub fn search(&self, query: &str, limit: usize) -> Vec<(&Entry, f32)> {
        let mut scores = BTreeMap::<u32, f32>::new();
        for ((words, length), weight) in self.fields.iter().zip(WEIGHTS) {
            for found in words.search(query, |_| true, self.entries.len(), *length) {
                *scores.entry(found.document).or_default() += weight * found.own;
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(limit).map(|(at, it)| (&self.entries[at as usize], it)).collect()
    }
}
