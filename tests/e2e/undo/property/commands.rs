//! Random shell commands. Their few names make them run into each other, and many of them fail.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

const FOLDERS: [&str; 7] = ["d", "e", "d/sub", "uploads", "d/uploads", "e/uploads", "node_modules"];
const NAMES: [&str; 6] = ["a", "b", ".env", "big", "x.log", "$(printf 'caf\\351')"];
const GIT: &str = "git -c user.name=t -c user.email=t@t";

pub fn set_up(random: &mut StdRng) -> String {
    let mut script = String::from(
        "mkdir -p d/sub d/uploads uploads node_modules; printf '.env\\n*.log\\nuploads\\nnode_modules\\nbig\\n' >.gitignore; \
         for name in a b .env big x.log d/a d/big d/sub/b d/uploads/a uploads/b node_modules/a; do echo was $name >$name; done; \
         truncate -s 17M big d/big; chmod 600 .env; ",
    );
    if random.random_bool(0.8) {
        script += &format!(
            "git init -qb main; git add -A; {GIT} commit -qm 1; git switch -qc other; echo other >b; mkdir e; echo e >e/a; \
             git add -A; {GIT} commit -qm 2; git switch -q main; "
        );
    }
    if random.random_bool(0.3) {
        script += "ln a d/b; ";
    }
    script + "true"
}

/// One that a tool can be given too.
pub fn plain_file(random: &mut StdRng) -> String {
    let name = NAMES[..5].choose(random).unwrap();
    if random.random_bool(0.5) { name.to_string() } else { format!("{}/{name}", FOLDERS.choose(random).unwrap()) }
}

fn file(random: &mut StdRng) -> String {
    if random.random_bool(0.1) { NAMES[5].into() } else { plain_file(random) }
}

fn path(random: &mut StdRng) -> String {
    if random.random_bool(0.35) { FOLDERS.choose(random).unwrap().to_string() } else { file(random) }
}

/// `text` is used nowhere else. `outside` is a folder with the files `1`, `2` and `3`.
pub fn command(random: &mut StdRng, text: &str, outside: &str) -> String {
    let one = path(random);
    let other = path(random);
    let file = file(random);
    let folder = FOLDERS.choose(random).unwrap();
    let git = [
        format!("git add -A; {GIT} commit -m {text}"),
        "git switch other || git switch main".into(),
        format!("git mv {one} {other}"),
        format!("{GIT} stash -u"),
        "git reset --hard".into(),
        "git clean -fdx".into(),
    ];
    let command = match random.random_range(0..26) {
        0..3 => format!("echo {text} >{file}"),
        3 => format!("echo {text} >>{file}"),
        4 => format!("sed -i '1s/^/{text}/' {}", ["a", "b", "d/a", ".env"].choose(random).unwrap()),
        5..9 => format!("mv {one} {other}"),
        9 => format!("mv {one} swap && mv {other} {one}; mv swap {other}"),
        10 => format!("mv {one} moved{text} && ln -s moved{text} {one}"),
        11 | 12 => format!("rm -rf {one}"),
        13 => format!("rm -rf {one}; mkdir -p {one}"),
        14 => format!("mkdir -p {folder}; echo {text} >{folder}/a"),
        15 => format!("ln -f {file} {other}"),
        16 => format!("ln -sfn {} {other}", NAMES.choose(random).unwrap()),
        17 => format!("test -f {file} && chmod {} {file}", ["600", "755", "444", "664"].choose(random).unwrap()),
        18 => format!("test -d {folder} && chmod {} {folder}", ["700", "555", "2775"].choose(random).unwrap()),
        19 => format!("cp -{} {one} {other}", ["r", "a"].choose(random).unwrap()),
        20 => format!("gzip -1 {file}"),
        21 => {
            format!("tar cSf {text}.tar {one} && rm -rf {one}; test {} = 0 && tar xf *.tar", random.random_range(0..2))
        }
        22 => format!("echo {text} >{file}; truncate -s 17M {file}"),
        23 => format!("mv {outside}/{} {file}", random.random_range(1..=3)),
        _ => git.choose(random).unwrap().clone(),
    };
    format!("({command}) >/dev/null 2>&1; ")
}
