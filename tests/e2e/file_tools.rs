use std::io::Cursor;

use base64::prelude::*;
use mework_testkit::{Direction, Protocol, assert_has, assert_lacks};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::scene::*;

fn with_tree() -> Scene {
    let scene = Scene::new();
    scene.host.sh(
        "mkdir -p .git src/deep/er out .config; echo out/ >.gitignore; echo needle >.git/HEAD
         printf 'one\\nneedle two\\r\\n' >src/a.rs; echo needle >src/deep/er/b.rs; echo needle >out/c.rs; echo needle >.config/d
         printf 'needle\\0' >blob; mkdir ../elsewhere; echo needle >../elsewhere/e.rs; ln -s ../elsewhere link",
    );
    scene
}

#[test]
fn ls_goes_level_by_level_and_marks_what_it_does_not_enter() {
    let scene = with_tree();
    let expected = ".config/\n.gitignore\nblob\nlink -> ../elsewhere\nout/ (ignored)\nsrc/\n.config/d\nsrc/a.rs\nsrc/deep/\n[Complete to depth 2.]";
    assert_eq!(scene.tool("ls", json!({"path": "."})).ok(), expected);
    assert_has!(scene.tool("ls", json!({"path": "out"})).ok(), "out/c.rs");
    assert_eq!(scene.tool("LS", json!({"path": "."})).ok(), expected, "a name is read as a model's is");

    scene.host.sh(
        "rm -r .git; mkdir -p node_modules/x many; cd many; seq -f 'a-rather-long-file-name-%g' 3000 | xargs touch",
    );
    let cut = scene.tool("ls", json!({"depth": 5})).ok();
    assert_has!(cut, "node_modules/ (ignored)", "Cut here. Complete to depth 1");
    assert!(cut.chars().count() <= 40_000);
}

#[test]
fn find_matches_names_and_paths_with_ignored_ones_last() {
    let scene = with_tree();
    let find = |pattern: &str| scene.tool("find", json!({"pattern": pattern})).ok();
    assert_eq!(find("*.rs"), "src/a.rs\nsrc/deep/er/b.rs\nout/c.rs (ignored)");
    assert_eq!(find("src/*b.rs"), "src/deep/er/b.rs");
    assert_eq!(find("*.RS"), "No matches.");
    scene.host.sh("seq 150 | xargs touch");
    assert_eq!(find("[0-9]*").lines().count(), 101);
    assert_has!(scene.tool("find", json!({"pattern": "[a"})).fails(1), "SSH: devbox", "unclosed");
}

#[test]
fn grep_skips_ignored_binary_and_linked_files_and_pages_in_a_stable_order() {
    let scene = with_tree();
    assert_eq!(
        scene.tool("grep", json!({"pattern": "needle"})).ok(),
        ".config/d:1:needle\nsrc/a.rs:2:needle two\nsrc/deep/er/b.rs:1:needle"
    );
    assert_eq!(scene.tool("grep", json!({"pattern": "two$"})).ok(), "src/a.rs:2:needle two");
    assert_eq!(scene.tool("grep", json!({"pattern": "needle", "path": "out"})).ok(), "out/c.rs:1:needle");
    let page = scene.tool("grep", json!({"pattern": "needle", "limit": 1, "offset": 1})).ok();
    assert_eq!(page, "src/a.rs:2:needle two\n[There are more. Go on with offset=2.]");
    assert_has!(scene.tool("grep", json!({"pattern": "("})).fails(1), "not a valid regex");

    scene.host.sh("chmod 0 src/a.rs");
    assert_has!(scene.tool("grep", json!({"pattern": "needle"})).ok(), "b.rs:1:needle", "1 path could not be read");
}

#[test]
fn long_grep_output_is_cut_by_line_and_spills_to_a_file_that_needs_no_card() {
    let scene = Scene::new();
    scene.host.write("wide", format!("{}\n", "é".repeat(900)).repeat(100));
    let _run = scene.start_run(&[]);
    scene.model.then(mework_testkit::call("grep", json!({"pattern": "é"})));
    let spilled = scene.model.wait_for_request(2).results.remove(0);
    assert!(
        spilled.starts_with(&format!("wide:1:{}…\n", "é".repeat(500))) && spilled.chars().count() < 31_000,
        "{spilled}"
    );
    let file = spilled.split_whitespace().find(|word| word.starts_with("/tmp/")).unwrap();
    scene.model.then(mework_testkit::call("read", json!({"path": file, "start_line": 100})));
    assert_has!(scene.model.wait_for_request(3).last_result(), "100\twide:100:é");
}

#[test]
fn read_says_where_to_go_on_and_stays_small_whatever_the_file() {
    let scene = Scene::new();
    scene.host.sh("seq 9000 >lines; touch empty; mkfifo pipe; printf 'a\\0b' >blob; head -c 50000000 /dev/zero | tr '\\0' x >wide; printf '\\nnext' >>wide");
    let read = |arguments| scene.tool("read", arguments);
    assert!(
        read(json!({"path": "lines"}))
            .ok()
            .ends_with("2000\t2000\n[Lines 1-2000 of 9000. Go on with start_line=2001.]")
    );
    assert_has!(read(json!({"path": "lines", "end_line": 9000})).ok(), "start_line=5001");
    assert_eq!(read(json!({"path": "lines", "start_line": 8999})).ok(), "8999\t8999\n9000\t9000");
    assert_eq!(read(json!({"path": "lines", "start_line": 9001})).ok(), "The file has only 9000 lines.");
    assert_eq!(read(json!({"path": "empty"})).ok(), "The file is empty.");
    assert_eq!(read(json!({"path": "blob"})).ok(), "blob is a binary file of 3 bytes.");
    assert_has!(read(json!({"path": "pipe"})).fails(1), "not a regular file");
    assert_has!(read(json!({"path": "/dev/zero"})).fails(1), "not a regular file");
    assert_has!(read(json!({"path": "nope"})).fails(1), "SSH: devbox: nope: No such file");

    let wide = read(json!({"path": "wide"})).ok();
    assert!(wide.len() < 3_000);
    assert_has!(wide, "Line 1 is too long", "start_line=2");
    assert_eq!(read(json!({"path": "wide", "start_line": 2})).ok(), "2\tnext");
    scene.host.write("dense", format!("{}\n", "é".repeat(100)).repeat(1_000));
    assert!(read(json!({"path": "dense"})).ok().len() <= 60 * 1024);
}

#[test]
fn an_edit_changes_no_byte_outside_its_match() {
    let scene = Scene::new();
    for (before, after) in [
        (&b"a\r\nold\r\nline\r\nz\r\n"[..], &b"a\r\nnew\r\ntwo\r\nlines\r\nz\r\n"[..]),
        (b"a\r\nb\rc\nold\nline\r\nno newline", b"a\r\nb\rc\nnew\ntwo\nlines\r\nno newline"),
        (b"\xef\xbb\xbfold\nline", b"\xef\xbb\xbfnew\ntwo\nlines"),
    ] {
        scene.host.write("f", before);
        assert_has!(
            scene.tool("edit", json!({"path": "f", "old_text": "old\nline", "new_text": "new\ntwo\nlines"})).ok(),
            "\n+two\n"
        );
        assert_eq!(scene.host.read("f").escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn a_file_in_another_encoding_can_be_read_and_is_never_damaged() {
    let scene = Scene::new();
    let utf16: Vec<u8> = "\u{feff}café old\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, shown) in [(&b"caf\xe9 old\n"[..], "1\tcaf\u{fffd} old"), (&utf16, "1\tcafé old")] {
        scene.host.write("f", bytes);
        assert_eq!(scene.tool("read", json!({"path": "f"})).ok(), shown);
        assert_has!(
            scene.tool("edit", json!({"path": "f", "old_text": "old", "new_text": "new"})).fails(1),
            "not UTF-8"
        );
        assert_has!(scene.tool("write", json!({"path": "f", "content": "new"})).fails(1), "not UTF-8");
        assert_eq!(scene.host.read("f"), bytes);
    }
    scene.host.write("f", "\u{feff}a\r\nb\r\n");
    assert_eq!(scene.tool("read", json!({"path": "f"})).ok(), "1\ta\n2\tb");
    assert_has!(scene.tool("write", json!({"path": "f", "content": "c\nd\n"})).ok(), "keeping its CRLF");
    assert_eq!(scene.host.read("f"), "\u{feff}c\r\nd\r\n".as_bytes());
}

#[test]
fn a_change_through_a_link_keeps_the_link_and_the_mode() {
    let scene = Scene::new();
    scene.host.sh("mkdir bin; echo 'echo old' >bin/real.sh; chmod 750 bin/real.sh; ln -s bin/real.sh run; echo x >locked; chmod 444 locked");
    scene.results_of(
        &["--allow", "edit"],
        [read("run"), edit("run", "old", "new"), edit("bin/real.sh", "new", "newer")],
    );
    assert_eq!(
        scene.host.sh("./run; readlink run; stat -c %a bin/real.sh; ls -A bin"),
        "newer\nbin/real.sh\n750\nreal.sh"
    );

    scene.tool("write", json!({"path": "new/folder/file", "content": "x"})).ok();
    assert_eq!(scene.host.sh("stat -c %a new/folder/file"), "644");
    assert_has!(scene.tool("write", json!({"path": "locked", "content": "y"})).fails(1), "Permission denied");
}

#[test]
fn an_edit_needs_exactly_one_match_and_a_write_has_a_limit() {
    let scene = Scene::new();
    scene.host.write("f", "x\ny\nx\n");
    let edit = |old: &str, all: bool| {
        scene.tool("edit", json!({"path": "f", "old_text": old, "new_text": "z", "replace_all": all}))
    };
    assert_has!(edit("x", false).fails(1), "matches 2 times, first at lines 1 and 3");
    assert_has!(edit("w", false).fails(1), "not found");
    assert_has!(edit("x", true).ok(), "2 replacements");

    scene.host.sh("seq 100 >lines");
    let diff = scene.tool("edit", json!({"path": "lines", "old_text": "50\n", "new_text": "x\ny\n"})).ok();
    assert_has!(diff, "--- lines\n+++ lines\n@@ -47,7 +47,8 @@\n 47\n 48\n 49\n-50\n+x\n+y\n 51\n");

    let most = "x".repeat(16 << 20);
    assert_has!(scene.tool("write", json!({"path": "big", "content": most.clone() + "x"})).fails(1), "16 MiB");
    scene.tool("write", json!({"path": "big", "content": most})).ok();
    assert_eq!(scene.host.sh("wc -c <big"), (16 << 20).to_string());
}

#[test]
fn a_tool_call_is_one_round_trip() {
    let scene = Scene::new();
    let (network, text) = (&scene.host.network, "some text\n".repeat(500));
    scene.host.write("f", text.clone());
    scene.host.sh("seq -f 'file-%g' 1000 1400 | xargs touch");
    scene.laptop.mework(&["connect", "devbox"]).ok();
    for (tool, arguments) in [
        ("ls", json!({})),
        ("find", json!({"pattern": "file-*"})),
        ("grep", json!({"pattern": "some"})),
        ("read", json!({"path": "f"})),
        ("write", json!({"path": "g", "content": text})),
        ("edit", json!({"path": "g", "old_text": "some", "new_text": "more", "replace_all": true})),
        ("bash", json!({"command": "cat f"})),
    ] {
        // The answer leaves the host before anything from it has arrived, and then arrives with nothing more sent.
        let before = network.bytes(Direction::FromHost);
        network.hold(Direction::FromHost, true);
        let call = scene.laptop.start(&["tool", PROJECT, tool, &arguments.to_string()]);
        network.wait_for_bytes(Direction::FromHost, before + 900);
        network.hold(Direction::ToHost, true);
        network.hold(Direction::FromHost, false);
        assert_lacks!(call.finish().exits(0).stderr, "reconnect");
        network.hold(Direction::ToHost, false);
    }
}

#[test]
fn a_remote_image_reaches_the_model_reduced_over_each_protocol() {
    let mut rng = StdRng::seed_from_u64(7);
    let mut png = Vec::new();
    image::RgbImage::from_fn(2_400, 90, |_, _| image::Rgb(rng.random()))
        .write_to(&mut Cursor::new(&mut png), image::ImageFormat::Png)
        .unwrap();
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.host.write("wide.png", png.clone());
        scene.host.write("broken.png", &png[..200]);
        let results = scene.results_of(&[], [together([read("wide.png"), read("broken.png")])]);
        assert_eq!(results[0], "[Image #1] wide.png, 2400×90");
        assert_has!(results[1], "can't be read as an image");

        let body = scene.model.last_request().body.to_string();
        let sent = BASE64_STANDARD.decode(body[body.find("/9j/").unwrap()..].split('"').next().unwrap()).unwrap();
        assert!(sent.len() <= 500_000);
        assert_eq!(image::load_from_memory(&sent).unwrap().width(), 2_000);
    }
}
