//! Shrinks an image to what providers take. This is done here to keep the decoders out of the agent.

mod cost;
mod large_png;

use std::{
    io::Cursor,
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, ensure};
use base64::prelude::*;
use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage, codecs::jpeg::JpegEncoder,
    metadata::Orientation,
};
use mework_models::Image;
use tokio::sync::Semaphore;

const MAX_SIDE: u32 = 2_000;
const MAX_BYTES: usize = 500_000;
/// What decoding may take in the whole process, since only one image is decoded at a time.
const MAX_DECODING_BYTES: u64 = 280_000_000;
/// For a PNG's text and colour profile, which are compressed, and for one row.
const MAX_PNG_BUFFER_BYTES: u64 = 32 * 1024 * 1024;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

static DECODING: Semaphore = Semaphore::const_new(1);
/// A check is short and its image is small, so it does not wait behind a large one.
static CHECKING: Mutex<()> = Mutex::new(());

pub fn is_image(bytes: &[u8]) -> bool {
    media_type(bytes).is_some()
}

pub fn is_named_like_one(path: &str) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| FORMATS.contains(&format))
}

pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    image::guess_format(bytes).ok().filter(|format| FORMATS.contains(format)).map(|format| format.to_mime_type())
}

/// For one that a client says is reduced already. A stored one was checked on its way in.
pub fn check(image: &Image) -> Result<(), String> {
    let Some(base64) = image.base64() else { return Ok(()) };
    let bytes = BASE64_STANDARD.decode(base64).unwrap_or_default();
    let _one_at_a_time = CHECKING.lock().unwrap_or_else(PoisonError::into_inner);
    let is_small_and_whole = |(format, mut decoder): (ImageFormat, Box<dyn ImageDecoder + '_>)| {
        let (width, height) = decoder.dimensions();
        format.to_mime_type() == image.media_type()
            && width.max(height) <= MAX_SIDE
            && decoder.set_limits(limits(MAX_PNG_BUFFER_BYTES)).is_ok()
            && DynamicImage::from_decoder(decoder).is_ok()
    };
    match bytes.len() <= MAX_BYTES && open(&bytes).is_ok_and(is_small_and_whole) {
        true => Ok(()),
        false => Err(format!("an image is broken, or over {MAX_SIDE} pixels or {MAX_BYTES} bytes")),
    }
}

/// The image for the model, and the original's width and height.
pub async fn reduce(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<(Image, (u32, u32))> {
    let permit = DECODING.acquire().await?;
    tokio::task::spawn_blocking(move || {
        // The thread holds it, because the work goes on if the caller is cancelled.
        let _permit = permit;
        reduce_now(bytes.as_ref())
    })
    .await?
}

fn limits(bytes: u64) -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(bytes);
    limits
}

/// Reads only the header.
fn open(bytes: &[u8]) -> Result<(ImageFormat, Box<dyn ImageDecoder + '_>)> {
    let format = image::guess_format(bytes)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    // A GIF's frame may be larger than the image says that it is.
    reader.limits(limits(if format == ImageFormat::Png { MAX_PNG_BUFFER_BYTES } else { MAX_DECODING_BYTES / 2 }));
    Ok((format, Box::new(reader.into_decoder()?)))
}

fn reduce_now(bytes: &[u8]) -> Result<(Image, (u32, u32))> {
    let (format, mut decoder) = open(bytes)?;
    let (width, height) = decoder.dimensions();
    let orientation = decoder.orientation()?;
    let size = if is_sideways(orientation) { (height, width) } else { (width, height) };
    let is_large = width.max(height) > MAX_SIDE;

    let mut picture = if is_large && format == ImageFormat::Png {
        drop(decoder);
        large_png::shrink(bytes)?.into()
    } else {
        let needed = cost::of_decoding(format, bytes, &decoder);
        ensure!(
            needed <= MAX_DECODING_BYTES,
            "at {width}×{height} it takes {} MB to decode, and the limit is {} MB; make a smaller copy",
            needed.div_ceil(1_000_000),
            MAX_DECODING_BYTES / 1_000_000
        );
        // Decoding even an image that fits keeps a broken one out of the timeline, where it would fail every request.
        let whole = DynamicImage::from_decoder(decoder)?;
        if is_large { whole.thumbnail(MAX_SIDE, MAX_SIDE) } else { whole }
    };
    if bytes.len() <= MAX_BYTES && !is_large && format != ImageFormat::Gif {
        return Ok((encoded(format, bytes), size));
    }
    // Turning makes a copy, so it comes after shrinking.
    picture.apply_orientation(orientation);
    Ok((as_jpeg(picture)?, size))
}

fn is_sideways(orientation: Orientation) -> bool {
    use Orientation::*;
    matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
}

fn encoded(format: ImageFormat, bytes: &[u8]) -> Image {
    Image::Whole { media_type: format.to_mime_type().into(), base64: BASE64_STANDARD.encode(bytes).into() }
}

fn as_jpeg(picture: DynamicImage) -> Result<Image> {
    let encode = |picture: &DynamicImage| {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 80).encode_image(picture).map(|()| jpeg)
    };
    let picture = DynamicImage::from(opaque(picture));
    let mut side = picture.width().max(picture.height());
    let mut jpeg = encode(&picture)?;
    while jpeg.len() > MAX_BYTES {
        side = (f64::from(side) * (MAX_BYTES as f64 / jpeg.len() as f64).sqrt() * 0.9) as u32;
        jpeg = encode(&picture.thumbnail(side, side))?;
    }
    Ok(encoded(ImageFormat::Jpeg, &jpeg))
}

/// JPEG has no transparency, and what lies under it is often black on black.
fn opaque(picture: DynamicImage) -> RgbImage {
    if !picture.has_alpha() {
        return picture.into_rgb8();
    }
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0;
        Rgb([red, green, blue].map(|colour| on_white(colour, alpha)))
    })
}

fn on_white(colour: u8, alpha: u8) -> u8 {
    let alpha = u32::from(alpha);
    ((u32::from(colour) * alpha + 255 * (255 - alpha)) / 255) as u8
}
