//! A person's phone, and the stand-in for the service between it and agentmux.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::{telegram, whatsapp};
use crate::support::{PATIENCE, Ran, Site, World, free_port};

pub const OWNER: u64 = 15_550_100_001;
pub const FRIEND: u64 = 15_550_100_002;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Telegram,
    WhatsApp,
}

/// A message as the phone shows it.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    pub id: u64,
    pub to: u64,
    /// Without its markup.
    pub text: String,
    /// Each one's label and data.
    pub buttons: Vec<(String, String)>,
    is_read: bool,
}

#[derive(Clone)]
pub enum Act {
    Write { text: String, reply_to: Option<u64> },
    Press { data: String, on: u64 },
}

/// What a person did, as the service knows it.
#[derive(Clone)]
pub struct Deed {
    pub id: u64,
    pub from: u64,
    pub time: i64,
    pub act: Act,
}

#[derive(Default)]
pub struct State {
    pub shown: Vec<Shown>,
    /// Statuses with which the next attempts to send are answered.
    pub faults: VecDeque<u16>,
    /// The wait that a 429 asks for.
    pub retry_after: u64,
    /// Every attempt to send gets a gateway's error page.
    pub is_down: bool,
    pub attempts: usize,
    /// So does every poll for updates.
    pub is_deaf: bool,
    /// Calls that broke the service's rules. Any of them fails the test.
    pub violations: Vec<String>,
    /// Telegram's unconfirmed updates, and the number of the poll that may still be answered.
    pub updates: Vec<Value>,
    pub poll: u64,
    /// When each person last wrote.
    pub heard: BTreeMap<u64, i64>,
    /// WhatsApp's messages that were accepted outside the window.
    pub doomed: Vec<u64>,
    last_id: u64,
}

impl State {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn show(&mut self, to: u64, text: String, buttons: Vec<(String, String)>) -> u64 {
        let id = self.next_id();
        self.shown.push(Shown { id, to, text, buttons, is_read: false });
        id
    }

    /// The status with which this attempt to send is to fail, if it is.
    pub fn fault(&mut self) -> Option<u16> {
        self.attempts += 1;
        self.faults.pop_front().or(self.is_down.then_some(502))
    }
}

#[derive(Default)]
pub struct Service {
    state: Mutex<State>,
    pub changed: Condvar,
}

impl Service {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Phone {
    pub kind: Kind,
    pub service: Arc<Service>,
    pub site: Site,
    /// Where WhatsApp delivers.
    pub webhook: String,
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Phone {
    pub fn new(kind: Kind) -> Self {
        let service = Arc::new(Service::default());
        let shared = Arc::clone(&service);
        let site = Site::start(move |visit| {
            let answer = match kind {
                Kind::Telegram => telegram::answer(&shared, visit),
                Kind::WhatsApp => whatsapp::answer(&mut shared.state(), visit),
            };
            shared.changed.notify_all();
            answer
        });
        Self { kind, service, site, webhook: free_address() }
    }

    /// Runs `remote setup`, and has the owner write once, as the services require.
    pub fn set_up(kind: Kind, world: &World) -> Self {
        let phone = Self::new(kind);
        phone.run_setup(world, &["--owner", &OWNER.to_string()]).ok();
        phone.settle();
        phone
    }

    pub fn run_setup(&self, world: &World, more: &[&str]) -> Ran {
        let mut command = world.command(&["remote", "setup", "--api", &self.site.url("")]);
        let secrets = match self.kind {
            Kind::Telegram => {
                command.arg("telegram");
                format!("{}\n", telegram::TOKEN)
            }
            Kind::WhatsApp => {
                command.args(["whatsapp", "--phone-number-id", whatsapp::NUMBER_ID]);
                command.args(["--listen", &self.webhook]);
                format!("{}\n{}\n", whatsapp::TOKEN, whatsapp::APP_SECRET)
            }
        };
        Ran::with_input(command.args(more), secrets.as_bytes())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.service.state()
    }

    pub fn deed(&self, from: u64, act: Act) -> Deed {
        Deed { id: self.state().next_id(), from, time: now(), act }
    }

    /// Hands a deed to agentmux, whether or not that has been done before.
    pub fn deliver(&self, deed: &Deed) {
        self.state().heard.insert(deed.from, now());
        match self.kind {
            Kind::Telegram => self.push_update(telegram::update(deed)),
            Kind::WhatsApp => whatsapp::deliver(&self.webhook, &whatsapp::delivery(deed)),
        }
    }

    pub fn push_update(&self, update: Value) {
        self.state().updates.push(update);
        self.service.changed.notify_all();
    }

    fn act(&self, from: u64, act: Act) -> Deed {
        let deed = self.deed(from, act);
        self.deliver(&deed);
        deed
    }

    pub fn write_as(&self, from: u64, text: &str) -> Deed {
        self.act(from, Act::Write { text: text.to_owned(), reply_to: None })
    }

    pub fn reply(&self, to: &Shown, text: &str) {
        self.act(to.to, Act::Write { text: text.to_owned(), reply_to: Some(to.id) });
    }

    #[track_caller]
    pub fn press_as(&self, from: u64, on: &Shown, label: &str) -> Deed {
        let button = on.buttons.iter().find(|(found, _)| found == label);
        let data = button.unwrap_or_else(|| panic!("no {label} on {on:?}")).1.clone();
        self.act(from, Act::Press { data, on: on.id })
    }

    #[track_caller]
    pub fn press(&self, on: &Shown, label: &str) -> Deed {
        self.press_as(OWNER, on, label)
    }

    /// Waits for an unread message that has this text, and reads it.
    #[track_caller]
    pub fn expect(&self, text: &str) -> Shown {
        self.expect_one(text, |shown| shown.text.contains(text))
    }

    #[track_caller]
    pub fn expect_one(&self, what: &str, is_it: impl Fn(&Shown) -> bool) -> Shown {
        let find = |state: &State| state.shown.iter().position(|it| !it.is_read && is_it(it));
        let waits = |state: &mut State| find(state).is_none() && state.violations.is_empty();
        let mut state =
            self.service.changed.wait_timeout_while(self.state(), PATIENCE, waits).unwrap().0;
        let Some(index) = find(&state) else {
            panic!("no {what:?} in {:#?}\nviolations: {:?}", state.shown, state.violations);
        };
        state.shown[index].is_read = true;
        state.shown[index].clone()
    }

    /// The owner writes, and an answer must have this text.
    #[track_caller]
    pub fn ask(&self, text: &str, answer: &str) -> Shown {
        self.ask_as(OWNER, text, answer)
    }

    #[track_caller]
    pub fn ask_as(&self, from: u64, text: &str, answer: &str) -> Shown {
        self.write_as(from, text);
        self.expect_one(answer, |shown| shown.to == from && shown.text.contains(answer))
    }

    /// Returns once all that was written before has been dealt with, and gives what is unread.
    #[track_caller]
    pub fn settle(&self) -> Vec<Shown> {
        self.ask("/version", &format!("agentmux {}", agentmux::VERSION));
        self.state().shown.iter().filter(|shown| !shown.is_read).cloned().collect()
    }

    #[track_caller]
    pub fn assert_silent(&self) {
        let unread = self.settle();
        assert!(unread.is_empty(), "{unread:#?}");
    }
}

impl Drop for Phone {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.state().violations, [""; 0]);
        }
    }
}

pub fn free_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

pub fn json_reply(status: u16, body: &Value) -> Vec<u8> {
    Site::reply(status, &["content-type: application/json"], body.to_string())
}

pub fn gateway_error(status: u16) -> Vec<u8> {
    Site::reply(status, &["content-type: text/html"], "<h1>Bad Gateway</h1>")
}
