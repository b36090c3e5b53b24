//! Shrinks a PNG row by row. A small file can hold a huge one, and this way its pixels are never all in memory.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use image::{Rgb, RgbImage};

use crate::{MAX_PNG_BUFFER_BYTES, MAX_SIDE, on_white};

/// These bound the time that one image takes.
const MAX_PIXELS: u64 = 540_000_000;
const MAX_ORIGINAL_SIDE: u32 = 1_000_000;

/// Some of an image's pixels: from a first column and row, at fixed steps.
struct Pass {
    left: usize,
    top: usize,
    across: usize,
    down: usize,
}

const fn pass(left: usize, top: usize, across: usize, down: usize) -> Pass {
    Pass { left, top, across, down }
}

const PLAIN: &[Pass] = &[pass(0, 0, 1, 1)];
const INTERLACED: &[Pass] = &[
    pass(0, 0, 8, 8),
    pass(4, 0, 8, 8),
    pass(0, 4, 4, 8),
    pass(2, 0, 4, 4),
    pass(0, 2, 2, 4),
    pass(1, 0, 2, 2),
    pass(0, 1, 1, 2),
];

/// The columns or the rows of the original, and those of the small image that they fall in.
struct Axis {
    original: u64,
    small: u64,
}

impl Axis {
    fn new(length: u32, longest: u32) -> Self {
        let small = (f64::from(length) * f64::from(MAX_SIDE) / f64::from(longest)).round() as u64;
        Self { original: length.into(), small: small.max(1) }
    }

    fn place_of(&self, original: usize) -> usize {
        (original as u64 * self.small / self.original) as usize
    }

    /// How many of the original's fall in this one.
    fn share_of(&self, place: u32) -> u32 {
        let first = |place: u32| (u64::from(place) * self.original).div_ceil(self.small);
        (first(place + 1) - first(place)) as u32
    }
}

/// Each pixel is the average of those that it stands for, on white. The longer side must be over [`MAX_SIDE`].
pub fn shrink(bytes: &[u8]) -> Result<RgbImage> {
    let limits = png::Limits { bytes: MAX_PNG_BUFFER_BYTES as usize };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), limits);
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS && width.max(height) <= MAX_ORIGINAL_SIDE,
        "at {width}×{height} it is over the limit of {} million pixels, or {} million on a side; make a smaller copy",
        MAX_PIXELS / 1_000_000,
        MAX_ORIGINAL_SIDE / 1_000_000
    );
    let channels = reader.output_color_type().0.samples();
    let passes = if reader.info().interlaced { INTERLACED } else { PLAIN };
    let columns = Axis::new(width, width.max(height));
    let rows = Axis::new(height, width.max(height));
    let places: Vec<u16> = (0..width as usize).map(|x| columns.place_of(x) as u16).collect();

    let mut sums = vec![vec![[0_u32; 3]; columns.small as usize]; rows.small as usize];
    for pass in passes.iter().filter(|pass| pass.left < places.len()) {
        for y in (pass.top..height as usize).step_by(pass.down) {
            let row = reader.next_row()?.context("it ends too early")?;
            let sums = &mut sums[rows.place_of(y)];
            let places = places[pass.left..].iter().step_by(pass.across);
            for (pixel, place) in row.data().chunks_exact(channels).zip(places) {
                add(&mut sums[usize::from(*place)], pixel);
            }
        }
    }
    Ok(RgbImage::from_fn(columns.small as u32, rows.small as u32, |x, y| {
        let count = columns.share_of(x) * rows.share_of(y);
        Rgb(sums[y as usize][x as usize].map(|sum| (sum / count) as u8))
    }))
}

fn add(sum: &mut [u32; 3], pixel: &[u8]) {
    let [red, green, blue] = match *pixel {
        [grey, alpha] => [on_white(grey, alpha); 3],
        [red, green, blue] => [red, green, blue],
        [red, green, blue, alpha] => [on_white(red, alpha), on_white(green, alpha), on_white(blue, alpha)],
        _ => [pixel[0]; 3],
    };
    sum[0] += u32::from(red);
    sum[1] += u32::from(green);
    sum[2] += u32::from(blue);
}
