#!/usr/bin/env bash
# Shows that the loom tests bite. Applies each change in weakenings.txt to a scratch copy of the
# source, and checks that its test passes without the change and fails with it.
#
# Usage: loom-tests/weaken.sh [WORD]    only the changes whose file or test contains WORD
#        loom-tests/weaken.sh --check   only that every change still fits the source
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$root/target/weaken/source
export CARGO_TARGET_DIR=$root/target/weaken
log=$CARGO_TARGET_DIR/log
rm -rf "$scratch"
mkdir -p "$scratch"
# -m gives the copies new times, so that cargo does not reuse a weakened build.
tar -C "$root" --exclude=./target --exclude=./.git -c . | tar -C "$scratch" -xm
cd "$scratch"

loom() { cargo test -p cotick-loom-tests --lib "$@" >"$log" 2>&1 </dev/null; }
die() { echo "error: $*" >&2; exit 2; }

files=() texts=() weakened=() tests=()
while IFS= read -r file; do
    { IFS= read -r text && IFS= read -r weak && IFS= read -r test; } || die "the entry for $file is cut short"
    [[ ${1-} == --check || "$file $test" == *"${1-}"* ]] || continue
    source=$(<"$file")
    [[ $source == *"$text"* ]] || die "$file does not contain: $text"
    [[ ${source#*"$text"} != *"$text"* ]] || die "$file contains more than once: $text"
    files+=("$file") texts+=("$text") weakened+=("$weak") tests+=("$test")
done < <(grep -v -e '^#' -e '^$' loom-tests/weakenings.txt)
((${#files[@]})) || die "no change matches '${1-}'"
[[ ${1-} != --check ]] || exit 0

loom -- --exact "${tests[@]}" || die "the tests fail unchanged; see $log"
for test in "${tests[@]}"; do
    grep -qF "test $test ... ok" "$log" || die "there is no test $test"
done

missed=0
for i in "${!files[@]}"; do
    file=${files[i]}
    source=$(<"$root/$file")
    printf '%s\n' "${source%%"${texts[i]}"*}${weakened[i]}${source#*"${texts[i]}"}" >"$file"
    loom --no-run || die "$file does not compile with: ${weakened[i]}; see $log"
    if loom -- --exact "${tests[i]}"; then verdict=MISSED missed=$((missed + 1)); else verdict=caught; fi
    echo "$verdict  ${file##*/}: ${texts[i]}  ->  ${weakened[i]}"
    cp "$root/$file" "$file"
done
echo "$((${#files[@]} - missed)) of ${#files[@]} caught"
((missed == 0))
