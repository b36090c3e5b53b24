//! The table, in Markdown, and a chart of its rows that have a peer.

use std::{
    cell::{Cell, RefCell},
    path::Path,
    process::ExitCode,
};

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

/// Both as fractions of the peer's time.
struct Bar {
    what: String,
    ours: f64,
    target: f64,
}

#[derive(Default)]
pub struct Report {
    misses: Cell<u32>,
    bars: RefCell<Vec<Bar>>,
}

pub fn megabytes(bytes: f64) -> String {
    format!("{:.0} MB", bytes / 1e6)
}

pub fn duration(milliseconds: f64) -> String {
    format!("{milliseconds:.0$} ms", usize::from(milliseconds < 100.0))
}

impl Report {
    pub fn begin(&self) {
        println!("| Work | Mework | Against | Figure | Target | |\n|---|---|---|---|---|---|");
    }

    pub fn row(&self, what: &str, [ours, theirs]: [String; 2], figure: f64, unit: &str, target: Target) {
        let (is_met, target) = match target {
            Target::AtMost(most) => (figure <= most, format!("≤ {most}")),
            Target::AtLeast(least) => (figure >= least, format!("≥ {least}")),
        };
        self.misses.update(|misses| misses + u32::from(!is_met));
        println!(
            "| {what} | {ours} | {theirs} | {figure:.2}{unit} | {target} | {} |",
            if is_met { "met" } else { "MISSED" }
        );
    }

    pub fn ratio(&self, what: &str, (ours, theirs): (f64, f64), most: f64) {
        self.row(what, [ours, theirs].map(duration), ours / theirs, "×", Target::AtMost(most));
    }

    pub fn against(&self, peer: &str, what: &str, (ours, theirs): (f64, f64), most: f64) {
        self.row(
            what,
            [duration(ours), format!("{peer}: {}", duration(theirs))],
            ours / theirs,
            "×",
            Target::AtMost(most),
        );
        self.bars.borrow_mut().push(Bar { what: what.into(), ours: ours / theirs, target: most });
    }

    pub fn speed_against(&self, peer: &str, what: &str, mebibytes: f64, (ours, theirs): (f64, f64), least: f64) {
        let speed = |milliseconds: f64| format!("{:.0} MiB/s", mebibytes / milliseconds * 1e3);
        self.row(what, [speed(ours), format!("{peer}: {}", speed(theirs))], theirs / ours, "×", Target::AtLeast(least));
        self.bars.borrow_mut().push(Bar { what: what.into(), ours: ours / theirs, target: 1.0 / least });
    }

    pub fn size(&self, what: &str, bytes: f64, most: f64) {
        self.row(what, Default::default(), bytes / 1e6, " MB", Target::AtMost(most));
    }

    /// Each is a time and a peak of memory. The figure is the one of the two that grew more.
    pub fn growth(&self, what: &str, usual: (f64, f64), large: (f64, f64)) {
        let measured = [large, usual].map(|(time, peak)| format!("{}, {}", duration(time), megabytes(peak)));
        self.row(
            &format!("Ten times as much: {what}"),
            measured,
            f64::max(large.0 / usual.0, large.1 / usual.1),
            "×",
            Target::AtMost(10.0),
        );
    }

    pub fn end(&self) -> ExitCode {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("performance.svg");
        std::fs::write(&file, chart(&self.bars.borrow())).unwrap();
        eprintln!("Targets missed: {}. The chart is {}", self.misses.get(), file.display());
        if self.misses.get() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn chart(bars: &[Bar]) -> String {
    const LEFT: f64 = 280.0;
    const PEER: f64 = 250.0;
    let bar = |(row, Bar { what, ours, target }): (usize, &Bar)| {
        let (y, what, colour) =
            (56 + 22 * row, what.replace('`', ""), if ours <= target { "#0f766e" } else { "#c2410c" });
        let (width, tick) = (PEER * ours.min(2.0), LEFT + PEER * target);
        format!(
            r#"<g transform="translate(0 {y})"><text x="230" y="12" text-anchor="end">{what}</text><text x="242" y="12">{ours:.2}</text><rect x="{LEFT}" width="{width:.0}" height="16" fill="{colour}"/><path d="M{tick:.0} -2v20" stroke="black" stroke-width="2"/></g>"#
        ) + "\n"
    };
    let (height, peer, bars) =
        (68 + 22 * bars.len(), LEFT + PEER, bars.iter().enumerate().map(bar).collect::<String>());
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {height}" font-family="sans-serif" font-size="12">
<rect width="800" height="{height}" fill="white"/>
<text x="12" y="22" font-size="14">Mework's time as a fraction of its peer's. Shorter is better, and a tick marks the target.</text>
<text x="{peer}" y="44" text-anchor="middle">the peer</text><path d="M{peer} 48V{height}" stroke="gray" stroke-dasharray="3"/>
{bars}</svg>
"#
    )
}
