//! PNG files that are costly to decode, or to keep.

use std::io::Write;

use rand::{Rng, SeedableRng, rngs::StdRng};

/// A square of one colour, with an alpha channel. It is small on disk, and four bytes a pixel once decoded.
pub fn plain(side: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header().unwrap();
    let mut rows = writer.stream_writer().unwrap();
    let row = [200, 30, 30, 255].repeat(side as usize);
    for _ in 0..side {
        rows.write_all(&row).unwrap();
    }
    rows.finish().unwrap();
    writer.finish().unwrap();
    file
}

/// 480 KB that don't compress, which is just small enough to be stored as it is.
pub fn noise(seed: u64) -> Vec<u8> {
    const SIDE: u32 = 400;
    let mut pixels = vec![0; (SIDE * SIDE * 3) as usize];
    StdRng::seed_from_u64(seed).fill_bytes(&mut pixels);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}
