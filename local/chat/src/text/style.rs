//! Text has only the terminal's own sixteen colours, which suit its background, light or dark.

use std::sync::OnceLock;

use anstyle::{Ansi256Color, AnsiColor, Color, RgbColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const SPECIAL: Style = AnsiColor::Magenta.on_default();
pub const NAME: Style = AnsiColor::BrightBlue.on_default();

static BACKGROUND: OnceLock<Background> = OnceLock::new();

pub struct Background {
    pub colour: (u8, u8, u8),
    pub is_light: bool,
    /// The terminal shows any colour, and not only 256.
    pub has_true_colour: bool,
}

#[derive(Clone, Copy)]
pub enum Tint {
    Added,
    Removed,
    Message,
    Selection,
}

pub fn set_background(background: Background) {
    let _ = BACKGROUND.set(background);
}

impl Tint {
    /// `None` if the terminal does not tell its background.
    pub fn colour(self) -> Option<Color> {
        let background = BACKGROUND.get()?;
        let ((red, green, blue), on_dark, on_light) = match self {
            Self::Added => ((40, 200, 80), 22, 194),
            Self::Removed => ((255, 60, 60), 52, 224),
            Self::Message => ((128, 128, 128), 236, 254),
            Self::Selection => ((0, 170, 255), 23, 195),
        };
        if !background.has_true_colour {
            return Some(Ansi256Color(if background.is_light { on_light } else { on_dark }).into());
        }
        let mix = |own: u8, tint: u16| ((u16::from(own) * 5 + tint) / 6) as u8;
        let own = background.colour;
        Some(RgbColor(mix(own.0, red), mix(own.1, green), mix(own.2, blue)).into())
    }
}
