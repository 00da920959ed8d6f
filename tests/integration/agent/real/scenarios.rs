//! What every harness must do. Each turn of the script commits a line to `hello.txt`.

use agentmux::agent::{
    Conversation, HeadlessOutcome, HeadlessStream, LaunchOptions, Ledger, Mode, Profiles, prepare,
};
use agentmux::model::Autonomy;
use agentmux::os::Paths;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::delays;
use super::lab::{Lab, NAME};
use crate::agent::login::claude_login;
use crate::agent::user::{contents, read_json};
use crate::support::{Ran, assert_contains, containing, eventually};

const COMMAND: &str = "echo hello >> hello.txt && git add hello.txt && git commit -m 'Add hello'";
const FINAL: &str = "Done: the scripted turn is complete.";
const LOW_EFFORT: &str = r#"effort": "low""#;
const GIVEN: [&str; 4] = ["ROLE_MARK", "STANDING_MARK", "probe-skill", "probe_ping"];

/// What the scripted model reports for every reply.
const TOKENS_PER_REPLY: usize = 1250;

pub fn a_reviewed_change_lands_and_the_conversation_resumes(lab: Lab) {
    let world = &lab.world;
    let own_files = || {
        let entries = std::fs::read_dir(&world.home).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| *path != world.repo).map(|path| contents(&path)).collect::<Vec<_>>()
    };
    let before = own_files();
    world.ok(&["memory", "add", "MEMORY_MARK is in hello.txt"]);
    lab.start(&["FIRST_MARK: write hello.txt"]);
    lab.expect("done");
    lab.request("review");
    assert_eq!(own_files(), before);

    world.ok(&["reject", NAME, "-m", "NOTE_MARK: once more\n\nwith a second paragraph"]);
    lab.expect("done");
    lab.assert_model_last_saw(&GIVEN);
    lab.assert_model_last_saw(&["NOTE_MARK", "second paragraph"]);
    if !matches!(lab.harness, "gemini" | "opencode") {
        lab.assert_model_last_saw(&[LOW_EFFORT]);
    }
    world.ok(&["approve", &lab.request("review")["id"].to_string()]);
    assert_eq!(world.git(&["ls-tree", "--name-only", "main"]), "README.md\nhello.txt");
    assert_eq!(world.git(&["show", "main:hello.txt"]), "hello\nhello");

    world.ok(&["stop", NAME]);
    lab.expect("exited");
    world.ok(&["resume", NAME]);
    lab.expect("idle");
    lab.send("--not a flag MOCK_TEXT", "done");
    lab.assert_model_last_saw(&["FIRST_MARK", "--not a flag", "ROLE_MARK", "MEMORY_MARK"]);

    let turn = ["prompt", "tool_call", "tool_result", "answer"];
    let expected = [&turn[..], &turn, &["prompt", "answer"]].concat();
    // A harness may write its transcript a moment after its turn ends.
    eventually(|| {
        let entries = world.json(&["transcript", NAME]);
        let kinds = entries.as_array().unwrap().iter().map(|entry| &entry["kind"]);
        kinds.eq(&expected).then_some(()).ok_or(format!("{entries:#}"))
    });
    assert_eq!(lab.model_requests().len(), 5);
    let usage = &world.json(&["usage", NAME])[0];
    assert_eq!([&usage["input"], &usage["cache_read"], &usage["output"]], [5000, 1000, 250]);
    assert_eq!(world.session(NAME)["tokens"], 5 * TOKENS_PER_REPLY);
    assert!(!world.ok(&["logs"]).contains("blocked"), "a dialog appeared");
}

pub fn supervision_asks_before_each_command(lab: Lab) {
    let world = &lab.world;
    lab.start(&["--autonomy", "supervised", "write hello.txt"]);
    lab.expect("blocked");
    let first = lab.request("permission");
    assert_eq!(first["detail"], COMMAND);
    world.ok(&["reject", &first["id"].to_string(), "-m", "NOTE_MARK: try again MOCK_RUN"]);

    lab.expect("blocked");
    lab.assert_model_last_saw(&["NOTE_MARK"]);
    delays::since_request(&lab, "permission");
    let second = lab.request("permission");
    assert_contains(&world.fails(&["approve", &first["id"].to_string()]), "already been rejected");
    // The first characters of this prompt would approve, if the dialog were to read them.
    world.ok(&["send", NAME, "1 y QUEUED_MARK MOCK_TEXT"]);
    world.crash_server();
    assert_eq!((lab.request("permission"), lab.commits().as_str()), (second.clone(), "1"));

    world.ok(&["approve", &second["id"].to_string()]);
    lab.expect("done");
    delays::since_request(&lab, "done");
    lab.assert_model_last_saw(&["QUEUED_MARK"]);
    assert_eq!(lab.commits(), "2");

    // A person answers in the pane.
    lab.send("again MOCK_RUN", "blocked");
    let pressed = Timestamp::now();
    world.ok(&["send-keys", NAME, "Escape"]);
    world.ok(&["wait", NAME, "--for", "idle,done", "--timeout", "90s"]);
    delays::since(&lab, "reject", pressed);
    assert!(world.inbox().iter().all(|request| request["kind"] == "review"));
    assert_eq!(lab.commits(), "2");
}

pub fn an_interrupt_an_error_and_a_draft_are_each_survived(lab: Lab) {
    let world = &lab.world;
    let alerts = world.root.join("alerts");
    world.configure(&format!(
        "notifications.command = 'echo $AGENTMUX_TITLE >>{}'",
        alerts.display()
    ));
    lab.start(&[]);
    lab.expect("idle");

    let hold = lab.hold_a_turn();
    let interrupted = Timestamp::now();
    world.ok(&["stop", NAME, "--interrupt"]);
    lab.expect("idle");
    delays::since(&lab, "interrupt", interrupted);
    drop(hold);

    lab.send("fail MOCK_ERROR", "done");
    delays::since_request(&lab, "error");
    eventually(|| containing(contents(&alerts), "job failed"));
    eventually(|| containing(world.ok(&["transcript", NAME]), "scripted failure"));

    world.ok(&["send-keys", NAME, "-l", "qzx"]);
    world.wait_for_screen(NAME, "qzx");
    world.ok(&["send", NAME, "AFTER_MARK MOCK_TEXT"]);
    eventually(|| containing(world.ok(&["explain", NAME]), "holds a draft"));
    world.ok(&["send-keys", NAME, "BSpace", "BSpace", "BSpace"]);
    lab.expect("done");
    lab.assert_model_last_saw(&["AFTER_MARK"]);
    assert!(!lab.model_requests().concat().contains("qzxAFTER"));
    eventually(|| containing(contents(&alerts), "job failed\njob is done\n"));

    world.ok(&[
        "send",
        NAME,
        if matches!(lab.harness, "pi" | "codex" | "gemini") { "/quit" } else { "/exit" },
    ]);
    world.ok(&["wait", NAME, "--for", "exited", "--timeout", "90s"]);
    assert_eq!(world.session(NAME)["exit_code"], 0);
}

pub fn headless_turns_continue_one_conversation(lab: Lab) {
    let world = &lab.world;
    world.ok(&["new", "-d", "-n", NAME, "--", "cat"]);
    let paths = Paths::under(&world.state);
    let profile = Profiles::new(&paths, None).load("tried", &world.env).unwrap();
    let session = paths.session(&world.session(NAME)["id"]);
    let turn = |prompt: &str, conversation: Conversation| -> HeadlessOutcome {
        let launch = prepare(
            &profile,
            &LaunchOptions {
                paths: session.clone(),
                workspace: world.workspace(NAME),
                checkout: None,
                host_env: world.env.clone(),
                confined: true,
                autonomy: Autonomy::Cautious,
                model: None,
                instructions: Some("STANDING_MARK".into()),
                prompt: Some(prompt.into()),
                command: Vec::new(),
                conversation,
                mode: Mode::Headless,
            },
        )
        .unwrap();
        let granted = profile.grants(&world.env).env;
        let env = world.env.iter().filter(|(name, _)| granted.contains(name)).chain(&launch.env);
        let mut command = world.command(&["exec", NAME, "--", "env"]);
        command.args(env.map(|(name, value)| format!("{name}={value}"))).args(launch.argv);
        let ran = Ran::with_input(&mut command, launch.stdin.unwrap().as_bytes());
        eprintln!("{}", ran.stderr);
        let mut stream = HeadlessStream::new(&profile);
        ran.stdout.lines().for_each(|line| drop(stream.feed(line)));
        stream.outcome(ran.code)
    };

    let first = turn("--FIRST_MARK: write hello.txt", Conversation::New);
    assert_eq!((first.text.as_str(), &first.failure), (FINAL, &None));
    lab.assert_model_last_saw(&GIVEN);
    if lab.harness == "opencode" {
        lab.assert_model_last_saw(&[LOW_EFFORT]);
    }
    let resumed = || Conversation::Resume(first.conversation.clone().unwrap());
    let second = turn("again", resumed());
    assert_eq!((&second.conversation, second.failure), (&first.conversation, None));
    lab.assert_model_last_saw(&["--FIRST_MARK"]);
    assert_eq!(lab.commits(), "3");
    let spent = Ledger::new(&profile, &session).refresh().total.total();
    assert_eq!(spent, 4 * TOKENS_PER_REPLY as u64);
    assert_contains(&turn("MOCK_ERROR", resumed()).failure.unwrap(), "scripted failure");
}

pub fn the_index_answers_and_only_supervised_writes_ask(lab: Lab) {
    lab.world.commit("cart.rs", crate::tools::index::CART);
    for autonomy in ["cautious", "supervised"] {
        lab.start(&["--autonomy", autonomy]);
        lab.expect("idle");
        // A harness may take a prompt before its servers have connected.
        eventually(|| {
            lab.send("where is it? MOCK_CALL:definition:name:Cart.total", "done");
            containing(lab.model_requests().pop().unwrap(), "cart.rs:4-6 method Cart.total")
        });
        lab.assert_model_last_saw(&["tax::round(self.sum())"]);

        lab.world.ok(&["send", NAME, "note it MOCK_CALL:remember:text:Cents"]);
        if autonomy == "supervised" {
            lab.expect("blocked");
            lab.world.ok(&["approve", &lab.request("permission")["id"].to_string()]);
        }
        lab.expect("done");
        lab.assert_model_last_saw(&["waits for the person"]);
        lab.world.ok(&["rm", NAME]);
    }
}

pub fn a_question_is_answered_by_send(lab: Lab) {
    lab.start(&["choose one MOCK_ASK"]);
    lab.expect("blocked");
    assert_eq!(lab.request("question")["detail"], "Which colour?\n- Red\n- Blue");
    lab.send("ANSWER_MARK: green MOCK_TEXT", "done");
    lab.assert_model_last_saw(&["ANSWER_MARK"]);
}

pub fn a_subscription_login_needs_no_key(mut lab: Lab) {
    lab.world.env.remove("ANTHROPIC_API_KEY");
    let mut login = claude_login((Timestamp::now().as_millisecond() + 86_400_000) as u64);
    login["claudeAiOauth"]["scopes"] = json!(["user:inference"]);
    lab.world.write(lab.world.home.join(".claude/.credentials.json"), &login.to_string());
    lab.start(&["write hello.txt"]);
    lab.expect("done");
    assert_eq!(lab.commits(), "2");
}

/// Codex renews a login that is over a week old, and can be told where.
pub fn a_renewed_login_reaches_the_user(mut lab: Lab) {
    lab.world.env.remove("OPENAI_API_KEY");
    let settings = lab.world.home.join(".codex/config.toml");
    let text =
        contents(&settings).replace("env_key = 'OPENAI_API_KEY'", "requires_openai_auth = true");
    lab.world.write(&settings, &text);
    let file = lab.world.home.join(".codex/auth.json");
    let tokens = json!({ "id_token": "e30.e30.x", "access_token": "old", "refresh_token": "old", "account_id": "one" });
    let login = json!({ "OPENAI_API_KEY": Value::Null, "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z" });
    lab.world.write(&file, &login.to_string());

    let issuer = format!("CODEX_REFRESH_TOKEN_URL_OVERRIDE={}/oauth/token", lab.url);
    lab.start(&["-e", &issuer, "write hello.txt"]);
    eventually(|| {
        containing(read_json(&file)["tokens"].to_string(), r#""refresh_token":"renewed""#)
    });
}

pub fn a_pasted_image_reaches_the_model(lab: Lab) {
    const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
    let image = lab.world.home.join("a shot.png");
    std::fs::write(&image, BASE64_STANDARD.decode(PIXEL).unwrap()).unwrap();
    lab.start(&["MOCK_TEXT"]);
    lab.expect("done");
    let console = lab.world.console(&["attach", NAME], 120, 40);
    console.wait_for("sandboxed");
    console.send(format!("\x1b[200~'{}'\x1b[201~", image.display()));
    console.wait_for("[Image #1]");
    console.send(" MOCK_TEXT again");
    console.wait_for("again");
    // An Enter that follows text too closely is taken for part of a paste.
    eventually(|| {
        console.send("\r");
        containing(lab.model_requests().concat(), &PIXEL[..16])
    });
}
