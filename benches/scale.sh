#!/usr/bin/env bash
# Times the agentmux on PATH at ten times the usual size, in a throwaway HOME.
#
#   bash benches/scale.sh [sessions] [files] [transcript] [runs]
#
# SESSIONS, FILES, MEGABYTES and RUNS change the sizes. `runs` needs Linux and Python 3.11.
set -euo pipefail

HOME=$(mktemp -d)
export HOME AGENTMUX_HOME=$HOME/state
trap 'agentmux kill-server; chmod -R u+w "$HOME"; rm -rf "$HOME"' EXIT
git config --global user.name Bench
git config --global user.email bench@example.invalid
git config --global gc.auto 0

# timed LABEL COMMAND...
timed() {
    local start=${EPOCHREALTIME/./}
    "${@:2}" >/dev/null 2>"$HOME/errors" </dev/null || { cat "$HOME/errors"; exit 1; }
    printf '%-44s %7d ms\n' "$1" $(((${EPOCHREALTIME/./} - start) / 1000))
}

repository() {
    mkdir "$HOME/$1" && cd "$HOME/$1" && git init --quiet
    git commit --quiet --allow-empty --message Start
}

# Starts the next group on an empty server.
reset() {
    agentmux kill-server
    export AGENTMUX_HOME=$HOME/state-$RANDOM
}

sessions() {
    local count=${SESSIONS:-200}
    repository sessions
    for ((number = 1; number < count; number++)); do
        agentmux new -d -n "s$number" -- sh -c "seq 10000; echo $number >shared; exec cat" >/dev/null
    done
    timed "$count sessions: new -d" agentmux new -d -n last -- cat
    timed "  ls, when all have changed" agentmux ls
    timed "  ls again" agentmux ls
    timed "  capture --history" agentmux capture s1 --history
    timed "  send-keys" agentmux send-keys s1 x
    timed "  server restart" agentmux server restart
    timed "  land" agentmux land s1
    timed "  rm" agentmux rm s2
    timed "  kill-server" agentmux kill-server
}

files() {
    local count=${FILES:-200000}
    repository files
    for ((number = 0; number < count; number++)); do
        ((number % 50)) || mkdir -p "area$((number / 2500))/part$((number / 50))"
        echo "def function_$number(): pass" >"area$((number / 2500))/part$((number / 50))/f$number.py"
    done
    git add . && git commit --quiet --message Fill && git gc --quiet
    # Otherwise each checkout would compete with the writing out of those before it.
    sync
    timed "$count files: git worktree add" git worktree add --quiet ../by-hand
    sync
    timed "  new -d" agentmux new -d -n big -- cat
    git status >/dev/null
    timed "  git status" git status
    agentmux diff big
    agentmux exec big -- sh -c 'echo "# edit" >>area0/part0/f0.py'
    timed "  diff after an edit" agentmux diff big
    timed "  land" agentmux land big
    timed "  git worktree remove" git worktree remove ../by-hand
    timed "  rm" agentmux rm big
    timed "  restore" agentmux restore big
}

transcript() {
    local size=${MEGABYTES:-100}
    repository transcript
    mkdir -p "$AGENTMUX_HOME/profiles"
    printf 'program = "cat"\ntranscript = { format = "claude", folder = "chats" }\n' >"$AGENTMUX_HOME/profiles/long.toml"
    agentmux new -d -n long -p long >/dev/null
    seq -f '{"type":"assistant","message":{"id":"%g","content":"'"$(printf 'word %.0s' {1..182})"'","usage":{"output_tokens":9}}}' \
        $((size * 1000)) | agentmux exec long -- sh -c 'mkdir ~/chats && cat >~/chats/chat.jsonl'
    timed "$size MB of transcript: transcript" agentmux transcript long
    timed "  transcript again" agentmux transcript long
    timed "  usage" agentmux usage long
    timed "  usage again" agentmux usage long
}

# Real runs fill every stage that a finished run goes through. Each run after those would add one
# row and one folder of notes and nothing else, so the rest are copies of the first run's.
runs() {
    local count=${RUNS:-10000} real=${REAL_RUNS:-150}
    repository runs
    printf 'version: 1\nname: one\nworkflow: [{ step: a, run: echo checked }]\n' >"$HOME/one.yaml"
    agentmux run -n first "$HOME/one.yaml" task >/dev/null 2>&1
    time_runs 1 second
    seq 3 "$real" | xargs -P 3 -I{} agentmux run -n r{} "$HOME/one.yaml" task >/dev/null 2>&1
    until (($(agentmux runs | wc -l) <= 21)); do sleep 0.1; done
    agentmux kill-server
    python3 - "$AGENTMUX_HOME/state.db" $((count - real)) <<'PYTHON'
import json, shutil, sqlite3, sys

with sqlite3.connect(sys.argv[1]) as database:
    first = "SELECT series, record FROM past_runs WHERE stage = 'deleted' ORDER BY number"
    series, record = database.execute(first).fetchone()
    for number in range(int(sys.argv[2])):
        past = json.loads(record)
        run, past["session"] = past["run"], 1_000_000 + number
        run["name"] = f"copy{number}"
        run["notes"] = shutil.copytree(run["notes"], f"{run['notes']}-{number}")
        row = (-number, past["session"], series, json.dumps(past))
        database.execute("INSERT INTO past_runs VALUES (?, ?, ?, 'deleted', ?)", row)
PYTHON
    sync
    agentmux ls >/dev/null
    time_runs "$count" last
}

# time_runs COUNT NAME
time_runs() {
    timed "$1 finished: one more run" agentmux run -n "$2" "$HOME/one.yaml" task
    sleep 1 # It makes an older run give way, which is no part of the rows below.
    timed "  runs" agentmux runs
    timed "  runs --past" agentmux runs --past
    timed "  ls" agentmux ls
    timed "  inbox" agentmux inbox
    timed "  capture" agentmux capture "$2"
    python3 - "$2" <<'PYTHON'
import os, pty, subprocess, sys, termios, time

master, slave = pty.openpty()
termios.tcsetwinsize(slave, (50, 200))
start, seen = time.monotonic(), b""
command, env = ["agentmux", "attach", sys.argv[1]], os.environ | {"TERM": "xterm-256color"}
client = subprocess.Popen(command, stdin=slave, stdout=slave, env=env, start_new_session=True)
os.close(slave)
while b"timeline" not in seen:
    seen += os.read(master, 1 << 16)
print(f"{'  attach, to the first frame':44} {(time.monotonic() - start) * 1000:7.0f} ms")
client.kill()
PYTHON
    timed "  server restart" agentmux server restart
    local server
    server=$(agentmux server status --json | grep -Eo '"pid": *[0-9]+' | tr -dc 0-9)
    printf '%-44s %7d %s\n' \
        "  the server's memory" $(($(ps -o rss= -p "$server") / 1024)) MB \
        "  its descriptors" "$(find "/proc/$server/fd" -mindepth 1 | wc -l)" open \
        "  the state folder" "$(du -sm "$AGENTMUX_HOME" | cut -f1)" MB \
        "  in the repository" "$(git for-each-ref refs/agentmux | wc -l)" refs
}

(($#)) || set -- sessions files transcript runs
for group; do
    case $group in
    sessions) sessions ;;
    files) files ;;
    transcript) transcript ;;
    runs) runs ;;
    *) echo "there is no group $group" >&2 && exit 2 ;;
    esac
    reset
done
