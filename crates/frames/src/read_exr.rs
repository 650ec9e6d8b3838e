//! OpenEXR files, a block at a time, so that only one layer is ever in memory.

use std::io::{Read, Seek};

use exr::{
    block::{
        UncompressedBlock,
        chunk::{Chunk, CompressedBlock},
        reader::ChunksReader,
    },
    compression::Compression,
    math::Vec2,
    meta::{attribute::SampleType, header::Header},
    prelude::f16,
};
use half::slice::HalfFloatSliceExt;

use crate::{
    Description, Error, Format, Image, Layer,
    image::{count_bad, within_limits},
    layers::choose,
};

/// The most that one block may take once it is decompressed.
const LARGEST_BLOCK: usize = 1 << 30;

fn failed(error: exr::error::Error) -> Error {
    match error {
        exr::error::Error::NotSupported(what) => Error::Unsupported(what.into()),
        other => Error::Damaged(other.to_string()),
    }
}

/// For each part and each of its channels, the layer and the place in it.
type Places = Vec<Vec<(usize, usize)>>;

fn surveyed(headers: &[Header]) -> Result<(Description, Places), Error> {
    let first = headers.first().ok_or(Error::NotAnImage)?;
    let Vec2(width, height) = first.shared_attributes.display_window.size;
    within_limits(width, height)?;
    let (mut layers, mut places) = (Vec::<Layer>::new(), Places::new());
    for header in headers {
        within_limits(header.layer_size.0, header.layer_size.1)?;
        let Vec2(across, down) = header.max_block_pixel_size();
        let pixels = across.min(header.layer_size.0) * down.min(header.layer_size.1);
        if pixels.saturating_mul(header.channels.bytes_per_pixel) > LARGEST_BLOCK {
            return Err(Error::Unsupported("a block of over 1 GiB".into()));
        }
        let part = header.own_attributes.layer_name.as_ref().map(ToString::to_string);
        let (part, start) = (part.unwrap_or_default(), layers.len());
        let placed = header.channels.list.iter().map(|channel| {
            let full = channel.name.to_string();
            let (name, short) = full.rsplit_once('.').unwrap_or((&part, &full));
            let at = (start..layers.len()).find(|&at| layers[at].name == name);
            let at = at.unwrap_or_else(|| {
                layers.push(Layer { name: name.to_owned(), channels: Vec::new() });
                layers.len() - 1
            });
            layers[at].channels.push(short.to_owned());
            (at, layers[at].channels.len() - 1)
        });
        places.push(placed.collect());
    }
    Ok((Description { format: Format::Exr, width, height, layers }, places))
}

pub(crate) fn describe(file: impl Read + Seek) -> Result<Description, Error> {
    Ok(surveyed(exr::block::read(file, false).map_err(failed)?.headers())?.0)
}

/// Along one axis, the range of a part's pixels that lies in the display window.
fn shown(header: &Header, axis: usize) -> std::ops::Range<usize> {
    let (data, display) = (header.data_window(), header.shared_attributes.display_window);
    let start = |it: Vec2<i32>| i64::from([it.0, it.1][axis]);
    let length = |it: Vec2<usize>| [it.0, it.1][axis] as i64;
    let from = start(display.position) - start(data.position);
    let inside = |at: i64| at.clamp(0, length(data.size)) as usize;
    inside(from)..inside(from + length(display.size))
}

/// A DWA block starts with ten counts, which `exr` allocates unchecked. A failed allocation ends the
/// process.
fn check_counts(chunk: &Chunk, headers: &[Header]) -> exr::error::UnitResult {
    const COUNTS: usize = 10;
    /// Pixels are coded in squares of this side, so a block can hold more than it shows.
    const SQUARE: usize = 8;

    let is_dwa =
        |it: &&Header| matches!(it.compression, Compression::DWAA(_) | Compression::DWAB(_));
    let (header, bytes) =
        match (headers.get(chunk.layer_index).filter(is_dwa), &chunk.compressed_block) {
            (Some(header), CompressedBlock::ScanLine(block)) => {
                (header, &block.compressed_pixels_le)
            }
            (Some(header), CompressedBlock::Tile(block)) => (header, &block.compressed_pixels_le),
            _ => return Ok(()),
        };
    let place = header.get_block_data_indices(&chunk.compressed_block)?;
    let Vec2(across, down) = header.get_absolute_block_pixel_coordinates(place)?.size;
    let pixel = header.channels.bytes_per_pixel;
    // Runs of one can double it, and zlib adds a little to a small block.
    let most = 2 * (across + SQUARE) * (down + SQUARE) * pixel + bytes.len();
    let is_sound = |count: &[u8; 8]| u64::from_le_bytes(*count) <= most as u64;
    // A block that would not shrink is stored as it is.
    let is_plain = bytes.len() == across * down * pixel;
    match is_plain || bytes.as_chunks().0.iter().take(COUNTS).all(is_sound) {
        true => Ok(()),
        false => Err(exr::error::Error::Invalid("the counts of a DWA block".into())),
    }
}

pub(crate) fn read(file: impl Read + Seek, wanted: Option<&str>) -> Result<Image, Error> {
    let reader = exr::block::read(file, false).map_err(failed)?;
    let (Description { width, height, layers, .. }, places) = surveyed(reader.headers())?;
    let chosen = choose(&layers, wanted)?;
    let part = places.iter().position(|part| part.iter().any(|it| Some(it.0) == chosen));
    let [across, down] = [0, 1].map(|axis| shown(&reader.headers()[part.unwrap_or(0)], axis));

    let picture = chosen.map(|at| &layers[at]).filter(|it| it.is_colour());
    let kept =
        Vec::from_iter(picture.iter().flat_map(|it| it.colours().into_iter().chain(it.alpha())));
    let mut planes = Vec::from_iter(kept.iter().map(|_| vec![0.0; across.len() * down.len()]));
    // Infinity is a fair depth, but no colour.
    let must_be_finite = Vec::from_iter(layers.iter().map(|layer| {
        let colours = if layer.is_colour() { layer.colours() } else { Vec::new() };
        Vec::from_iter((0..layer.channels.len()).map(|at| colours.contains(&at)))
    }));
    let mut bad = Vec::from_iter(layers.iter().map(|it| vec![0; it.channels.len()]));
    let (mut halves, mut row) = (Vec::new(), Vec::new());

    let mut take = |meta: &exr::meta::MetaData, block: UncompressedBlock| {
        let channels = &meta.headers[block.index.layer].channels;
        for line in block.lines(channels).filter(|it| it.location.level == Vec2(0, 0)) {
            let (index, Vec2(x, y)) = (line.location, line.location.position);
            row.resize(index.sample_count, 0.0);
            match channels.list[index.channel].sample_type {
                SampleType::F32 => line.read_samples_into_slice(&mut row)?,
                SampleType::F16 => {
                    halves.resize(index.sample_count, f16::ZERO);
                    line.read_samples_into_slice(&mut halves)?;
                    halves.convert_to_f32_slice(&mut row);
                }
                SampleType::U32 => {
                    for (to, from) in row.iter_mut().zip(line.read_samples::<u32>()) {
                        *to = from? as f32;
                    }
                }
            }
            let (layer, channel) = places[index.layer][index.channel];
            bad[layer][channel] += count_bad(&row, must_be_finite[layer][channel]);
            let (from, to) = (x.max(across.start), (x + row.len()).min(across.end));
            if Some(layer) == chosen
                && down.contains(&y)
                && from < to
                && let Some(plane) = kept.iter().position(|&it| it == channel)
            {
                let start = (y - down.start) * across.len() + from - across.start;
                planes[plane][start..start + to - from].copy_from_slice(&row[from - x..to - x]);
            }
        }
        Ok(())
    };
    let mut chunks = reader.all_chunks(false).map_err(failed)?;
    while let Some(chunk) = chunks.next() {
        let (chunk, meta) = (chunk.map_err(failed)?, chunks.meta_data());
        check_counts(&chunk, &meta.headers)
            .and_then(|()| take(meta, UncompressedBlock::decompress_chunk(chunk, meta, false)?))
            .map_err(failed)?;
    }

    let mut image = Image::from_planes(width, height, planes);
    (image.columns, image.layer) = (across.len(), chosen.map(|at| layers[at].name.clone()));
    for (layer, counts) in layers.iter().zip(bad) {
        for (channel, count) in layer.channels.iter().zip(counts).filter(|it| it.1 > 0) {
            let name = format!("{}.{channel}", layer.name);
            *image.non_finite.entry(name.trim_start_matches('.').to_owned()).or_default() += count;
        }
    }
    Ok(image)
}
