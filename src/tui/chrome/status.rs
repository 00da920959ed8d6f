//! The last line: the session's facts or the keys that apply, who needs you, and notices.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{check_style, dev_url, dotted, is_dev_server, unconfined};
use crate::error::Error;
use crate::github::Outcome;
use crate::model::text::{compact, headline};
use crate::model::{HostId, SandboxKind, State};
use crate::protocol::session::SessionInfo;
use crate::tui::canvas::{Canvas, Target, below, inset, width};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::stage::Stage;
use crate::tui::theme::Theme;
use crate::tui::views::{Hint, draw_rows, explain};
use crate::tui::wrap::paragraphs;

const MOST_NOTICE_ROWS: usize = 12;
/// Cut to less than this, a warning would say nothing.
const SHORTEST_WARNING: u16 = 12;

/// What the hint line offers after the prefix, most useful first.
const AFTER_PREFIX: [Command; 15] = [
    Command::Approve,
    Command::Reject,
    Command::Diff,
    Command::Inbox,
    Command::New,
    Command::Detach,
    Command::Sessions,
    Command::Overview,
    Command::Transcript,
    Command::Git,
    Command::SplitRight,
    Command::Zoom,
    Command::CopyMode,
    Command::Palette,
    Command::Help,
];

/// It stays until the next key, and never takes one.
pub enum Notice {
    News(String),
    /// It also goes when the call that it is about has ended.
    Progress(String),
    Failure(Error),
}

pub enum Hints {
    Session,
    Prefix,
    View(Scope, Vec<Hint>),
}

impl Notice {
    pub fn rows(&self, width: u16, theme: &Theme) -> Vec<Span<'static>> {
        let styled = |text: &str, style| {
            paragraphs(text, width).into_iter().map(|row| Span::styled(row, style)).collect()
        };
        let mut rows: Vec<Span> = match self {
            Self::News(text) => styled(text, Style::new()),
            Self::Progress(text) => styled(&format!("{text}…"), theme.working),
            Self::Failure(error) => explain(error, width, theme),
        };
        rows.truncate(MOST_NOTICE_ROWS);
        rows
    }
}

/// Draws a notice that the status line has no room for.
pub fn draw_notice(canvas: &mut Canvas, area: Rect, rows: &[Span<'_>], theme: &Theme) {
    canvas.clear(area);
    canvas.rule(area, &[], theme);
    draw_rows(canvas, inset(below(area, 1), 1), rows);
}

/// A notice takes the place of the session's facts.
pub fn draw_status(
    canvas: &mut Canvas,
    stage: &Stage,
    host: HostId,
    hints: Hints,
    notice: &[Span<'_>],
    cx: &Context,
) {
    let (mut line, theme) = (inset(stage.regions().status, 1), &cx.theme);
    if !cx.roster.is_up(host) {
        line =
            canvas.put(line, &[Span::styled("reconnecting… keys are not sent  ", theme.warning)]);
    }
    match hints {
        Hints::Prefix => {
            let hints = AFTER_PREFIX.map(|command| (command, command.entry().name));
            draw_hints(canvas, line, Scope::Prefix, &hints, Target::Command, cx);
        }
        Hints::View(scope, hints) => {
            let rest = draw_hints(canvas, line, scope, &hints, Target::Hint, cx);
            draw_count(canvas, rest, cx);
        }
        Hints::Session => {
            let rest = canvas.put(line, notice);
            let rest = if stage.is_narrow() && !cx.roster.requests.is_empty() {
                rest
            } else {
                button(canvas, rest, Command::Help, &[], &[Span::styled(" help", theme.muted)], cx)
            };
            let rest = draw_count(canvas, rest, cx);
            let session = stage.current.and_then(|id| cx.roster.session(id));
            if let Some(session) = session.filter(|_| notice.is_empty()) {
                draw_facts(canvas, rest, session, cx);
            }
        }
    }
}

/// Draws as many as fit. The last is the way out or to more, so it always stays.
fn draw_hints(
    canvas: &mut Canvas,
    mut area: Rect,
    scope: Scope,
    hints: &[Hint],
    target: fn(Command) -> Target,
    cx: &Context,
) -> Rect {
    let usable = hints.iter().filter(|(command, _)| !(cx.options.read_only && command.writes()));
    let labels: Vec<(Command, [Span; 2])> = usable
        .filter_map(|&(command, label)| {
            let key = Span::styled(cx.settings.keymap.hint(scope, command)?, cx.theme.key);
            Some((command, [key, Span::styled(format!(" {label}  "), cx.theme.muted)]))
        })
        .collect();
    let reserved = labels.last().map_or(0, |(_, spans)| width(spans));
    for (index, (command, spans)) in labels.iter().enumerate() {
        let needed = width(spans) + if index + 1 < labels.len() { reserved } else { 0 };
        if needed <= area.width {
            canvas.target(Rect { width: width(spans), ..area }, target(*command));
            area = canvas.put(area, spans);
        }
    }
    area
}

fn draw_count(canvas: &mut Canvas, area: Rect, cx: &Context) -> Rect {
    let text = match cx.roster.requests.len() {
        0 => return area,
        1 => "1 needs you: ".to_owned(),
        count => format!("{count} need you: "),
    };
    button(canvas, area, Command::Inbox, &[Span::styled(text, cx.theme.warning)], &[], cx)
}

/// Draws a command's keys against the right edge, and returns the room to their left.
fn button(
    canvas: &mut Canvas,
    area: Rect,
    command: Command,
    before: &[Span],
    after: &[Span],
    cx: &Context,
) -> Rect {
    let keys = Span::styled(cx.settings.keymap.chord(command).unwrap_or_default(), cx.theme.key);
    let rest = canvas.put_right(area, &[&["   ".into()], before, &[keys], after].concat());
    let taken = Rect { x: rest.right(), width: area.width - rest.width, ..area };
    canvas.target(taken, Target::Command(command));
    rest
}

/// The most telling facts come first, and those that do not fit are left out.
fn draw_facts(canvas: &mut Canvas, area: Rect, session: &SessionInfo, cx: &Context) {
    let theme = &cx.theme;
    let muted = |text: String| Span::styled(text, theme.muted);
    let offer = |command: Command| {
        let keys = cx.settings.keymap.chord(command).filter(|_| !cx.options.read_only)?;
        Some(Span::styled(format!("{keys} {}", command.entry().name), theme.key))
    };
    let confinement =
        if session.sandbox == SandboxKind::Container { "in a container" } else { "sandboxed" };
    let mut facts = Vec::new();
    facts.extend(cx.options.read_only.then(|| Span::styled("read-only", theme.warning)));
    facts.push(unconfined(session, theme).unwrap_or_else(|| muted(confinement.to_owned())));
    if cx.roster.requests_of(session.id).next().is_some() {
        facts.extend([Command::Approve, Command::Reject].into_iter().filter_map(offer));
    } else if session.state == State::Exited {
        facts.extend([Command::Resume, Command::Remove].into_iter().filter_map(offer));
    }
    if let Some(warning) = session.warnings.first() {
        let taken = width(&dotted(facts.iter().cloned().chain([Span::default()]), theme));
        let room = area.width.saturating_sub(taken).max(SHORTEST_WARNING);
        facts.push(Span::styled(headline(warning, room.into()), theme.warning));
    }
    facts.extend(
        dev_url(session, cx).filter(|_| session.panes.iter().any(is_dev_server)).map(Span::raw),
    );
    facts.extend(session.pull_request.as_ref().map(|pull| match pull.checks {
        checks if !pull.is_open() || checks == Outcome::Absent => {
            muted(format!("#{} {}", pull.number, pull.state))
        }
        checks => {
            Span::styled(format!("#{} checks {checks}", pull.number), check_style(checks, theme))
        }
    }));
    facts.extend(session.branch.clone().map(muted));
    facts
        .extend((session.tokens > 0).then(|| muted(format!("{} tokens", compact(session.tokens)))));
    facts.extend((session.queued > 0).then(|| muted(format!("{} queued", session.queued))));

    let mut shown: Vec<Span> = Vec::new();
    for fact in facts {
        shown.push(fact);
        if shown.len() > 1 && width(&dotted(shown.clone(), theme)) > area.width {
            shown.pop();
        }
    }
    canvas.put(area, &dotted(shown, theme));
}
