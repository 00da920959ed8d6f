//! The few words and glyphs by which a session is known everywhere on screen.

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::diff::Stat;
use crate::model::text::compact;
use crate::model::{HostId, RequestKind, SandboxKind, State};
use crate::protocol::pane::PaneInfo;
use crate::protocol::session::SessionInfo;
use crate::tui::context::Context;
use crate::tui::roster::{HostInfo, Reach};
use crate::tui::theme::Theme;

/// A state as a glyph and a word, so that it never rests on colour alone.
pub struct Badge {
    pub glyph: &'static str,
    pub word: &'static str,
    pub style: Style,
}

impl Badge {
    pub fn of(session: &SessionInfo, cx: &Context) -> Self {
        let theme = &cx.theme;
        if stale(session.id.host(), cx).is_some() {
            return Self { glyph: "?", word: "stale", style: theme.muted };
        }
        if let Some(request) = cx.roster.requests_of(session.id).next() {
            return Self::of_request(request.kind, theme);
        }
        let (glyph, word, style) = match session.state {
            State::Exited if session.was_stopped() => ("■", "stopped", theme.muted),
            State::Working if session.run.is_some() => ("◆", "working", theme.working),
            State::Exited if session.exit_code.is_some_and(|code| code != 0) => {
                ("✗", "failed", theme.error)
            }
            State::Exited => ("■", "exited", theme.muted),
            State::Working if session.repo.is_none() && session.member_of.is_none() => {
                ("$", "unconfined", theme.muted)
            }
            State::Starting => ("◌", "starting", theme.muted),
            State::Working => ("●", "working", theme.working),
            State::Blocked => ("▲", "blocked", theme.warning),
            State::Done => ("✓", "done", theme.success),
            State::Idle => ("○", "idle", theme.muted),
            State::Unknown => ("?", "unknown", theme.muted),
        };
        Self { glyph, word, style }
    }

    pub fn of_request(kind: RequestKind, theme: &Theme) -> Self {
        let (glyph, word, style) = match kind {
            RequestKind::Review => ("✓", "review", theme.success),
            RequestKind::Memory => ("✓", "notes", theme.success),
            RequestKind::Conflict => ("✗", "conflict", theme.error),
            RequestKind::Permission | RequestKind::Question => ("▲", "asks", theme.warning),
            other => ("▲", other.as_str(), theme.warning),
        };
        Self { glyph, word, style }
    }

    pub fn whole(&self) -> Span<'static> {
        Span::styled(format!("{} {}", self.glyph, self.word), self.style)
    }
}

/// `+42 −7`, without a side that is zero.
pub fn stat(Stat { added, removed, .. }: Stat, theme: &Theme) -> Vec<Span<'static>> {
    let sides = [('+', added, theme.added), ('−', removed, theme.removed)];
    let shown = sides.into_iter().filter(|(_, count, _)| *count > 0);
    let spans = shown.flat_map(|(sign, count, style)| {
        [Span::raw(" "), Span::styled(format!("{sign}{}", compact(count as u64)), style)]
    });
    spans.skip(1).collect()
}

pub fn unconfined(session: &SessionInfo, theme: &Theme) -> Option<Span<'static>> {
    (session.sandbox == SandboxKind::None).then(|| Span::styled("unconfined", theme.warning))
}

/// The key that follows the prefix to reach the nth session, or else a space.
pub fn digit(index: usize) -> char {
    "1234567890".chars().nth(index).unwrap_or(' ')
}

pub fn is_dev_server(pane: &PaneInfo) -> bool {
    pane.label == "dev" && pane.exit_code.is_none()
}

pub fn dev_url(session: &SessionInfo, cx: &Context) -> Option<String> {
    session.port.map(|port| match cx.roster.host_name(session.id.host()) {
        Some(host) => format!("port {port} on {host}"),
        None => format!("http://localhost:{port}"),
    })
}

/// Marks what is shown of another host that cannot be heard from.
pub fn stale(host: HostId, cx: &Context) -> Option<Span<'static>> {
    let is_stale = host != HostId::LOCAL && !cx.roster.is_up(host);
    is_stale.then(|| Span::styled("stale", cx.theme.warning))
}

pub fn reach(host: &HostInfo, cx: &Context) -> Span<'static> {
    match host.reach {
        Reach::Connecting => Span::styled("connecting", cx.theme.muted),
        Reach::Up => Span::styled("connected", cx.theme.muted),
        Reach::Stale => Span::styled("stale", cx.theme.warning),
        Reach::Lost(_) => Span::styled("offline", cx.theme.warning),
    }
}

/// How long ago, as of this frame, since nothing is drawn on a timer.
pub fn age(time: Timestamp) -> String {
    match (Timestamp::now().as_second() - time.as_second()) / 60 {
        ..1 => "now".to_owned(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}
