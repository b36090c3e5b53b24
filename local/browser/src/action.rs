//! What can be done with a page.

#[derive(Clone, Debug)]
pub enum Action {
    Snapshot,
    Inspect {
        selector: String,
        styles: Vec<String>,
    },
    /// What is left out stays as it is.
    Resize {
        viewport: Option<Viewport>,
        is_dark: Option<bool>,
    },
    Console {
        lines: usize,
        least: Severity,
    },
    Requests {
        only_failed: bool,
    },
    ResponseBody {
        request: String,
    },
    Screenshot {
        scale: f64,
    },
    Click {
        selector: String,
        is_double: bool,
    },
    Fill {
        selector: String,
        value: String,
    },
    Evaluate {
        expression: String,
    },
    Dialog {
        accept: bool,
        text: Option<String>,
    },
    Upload {
        selector: String,
        name: String,
        media_type: String,
        base64: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Severity {
    Any,
    Warning,
    Error,
}

/// In CSS pixels.
#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl Viewport {
    pub const DESKTOP: Self = Self { width: 1280, height: 800 };
    pub const TABLET: Self = Self { width: 768, height: 1024 };
    pub const PHONE: Self = Self { width: 375, height: 812 };

    pub(crate) fn is_a_phone(self) -> bool {
        self.width < Self::TABLET.width
    }
}

pub struct Seen {
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
}
