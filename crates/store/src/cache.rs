//! The cache: which files it should hold, and bringing it in line with the database.
//!
//! A file's name is a digest of the rows in it, so a file is either wanted whole or not at all.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs, io,
    path::PathBuf,
    sync::Arc,
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    Access, Content, Database, Folder, Result, Segment, StoreError, Subject,
    folder::create_private_folder,
};

/// The vectors of this many consecutive inputs share a file. Those after the last full run stay
/// on the heap.
pub const SEQS_PER_BUCKET: u64 = 4096;

pub(crate) const SUFFIX: &str = ".vectors";

/// Changes with the layout of a file or of the codes in it.
const LAYOUT_VERSION: u64 = 1;

/// The vectors that belong in one file.
#[derive(Debug)]
pub struct Bucket {
    number: u64,
    pub(crate) seqs: Vec<u64>,
    pub(crate) subjects: Vec<Subject>,
    pub(crate) digest: u64,
}

/// The sound files of the cache.
#[derive(Default)]
pub struct Cache(HashMap<u64, Segment>);

/// How the cache compares with what it should hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheHealth {
    /// Files that are right.
    pub sound: usize,
    /// Files that are wanted and not there.
    pub missing: usize,
    /// Files that are there and wrong.
    pub damaged: usize,
}

impl Bucket {
    /// The last input of the last full bucket, in a journal that ends at `head`.
    pub fn sealed_through(head: u64) -> u64 {
        head - head % SEQS_PER_BUCKET
    }

    /// Adds `content` to `buckets`, given in sequence order, if it has a vector.
    pub fn collect(buckets: &mut Vec<Self>, content: &Content, store: &crate::State) {
        let (seq, subject) = (content.seq, content.subject);
        if !content.has_vector {
            return;
        }
        let number = (seq - 1) / SEQS_PER_BUCKET;
        if buckets.last().is_none_or(|last| last.number != number) {
            let digest = store.identity ^ LAYOUT_VERSION;
            buckets.push(Self { number, seqs: Vec::new(), subjects: Vec::new(), digest });
        }
        if let Some(bucket) = buckets.last_mut() {
            bucket.seqs.push(seq);
            bucket.subjects.push(subject);
            bucket.digest = xxh3_64_with_seed(&subject, bucket.digest ^ seq);
        }
    }

    fn file_name(&self) -> OsString {
        format!("{:06}-{:016x}{SUFFIX}", self.number, self.digest).into()
    }

    fn cached(&self, folder: &Folder) -> Option<Segment> {
        Segment::open(&self.path(folder), self.digest)
    }

    /// Its segment: the one in `cache`, or else one made afresh, in the transaction that listed
    /// the bucket. Nothing is written.
    pub fn segment(&self, cache: &mut Cache, database: &Database) -> Result<Segment> {
        cache.0.remove(&self.digest).map_or_else(|| Segment::build(database, self), Ok)
    }

    fn path(&self, folder: &Folder) -> PathBuf {
        folder.cache().join(self.file_name())
    }
}

impl Database {
    fn buckets(&self, head: u64) -> Result<Vec<Bucket>> {
        let (state, mut buckets) = (self.state()?, Vec::new());
        self.contents(0, Bucket::sealed_through(head), |content| {
            Bucket::collect(&mut buckets, &content, &state);
            Ok::<_, StoreError>(())
        })?;
        Ok(buckets)
    }
}

impl Folder {
    /// Maps and checks every file of the cache. It needs no database, so it can run beside one.
    pub fn read_cache(&self) -> Cache {
        let open = |file: fs::DirEntry| {
            let name = file.file_name();
            let digest = name.to_str()?.strip_suffix(SUFFIX)?.split_once('-')?.1;
            let digest = u64::from_str_radix(digest, 16).ok()?;
            Some((digest, Segment::open(&file.path(), digest)?))
        };
        Cache(fs::read_dir(self.cache()).into_iter().flatten().flatten().filter_map(open).collect())
    }

    /// Deletes the cache files that are out of date, writes those that are missing, and returns
    /// the segments of the inputs up to `through`. The caller holds
    /// [`Task::Checkpoint`](crate::Task::Checkpoint), and passes the segments that it has.
    pub fn refresh_cache(
        &self,
        database: &Database,
        through: u64,
        held: &[Arc<Segment>],
    ) -> Result<Vec<Arc<Segment>>> {
        database.transaction(Access::Read, || {
            let mut buckets = database.buckets(database.head()?)?;
            self.sweep(&buckets)?;
            buckets.retain(|bucket| bucket.number < through / SEQS_PER_BUCKET);
            let segment = |bucket: &Bucket| {
                let path = bucket.path(self);
                let held = held.iter().find(|held| held.digest == bucket.digest);
                if let Some(held) = held.filter(|held| held.is_saved && path.exists()) {
                    return Ok(Arc::clone(held));
                }
                if let Some(cached) = bucket.cached(self) {
                    return Ok(cached.into());
                }
                create_private_folder(&self.cache())?;
                Ok(match held {
                    Some(held) => held.save(&path)?.into(),
                    None => Segment::build(database, bucket)?.save(&path)?.into(),
                })
            };
            buckets.iter().map(segment).collect()
        })
    }

    /// Only deletes the cache files that are out of date, which needs no free space.
    pub fn sweep_cache(&self, database: &Database) -> Result<()> {
        database.transaction(Access::Read, || self.sweep(&database.buckets(database.head()?)?))
    }

    fn sweep(&self, wanted: &[Bucket]) -> Result<()> {
        let (cache, wanted) =
            (self.cache(), HashSet::<_>::from_iter(wanted.iter().map(Bucket::file_name)));
        let sweep = || {
            for entry in fs::read_dir(&cache)? {
                let name = entry?.file_name();
                if name.as_encoded_bytes().ends_with(SUFFIX.as_bytes()) && !wanted.contains(&name) {
                    fs::remove_file(cache.join(name))?;
                }
            }
            io::Result::Ok(())
        };
        if cache.is_dir() { sweep().map_err(StoreError::io(&cache)) } else { Ok(()) }
    }

    /// Checks every cache file against the database, within a transaction.
    pub fn cache_health(&self, database: &Database) -> Result<CacheHealth> {
        let mut health = CacheHealth::default();
        for bucket in database.buckets(database.head()?)? {
            *match bucket.cached(self) {
                Some(_) => &mut health.sound,
                None if bucket.path(self).exists() => &mut health.damaged,
                None => &mut health.missing,
            } += 1;
        }
        Ok(health)
    }
}
