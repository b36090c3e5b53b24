#!/bin/sh
# Runs Git. Its `status` and `diff` get a copy of the index, in which the hidden paths are marked as not checked out.
PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "${0%/*}" | paste -sd : -)

folder=.
option=
for word do
    case $option in
        -C) folder=$word ;;
        -c) ;;
        *) case $word in -*) ;; *) break ;; esac ;;
    esac
    option=$word
done
case $word in status | diff) ;; *) exec git "$@" ;; esac
[ -z "$GIT_INDEX_FILE" ] || exec git "$@"
top=$(git -C "$folder" rev-parse --show-toplevel 2>/dev/null) || exec git "$@"
index=$(git -C "$top" rev-parse --absolute-git-dir)/index
[ -f "$index" ] || exec git "$@"

copy=$TMPDIR/git-index-$$
trap 'rm -f "$copy"' EXIT
cat "$index" >"$copy" || exit
in_top() { git -C "$top" --literal-pathspecs "$@"; }
# With no path, Git would list them all. Nothing is tracked under `.git`.
list_tracked() { xargs -0 git -C "$top" --literal-pathspecs ls-files -z "$@" -- .git; }

# The copy is newer than a change made in the second of the last commit, so changed files lose their recorded times.
in_top diff-files -z --name-only 2>/dev/null | list_tracked --stage |
    (export GIT_INDEX_FILE="$copy" && in_top update-index -z --index-info) || exit
export GIT_INDEX_FILE="$copy"
for path in HIDDEN_PATHS; do
    case $path in "$top"/*) printf '%s\0' "$path" ;; esac
done | list_tracked | in_top update-index -z --skip-worktree --stdin || exit
git "$@"
