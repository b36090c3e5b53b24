//! The catalog: each level's entries, what it has in use besides, and what is left out.

use std::io;

use console::Style;
use mework_protocol::{
    catalog::{CatalogEntry, Other, OtherKind, OtherState, Section, Status},
    words,
};

use crate::terminal::print_styled;

const MAX_NAME_COLUMNS: usize = 40;
const MAX_DETAIL_CHARS: usize = 90;

struct Row<'a> {
    is_ticked: bool,
    name: String,
    about: String,
    is_a_fault: bool,
    notes: &'a [String],
}

pub fn print(sections: &[Section]) -> io::Result<()> {
    for Section { machine, path, workspace, error, entries, others } in sections {
        let title = match workspace {
            None => "Global".into(),
            Some(number) if sections.len() > 2 => format!("Workspace {number}"),
            Some(_) => "Workspace".to_owned(),
        };
        print_styled(&format!("{title}: {path} · {machine}"), |_| Style::new().bold())?;
        for line in error.iter().flat_map(|error| error.lines()) {
            print_styled(&format!("  {line}"), |_| Style::new().red())?;
        }
        let others_that_are = |state| others.iter().filter(move |other| other.state == state).map(row_of_other);
        print_rows(entries.iter().map(row_of_entry).chain(others_that_are(OtherState::Used)).collect())?;
        let groups =
            [(OtherState::NotAccepted, "Not accepted (`mework catalog use`):"), (OtherState::LeftOut, "Left out:")];
        for (state, heading) in groups.into_iter().filter(|(state, _)| others.iter().any(|other| other.state == *state))
        {
            print_styled(&format!("  {heading}"), |_| Style::new().bold())?;
            print_rows(others_that_are(state).collect())?;
        }
        if entries.is_empty() && others.is_empty() && error.is_none() {
            print_styled("  (nothing)", |_| Style::new().dim())?;
        }
    }
    Ok(())
}

pub fn print_left_out(others: &[Other]) -> io::Result<()> {
    print_rows(others.iter().map(row_of_other).collect())
}

/// `agent:critic`, or a file's name alone.
pub fn name_of(kind: OtherKind, name: &str) -> String {
    match kind {
        OtherKind::Agent => format!("agent:{name}"),
        _ => name.into(),
    }
}

fn row_of_entry(entry: &CatalogEntry) -> Row<'_> {
    let lock = entry.lock.map(|mark| format!("({mark:?}) ").to_lowercase()).unwrap_or_default();
    let about = match (entry.status, &entry.cause) {
        (Status::Available, _) | (_, None) => words::headline(&entry.detail, MAX_DETAIL_CHARS),
        (status, Some(cause)) => format!("{}: {cause}", format!("{status:?}").to_lowercase()),
    };
    let is_a_fault = entry.status != Status::Available;
    Row { is_ticked: entry.selected, name: entry.reference(), about: lock + &about, is_a_fault, notes: &entry.notes }
}

fn row_of_other(other: &Other) -> Row<'_> {
    let is_left_out = other.state == OtherState::LeftOut;
    Row {
        is_ticked: other.state == OtherState::Used,
        name: name_of(other.kind, &other.name),
        about: if is_left_out { other.detail.clone() } else { words::headline(&other.detail, MAX_DETAIL_CHARS) },
        is_a_fault: is_left_out && !matches!(other.kind, OtherKind::File | OtherKind::Key | OtherKind::Entry),
        notes: &other.notes,
    }
}

fn print_rows(rows: Vec<Row>) -> io::Result<()> {
    let widths = rows.iter().map(|row| console::measure_text_width(&row.name));
    let width = widths.max().unwrap_or(0).min(MAX_NAME_COLUMNS);
    for Row { is_ticked, name, about, is_a_fault, notes } in rows {
        let name = console::pad_str(&name, width, console::Alignment::Left, None);
        let line = format!("{} {name}  {about}", if is_ticked { '✓' } else { ' ' }).replace('\n', " ");
        print_styled(line.trim_end(), |_| if is_a_fault { Style::new().yellow() } else { Style::new() })?;
        for note in notes {
            print_styled(&format!("    · {}", words::on_one_line(note)), |_| Style::new().dim())?;
        }
    }
    Ok(())
}
