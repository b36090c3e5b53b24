//! How much memory a decoder will take, from the image's header. The decoders themselves do not keep to a limit.

use std::io::Cursor;

use image::{ImageDecoder, ImageFormat, codecs::webp::WebPDecoder};

const PROGRESSIVE_FRAME: u8 = 0xC2;
const START_OF_SCAN: u8 = 0xDA;
/// Four components at full size, with two bytes for each coefficient.
const MOST_COEFFICIENT_BYTES: u64 = 8;

/// In bytes: the pixels, and the buffers that the decoder holds beside them.
pub fn of_decoding(format: ImageFormat, bytes: &[u8], decoder: &impl ImageDecoder) -> u64 {
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    let buffers = match format {
        // The decoder copies the file.
        ImageFormat::Jpeg => {
            bytes.len() as u64 + jpeg_coefficients(bytes, pixels).unwrap_or(pixels * MOST_COEFFICIENT_BYTES)
        }
        ImageFormat::WebP if WebPDecoder::new(Cursor::new(bytes)).is_ok_and(|webp| webp.has_animation()) => pixels * 15,
        ImageFormat::WebP if decoder.color_type().has_alpha() => pixels * 7,
        ImageFormat::WebP | ImageFormat::Gif => pixels * 4,
        _ => 0,
    };
    decoder.total_bytes().saturating_add(buffers)
}

/// A JPEG that comes in several scans has all its coefficients in memory until the last. `None` if the header is odd.
fn jpeg_coefficients(bytes: &[u8], pixels: u64) -> Option<u64> {
    let mut rest = bytes.get(2..)?;
    let mut is_progressive = false;
    // For each component, its blocks in one unit of the image.
    let mut blocks = Vec::new();
    loop {
        let [0xFF, marker, high, low, ..] = *rest else { return None };
        let end = 2 + usize::from(u16::from_be_bytes([high, low]));
        let segment = rest.get(4..end)?;
        match marker {
            0xC0..=PROGRESSIVE_FRAME => {
                is_progressive = marker == PROGRESSIVE_FRAME;
                let sampling = segment.iter().skip(7).step_by(3);
                blocks = sampling.map(|factors| u64::from(factors >> 4) * u64::from(factors & 0xF)).collect();
            }
            START_OF_SCAN if !is_progressive && usize::from(*segment.first()?) == blocks.len() => return Some(0),
            START_OF_SCAN => return (2 * pixels * blocks.iter().sum::<u64>()).checked_div(*blocks.iter().max()?),
            _ => {}
        }
        rest = &rest[end..];
    }
}
