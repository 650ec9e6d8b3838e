//! One file of the cache: vectors with their search codes, laid out to be mapped.

use std::{fs::File, io::Write, ops::Range, path::Path};

use cortexel_index::{Block, CodeLine, Codes, GROUP_ROWS, GroupFactors, MAX_DIMENSION};
use memmap2::{Mmap, MmapMut};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Bucket, Database, Result, SEQS_PER_BUCKET, StoreError, Subject};

/// A checksum, the dimension and the number of rows, padded to the alignment of the codes.
const HEADER: usize = 64;

/// Where each part lies in the file.
struct Layout {
    dimension: usize,
    coarse: Range<usize>,
    fine: Range<usize>,
    factors: Range<usize>,
    subjects: Range<usize>,
    vectors: Range<usize>,
}

impl Layout {
    fn of(rows: usize, dimension: usize) -> Self {
        let mut end = HEADER;
        let mut next = |bytes| {
            end += bytes;
            end - bytes..end
        };
        let groups = rows.div_ceil(GROUP_ROWS);
        let plane = groups * Codes::lines_per_group(dimension) * size_of::<CodeLine>();
        Self {
            dimension,
            coarse: next(plane),
            fine: next(plane),
            factors: next(groups * size_of::<GroupFactors>()),
            subjects: next(rows * size_of::<Subject>()),
            vectors: next(rows * dimension * size_of::<f32>()),
        }
    }
}

/// The vectors of one [`Bucket`], ready to search.
pub struct Segment {
    bytes: Mmap,
    layout: Layout,
    pub(crate) digest: u64,
    pub(crate) is_saved: bool,
}

impl Segment {
    /// Encodes a bucket's vectors into memory.
    pub(crate) fn build(database: &Database, bucket: &Bucket) -> Result<Self> {
        let misfit = |why: &dyn std::fmt::Display| {
            StoreError::Damaged(format!("the vectors from input {} on: {why}", bucket.seqs[0]))
        };
        let (mut built, mut rows) = (None, 0);
        database.vectors(
            bucket.seqs[0] - 1,
            bucket.seqs[bucket.seqs.len() - 1],
            |seq, floats| {
                let (bytes, layout, codes) = match &mut built {
                    Some(built) => built,
                    None => {
                        let layout = Layout::of(bucket.seqs.len(), floats.len() / size_of::<f32>());
                        let bytes = MmapMut::map_anon(layout.vectors.end);
                        let codes = Codes::new(layout.dimension);
                        built.insert((
                            bytes.map_err(StoreError::io("memory".as_ref()))?,
                            layout,
                            codes,
                        ))
                    }
                };
                if bucket.seqs.get(rows) != Some(&seq)
                    || floats.len() != layout.dimension * size_of::<f32>()
                {
                    return Err(misfit(&"they do not match their content"));
                }
                let row = &mut bytes[layout.vectors.start + rows * floats.len()..][..floats.len()];
                row.copy_from_slice(floats);
                rows += 1;
                codes.push(bytemuck::cast_slice(row)).map_err(|error| misfit(&error))
            },
        )?;
        let (mut bytes, layout, codes) = built
            .filter(|_| rows == bucket.seqs.len())
            .ok_or_else(|| misfit(&"some are missing"))?;
        bytes[layout.coarse.clone()].copy_from_slice(bytemuck::cast_slice(codes.coarse()));
        bytes[layout.fine.clone()].copy_from_slice(bytemuck::cast_slice(codes.fine()));
        bytes[layout.factors.clone()].copy_from_slice(bytemuck::cast_slice(codes.factors()));
        bytes[layout.subjects.clone()].copy_from_slice(bucket.subjects.as_flattened());
        bytes[8..16].copy_from_slice(&(layout.dimension as u64).to_le_bytes());
        bytes[16..24].copy_from_slice(&(rows as u64).to_le_bytes());
        let sum = xxh3_64_with_seed(&bytes[8..], bucket.digest);
        bytes[..8].copy_from_slice(&sum.to_le_bytes());
        let bytes = bytes.make_read_only().map_err(StoreError::io("memory".as_ref()))?;
        Ok(Self { bytes, layout, digest: bucket.digest, is_saved: false })
    }

    /// Maps the file of the bucket with this digest, if every byte of it is right.
    pub(crate) fn open(path: &Path, digest: u64) -> Option<Self> {
        let segment = Self::map(&File::open(path).ok()?, digest)?;
        let (sum, rest) = segment.bytes.split_first_chunk()?;
        (u64::from_le_bytes(*sum) == xxh3_64_with_seed(rest, digest)).then_some(segment)
    }

    #[allow(unsafe_code)]
    fn map(file: &File, digest: u64) -> Option<Self> {
        // SAFETY: a cache file is whole before it gets its name, and is then only ever deleted,
        // which leaves a mapping intact. The folder is private to the store.
        let bytes = unsafe { Mmap::map(file) }.ok()?;
        let count = |at: usize, most: usize| {
            let count = usize::try_from(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
            count.ok().filter(|count| (1..=most).contains(count))
        };
        let layout = Layout::of(count(16, SEQS_PER_BUCKET as usize)?, count(8, MAX_DIMENSION)?);
        (layout.vectors.end == bytes.len()).then_some(Self {
            bytes,
            layout,
            digest,
            is_saved: true,
        })
    }

    /// Writes it to `path` and maps that. It is not synced, since the checksum finds a torn file.
    pub(crate) fn save(&self, path: &Path) -> Result<Self> {
        let write = || {
            let mut draft = tempfile::Builder::new()
                .suffix(crate::cache::SUFFIX)
                .tempfile_in(path.parent().unwrap_or(path))?;
            draft.write_all(&self.bytes)?;
            Self::map(&draft.persist(path)?, self.digest).ok_or_else(std::io::Error::last_os_error)
        };
        write().map_err(StoreError::io(path))
    }

    /// The entity of each row.
    pub fn subjects(&self) -> &[Subject] {
        self.bytes[self.layout.subjects.clone()].as_chunks().0
    }

    /// The rows, for the search kernel.
    pub fn block(&self) -> Block<'_> {
        let Layout { dimension, coarse, fine, factors, vectors, .. } = &self.layout;
        Block::new(
            *dimension,
            self.part(vectors),
            self.part(coarse),
            self.part(fine),
            self.part(factors),
        )
        .expect("the layout gives each part the length that a block needs")
    }

    fn part<T: bytemuck::Pod>(&self, range: &Range<usize>) -> &[T] {
        bytemuck::cast_slice(&self.bytes[range.clone()])
    }

    /// Whether it is mapped from the cache, as opposed to held in memory.
    pub fn is_saved(&self) -> bool {
        self.is_saved
    }
}
