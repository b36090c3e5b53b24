//! Shrinks an image to what providers take. This is done here to keep the decoders out of the agent.

use std::io::Cursor;

use base64::prelude::*;
use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage, codecs::jpeg::JpegEncoder,
};
use mework_models::Image;

const MAX_SIDE: u32 = 2_000;
const MAX_BYTES: usize = 500_000;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

pub fn is_image(bytes: &[u8]) -> bool {
    media_type(bytes).is_some()
}

pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    image::guess_format(bytes).ok().filter(|format| FORMATS.contains(format)).map(|format| format.to_mime_type())
}

/// For one that a client says is reduced already.
pub fn check(image: &Image) -> Result<(), String> {
    let bytes = BASE64_STANDARD.decode(&*image.base64).unwrap_or_default();
    let is_as_said = image::guess_format(&bytes).is_ok_and(|format| format.to_mime_type() == image.media_type);
    match is_as_said && bytes.len() <= MAX_BYTES && reduce(&bytes).is_ok_and(|(_, (x, y))| x.max(y) <= MAX_SIDE) {
        true => Ok(()),
        false => Err(format!("an image is broken, or over {MAX_SIDE} pixels or {MAX_BYTES} bytes")),
    }
}

/// The image for the model, and the original's width and height.
pub fn reduce(bytes: &[u8]) -> ImageResult<(Image, (u32, u32))> {
    // Decoding even an image that fits keeps a broken one out of the timeline, where it would fail every request.
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let format = reader.format().unwrap_or(ImageFormat::Png);
    let mut decoder = reader.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    let size = (picture.width(), picture.height());
    let encoded = |format: ImageFormat, bytes: &[u8]| Image {
        media_type: format.to_mime_type().into(),
        base64: BASE64_STANDARD.encode(bytes).into(),
    };
    if bytes.len() <= MAX_BYTES && size.0.max(size.1) <= MAX_SIDE && format != ImageFormat::Gif {
        return Ok((encoded(format, bytes), size));
    }
    let mut side = size.0.max(size.1).min(MAX_SIDE);
    loop {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 80).encode_image(&on_white(&picture.thumbnail(side, side)))?;
        if jpeg.len() <= MAX_BYTES {
            return Ok((encoded(ImageFormat::Jpeg, &jpeg), size));
        }
        side = (f64::from(side) * (MAX_BYTES as f64 / jpeg.len() as f64).sqrt() * 0.9) as u32;
    }
}

/// JPEG has no transparency, and what lies under it is often black on black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let picture = picture.to_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|colour| ((colour * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}
