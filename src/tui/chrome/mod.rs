//! What surrounds the panes: their titles and borders, the sidebar and the status line.

mod labels;
mod sidebar;
mod status;

use std::collections::HashSet;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

pub use labels::{Badge, age, dev_url, digit, is_dev_server, reach, stale, stat, unconfined};
pub use status::{Hints, Notice, draw_notice, draw_status};

use super::canvas::{Canvas, Content, Pointer, Target, below, row};
use super::command::Command;
use super::context::Context;
use super::layout::Tile;
use super::stage::Stage;
use super::theme::Theme;
use super::views::welcome;
use crate::github::Outcome;
use crate::model::Split;
use crate::protocol::session::SessionInfo;

pub fn draw_stage(canvas: &mut Canvas, stage: &Stage, cx: &Context) {
    let (regions, plan) = (stage.regions(), stage.plan());
    let Some(session) = stage.current.and_then(|id| cx.roster.session(id)) else {
        return welcome::draw(canvas, regions.body, cx);
    };
    sidebar::draw(canvas, regions.sidebar, session.id, cx);
    canvas.rule(regions.rule, &[], &cx.theme);
    for &tile in &plan.tiles {
        canvas.rule(tile.area, &pane_title(tile, session, stage, cx), &cx.theme);
        canvas.window(tile.content(), Content::Live(tile.pane));
        canvas.target(tile.content(), Target::Pane(tile.pane));
    }
    if stage.is_narrow() {
        canvas.target(row(regions.panes, 0), Target::Command(Command::Sessions));
    }

    let mut columns = vec![regions.edge];
    canvas.target(regions.edge, Target::SidebarEdge);
    for (index, divider) in plan.dividers.iter().enumerate() {
        canvas.target(divider.line, Target::Divider(index));
        columns.extend((divider.split == Split::Right).then_some(divider.line));
    }
    let titles = plan.tiles.iter().map(|tile| row(tile.area, 0));
    let rows: Vec<Rect> = titles.chain([row(regions.sidebar, 0), regions.rule]).collect();
    draw_columns(canvas, &columns, &rows, &cx.theme);
    canvas.pointer = stage.focus().map(Pointer::Of);
}

/// Draws vertical lines, joined to each other and to the horizontal ones that they meet.
pub fn draw_columns(canvas: &mut Canvas, columns: &[Rect], rows: &[Rect], theme: &Theme) {
    let cells = |areas: &[Rect]| -> HashSet<Position> {
        areas.iter().flat_map(|area| area.positions()).collect()
    };
    let (vertical, horizontal) = (cells(columns), cells(rows));
    let feet = columns.iter().map(|column| Position::new(column.x, column.bottom()));
    let feet = feet.filter(|foot| {
        let is_rule = canvas.buffer.cell(*foot).is_some_and(|cell| cell.symbol() == "─");
        is_rule
            && horizontal.contains(foot)
            && vertical.contains(&(foot.x, foot.y.wrapping_sub(1)).into())
    });
    for Position { x, y } in vertical.iter().copied().chain(feet).collect::<Vec<_>>() {
        let up = vertical.contains(&(x, y.wrapping_sub(1)).into());
        let down = vertical.contains(&(x, y).into());
        let left = horizontal.contains(&(x.wrapping_sub(1), y).into());
        let right = horizontal.contains(&(x + 1, y).into());
        let symbol = match (up, down, left, right) {
            (true, false, ..) => "┴",
            (false, _, true, _) | (false, _, _, true) => "┬",
            (_, _, true, true) => "┼",
            (_, _, true, false) => "┤",
            (_, _, false, true) => "├",
            (_, _, false, false) => "│",
        };
        canvas.put(Rect::new(x, y, 1, 1), &[Span::styled(symbol, theme.border)]);
    }
}

fn pane_title<'a>(
    tile: Tile,
    session: &'a SessionInfo,
    stage: &Stage,
    cx: &Context,
) -> Vec<Span<'a>> {
    let theme = &cx.theme;
    let Some(index) = session.panes.iter().position(|pane| pane.id == tile.pane) else {
        return Vec::new();
    };
    let pane = &session.panes[index];
    let is_focused = stage.focus() == Some(pane.id);
    let heading = if is_focused { theme.title.patch(theme.accent) } else { theme.muted };
    let mut parts = Vec::new();
    if index == 0 || stage.is_narrow() {
        parts.push(Span::styled(cx.roster.name_of(session), heading));
        parts.push(Span::styled(&pane.label, theme.muted));
    } else {
        parts.push(Span::styled(&pane.label, heading));
    }
    parts.extend(unconfined(session, theme));
    let stale = stale(session.id.host(), cx);
    match pane.exit_code {
        _ if stale.is_some() => parts.extend(stale),
        Some(0) => parts.push(Span::styled("exited", theme.muted)),
        Some(code) => parts.push(Span::styled(format!("exited {code}"), theme.error)),
        None if is_dev_server(pane) => parts.extend(dev_url(session, cx).map(Span::raw)),
        None if index == 0 && session.repo.is_some() && stage.regions().sidebar.is_empty() => {
            parts.push(Badge::of(session, cx).whole());
        }
        None => {}
    }
    if stage.is_narrow() && session.panes.len() > 1 {
        parts
            .push(Span::styled(format!("pane {}/{}", index + 1, session.panes.len()), theme.muted));
    } else if stage.layout().is_some_and(|layout| layout.zoomed) {
        parts.push(Span::styled("zoomed", theme.warning));
    }
    dotted(parts, theme)
}

/// Puts a dot between each two parts.
pub fn dotted<'a>(parts: impl IntoIterator<Item = Span<'a>>, theme: &Theme) -> Vec<Span<'a>> {
    let spans = parts.into_iter().flat_map(|part| [Span::styled(" · ", theme.muted), part]);
    spans.skip(1).collect()
}

pub fn check_style(outcome: Outcome, theme: &Theme) -> Style {
    match outcome {
        Outcome::Passing => theme.success,
        Outcome::Failing => theme.error,
        Outcome::Pending | Outcome::Unknown => theme.warning,
        Outcome::Skipped | Outcome::Absent => theme.muted,
    }
}

/// Draws a view's heading, and returns the room under it.
pub fn heading(
    canvas: &mut Canvas,
    area: Rect,
    name: &str,
    details: Vec<Span<'_>>,
    theme: &Theme,
) -> Rect {
    let name = Span::styled(name, theme.title.patch(theme.accent));
    canvas.rule(area, &dotted([name].into_iter().chain(details), theme), theme);
    below(area, 1)
}

/// The terminal's title.
pub fn title(stage: &Stage, cx: &Context) -> String {
    let session = stage.current.and_then(|id| cx.roster.session(id));
    let name =
        session.map(|session| format!("{} · ", cx.roster.name_of(session))).unwrap_or_default();
    match cx.roster.requests.len() {
        0 => format!("{name}agentmux"),
        waiting => format!("({waiting}) {name}agentmux"),
    }
}
