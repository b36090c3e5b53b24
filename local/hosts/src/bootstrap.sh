# Starts the agent on a host, installing it first if need be.
#
# The controller drops the comments, joins the lines with spaces and wraps them in single quotes, for whatever shell
# reads them. So every command ends in a semicolon, and there is no single quote, backslash or exclamation mark.
# It defines mark, link, chosen, and pick, which sets hash and size for a platform.

say() { echo; echo "$mark$*"; };
ours() { case $1 in /*/mework-$uid) [ -L "$1" ] && return 1;; esac; [ -O "$1" ]; };

platform=$(uname -sm);
pick "$platform" || { say unsupported "$platform"; exit 1; };
uid=$(id -u);
set -- "$chosen" "$MEWORK_AGENT_DIR" "${HOME:+$HOME/.mework}" /var/tmp/mework-$uid /tmp/mework-$uid /dev/shm/mework-$uid;
if [ -n "$chosen" ]; then set -- "$chosen"; fi;

for base in "$@"; do
    agent=$base/agent/$hash/mework-agent;
    if [ -x "$agent" ] && ours "$base"; then exec "$agent" relay $link; fi;
done;

# Fails, saying why, unless the folder is ours, lets programs run and has room.
probe() {
    umask 077;
    mkdir -p "$base" || return;
    ours "$base" || { echo belongs to another user; return 1; };
    mkdir -p "$base/agent/$hash" && echo exit 0 >"$part" && chmod 700 "$part" || return;
    "$part" 2>/dev/null || { echo is mounted noexec; return 1; };
    head -c $size /dev/zero >"$part";
};

for base in "$@"; do
    [ -n "$base" ] || continue;
    part=$base/agent/$hash/$link-$$.part;
    if why=$(probe 2>&1); then
        unpackers=cat;
        for program in gzip xz; do command -v $program >/dev/null && unpackers=$unpackers,$program; done;
        say send $unpackers "$platform";
        read -r unpack length;
        [ "$unpack" = cat ] || unpack="$unpack -dc";
        head -c "$length" | $unpack >"$part" && [ $(wc -c <"$part") -eq $size ] && exec "$part" install $hash $link;
        rm -f "$part";
        exit 1;
    fi;
    rm -f "$part";
    rmdir "$base/agent/$hash" "$base/agent" 2>/dev/null;
    say skipped "$base:" $why;
done;
say nowhere;
