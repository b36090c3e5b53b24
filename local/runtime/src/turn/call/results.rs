//! What a model reads after a call. A result that was cut says how to get the rest.

use std::fmt::Write;

use mework_hosts::calls::Looked;
use mework_models::Content as Shown;
use mework_protocol::{
    timeline::CallResult,
    words::{count, shorten},
};
use mework_shared::wire::{
    Changed, ChangedFile, Clipped, Content, Excerpt, Found, How, Knowledge, Lines, Listing, Look, LookKind, Matches,
    Report,
};

use super::refusals;
use crate::pdf;

const MAX_NAMED_FILES: usize = 60;
/// Above anything that an honest agent sends.
pub const MAX_RESULT_BYTES: usize = 200_000;

/// What programs print when they need a terminal for a password.
const PASSWORD_SIGNS: [&str; 8] = [
    "a terminal is required",
    "no tty present",
    "must be run from a terminal",
    "/dev/tty",
    "terminal prompts disabled",
    "password:",
    "password for",
    "permission denied, please try again",
];

/// `next_image` numbers an image.
pub async fn of_look(look: &Look, looked: Looked, next_image: impl FnOnce() -> usize) -> CallResult {
    let path = &look.path;
    let skipped = if let LookKind::Grep(grep) = &look.kind { grep.offset } else { 0 };
    CallResult::ok(match looked {
        Looked::Listing(listing) => of_listing(listing),
        Looked::Found(found) => of_found(found),
        Looked::Matches(matches) => of_matches(matches, skipped),
        Looked::Content(_, Content::Text(lines)) => of_lines(lines),
        Looked::Content(_, Content::Binary { bytes }) => {
            format!("{path} is a binary file of {}.", count(bytes, "byte"))
        }
        Looked::Content(_, Content::Pdf(bytes)) => match (pdf::text(&bytes).await, &look.kind) {
            (Ok(text), &LookKind::Read { first_line, last_line }) => {
                Lines::read(text.as_bytes(), first_line..=last_line, true).map(of_lines).unwrap_or_default()
            }
            (Ok(text), _) => text,
            (Err(error), _) => return CallResult::error(format!("{path} can't be read as a PDF: {error:#}")),
        },
        Looked::Content(_, Content::Image(bytes)) => {
            return match mework_images::reduce(bytes).await {
                Ok((image, (width, height))) => {
                    let text = format!("[Image #{}] {path}, {width}×{height}", next_image());
                    CallResult { content: Shown { text, images: vec![image] }, ..CallResult::default() }
                }
                Err(error) => CallResult::error(format!("{path} can't be read as an image: {error}")),
            };
        }
    })
}

fn of_listing(Listing { lines, complete_depth, cut }: Listing) -> String {
    match lines.join("\n") {
        text if text.is_empty() => "The folder is empty.".into(),
        text if cut => format!("{text}\n[Cut here. Complete to depth {complete_depth}; list a subfolder to see more.]"),
        text => format!("{text}\n[Complete to depth {complete_depth}.]"),
    }
}

fn of_found(Found { paths, ignored_paths, more, gave_up, withheld }: Found) -> String {
    let mut lines: Vec<String> =
        paths.into_iter().chain(ignored_paths.into_iter().map(|path| path + " (ignored)")).collect();
    lines.extend(lines.is_empty().then(|| "No matches.".into()));
    lines.extend(more.then(|| "[There are more. Narrow the pattern or the path.]".into()));
    lines.extend(gave_up.then(|| "[The search stopped after 200000 entries. Narrow the path.]".into()));
    lines.join("\n") + &of_withheld(withheld)
}

fn of_matches(Matches { lines, count: found, more, unreadable, withheld }: Matches, offset: u32) -> String {
    let mut text = if found == 0 { "No matches.".into() } else { of_clipped(lines) };
    if more {
        let _ = write!(text, "\n[There are more. Go on with offset={}.]", offset.saturating_add(found));
    }
    if unreadable > 0 {
        let _ = write!(text, "\n[{} could not be read.]", count(unreadable.into(), "path"));
    }
    text + &of_withheld(withheld)
}

fn of_withheld(paths: u32) -> String {
    match paths {
        0 => String::new(),
        _ => format!("\n[The user's rules or the sandbox kept {} from this search.]", count(paths.into(), "path")),
    }
}

fn of_lines(Lines { first, lines, last_is_cut, more, total }: Lines) -> String {
    let next = first.saturating_add(lines.len() as u64);
    let mut shown: Vec<String> = (first..next).zip(&lines).map(|(number, line)| format!("{number}\t{line}")).collect();
    match total {
        Some(0) => return "The file is empty.".into(),
        Some(total) if lines.is_empty() => return format!("The file has only {}.", count(total, "line")),
        _ => {}
    }
    let last = next.saturating_sub(1);
    shown.extend(
        last_is_cut.then(|| format!("[Line {last} is too long, and was cut. Use grep or a shell for the rest of it.]")),
    );
    let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
    shown.extend(more.then(|| format!("[Lines {first}-{last}{of_total}. Go on with start_line={next}.]")));
    shown.join("\n")
}

fn of_clipped(output: Clipped) -> String {
    match output {
        Clipped::Whole(text) => text,
        Clipped::Spilled { start, end, bytes, file } => {
            let place = file.map_or_else(
                |why| format!("It could not be saved: {why}."),
                |file| format!("Use grep or read on {file}"),
            );
            format!("{start}\n[… The output has {bytes} bytes, and only its start and end are shown. {place} …]\n{end}")
        }
    }
}

/// The model wrote the change, so only people get the diff.
pub fn of_change(Changed { files, diff, passed_over }: &Changed) -> CallResult {
    let mut lines: Vec<String> = files.iter().take(MAX_NAMED_FILES).map(of_changed_file).collect();
    if files.len() > MAX_NAMED_FILES {
        lines.push(format!("Changed {} more.", files.len() - MAX_NAMED_FILES));
    }
    for file in files.iter().filter(|file| file.knowledge == Knowledge::Stale) {
        let name = if files.len() == 1 { "the file" } else { file.named.as_str() };
        lines.push(format!(
            "Warning: {name} had changed since you read it. The edit still matched, but read it again before you rely on the rest."
        ));
    }
    if !passed_over.is_empty() {
        lines.push(format!("[Passed over: {}.]", passed_over.join("; ")));
    }
    CallResult { diff: Some(shorten(diff, MAX_RESULT_BYTES)), ..CallResult::ok(lines.join("\n")) }
}

fn of_changed_file(ChangedFile { named: path, how, .. }: &ChangedFile) -> String {
    match *how {
        How::Created { lines } => format!("Created {path} ({}).", count(lines, "line")),
        How::Overwritten { lines, kept_crlf } => {
            let endings = if kept_crlf { ", keeping its CRLF line endings" } else { "" };
            format!("Replaced {path} ({}{endings}).", count(lines, "line"))
        }
        How::Edited { replacements } => format!("Edited {path} ({}).", count(replacements, "replacement")),
        How::Removed => format!("Removed {path}."),
    }
}

/// For a command that has ended. A failure starts with the exit code.
pub fn of_report(mut report: Report) -> CallResult {
    let exit = report.exit;
    let confined = report.confined.take();
    let clipped = report.output.clone();
    let output = output_of(report);
    let failure = exit.filter(|exit| !exit.success());
    let opening = failure.map(|exit| format!("E{}\n", &exit.to_string()[1..])).unwrap_or_default();
    let mut result = CallResult { is_error: failure.is_some(), ..CallResult::ok(format!("{opening}{output}")) };
    if let Clipped::Spilled { start, end, bytes, file: Ok(file) } = clipped {
        result =
            result.shown_as(format!("{opening}{start}\n[… all {bytes} bytes are in {file} …]\n{}", end.trim_end()));
        result.whole_output = Some(file);
    }
    if let Some(note) = confined.and_then(|confined| refusals::note(&confined, &output, failure.is_some())) {
        let shown = format!("{}\n{}", result.for_user.as_deref().unwrap_or(&result.content.text), note.for_user);
        result.advise(&format!("\n[{}]", note.for_model));
        result = result.shown_as(shown);
    }
    let ending = output[output.floor_char_boundary(output.len().saturating_sub(600))..].to_lowercase();
    if failure.is_some() && PASSWORD_SIGNS.iter().any(|sign| ending.contains(sign)) {
        result.advise("\n[It seems to need a password, which the user can type if you call again with terminal.]");
    }
    result
}

pub fn output_of(report: Report) -> String {
    match of_clipped(report.output).trim_end_matches(['\r', '\n']) {
        "" => "(no output)".into(),
        output => output.into(),
    }
}

pub fn of_excerpt(Excerpt { text, from, to, total, exit }: Excerpt) -> String {
    let state = exit.map_or("Still running".into(), |exit| format!("Ended with {exit}"));
    format!("{text}\n[{state}. Bytes {from}-{to} of {total}; go on with offset={to}.]").trim_start_matches('\n').into()
}
