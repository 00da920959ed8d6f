//! A program on a real PTY, as an emulator other than agentmux's own shows it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;
use nix::fcntl::{F_SETFD, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};

use super::{PATIENCE, eventually};

pub struct Console {
    child: Child,
    master: Arc<File>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

/// What the terminal has been sent so far.
pub struct Shown {
    pub term: Term<Replier>,
    pub raw: Vec<u8>,
    closed: bool,
}

/// Answers the program's queries, as a terminal does.
pub struct Replier(Arc<File>);

impl EventListener for Replier {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(reply) = event {
            (&*self.0).write_all(reply.as_bytes()).ok();
        }
    }
}

impl Shown {
    pub fn text(&self) -> String {
        let grid = self.term.grid();
        let row = |line: usize| {
            let cells = (0..grid.columns()).map(|column| &grid[Line(line as i32)][Column(column)]);
            let letters = cells.filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER));
            let text: String = letters
                .flat_map(|cell| [&[cell.c], cell.zerowidth().unwrap_or_default()].concat())
                .collect();
            format!("{}\n", text.trim_end())
        };
        (0..grid.screen_lines()).map(row).collect()
    }
}

fn window(cols: u16, rows: u16) -> Winsize {
    Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Console {
    pub fn spawn(mut command: Command, cols: u16, rows: u16) -> Self {
        let pty = openpty(&window(cols, rows), None).unwrap();
        for side in [&pty.master, &pty.slave] {
            fcntl(side, F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        let slave = || pty.slave.try_clone().unwrap();
        command.stdin(slave()).stdout(slave()).stderr(slave());
        // SAFETY: these calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                // A test run that a script put in the background ignores Ctrl-C, and hands that on.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
        }
        let child =
            command.spawn().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        let master = Arc::new(File::from(pty.master));
        let config = Config { kitty_keyboard: true, ..Config::default() };
        let term = Term::new(
            config,
            &TermSize::new(cols.into(), rows.into()),
            Replier(Arc::clone(&master)),
        );
        let shown =
            Arc::new((Mutex::new(Shown { term, raw: Vec::new(), closed: false }), Condvar::new()));
        let (source, sink) = (Arc::clone(&master), Arc::clone(&shown));
        std::thread::spawn(move || emulate(&source, &sink.0, &sink.1));
        Self { child, master, shown }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&self, keys: impl AsRef<[u8]>) {
        (&*self.master).write_all(keys.as_ref()).unwrap();
    }

    /// Presses Ctrl-b and then `key`.
    pub fn prefixed(&self, key: &str) {
        self.send(format!("\x02{key}"));
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.shown().term.resize(TermSize::new(cols.into(), rows.into()));
        // SAFETY: the descriptor is open, and the request takes a window size.
        let outcome =
            unsafe { libc::ioctl(self.master.as_raw_fd(), libc::TIOCSWINSZ, &window(cols, rows)) };
        assert_eq!(outcome, 0);
    }

    pub fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.0.lock().unwrap()
    }

    /// Waits until `condition` holds, and gives the screen.
    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&Shown) -> bool) -> String {
        let pending = |shown: &mut Shown| !condition(shown) && !shown.closed;
        let (shown, _) = self.shown.1.wait_timeout_while(self.shown(), PATIENCE, pending).unwrap();
        let (holds, text) = (condition(&shown), shown.text());
        drop(shown);
        assert!(holds, "gave up waiting for {what:?}; the screen is:\n{text}");
        text
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |shown| shown.text().contains(text))
    }

    /// Waits for the program's end and its last output. Gives its status, or none after a signal.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        self.wait_until("the program's end", |shown| shown.closed);
        eventually(|| self.child.try_wait().unwrap().ok_or("it is still running".to_owned())).code()
    }
}

fn emulate(mut master: &File, shown: &Mutex<Shown>, changed: &Condvar) {
    let (mut parser, mut chunk): (Processor, _) = (Processor::new(), vec![0; 1 << 16]);
    while let Ok(length @ 1..) = master.read(&mut chunk) {
        let Ok(mut shown) = shown.lock() else { return };
        shown.raw.extend(&chunk[..length]);
        parser.advance(&mut shown.term, &chunk[..length]);
        changed.notify_all();
    }
    shown.lock().map(|mut shown| shown.closed = true).ok();
    changed.notify_all();
}

impl Drop for Console {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
