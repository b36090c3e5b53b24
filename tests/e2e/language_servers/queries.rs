//! Each action of `lsp`, answered by real servers. Before each name that is asked about stands text whose length differs in
//! bytes, in characters and in UTF-16.

use mework_testkit::{assert_has, assert_lacks, eventually};

use super::*;

/// Puts a question while the link is down, and checks that the same server answers it.
#[track_caller]
fn across_a_cut_link(scene: &Scene, talk: &Talk, question: Reply) -> String {
    let servers = || scene.jobs().into_iter().filter(|job| job["kind"] == "lsp").map(|job| job["id"].clone());
    let before: Vec<Value> = servers().collect();
    assert_eq!(before.len(), 1);
    let asked = scene.model.request_count();
    let run = scene.laptop.start(&["run", "-c", &talk.id, "once more"]);
    scene.model.wait_for_request(asked + 1);
    scene.host.network.go_down();
    scene.model.then(question).then(say("Done."));
    run.stderr.wait_for("reconnecting");
    scene.host.network.restore();
    run.finish().ok();
    assert_eq!(servers().collect::<Vec<_>>(), before);
    scene.model.last_request().last_result().into()
}

#[test]
fn clangd_answers_each_question() {
    let scene = with_servers();
    scene.host.write("shape.h", "struct Shape {\n  virtual int area() = 0;\n};\nint twice(int side);\n");
    scene.host.write(
        "größe x.cpp",
        "#include \"shape.h\"\nstruct Square : Shape {\n  int area() override { return 4; }\n};\n\
         /* 😀é */ int twice(int side) { return 2 * side; }\nint main() {\n  /* 😀😀😀😀😀😀 é中 */ return twice(1);\n}\n\
         int broken() { return missing; }\n",
    );
    let path = "größe x.cpp";
    let build = json!([{"directory": "/home/tester/project", "file": path, "arguments": ["c++", "-c", path]}]);
    scene.host.write("compile_commands.json", build.to_string());
    let talk = scene.talk(FULL);
    let definition = "größe x.cpp:5: /* 😀é */ int twice(int side) { return 2 * side; }";
    assert_eq!(result(&talk, ask("definition", path, 7, "twice")), definition);
    let references = across_a_cut_link(&scene, &talk, ask("references", path, 7, "twice"));
    assert_has!(references, definition, "größe x.cpp:7: ", "shape.h:4: int twice(int side);");
    assert_has!(result(&talk, ask("hover", path, 7, "twice")), "int twice(int side)");
    assert_has!(result(&talk, about_file("symbols", path)), ":3: int area() override { return 4; } [method area]");
    assert_has!(result(&talk, ask("symbols", path, 0, "Shape")), "shape.h:1: struct Shape {");
    assert_has!(result(&talk, ask("implementations", path, 2, "Shape")), ":2: struct Square");
    assert_has!(result(&talk, ask("callers", path, 5, "twice")), "return twice(1); [in main]");
    assert_has!(result(&talk, about_file("diagnostics", path)), ":9: error: Use of undeclared identifier 'missing'");
    assert_has!(result(&talk, rename(path, 7, "twice", "doubled")), "Edited größe x.cpp (2 replacements)");
    assert_has!(
        scene.host.sh("cat *.cpp *.h"),
        "😀é */ int doubled(int",
        "é中 */ return doubled(1)",
        "\nint doubled(int side);"
    );
}

#[test]
fn pyright_answers_each_question() {
    let scene = with_servers();
    scene.host.write("shapes.py", "\u{feff}def twice(side: int) -> int:\r\n    return 2 * side\r\n");
    scene.host.write(
        "main.py",
        "from shapes import twice\n\ndef main():\n    print('😀😀😀😀😀😀 é中', twice(1))\n    return missing\n",
    );
    let talk = scene.talk(FULL);
    assert_eq!(result(&talk, ask("definition", "main.py", 4, "twice")), "shapes.py:1: def twice(side: int) -> int:");
    let references = across_a_cut_link(&scene, &talk, ask("references", "main.py", 4, "twice"));
    assert_has!(references, "main.py:1: from", "main.py:4: print", "shapes.py:1: def");
    assert_has!(result(&talk, ask("hover", "main.py", 3, "twice")), "(side: int) -> int", "the twice on line 4");
    assert_eq!(result(&talk, about_file("symbols", "main.py")), "main.py:3: def main(): [function main]");
    assert_has!(result(&talk, ask("callers", "shapes.py", 1, "twice")), "twice(1)) [in main]");
    assert_has!(result(&talk, ask("implementations", "main.py", 4, "twice")), "pyright: it can't do that");
    assert_has!(result(&talk, about_file("diagnostics", "main.py")), "main.py:5: error: \"missing\" is not defined");
    assert_has!(result(&talk, ask("hover", "main.py", 4, "thrice")), "doesn't have the word thrice");
    assert_has!(result(&talk, rename("main.py", 3, "twice", "doubled")), "The nearest that has it is 4");
    assert_lacks!(result(&talk, rename("main.py", 4, "twice", "doubled")), "New errors");
    assert_has!(scene.host.sh("cat main.py"), "import doubled", "é中', doubled(1))");
    assert_eq!(
        scene.host.read("shapes.py"),
        "\u{feff}def doubled(side: int) -> int:\r\n    return 2 * side\r\n".as_bytes()
    );

    // The server hears of a file that somebody else has made.
    scene.host.write("other.py", "import shapes\nshapes.doubled(3)\n");
    eventually(|| result(&talk, ask("references", "shapes.py", 1, "doubled")).contains("other.py:2"), true);
    scene.host.sh("rm other.py");
    eventually(|| result(&talk, ask("references", "shapes.py", 1, "doubled")).contains("other.py"), false);
}

#[test]
fn rust_analyzer_answers_each_question() {
    let scene = with_servers();
    scene.host.write("Cargo.toml", "[package]\nname = \"shapes\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    scene.host.write(
        "src/shape.rs",
        "pub trait Shape {}\npub struct Square;\nimpl Shape for Square {}\npub fn twice(side: u32) -> u32 {\n    side\n}\n",
    );
    let path = "src/lib.rs";
    scene.host.write(path, "pub mod shape;\npub fn run() -> u32 {\n    /* 😀😀😀😀😀😀 é中 */ shape::twice(1)\n}\n");
    let talk = scene.talk(FULL);
    assert_eq!(
        result(&talk, ask("definition", path, 3, "shape::twice")),
        "src/shape.rs:4: pub fn twice(side: u32) -> u32 {"
    );
    let references = across_a_cut_link(&scene, &talk, ask("references", path, 3, "twice"));
    assert_has!(references, "src/lib.rs:3: ", "src/shape.rs:4: ");
    assert_has!(result(&talk, ask("hover", path, 3, "twice")), "pub fn twice(side: u32) -> u32");
    assert_has!(result(&talk, about_file("symbols", "src/shape.rs")), ":2: pub struct Square; [struct Square]");
    assert_has!(result(&talk, ask("implementations", "src/shape.rs", 1, "Shape")), ":3: impl Shape for Square {}");
    assert_has!(result(&talk, ask("callers", "src/shape.rs", 4, "twice")), "shape::twice(1) [in run]");
    assert_has!(result(&talk, rename(path, 3, "twice", "doubled")), "Edited src/lib.rs", "Edited src/shape.rs");
    assert_has!(scene.host.sh("cat src/*"), "é中 */ shape::doubled(1)", "pub fn doubled(");
    assert_eq!(result(&talk, about_file("diagnostics", path)), "No errors or warnings.");

    // Only `cargo check` finds this one.
    allow_late_errors(&scene);
    let request = talk.turn("break it", [edit(path, "(1)", "(missing)"), about_file("diagnostics", path)]);
    assert_has!(request.last_result(), "src/lib.rs:3: error: cannot find value `missing`");
    // A command's change to a file that the server doesn't have open is checked too.
    scene.host.write("src/late.rs", "");
    let request =
        talk.turn("mend it", [edit(path, "(missing)\n}", "(1)\n}\nmod late;"), about_file("diagnostics", path)]);
    assert_eq!(request.last_result(), "No errors or warnings.");
    scene.host.write("src/late.rs", "pub fn late() { absent() }\n");
    eventually(|| talk.turn("look", [about_file("diagnostics", path)]).holds("have errors too: src/late.rs"), true);
}

#[test]
fn a_rename_across_thirty_files_is_one_call_one_card_and_one_undo() {
    let scene = with_servers();
    scene.host.sh(&format!(
        "echo 'def twice(side): return 2 * side' >shapes.py; echo 'twice = 0' >unrelated.py; \
         for n in $(seq 29); do printf 'import shapes\\nshapes.twice(%s)\\n' $n >use$n.py; done; {REPOSITORY}"
    ));
    scene.model.then(rename("shapes.py", 1, "twice", "doubled")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&["--allow", "lsp"]);
    assert_has!(terminal.answer("Allow?", "y\r"), "30 files");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 1);
    assert_eq!(scene.host.sh("grep -l doubled *.py | wc -l; grep twice *.py"), "30\nunrelated.py:twice = 0");
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("git status --short"), "");
}

#[test]
fn a_rename_does_not_guess_the_symbol_and_says_where_the_old_name_is_left() {
    let scene = with_servers();
    let classes = "class A:\n  def run(self): pass\nclass B:\n  def run(self): pass\n";
    scene.host.write("a.py", format!("{classes}A().run(); B().run()\n"));
    let talk = scene.talk(FULL);
    assert_has!(result(&talk, rename("a.py", 5, "run", "go")), "for different things");
    assert_has!(result(&talk, rename("a.py", 5, "B().run", "1 bad")), "not a name");
    assert_has!(result(&talk, rename("a.py", 5, "B().run", "go")), "still have run:]\na.py");
    assert_eq!(scene.host.sh("tail -1 a.py"), "A().run(); B().go()");
}

#[test]
fn rules_about_paths_bind_a_servers_answers_and_its_renames() {
    let scene = with_servers();
    scene.host.sh("echo 'def twice(): pass' >a.py; echo 'import a; a.twice() # SECRET' >kept.py");
    let talk = scene.talk(&[FULL, &["--deny", "read:kept.py"]].concat());
    let references = result(&talk, ask("references", "a.py", 1, "twice"));
    assert_eq!(references, "a.py:1: def twice(): pass\n[The user's rules or the sandbox keep back 1 place.]");
    for options in [&["--deny", "edit:kept.py"][..], &["--deny", "edit"], &["--plan"]] {
        let results = scene.results_of(&[FULL, options].concat(), [rename("a.py", 1, "twice", "doubled")]);
        assert_has!(results.last().unwrap(), if options == ["--plan"] { "Plan mode" } else { "Denied" });
    }
    assert_lacks!(scene.host.sh("cat *.py"), "doubled");

    scene.host.write("alone.py", "def thrice(): pass\n");
    let renamed = result(&talk, rename("alone.py", 1, "thrice", "tripled"));
    assert_has!(renamed, "No thrice is left, unless");
    assert_lacks!(renamed, "still have");
}

#[test]
fn the_editor_starts_a_server_only_when_told_and_gets_problems_and_definitions() {
    let scene = with_servers();
    scene.host.write("a.c", "int one;\nint two(void) { return /* 😀 */ one + missing; }\n");
    let talk = scene.talk(&[]);
    let host = talk.view()["workspaces"][0]["host"].take();
    let path = "/home/tester/project/a.c";
    let check = |start: bool| talk.api("check_file", json!({"host": host, "path": path, "start": start}));
    assert_eq!(check(false), json!({"server": "clangd", "is_running": false, "is_indexing": false, "problems": []}));
    assert_eq!(check(true)["problems"][0]["start"], json!({"line": 1, "column": 38}));
    assert_eq!(
        talk.api("find_definition", json!({"host": host, "path": path, "position": {"line": 1, "column": 32}})),
        json!({"path": path, "position": {"line": 0, "column": 4}})
    );
}
