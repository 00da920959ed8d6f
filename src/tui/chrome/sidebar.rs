//! The list of sessions, grouped by host and repository.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Badge, digit, reach, stat};
use crate::model::SessionId;
use crate::protocol::session::SessionInfo;
use crate::tui::canvas::{Canvas, Target, below, row, split_left, text_width, width};
use crate::tui::command::Command;
use crate::tui::context::Context;
use crate::tui::roster::{HostInfo, Reach, is_alike};
use crate::tui::views::workflow::chips;
use crate::workflow::RunState;

const STEPS_INDENT: u16 = 5;
const STEP_ROWS: usize = 3;

enum Entry<'a> {
    Gap,
    /// The heading over this session and those like it.
    Repository(&'a SessionInfo),
    /// A host that has no sessions to stand for it.
    Host(&'a HostInfo),
    Session(usize, &'a SessionInfo),
    /// Some of a run's steps.
    Steps(SessionId, Vec<Span<'static>>),
}

pub fn draw(canvas: &mut Canvas, area: Rect, current: SessionId, cx: &Context) {
    let (sessions, theme) = (&cx.roster.sessions, &cx.theme);
    let current = cx.roster.listed(current);
    let heading = |canvas: &mut Canvas, area: Rect, name: &str| {
        canvas.rule(area, &[Span::styled(name, theme.title)], theme);
    };
    let group = |session: &SessionInfo| {
        cx.roster.qualified(session.id.host(), cx.roster.repository_name(session))
    };
    let mut entries = Vec::new();
    for (index, session) in sessions.iter().enumerate() {
        if index > 0 && !is_alike(&sessions[index - 1], session) {
            entries.extend([Entry::Gap, Entry::Repository(session)]);
        }
        entries.push(Entry::Session(index, session));
        for run in session.run.iter().filter(|run| run.progress.state != RunState::Done) {
            let rows = chips(
                &run.progress.pipeline,
                area.width.saturating_sub(STEPS_INDENT),
                STEP_ROWS,
                theme,
            );
            entries.extend(rows.into_iter().map(|row| Entry::Steps(session.id, row)));
        }
    }
    let is_bare = |host: &&HostInfo| {
        host.name.is_some() && sessions.iter().all(|session| session.id.host() != host.id)
    };
    let mut bare = cx.roster.hosts.iter().filter(is_bare).peekable();
    entries.extend(bare.peek().map(|_| Entry::Gap));
    entries.extend(bare.map(Entry::Host));

    let list = below(area, 1);
    let height = usize::from(list.height);
    let is_current =
        |entry: &Entry| matches!(entry, Entry::Session(_, shown) if shown.id == current);
    let middle = entries.iter().position(is_current).unwrap_or(0);
    let first = middle.saturating_sub(height / 2).min(entries.len().saturating_sub(height));
    let top = entries.iter().take(first + 1).rev().find_map(|entry| match entry {
        Entry::Session(_, session) => Some(group(session)),
        _ => None,
    });
    heading(canvas, area, &top.unwrap_or_default());
    for (line, entry) in entries.iter().skip(first).take(height).enumerate() {
        let area = row(list, line);
        match entry {
            Entry::Gap => {}
            Entry::Steps(run, steps) => {
                canvas.put(split_left(area, STEPS_INDENT).1, steps);
                canvas.target(area, Target::Session(*run));
            }
            Entry::Repository(session) => {
                _ = canvas.put(area, &[" ".into(), Span::styled(group(session), theme.title)])
            }
            Entry::Host(host) => {
                let state = match host.reach {
                    Reach::Up => Span::styled("no sessions", theme.muted),
                    _ => reach(host, cx),
                };
                let rest = canvas.put_right(area, &[" ".into(), state, " ".into()]);
                let name = host.name.as_deref().unwrap_or_default();
                canvas.put(rest, &[" ".into(), Span::styled(name, theme.title)]);
                canvas.target(area, Target::Command(Command::Hosts));
            }
            Entry::Session(index, session) => {
                draw_session(canvas, area, *index, session, session.id == current, cx);
            }
        }
    }
}

fn draw_session(
    canvas: &mut Canvas,
    area: Rect,
    index: usize,
    session: &SessionInfo,
    is_current: bool,
    cx: &Context,
) {
    let (theme, badge) = (&cx.theme, Badge::of(session, cx));
    let rest = canvas.put(
        area,
        &[
            Span::styled(format!(" {} ", digit(index)), theme.muted),
            Span::styled(badge.glyph, badge.style),
            " ".into(),
        ],
    );
    let running =
        session.run.as_ref().filter(|_| badge.word == "working").map(|run| run.progress.fraction());
    let word = running.map_or(badge.word.to_owned(), |(ended, all)| format!("{ended}/{all}"));
    let mut rest =
        canvas.put_right(rest, &[" ".into(), Span::styled(word, badge.style), " ".into()]);
    if !session.warnings.is_empty() {
        rest = canvas.put_right(rest, &[Span::styled(" !", theme.warning)]);
    }
    let size = stat(session.stat, theme);
    if text_width(session.name.as_str()) + 1 + width(&size) <= rest.width {
        rest = canvas.put_right(rest, &size);
    }
    let style = if is_current { theme.title } else { Style::new() };
    canvas.put(rest, &[Span::styled(session.name.as_str(), style)]);
    if is_current {
        canvas.select(area, theme);
    }
    canvas.target(area, Target::Session(session.id));
}
