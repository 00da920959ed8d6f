//! Starts a program on a new PTY, and resizes one.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::termios::{InputFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::Pid;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::error::{Context, Error, Result};
use crate::model::Size;

/// Starts `argv` in a session of its own, with the PTY as its controlling terminal.
///
/// `env` is the whole environment. The master does not block, and the caller reaps the process.
pub fn spawn<K: AsRef<OsStr>, V: AsRef<OsStr>>(
    argv: &[impl AsRef<OsStr>],
    env: impl IntoIterator<Item = (K, V)>,
    cwd: &Path,
    size: Size,
) -> Result<(OwnedFd, Pid)> {
    let program = argv.first().context("there is no command to run")?.as_ref();
    let mut command = CommandBuilder::from_argv(argv.iter().map(|word| word.into()).collect());
    command.env_clear();
    env.into_iter().for_each(|(key, value)| command.env(key, value));
    command.cwd(cwd);

    let attempt = format!("cannot run {}", program.display());
    // portable-pty would start the program in HOME instead.
    if !cwd.is_dir() {
        return Err(Error::new(format!("{attempt}: there is no folder {}", cwd.display())));
    }
    if which::which_in(program, command.get_env("PATH"), cwd).is_err() {
        return Err(Error::new(format!("{attempt}: no such program, or it is not executable"))
            .hint("check its spelling, and that it is installed in a folder on PATH")
            .hint("a sandbox sees only those and its workspace, where --carry brings uncommitted files"));
    }
    start(command, size).context(attempt)
}

fn start(command: CommandBuilder, size: Size) -> Result<(OwnedFd, Pid)> {
    let size = PtySize { rows: size.rows, cols: size.cols, ..PtySize::default() };
    let pair = native_pty_system().openpty(size).map_err(io::Error::other)?;
    let raw = pair.master.as_raw_fd().context("the PTY has no descriptor")?;
    // SAFETY: `pair` keeps the descriptor open until this function returns.
    let master = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
    prepare(&master)?;

    let child = pair.slave.spawn_command(command).map_err(io::Error::other)?;
    let pid = child.process_id().context("the process has no id")?;
    Ok((master, Pid::from_raw(pid.cast_signed())))
}

/// A PTY's master, which does not block, and its other side. No child inherits either.
pub fn open(size: Size) -> Result<(OwnedFd, OwnedFd)> {
    let pty = nix::pty::openpty(None, None).context("cannot open a terminal")?;
    for side in [&pty.master, &pty.slave] {
        fcntl(side, FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC))?;
    }
    prepare(&pty.master)?;
    resize(&pty.master, size)?;
    Ok((pty.master, pty.slave))
}

/// Makes a PTY this process's controlling terminal, in a session of its own.
pub fn adopt(terminal: impl AsFd) -> Result<()> {
    nix::unistd::setsid()?;
    // SAFETY: TIOCSCTTY takes a number, and touches no memory.
    let outcome = unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSCTTY as _, 0) };
    nix::errno::Errno::result(outcome).map(drop).context("cannot take the terminal")
}

fn prepare(master: &OwnedFd) -> Result<()> {
    fcntl(master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    // Without this, Backspace in a cooked line erases a byte, not a character.
    let mut settings = tcgetattr(master)?;
    settings.input_flags |= InputFlags::IUTF8;
    Ok(tcsetattr(master, SetArg::TCSANOW, &settings)?)
}

/// Tells the PTY its size. Its programs get SIGWINCH only if that is a change.
pub fn resize(master: impl AsFd, size: Size) -> Result<()> {
    let size = libc::winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCSWINSZ reads one `winsize`, which outlives the call.
    let outcome = unsafe { libc::ioctl(master.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &size) };
    nix::errno::Errno::result(outcome).map(drop).context("cannot resize the terminal")
}
