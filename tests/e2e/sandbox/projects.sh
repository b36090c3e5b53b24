# Makes a small project for each toolchain here, and a package for each in ~/site.
echo 'export PATH=/run/shared/bin:$PATH NPM_CONFIG_UPDATE_NOTIFIER=false PIP_DISABLE_PIP_VERSION_CHECK=1' >~/.bash_profile
git init -q

echo 'int puts(const char *); int main() { puts("from C"); }' >hello.c
echo 'hello: hello.c' >Makefile
echo 'def test_it(tmp_path): (tmp_path / "f").write_text("")' >test_it.py
echo '{"scripts": {"test": "node --test-reporter=tap it.js"}}' >package.json
echo 'require("node:test")("it", () => {})' >it.js

crate() {
    mkdir -p "$1/src"
    printf '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n' "$2" >"$1/Cargo.toml"
}
crate plain plain
echo '#[test] fn it() {}' >plain/src/lib.rs
crate needy needy
printf '[dependencies]\ntiny = { version = "1", registry = "own" }\n' >>needy/Cargo.toml
echo 'fn main() { tiny::greet() }' >needy/src/main.rs
mkdir ~/.cargo
printf '[registries.own]\nindex = "sparse+http://packages.test:8080/index/"\n' >~/.cargo/config.toml

mkdir -p ~/site/{simple/tiny,index/ti/ny,package,tiny-1.0.dist-info}
cd ~/site
crate tiny-1.0.0 tiny
echo 'pub fn greet() { println!("tiny crate") }' >tiny-1.0.0/src/lib.rs
tar czf tiny.crate tiny-1.0.0
echo '{"dl": "http://packages.test:8080/{crate}.crate"}' >index/config.json
printf '{"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%s"}\n' "$(sha256sum <tiny.crate | cut -c-64)" >index/ti/ny/tiny

echo '{"name": "tiny", "version": "1.0.0"}' >package/package.json
echo 'console.log("tiny package")' >package/index.js
tar czf tiny.tgz package

echo 'print("tiny wheel")' >tiny.py
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >tiny-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.0.dist-info/WHEEL
touch tiny-1.0.dist-info/RECORD
python3 -m zipfile -c simple/tiny/tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info
