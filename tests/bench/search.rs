//! `grep` and `find` in real source: that of Mework's own dependencies.

use std::process::{Command, Stdio};

use mework_testkit::{Running, run};
use serde_json::json;

use crate::{
    Bench,
    measure::{medians, time},
};

const FILES: usize = 50_000;
/// Both match little, so neither side can stop early or is slowed by its output.
const PATTERN: &str = r"fn \w+_keepalive";
const GLOB: &str = "*keepalive*";

impl Bench<'_> {
    pub fn search(&self) {
        self.bring_source();
        let _master = self.connect_both(std::time::Duration::ZERO);
        let grep = |path: &str| self.tool("grep", json!({"pattern": PATTERN, "path": path}));
        let find = |path: &str| self.tool("find", json!({"pattern": GLOB, "path": path}));
        let rg = |arguments: String| self.shared_ssh(&["devbox", &format!("cd project; rg --hidden {arguments} 1")]);
        let (rg_grep, rg_find) = (|| rg(format!("-n '{PATTERN}'")), || rg(format!("--files -g '{GLOB}'")));
        let lines = |mut command: Command| run(&mut command).lines().filter(|line| line.contains("keepalive")).count();
        assert_eq!([lines(grep("1")), lines(find("1"))], [lines(rg_grep()), lines(rg_find())]);
        self.report.against("`rg`", "`grep` in 50,000 files", medians(11, || time(grep("1")), || time(rg_grep())), 1.1);
        self.report.against("`rg`", "`find` in 50,000 files", medians(11, || time(find("1")), || time(rg_find())), 1.1);

        self.host.sh("mkdir 10; for copy in $(seq 10); do cp -al 1 10/$copy; done");
        let nothing =
            |size: usize| self.tool("grep", json!({"pattern": r"fn \w+_nowhere_at_all", "path": size.to_string()}));
        self.growth("`grep`", nothing);
    }

    /// Into `~/project/1`, as often as it takes.
    fn bring_source(&self) {
        let list = "cd \"${CARGO_HOME:-$HOME/.cargo}/registry/src\"; find . -type f -size -200k \\( -name '*.rs' -o -name '*.[ch]' \\) | sort";
        let files = run(Command::new("sh").args(["-ec", list]));
        let files: Vec<&str> = files.lines().collect();
        for (copy, first) in (0..FILES).step_by(files.len()).enumerate() {
            let names = files[..files.len().min(FILES - first)].join("\n");
            let mut pack = Command::new("sh");
            pack.args(["-ec", "tar -C \"${CARGO_HOME:-$HOME/.cargo}/registry/src\" -cT -"]).stdout(Stdio::piped());
            let archive = Running::start(&mut pack).with_input(names).finish().exits(0).bytes;
            self.host
                .start_script(&format!("git init -q; mkdir -p 1/{copy}; tar -xC 1/{copy}"))
                .with_input(archive)
                .finish()
                .ok();
        }
        assert_eq!(self.host.sh("find 1 -type f | wc -l"), FILES.to_string());
    }
}
