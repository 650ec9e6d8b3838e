//! PNG files, which are taken to be sRGB.

use std::io::{BufRead, Seek};

use png::{BitDepth, ColorType, Decoder, Encoder, Reader, Transformations};

use crate::{Description, Error, Format, Image, Layer, image::within_limits, layers::choose};

fn damaged(error: png::DecodingError) -> Error {
    Error::Damaged(error.to_string())
}

fn begun<R: BufRead + Seek>(file: R) -> Result<(Reader<R>, Description), Error> {
    let mut decoder = Decoder::new(file);
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    let (width, height) = (width as usize, height as usize);
    within_limits(width, height)?;
    let reader = decoder.read_info().map_err(damaged)?;
    let names = ["Y", "YA", "RGB", "RGBA"][reader.output_color_type().0.samples() - 1];
    let layer = Layer { name: String::new(), channels: names.chars().map(String::from).collect() };
    Ok((reader, Description { format: Format::Png, width, height, layers: vec![layer] }))
}

pub(crate) fn describe(file: impl BufRead + Seek) -> Result<Description, Error> {
    Ok(begun(file)?.1)
}

pub(crate) fn read(file: impl BufRead + Seek, layer: Option<&str>) -> Result<Image, Error> {
    let (mut reader, Description { width, height, layers, .. }) = begun(file)?;
    choose(&layers, layer)?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or(Error::TooLarge(width, height))?];
    let is_wide = reader.next_frame(&mut bytes).map_err(damaged)?.bit_depth == BitDepth::Sixteen;
    reader.finish().map_err(damaged)?;

    let top: u16 = if is_wide { 0xffff } else { 0xff };
    let shares = Vec::from_iter((0..=top).map(|it| f32::from(it) / f32::from(top)));
    let light = Vec::from_iter(shares.iter().map(|&it| to_linear(it)));
    let count = layers[0].channels.len();
    let plane = |at: usize| -> Vec<f32> {
        let table = if layers[0].alpha() == Some(at) { &shares } else { &light };
        if is_wide {
            let level = |it: &[u8]| u16::from_be_bytes([it[2 * at], it[2 * at + 1]]);
            bytes.chunks_exact(2 * count).map(|it| table[usize::from(level(it))]).collect()
        } else {
            bytes.chunks_exact(count).map(|it| table[usize::from(it[at])]).collect()
        }
    };
    Ok(Image::from_planes(width, height, (0..count).map(plane).collect()))
}

/// A PNG of linear RGB samples from 0 to 1.
pub(crate) fn encoded(
    width: usize,
    height: usize,
    samples: impl Iterator<Item = f32>,
) -> Option<Vec<u8>> {
    let levels = Vec::from_iter(samples.map(|it| (to_srgb(it) * 255.0).round() as u8));
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(ColorType::Rgb);
    let mut writer = encoder.write_header().ok()?;
    writer.write_image_data(&levels).and_then(|()| writer.finish()).ok()?;
    Some(bytes)
}

fn to_linear(level: f32) -> f32 {
    match level {
        // Exactly, since clipping is told by it.
        1.0 => 1.0,
        ..=0.04045 => level / 12.92,
        _ => libm::powf((level + 0.055) / 1.055, 2.4),
    }
}

fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * libm::powf(light, 1.0 / 2.4) - 0.055 }
}
