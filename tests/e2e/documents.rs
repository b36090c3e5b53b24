//! Notebooks and PDFs.

use mework_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::scene::*;

#[test]
fn a_notebook_is_read_by_cell_and_stays_valid_when_edited() {
    let scene = Scene::new();
    let picture = json!({"output_type": "display_data", "metadata": {}, "data": {"image/png": "QUFBQUFB"}});
    let printed = json!({"output_type": "stream", "name": "stdout", "text": ["1\n"]});
    let before = json!({"nbformat": 4, "nbformat_minor": 5, "metadata": {"kept": true}, "cells": [
        {"cell_type": "markdown", "id": "a", "metadata": {}, "source": "# Größe"},
        {"cell_type": "code", "id": "b", "metadata": {}, "execution_count": 1, "outputs": [printed, picture],
         "source": ["x = 1\n", "print(x)"]},
    ]});
    scene.host.write("n.ipynb", format!("{before:#}"));
    let calls = [
        read("n.ipynb"),
        edit("n.ipynb", "x = 1\nprint(x)", "x = \"a\\tb\"\nprint(x)\n[new cell: code]\ny = 2"),
        edit("n.ipynb", "[cell 1: markdown]\n# Größe\n", ""),
        edit("n.ipynb", "\"kept\": true", "\"kept\": tru"),
    ];
    let results = scene.results_of(FULL, calls);
    assert_has!(results[0], "[cell 1: markdown]", "# Größe", "[cell 2: code]", "[output]", "[image/png]");
    assert_lacks!(results[0], "QUFB");
    assert_has!(results[3], "would leave the notebook invalid");

    let after: Value = serde_json::from_slice(&scene.host.read("n.ipynb")).unwrap();
    let [changed, new] = &after["cells"].as_array().unwrap()[..] else { panic!("{results:#?} left {after:#}") };
    assert_eq!((&changed["id"], &changed["source"]), (&json!("b"), &json!(["x = \"a\\tb\"\n", "print(x)"])));
    assert_eq!((&new["source"], &new["outputs"], new["id"].is_string()), (&json!(["y = 2"]), &json!([]), true));
    assert_eq!(after["metadata"], before["metadata"]);
}

/// With one line of text on each page.
fn pdf(pages: &[&str]) -> String {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    for text in pages {
        let stream = format!("BT /F1 12 Tf 72 700 Td ({text}) Tj ET");
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >> /Contents {} 0 R >>",
            objects.len() + 2
        ));
        objects.push(format!("<< /Length {} >>\nstream\n{stream}\nendstream", stream.len()));
    }
    let size = objects.len() + 1;
    let mut file = String::from("%PDF-1.4\n");
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[test]
fn a_pdf_is_read_as_text_by_page_and_one_without_any_says_why() {
    let scene = Scene::new();
    scene.host.write("paper.pdf", pdf(&["First words", "Last words"]));
    scene.host.write("scan.pdf", pdf(&[""]));
    scene.host.write("torn.pdf", &pdf(&["First words"])[..100]);
    let results = scene.results_of(&[], [read("paper.pdf"), read("scan.pdf"), read("torn.pdf")]);
    assert_has!(results[0], "1\t[page 1]", "2\tFirst words", "3\t[page 2]", "4\tLast words");
    assert_has!(results[1], "it may be a scan");
    assert_has!(results[2], "torn.pdf can't be read as a PDF: it is damaged");
}

#[test]
fn write_does_not_save_a_notebook_as_read_shows_it() {
    let scene = Scene::new();
    assert_has!(scene.results_of(FULL, [write("n.ipynb", "[cell 1: code]\nx = 1\n")])[0], "use edit");
    assert_eq!(scene.host.sh("ls"), "");
}
