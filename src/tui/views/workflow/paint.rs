//! Draws the parts of the workflow view.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::graph::{self, Content, Line};
use crate::model::Request;
use crate::model::text::{compact, counted};
use crate::protocol::workflow::TimedMoment;
use crate::tui::canvas::{Canvas, below, inset, row, split_left, text_width};
use crate::tui::theme::Theme;
use crate::tui::views::scroller::Scroller;
use crate::tui::views::{draw_place, draw_rows};
use crate::workflow::{Mark, Meter, StepProgress};

const BAR_CELLS: u64 = 10;
const STATUS_WIDTH: u16 = 10;
/// The room that the details of a step need before its spend is shown too.
const ROOMY: u16 = 48;

pub fn meters(canvas: &mut Canvas, area: Rect, meters: &[Meter], theme: &Theme) {
    let mut spans = Vec::new();
    for meter in meters {
        if let Some(limit) = meter.limit.filter(|_| area.width >= 80) {
            let full =
                meter.used.saturating_mul(BAR_CELLS).div_ceil(limit.max(1)).min(BAR_CELLS) as usize;
            let style = if meter.used >= limit - limit / 5 { theme.warning } else { theme.accent };
            spans.push(Span::styled("━".repeat(full), style));
            spans.push(Span::styled(
                format!("{} ", "─".repeat(BAR_CELLS as usize - full)),
                theme.border,
            ));
        }
        spans.push(format!("{meter}   ").into());
    }
    canvas.put(area, &spans);
}

/// The columns that the edges and the longest id take.
pub fn name_width(lines: &[Line<'_>]) -> u16 {
    let width = |line: &Line<'_>| match line.content {
        Content::Step(step) => text_width(&line.edges) + text_width(&step.id) + 4,
        Content::Label(_) => 0,
    };
    lines.iter().map(width).max().unwrap_or(0)
}

pub fn line(canvas: &mut Canvas, area: Rect, line: &Line<'_>, names: u16, theme: &Theme) {
    let edges = Span::styled(line.edges.as_str(), theme.border);
    let step = match &line.content {
        Content::Label(text) => {
            canvas.put(area, &[edges, Span::styled(text, theme.muted)]);
            return;
        }
        Content::Step(step) => step,
    };
    let style = graph::style(step.status, theme);
    let (name, rest) = split_left(area, names);
    let (status, mut rest) = split_left(rest, STATUS_WIDTH);
    canvas.put(
        name,
        &[
            edges,
            Span::styled(format!("{} ", step.status.glyph()), style),
            Span::styled(&step.id, theme.title),
        ],
    );
    canvas.put(status, &[Span::styled(step.status.as_str(), style)]);
    if rest.width >= ROOMY {
        rest = canvas.put_right(rest, &[Span::styled(spend(step), theme.muted)]);
    }
    let gate = step.gate.as_ref().map(|gate| format!("{gate} gate"));
    let about: Vec<String> = [Some(step.worker.clone()).filter(|worker| !worker.is_empty()), gate]
        .into_iter()
        .flatten()
        .collect();
    let detail = if step.result.is_empty() {
        Span::styled(about.join(" · "), theme.muted)
    } else {
        step.result.as_str().into()
    };
    canvas.put(rest, &[detail]);
}

fn spend(step: &StepProgress) -> String {
    let time = match step.seconds {
        0 => None,
        seconds @ ..120 => Some(format!("{seconds}s")),
        seconds => Some(format!("{}m", seconds / 60)),
    };
    let turns = (step.turns > 0).then(|| counted(step.turns as usize, "turn"));
    let tokens = (step.tokens > 0).then(|| compact(step.tokens));
    format!("  {}", [turns, tokens, time].into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

/// The latest moments, as many as fit, leaving out the newest `skipped`.
pub fn timeline(
    canvas: &mut Canvas,
    area: Rect,
    moments: &[TimedMoment],
    skipped: usize,
    theme: &Theme,
) {
    canvas.rule(area, &[Span::styled("timeline", theme.title)], theme);
    let list = inset(below(area, 1), 1);
    let end =
        moments.len().saturating_sub(skipped).max(usize::from(list.height).min(moments.len()));
    for (index, timed) in moments[end.saturating_sub(list.height.into())..end].iter().enumerate() {
        let moment = &timed.moment;
        let style = match moment.mark {
            Mark::Started => theme.working,
            Mark::Passed => theme.success,
            Mark::Failed => theme.error,
            Mark::Paused => theme.warning,
            Mark::Note => theme.muted,
        };
        let step = Span::styled(
            moment.step.as_ref().map(|step| format!("{step} ")).unwrap_or_default(),
            theme.title,
        );
        let (time, glyph) = (
            Span::styled(timed.clock(), theme.muted),
            Span::styled(format!(" {} ", moment.mark.glyph()), style),
        );
        canvas.put(row(list, index), &[time, glyph, step, moment.text.as_str().into()]);
    }
}

pub fn evidence(
    canvas: &mut Canvas,
    area: Rect,
    request: &Request,
    rows: &[Span<'_>],
    scroller: &mut Scroller,
    theme: &Theme,
) {
    let inside = inset(below(area, 1), 1);
    let visible = scroller.visible(inside.height, rows.len());
    let title = draw_place(canvas, row(area, 0), &visible, rows.len(), theme);
    canvas.rule(
        title,
        &[Span::styled(format!("▲ {}", request.summary), theme.title.patch(theme.warning))],
        theme,
    );
    draw_rows(canvas, inside, &rows[visible]);
}
